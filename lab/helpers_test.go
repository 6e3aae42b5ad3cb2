package lab_test

import (
	"encoding/json"
	"os"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rocelab/lab"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

var checkXDP = sync.OnceValue(lab.CheckXDP)

func needXDP(t testing.TB) {
	t.Helper()
	if err := checkXDP(); err != nil {
		t.Skip(err)
	}
}

// load resolves a scenario written in a test, where tabs may indent it as a whole.
func load(t testing.TB, text string, sets ...string) *scenario.Scenario {
	t.Helper()
	layer, err := scenario.Parse("test.yaml", []byte(strings.ReplaceAll(text, "\t", "")))
	return resolve(t, layer, err, sets)
}

func builtin(t testing.TB, name string, sets ...string) *scenario.Scenario {
	t.Helper()
	layer, err := scenario.Builtin(name)
	return resolve(t, layer, err, sets)
}

func shared(t testing.TB, name string, sets ...string) *scenario.Scenario {
	t.Helper()
	if _, err := os.Stat(sharedScenarios); err != nil {
		t.Skip("needs ../shared")
	}
	layer, err := scenario.ReadFile(sharedScenarios + name)
	return resolve(t, layer, err, sets)
}

const sharedScenarios = "../../shared/scenarios/"

func resolve(t testing.TB, base *scenario.Layer, err error, sets []string) *scenario.Scenario {
	t.Helper()
	layers := []*scenario.Layer{base}
	for i := 0; err == nil && i < len(sets); i++ {
		var layer *scenario.Layer
		layer, err = scenario.Set(sets[i])
		layers = append(layers, layer)
	}
	var s *scenario.Scenario
	if err == nil {
		s, err = scenario.Resolve(layers...)
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func runWith(t testing.TB, s *scenario.Scenario, o lab.Options) *result.Result {
	t.Helper()
	r, err := lab.Run(t.Context(), s, o)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// pass runs a scenario in memory, and fails the test where an expectation fails.
func pass(t testing.TB, s *scenario.Scenario) *result.Result {
	t.Helper()
	r := runWith(t, s, lab.Options{})
	for _, c := range r.Expect {
		if !c.Pass {
			t.Errorf("%s is %v, want %s %s", c.Key, c.Got, c.Wanted, c.Note)
		}
	}
	return r
}

// agree runs a scenario again through the kernel, and wants the same result.
func agree(t *testing.T, sim *result.Result) {
	t.Helper()
	needXDP(t)
	xdp := runWith(t, sim.Scenario, lab.Options{Backend: lab.XDP})
	same(t, sim, xdp)
	if e := xdp.Emulator; e.Inconclusive || e.HostDrops != 0 || e.Frames == 0 || e.KernelFrames != e.Frames || e.XDPFrames != e.Frames || e.Frames != sim.Emulator.Frames {
		t.Errorf("sim moved %d frames; xdp: %+v", sim.Emulator.Frames, e)
	}
}

// same compares two results apart from backend, clock and emulator.
func same(t *testing.T, a, b *result.Result) {
	t.Helper()
	lines := func(r result.Result) []string {
		r.Backend, r.Clock, r.Emulator = "", "", result.Emulator{}
		text, err := json.MarshalIndent(r, "", " ")
		if err != nil {
			t.Fatal(err)
		}
		return strings.Split(string(text), "\n")
	}
	if diff := cmp.Diff(lines(*a), lines(*b)); diff != "" {
		t.Errorf("%s and %s differ:\n%s", a.Backend, b.Backend, diff)
	}
	if !reflect.DeepEqual(a.Series, b.Series) {
		t.Errorf("the time series of %s and %s differ", a.Backend, b.Backend)
	}
}
