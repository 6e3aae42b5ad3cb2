package cumulus

import (
	"fmt"

	"rocelab/lab/importer/internal/qos"
)

const apply = "nv config apply\n"

func curveLines(p qos.Paste, profile string, queue int, enable bool) (text string) {
	settings := []string{fmt.Sprint("min-threshold ", p.Min), fmt.Sprint("max-threshold ", p.Max), fmt.Sprint("probability ", p.Percent)}
	if enable {
		settings = append(settings, "ecn enable")
	}
	for _, setting := range settings {
		text += fmt.Sprintf("nv set qos congestion-control %s traffic-class %d %s\n", profile, queue, setting)
	}
	return text
}

func edit(p qos.Paste, targets []qos.Target) []qos.Edit {
	return []qos.Edit{{
		Text:  qos.Each(targets, "", func(t qos.Target) string { return curveLines(p, t.Site.Profile, t.Number, t.Mark == nil) }) + apply,
		Notes: []string{"these are NVUE's commands; where qos_features.conf is kept by hand, write the three values into it instead"},
	}}
}
