package text

import (
	"strings"

	"rocelab/lab/scenario"
)

// Presets lists the values of a key such as switch.chip, and in full also what each one sets.
func Presets(key string, list []scenario.Preset, full bool) string {
	var b strings.Builder
	for _, p := range list {
		b.WriteString(key + ": " + p.Name + "\n" + Wrap(p.Summary, "    ") + "\n")
		if !full {
			continue
		}
		b.WriteString("\n")
		for _, v := range p.Values {
			b.WriteString(hang(v.Key+": "+v.Value, "    ", "      ") + "\n" + Wrap(v.Standing+": "+v.Source, "        ") + "\n")
		}
	}
	return b.String()
}
