// Package findingtest helps the tests of lint and of the diagnosis: it builds
// scenarios, and pastes a finding's fix as a user would.
package findingtest

import (
	"context"
	"slices"
	"strings"

	"rocelab/lab"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/internal/judge/catalog"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// T is what testing and rapid have in common.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
	Errorf(format string, args ...any)
}

// Scenario resolves a built-in's name, or YAML, with arguments of --set over it.
func Scenario(t T, base string, sets ...string) *scenario.Scenario {
	t.Helper()
	layer, err := scenario.Builtin(base)
	if strings.Contains(base, ":") {
		layer, err = scenario.Parse("test.yaml", []byte(base))
	}
	if err != nil {
		t.Fatalf("%v", err)
	}
	s, err := scenario.ResolveOpen(append([]*scenario.Layer{layer}, layers(t, sets)...)...)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return s
}

func layers(t T, sets []string) (all []*scenario.Layer) {
	t.Helper()
	for _, set := range sets {
		layer, err := scenario.Set(set)
		if err != nil {
			t.Fatalf("%v", err)
		}
		all = append(all, layer)
	}
	return all
}

// Run runs a scenario in memory.
func Run(t T, s *scenario.Scenario) *result.Result {
	t.Helper()
	r, err := lab.Run(context.Background(), s, lab.Options{})
	if err != nil {
		t.Fatalf("%v", err)
	}
	for _, f := range r.Findings {
		if !slices.Contains(catalog.Of(f.Code).Severities, f.Severity) {
			t.Errorf("the catalog has no %s %s", f.Severity, f.Code)
		}
	}
	return r
}

// Paste lays a fix's flags over a scenario.
func Paste(t T, s *scenario.Scenario, fix string) *scenario.Scenario {
	t.Helper()
	sets := advice.Flags(fix)
	if len(sets) == 0 {
		t.Fatalf("the fix %q has nothing to paste", fix)
	}
	fixed, err := s.With(layers(t, sets)...)
	if err != nil {
		t.Fatalf("the fix %q is refused: %v", fix, err)
	}
	return fixed
}

// Find is the first finding with a code, or nil.
func Find(findings []result.Finding, code string) *result.Finding {
	if i := slices.IndexFunc(findings, func(f result.Finding) bool { return f.Code == code }); i >= 0 {
		return &findings[i]
	}
	return nil
}

// Codes lists the findings' codes, apart from the note on assumed values.
func Codes(findings []result.Finding) (codes []string) {
	for _, f := range findings {
		if f.Code != "assumed" {
			codes = append(codes, f.Code)
		}
	}
	return codes
}
