package validation

import (
	"fmt"
	"strings"
	"testing"

	"rocelab/lab"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// load resolves layers written in a test, where tabs may indent them as a whole.
func load(t *testing.T, texts ...string) *scenario.Scenario {
	t.Helper()
	var layers []*scenario.Layer
	for i, text := range texts {
		layer, err := scenario.Parse(fmt.Sprint("layer", i), []byte(strings.ReplaceAll(text, "\t", "")))
		if err != nil {
			t.Fatal(err)
		}
		layers = append(layers, layer)
	}
	s, err := scenario.Resolve(layers...)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// runWith fails the test where one of the scenario's expectations fails.
func runWith(t *testing.T, o lab.Options, texts ...string) *result.Result {
	t.Helper()
	r, err := lab.Run(t.Context(), load(t, texts...), o)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range r.Expect {
		if !c.Pass {
			t.Errorf("%s is %v, want %s %s", c.Key, c.Got, c.Wanted, c.Note)
		}
	}
	return r
}

func run(t *testing.T, texts ...string) *result.Result {
	t.Helper()
	return runWith(t, lab.Options{}, texts...)
}

// number is the one value at a key.
func number(t *testing.T, r *result.Result, key string) float64 {
	t.Helper()
	values, err := r.Lookup(key)
	if err != nil || len(values) != 1 || values[0].Number == nil {
		t.Fatalf("%s: %v, %v", key, values, err)
	}
	return *values[0].Number
}
