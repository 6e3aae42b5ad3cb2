package eos

import (
	"cmp"
	"fmt"

	"rocelab/lab/importer/internal/qos"
)

// edit repeats the heading under which the curve stands, which may be a range of ports, or else names each port.
func edit(p qos.Paste, targets []qos.Target) []qos.Edit {
	var notes []string
	if old := targets[0].Mark; old != nil && old.Max.V.Drain != 0 && old.Min == old.Max {
		notes = []string{"the queue now marks by delay, which a switch may go on doing beside this curve; remove that line if it serves no other queue"}
	}
	under := func(heading func(qos.Site) string) qos.Edit {
		return qos.Edit{Notes: notes, Text: qos.Each(targets, "", func(t qos.Target) string {
			return fmt.Sprintf("%s\n   %s %d\n      random-detect ecn minimum-threshold %d kbytes maximum-threshold %d kbytes max-mark-probability %d%s\n",
				heading(t.Site), t.Site.Words, t.Number, p.Min, p.Max, p.Percent, t.Averaging())
		})}
	}
	return []qos.Edit{under(func(s qos.Site) string { return cmp.Or(s.Profile, s.Holder) }), under(func(s qos.Site) string { return s.Holder })}
}
