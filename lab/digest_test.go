package lab_test

import (
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"rocelab/lab"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

var pin = flag.Bool("pin", false, "record the digests of the results anew")

const digestFile = "testdata/digests.txt"

// digest has one hash of what a run measured, time series included, and one of what was made of that.
func digest(t *testing.T, r *result.Result) string {
	hash := func(document []byte, err error) string {
		if err != nil {
			t.Error(err)
		}
		return fmt.Sprintf("%.6x", sha256.Sum256(document))
	}
	type measured struct {
		Duration, Warmup result.Nanos
		Ended            result.Ending
		Frames           uint64
		Steady, Total    result.Window
		Ports            []result.Port
		NICs             []result.NIC
		Flows            []result.Flow
		Groups           []result.Group
		Series           *result.Series
	}
	judged := *r
	judged.Emulator, judged.Scenario, judged.Ports, judged.NICs, judged.Flows = result.Emulator{}, nil, nil, nil, nil
	return hash(json.Marshal(measured{r.Duration, r.Warmup, r.Ended, r.Emulator.Frames, r.Steady, r.Total, r.Ports, r.NICs, r.Flows, r.Groups, r.Series})) +
		" " + hash(json.Marshal(judged))
}

// A change that is meant to move a result runs 'make digests', and says in its commit why they moved.
func TestResultsAreAsPinned(t *testing.T) {
	var mu sync.Mutex
	got := map[string]string{}
	t.Run("run", func(t *testing.T) {
		add := func(name string, resolve func(t *testing.T) *scenario.Scenario) {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				sum := digest(t, runWith(t, resolve(t), lab.Options{}))
				mu.Lock()
				defer mu.Unlock()
				got[name] = sum
			})
		}
		for _, e := range scenario.Builtins() {
			add(e.Name, func(t *testing.T) *scenario.Scenario { return builtin(t, e.Name) })
		}
		for seed := range uint64(120) {
			add(fmt.Sprintf("random-%03d", seed), func(t *testing.T) *scenario.Scenario {
				d := dice{rand.New(rand.NewPCG(seed, 2))}
				text := d.scenario()
				if seed%2 == 1 {
					text += d.upset(load(t, text))
				}
				return load(t, text)
			})
		}
		for _, name := range []string{"rate-floor.yaml", "warmup-moves-marks.json"} {
			add(name, func(t *testing.T) *scenario.Scenario {
				layer, err := scenario.ReadFile("testdata/cases/" + name)
				return resolve(t, layer, err, nil)
			})
		}
	})
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(got)) {
		lines = append(lines, name+" "+got[name])
	}
	if *pin {
		if err := os.WriteFile(digestFile, []byte(strings.Join(lines, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	pinned, err := os.ReadFile(digestFile)
	for _, line := range lines {
		if !slices.Contains(strings.Split(string(pinned), "\n"), line) {
			t.Errorf("%s is not in %s (%v)", line, digestFile, err)
		}
	}
}
