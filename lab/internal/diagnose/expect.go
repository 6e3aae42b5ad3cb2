package diagnose

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"rocelab/lab/internal/spelling"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// codes holds those of lint and of this package, apart from the one for each reason to drop.
var codes = []string{
	"assumed", "assumed-tag", "changes-unchecked", "cnp-behind-data", "dcqcn-off", "deadlock", "ecmp-collision", "ecn-above-buffer", "ecn-above-pause",
	"ecn-off", "ecn-too-low", "ets-starved", "event-missed", "flows-failed", "headroom-short", "headroom-thin", "hidden-throttling", "long-unmarked-queue",
	"marked-at-several-hops", "marks-unanswered", "min-rate-too-high", "nic-fault", "no-roce", "not-ect", "pause-cycle", "pause-source",
	"pause-storm", "pauses-ignored", "peak-elsewhere", "pfc-cycle", "pfc-mismatch", "pfc-unfair", "pmax-too-low", "queue-growing",
	"roce-lossy", "run-too-short", "slow-cnps", "slow-receiver", "slow-recovery", "stalled", "startup-pauses", "throttled-by-nic",
	"throttled-by-thresholds", "throttled-elsewhere", "unfair", "unfinished-flows", "victim-flows", "warmup-too-long", "watchdog",
}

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
	reasons := slices.Sorted(maps.Keys(dropReasons))
	switch key[strings.LastIndex(key, ".")+1:] {
	case "findings", "doubts":
		known = slices.Clone(codes)
		for _, reason := range reasons {
			known = append(known, dropCode(reason))
		}
		return "finding", known
	case "drop_reasons":
		return "reason", reasons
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
