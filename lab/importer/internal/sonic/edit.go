package sonic

import (
	"fmt"

	"rocelab/lab/importer/internal/qos"
)

// edit changes the queues' profile, or else binds a new one to them alone.
func edit(p qos.Paste, targets []qos.Target) (edits []qos.Edit) {
	const load = "save this as a file for `config load`"
	profile := func(name, more string) string {
		return fmt.Sprintf(`        %q: {%s
            "green_min_threshold": "%d",
            "green_max_threshold": "%d",
            "green_drop_probability": "%d"
        }`, name, more, p.Min, p.Max, p.Percent)
	}
	table := func(name, entries string) string { return fmt.Sprintf("    %q: {\n%s\n    }", name, entries) }
	own := qos.Each(targets, ",\n", func(t qos.Target) string {
		if t.Mark == nil {
			return ""
		}
		return profile(t.Site.Profile, "")
	})
	if own != "" {
		edits = append(edits, qos.Edit{Text: "{\n" + table(wred, own) + "\n}\n", Notes: []string{load}})
	}
	queues := qos.Each(targets, ",\n", func(t qos.Target) string {
		return fmt.Sprintf(`        %q: {"wred_profile": %q}`, fmt.Sprint(t.Port, "|", t.Number), p.Profile)
	})
	fresh := profile(p.Profile, `
            "ecn": "ecn_all",
            "wred_green_enable": "true",`)
	return append(edits, qos.Edit{
		Text:  "{\n" + table(wred, fresh) + ",\n" + table("QUEUE", queues) + "\n}\n",
		Notes: []string{load, "the queue has no marking profile to itself, so it gets the new " + p.Profile},
	})
}
