package nxos

import (
	"cmp"
	"fmt"

	"rocelab/lab/importer/internal/qos"
)

// classOf is the built-in class of an egress queue.
func classOf(queue int) string {
	if queue == 0 {
		return "c-out-8q-q-default"
	}
	return fmt.Sprintf("c-out-8q-q%d", queue)
}

// edit makes no new policy, since that would replace the default one's shares of bandwidth.
func edit(p qos.Paste, targets []qos.Target) []qos.Edit {
	text := qos.Each(targets, "", func(t qos.Target) string {
		if t.Site.Profile == "" {
			return ""
		}
		return fmt.Sprintf("policy-map type queuing %s\n  class type queuing %s\n    random-detect minimum-threshold %d kbytes maximum-threshold %d kbytes drop-probability %d%s ecn\n",
			t.Site.Profile, cmp.Or(t.Site.Words, classOf(t.Number)), p.Min, p.Max, p.Percent, cmp.Or(t.Averaging(), " weight 0"))
	})
	if text == "" {
		return nil
	}
	return []qos.Edit{{Text: text}}
}
