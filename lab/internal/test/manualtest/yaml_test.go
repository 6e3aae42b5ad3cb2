package manualtest

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"rocelab/lab/scenario"
)

func checkYAML(p *page) error {
	base, err := scenario.Builtin("incast")
	if err != nil {
		return err
	}
	var errs []error
	first := true
	for _, s := range p.steps {
		// A script of check-nic is no scenario, and its page runs it.
		if s.kind != "yaml" || strings.Contains(s.text, "\nsteps:") {
			continue
		}
		layer, err := scenario.Parse("block", []byte(s.text))
		if err == nil {
			if alone, errAlone := scenario.ResolveOpen(layer); errAlone != nil || len(alone.Nodes) == 0 {
				_, err = scenario.ResolveOpen(base, layer)
			} else if first {
				base = layer
			}
		}
		if first = false; err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", s.place, err))
		}
	}
	return errors.Join(errs...)
}

func TestYAMLLoads(t *testing.T) {
	for _, p := range manual(t) {
		if err := checkYAML(p); err != nil {
			t.Error(err)
		}
	}
	const star = "~~~yaml\ntopology: {star: {hosts: 9}}\n~~~\n"
	for source, want := range map[string]string{
		star + "~~~yaml\nhosts: {h9: {nic: {dcqcn: off}}}\n~~~": "",
		"~~~yaml\nhosts: {h9: {nic: {dcqcn: off}}}\n~~~":        "h9",
		"~~~yaml\nswitch: {ecn: {kmim: 5KB}}\n~~~":              "kmim",
		"~~~yaml\nswitch: {ecn: {kmin: 2MB, kmax: 1MB}}\n~~~":   "above kmax",
	} {
		wantError(t, source, checkYAML(mustParse(t, source)), want)
	}
}
