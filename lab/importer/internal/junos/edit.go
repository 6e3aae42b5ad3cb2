package junos

import (
	"cmp"
	"fmt"
	"strings"

	"rocelab/lab/importer/internal/qos"
)

// edit changes the drop profile of the queues' scheduler, or else gives the scheduler a new one.
func edit(p qos.Paste, targets []qos.Target) (edits []qos.Edit) {
	// A set adds to the lists of points, so the old ones must go first.
	profile := func(name string) string {
		return fmt.Sprintf("set class-of-service drop-profiles %s interpolate fill-level [ %d %d ] drop-probability [ 0 %d ]\n", quoted(name), p.Min, p.Max, p.Percent)
	}
	own := qos.Each(targets, "", func(t qos.Target) string {
		if t.Mark == nil {
			return ""
		}
		return "delete class-of-service drop-profiles " + quoted(t.Site.Profile) + "\n" + profile(t.Site.Profile)
	})
	if own != "" {
		edits = append(edits, qos.Edit{Text: own})
	}
	bindings := qos.Each(targets, "", func(t qos.Target) string {
		if t.Site.Holder == "" {
			return ""
		}
		set := "set class-of-service schedulers " + quoted(t.Site.Holder) + " "
		text := set + cmp.Or(t.Site.Words, "drop-profile-map loss-priority any protocol any drop-profile") + " " + p.Profile + "\n"
		if t.Mark == nil {
			text += set + "explicit-congestion-notification\n"
		}
		return text
	})
	if bindings != "" {
		edits = append(edits, qos.Edit{Text: profile(p.Profile) + bindings, Notes: []string{"the queue has no drop profile that can be changed for it alone, so it gets the new " + p.Profile}})
	}
	return edits
}

func quoted(name string) string {
	if strings.ContainsAny(name, " ;{}[]#") {
		return `"` + name + `"`
	}
	return name
}
