package importer_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rocelab/lab/importer"
	"rocelab/lab/scenario"
)

func TestAMistakeInATopologyNamesItsOwnLine(t *testing.T) {
	const link = " 100Gbps 0.001ms 0\n"
	for text, want := range map[string]string{
		"2 0 1\n0 1" + link:                                     "t.txt:1: a topology needs a switch",
		"3 1 40001\n2\n0 2" + link:                              "t.txt:1: a topology needs a switch, and may have up to 40000 links",
		"3 1 2\n2\n0 2" + link + "2 2" + link:                   "t.txt:4: this link joins node 2 to itself",
		"3 1 2\n2\n\n\n\n0 2" + link + "1 2 999999Gbps 1us 0\n": "t.txt:7:",
	} {
		path := filepath.Join(t.TempDir(), "t.txt")
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		layers, _, err := importer.Layers([]string{path})
		if err == nil {
			_, err = scenario.ResolveOpen(layers...)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestASwitchWithNoLinkIsLeftOutOfATopology(t *testing.T) {
	path := filepath.Join(t.TempDir(), "t.txt")
	if err := os.WriteFile(path, []byte("4 2 2\n2 3\n0 2 1Gbps 1us 0\n1 2 1Gbps 1us 0\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	p, err := importer.Import([]string{path}, importer.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if text, err := p.MarshalJSON(); err != nil || !strings.Contains(string(text), `"switches":{"s3":{}}`) || !strings.Contains(string(p.YAML()), "switches: {s3: {}}") {
		t.Errorf("%s and %s, %v", text, p.YAML(), err)
	}
}
