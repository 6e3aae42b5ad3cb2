package diagnose_test

import (
	"regexp"
	"testing"

	"rocelab/lab"
	"rocelab/lab/scenario"
)

func TestNoWordOfMarksWhereNoneIsHeard(t *testing.T) {
	curve := regexp.MustCompile(`kmin|kmax|pmax|\bmarks?\b|CNP|ECN`)
	for _, controller := range []string{"timely", "qcn"} {
		for _, text := range []string{
			"duration: 300us", "duration: 20us", "{duration: 1ms, switch.buffer: 100KB}", "{duration: 2ms, flows: [{from: h1..h4, to: h5, qps: 64}]}", "{duration: 1ms, flows: [{from: h1, to: h2}]}",
		} {
			var layers []*scenario.Layer
			for _, text := range []string{"{topology.star: 5, link.rate: 10G, flows: [{from: h1..h4, to: h5}], nic.controller: " + controller + "}", text} {
				layer, err := scenario.Parse("test", []byte(text))
				if err != nil {
					t.Fatal(err)
				}
				layers = append(layers, layer)
			}
			s, err := scenario.Resolve(layers...)
			if err != nil {
				t.Fatal(err)
			}
			r, err := lab.Run(t.Context(), s, lab.Options{})
			if err != nil {
				t.Fatal(err)
			}
			said := r.Summary
			for _, f := range r.Findings {
				said += "\n" + f.Message + " " + f.Fix
			}
			if curve.MatchString(said) {
				t.Errorf("%s, %s: %s", controller, text, said)
			}
		}
	}
}
