package scenario_test

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"rocelab/lab"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
	"rocelab/lab/sweep"
)

const stored = "../../cmd/rocelab/testdata/stored/0.1.0/"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func tour(t *testing.T, sets ...string) []*scenario.Layer {
	file, err := scenario.ReadFile(stored + "tour.yaml")
	check(t, err)
	layers := []*scenario.Layer{file}
	for _, assignment := range sets {
		layer, err := scenario.Set(assignment)
		check(t, err)
		layers = append(layers, layer)
	}
	return layers
}

func TestNewKeysLetAStoredSweepResume(t *testing.T) {
	for name, c := range map[string]struct {
		leftOut, resumes bool
		sets             []string
	}{
		"left out":        {true, true, nil},
		"always saved":    {false, false, nil},
		"set":             {true, false, []string{"nic.added=1"}},
		"set on one port": {true, false, []string{"switches.spine1.ports.leaf2.pfc.more.detail=2us"}},
	} {
		t.Run(name, func(t *testing.T) {
			scenario.AddKeys(t, c.leftOut)
			o := sweep.Options{Seeds: 2, Dir: t.TempDir(), Vary: []sweep.Axis{
				{Key: "switch.ecn.kmin", Values: []string{"10KB", "10MB"}}, {Key: "switch.ecn.pmax", Values: []string{"5%", "50%"}},
			}}
			check(t, os.CopyFS(o.Dir, os.DirFS(stored+"shard-1")))
			_, err := sweep.Run(t.Context(), tour(t, c.sets...), o)
			if c.resumes {
				check(t, err)
			} else if err == nil || !strings.Contains(err.Error(), "its release's defaults differ") {
				t.Errorf("another fingerprint was wanted, got %v", err)
			}
		})
	}
}

func TestNewKeysLeaveAResultAsItWas(t *testing.T) {
	run := func() []byte {
		s, err := scenario.Resolve(tour(t)...)
		check(t, err)
		r, err := lab.Run(t.Context(), s, lab.Options{})
		check(t, err)
		r.Emulator = result.Emulator{}
		document, err := json.Marshal(r)
		check(t, err)
		return document
	}
	before := run()
	if scenario.AddKeys(t, true); !bytes.Equal(before, run()) {
		t.Error("the result has changed")
	}
}
