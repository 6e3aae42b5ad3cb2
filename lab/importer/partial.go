package importer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"rocelab/lab/importer/internal/mapping"
	"rocelab/lab/importer/internal/qos"
	"rocelab/lab/scenario"
)

// Partial is a partial scenario read from devices' own files.
type Partial struct {
	root               *mapping.Node
	headings, warnings []string
	system             string
	// config is nil unless a switch was read.
	config *Config
	ledger qos.Ledger
	// left lists the QoS lines that are in no value and in no other warning.
	left []string
	// topology, if set, is all that it holds.
	topology *topology
}

// Warnings says what was not understood, has no effect, or had to be changed
// to fit the model. Each starts with its place.
func (p *Partial) Warnings() []string {
	var warnings []string
	seen := map[string]bool{}
	for _, w := range p.warnings {
		if !seen[w] {
			seen[w], warnings = true, append(warnings, w)
		}
	}
	if more := len(warnings) - maxWarnings; more > 0 {
		warnings = append(warnings[:maxWarnings], fmt.Sprintf("and %d more", more))
	}
	return append(warnings, p.left...)
}

// listLeft names the lines that the warnings so far do not.
func (p *Partial) listLeft(files []file) {
	named := map[string]bool{}
	warnings := p.Warnings()
	for _, f := range files {
		for _, w := range warnings {
			if rest, ok := strings.CutPrefix(w, f.Name+":"); ok {
				line, _, _ := strings.Cut(rest, ":")
				named[f.Name+":"+line] = true
			}
		}
		p.left = append(p.left, p.ledger.Left(f.File, named)...)
	}
}

// YAML is the partial scenario, with each value's source in a comment.
func (p *Partial) YAML() []byte {
	if p.topology != nil {
		return p.topology.yaml()
	}
	var b strings.Builder
	for _, heading := range p.headings {
		fmt.Fprintf(&b, "# %s\n", heading)
	}
	lines := p.root.Lines(true)
	width := 0
	for _, l := range lines {
		width = max(width, len(l.Text))
	}
	for _, l := range lines {
		if l.IsValue {
			fmt.Fprintf(&b, "%-*s  # %s\n", width, l.Text, comment(l.From))
		} else {
			fmt.Fprintln(&b, l.Text)
		}
	}
	if unsaid := p.unsaid(); unsaid != nil {
		whose := "rocelab's"
		if p.root.Get("switch.chip") != nil {
			whose = "the chip's and rocelab's"
		}
		fmt.Fprintf(&b, "# Not in the files, so left to the scenario or to %s defaults:\n#   %s\n", whose, strings.Join(unsaid, ", "))
	}
	return []byte(b.String())
}

func comment(from qos.Source) string {
	switch {
	case from.Assumed:
		return "assumed: " + from.Note
	case from.Note == "":
		return from.Place()
	}
	return from.Place() + ", " + from.Note
}

// unsaid lists the settings that decide a run's result and are not in the files.
func (p *Partial) unsaid() []string {
	var keys []string
	// The second of a pair is an alternative to the first.
	for _, key := range [][2]string{
		{"switch.buffer"}, {"switch.dscp", "switch.pcp"}, {"switch.ecn"}, {"switch.pfc.priorities"}, {"switch.pfc.dynamic_alpha", "switch.pfc.pause_at"},
		{"switch.pfc.headroom"}, {"switch.pfc.watchdog"}, {"switch.ets"},
		{"nic.data_dscp"}, {"nic.dscp", "nic.pcp"}, {"nic.pfc.priorities"}, {"nic.ets"}, {"nic.dcqcn"}, {"nic.cnp"},
	} {
		steps := strings.Split(key[0], ".")
		section := p.root.Get(steps[0] + "." + steps[1])
		if p.root.Get(steps[0]) != nil && p.root.Get(key[0]) == nil && p.root.Get(key[1]) == nil && (section == nil || section.Value != "off") {
			keys = append(keys, key[0])
		}
	}
	return keys
}

// MarshalJSON is the same scenario as YAML gives, without the comments.
func (p *Partial) MarshalJSON() ([]byte, error) {
	if p.topology != nil {
		return json.Marshal(p.topology)
	}
	return p.root.MarshalJSON()
}

// layers is the partial scenario for all nodes, or for some. Its values have
// the devices' lines as their origins.
func (p *Partial) layers(nodes string) ([]*scenario.Layer, error) {
	// An earlier layer's own curves would outrank those of the switch.
	stale, settings := &mapping.Node{}, &mapping.Node{}
	for _, n := range p.root.Under {
		for _, key := range n.Curves {
			own := stale.At(n.Key + "." + key + ".per_priority")
			own.Value, own.From = "null", n.Get(key).Origin()
		}
		// One port's speed and cable are not those of all a switch's links.
		if n.Key != "link" || nodes == "" {
			settings.Under = append(settings.Under, n)
		}
	}
	var layers []*scenario.Layer
	for _, root := range []*mapping.Node{stale, settings} {
		if root.Under == nil {
			continue
		}
		var text strings.Builder
		var origins []scenario.Origin
		for _, l := range root.Lines(false) {
			fmt.Fprintln(&text, l.Text)
			origins = append(origins, scenario.Origin{Stated: !l.From.Assumed, Place: cmp.Or(l.From.Place(), l.From.Note)})
		}
		layer, err := scenario.ParseImported(p.system, cmp.Or(settings.Origin().File, "the import"), text.String(), origins)
		if err != nil {
			return nil, err
		}
		if nodes != "" {
			layer = layer.Only(nodes)
		}
		layers = append(layers, layer)
	}
	return layers, nil
}
