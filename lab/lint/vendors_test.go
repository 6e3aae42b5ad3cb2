package lint_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rocelab/dataplane/units"
	"rocelab/lab/importer"
	. "rocelab/lab/internal/test/findingtest"
	"rocelab/lab/scenario"
)

// with lays a device's file, saved under a name, over the star.
func with(t *testing.T, name, options, text string, sets ...string) *scenario.Scenario {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	layers, _, err := importer.Layers([]string{path + options})
	if err != nil {
		t.Fatal(err)
	}
	s, err := Scenario(t, star, sets...).With(layers...)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// Each name that a fix gives must be in the lines that set those thresholds on that system.
func TestFixesSpeakTheVendorsWords(t *testing.T) {
	words := map[importer.System]string{
		importer.SONiC: "green_max_threshold", importer.Junos: "fill-level", importer.Cumulus: "max-threshold",
		importer.AOSCX: "max-threshold", importer.NXOS: "maximum-threshold", importer.EOS: "maximum-threshold",
	}
	for _, system := range importer.Systems() {
		t.Run(string(system), func(t *testing.T) {
			snippet, err := importer.Paste(importer.Thresholds{Kmin: units.MB, Kmax: 2 * units.MB, Pmax: 0.1}, importer.PasteOptions{System: system, Queue: 3, QueueBuffer: 4 * units.MB})
			if err != nil {
				t.Fatal(err)
			}
			options := map[importer.System]string{importer.Junos: ",queue-buffer=4MB"}[system]
			s := with(t, "leaf.cfg", options, snippet.Text)
			s = Paste(t, s, "--set switch.pfc.priorities=3 --set switch.pfc.pause_at=500KB --set switch.dscp.26=3")
			f := Find(check(t, s).Findings, "ecn-above-pause")
			if f == nil || words[system] == "" || !strings.Contains(f.Fix, words[system]) || !strings.Contains(snippet.Text, words[system]) || !strings.Contains(f.Fix, "leaf.cfg:") {
				t.Fatalf("got %+v", f)
			}
			if Find(check(t, Paste(t, s, f.Fix)).Findings, f.Code) != nil {
				t.Errorf("it stays after %q", f.Fix)
			}
		})
	}
	s := with(t, "nic.txt", "", "Configurations:      Next Boot\n        RPG_MIN_RATE_P1      20000\n        RPG_TIME_RESET_P1    300\n")
	if f := Find(check(t, s).Findings, "min-rate-too-high"); f == nil || !strings.Contains(f.Fix, "on ConnectX, rpg_min_rate, see ") || !strings.Contains(f.Fix, "nic.txt:2") {
		t.Errorf("got %+v", f)
	}
	if f := Find(check(t, Scenario(t, star, "nic.profile=connectx", "nic.dcqcn.min_rate=20G")).Findings, "min-rate-too-high"); strings.Contains(f.Fix, "rpg_") {
		t.Errorf("nothing was imported, but the fix is %q", f.Fix)
	}
}
