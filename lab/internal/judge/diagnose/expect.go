package diagnose

import (
	"fmt"
	"slices"
	"strings"

	"rocelab/dataplane/link"
	"rocelab/lab/internal/files/spelling"
	"rocelab/lab/internal/judge/catalog"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// judge also fails a list's condition that names what could never be in it,
// since lacks would hold for a misspelt word whatever the run did.
func (d *diagnosis) judge(e scenario.Expectation) result.Check {
	check := d.r.Judge(e)
	what, known := d.vocabulary(e.Key)
	for _, word := range slices.Concat(e.Has, e.Lacks) {
		if known == nil || slices.Contains(known, word) {
			continue
		}
		check.Pass, check.Note = false, fmt.Sprintf("there is no %s %q", what, word)
		if near := spelling.Nearest(word, known); near != "" {
			check.Note += fmt.Sprintf("; did you mean %q?", near)
		}
		break
	}
	return check
}

// vocabulary is all that the list under a key could hold, or nil if that is not known.
func (d *diagnosis) vocabulary(key string) (what string, known []string) {
	switch key[strings.LastIndex(key, ".")+1:] {
	case "findings", "doubts":
		return "finding", catalog.Codes(catalog.Lint, catalog.Run)
	case "drop_reasons":
		for why := range link.Reasons {
			known = append(known, why.String())
		}
		slices.Sort(known)
		return "reason", known
	case "pause_trees":
		return "switch port or host", names(d.ends)
	case "path", "cycle":
		for _, port := range d.Ports {
			known = append(known, port.Name)
		}
		return "port", known
	}
	return "", nil
}
