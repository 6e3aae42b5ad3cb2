package scenario

import (
	"fmt"
	"strings"
)

// Preset is a value of switch.chip or of nic.profile: a set of defaults, which stated keys outrank.
type Preset struct {
	Name    string        `json:"name"`
	Summary string        `json:"summary"`
	Values  []PresetValue `json:"values"`
}

// PresetValue is one of those defaults.
type PresetValue struct {
	// Key is dotted, and below switch or nic.
	Key   string `json:"key"`
	Value string `json:"value"`
	// Standing is published, derived from published figures, fitted to measurements, or unverified.
	Standing string `json:"standing"`
	Source   string `json:"source"`
}

// Chips lists the values of switch.chip.
func Chips() (list []Preset) {
	for _, c := range chips {
		p := Preset{c.name, c.summary, append([]PresetValue{}, c.values...)}
		var rows []string
		for _, row := range c.headroom {
			rows = append(rows, fmt.Sprintf("%dB to %dG and %dm", int64(row.bytes), int64(row.gbps), int64(row.metres)))
		}
		p.Values = append(p.Values, published("pfc.headroom", strings.Join(rows, ", "), "xoff in "+lookupFile+c.tables))
		list = append(list, p)
	}
	return list
}

const mstflint = "NVIDIA's defaults, in mstflint's definitions of the fields"

// profileNotes has each profile's source, and the values that come from elsewhere.
var profileNotes = map[string]struct {
	summary, source string
	others          []PresetValue
}{
	"paper":    {summary: "DCQCN as published in 2015, for 40G", source: "Zhu et al., SIGCOMM 2015"},
	"hpcc":     {summary: "DCQCN as in the ns-3 that most papers use", source: "the simulator of the HPCC authors"},
	"connectx": {summary: "DCQCN with the defaults of a ConnectX", source: mstflint},
	"connectx7": {summary: "A ConnectX-7, with its bursts and what it does after a loss", source: mstflint, others: []PresetValue{
		fitted("burst"), fitted("dcqcn.min_alpha"), fitted("dcqcn.loss_cut"),
		derived("adaptive_timeout", "", "a public measurement of a ConnectX-6"), published("cnp.with_nak", "", "the Lumina paper, for ConnectX-5 and 6"),
	}},
}

func fitted(key string) PresetValue {
	return PresetValue{Key: key, Standing: "fitted", Source: "the rows of docs/validation.md that say so"}
}

// Profiles lists the values of nic.profile.
func Profiles() (list []Preset) {
	for _, name := range nicKey.child("profile").leaf.choices {
		notes := profileNotes[name]
		p := Preset{Name: name, Summary: notes.summary}
		nicKey.walk("", func(path string, _ *key) {
			v := profiles[name].get(strings.Split(path, ".")...)
			if !v.is(word) {
				return
			}
			row := published(path, v.text, notes.source)
			for _, other := range notes.others {
				if other.Key == path {
					row.Standing, row.Source = other.Standing, other.Source
				}
			}
			p.Values = append(p.Values, row)
		})
		list = append(list, p)
	}
	return list
}
