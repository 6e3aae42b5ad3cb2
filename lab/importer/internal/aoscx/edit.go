package aoscx

import (
	"cmp"
	"fmt"

	"rocelab/lab/importer/internal/qos"
)

func profileLines(p qos.Paste, name string, queue int) (text string, notes []string) {
	curve := fmt.Sprintf("min-threshold %d kbytes max-threshold %d kbytes", p.Min, p.Max)
	switch {
	case p.Min == p.Max && p.Percent == 100:
		curve = fmt.Sprintf("threshold %d kbytes", p.Min)
	case p.Percent != 100:
		curve += fmt.Sprintf(" max-prob %d percent", p.Percent)
		notes = append(notes, "the manuals show max-prob for drops, and it is not confirmed for ECN; without it the curve rises to 100%, which is not the curve asked for")
	}
	return fmt.Sprintf("qos threshold-profile %s\n    queue %d action ecn all %s\n    exit\n", name, queue, curve), notes
}

func edit(p qos.Paste, targets []qos.Target) []qos.Edit {
	var e qos.Edit
	e.Text = qos.Each(targets, "", func(t qos.Target) (text string) {
		if text, e.Notes = profileLines(p, cmp.Or(t.Site.Profile, p.Profile), t.Number); t.Site.Profile == "" {
			text += "apply qos threshold-profile " + p.Profile + "\n"
		}
		return text
	})
	return []qos.Edit{e}
}
