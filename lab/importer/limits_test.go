package importer

import (
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
)

// TestLimits goes in as --with does. It bounds the bytes allocated, which
// unlike time do not depend on how busy the machine is.
func TestLimits(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"file":            {strings.Repeat("#", 17e6), "larger than the limit of 16MB"},
		"lines":           {strings.Repeat("a\n", 2e6), "more lines than the limit of 500000"},
		"scenario":        {"flows:\n" + strings.Repeat("- {from: h1, to: h2}\n", 400_000), "larger than the limit of 4MiB"},
		"ports":           {"interface Ethernet1-4000\n tx-queue 1\ninterface Ethernet4001-8000\n tx-queue 1\n", "more than 4096 ports"},
		"EOS range":       {"interface Ethernet1-4000\n" + strings.Repeat(" priority-flow-control on\n", 2000), "ranges of ports stand for more"},
		"NX-OS range":     {"interface Ethernet1/1-4000\n" + strings.Repeat(" priority-flow-control mode auto\n", 2000), "ranges of ports stand for more"},
		"AOS-CX range":    {"interface 1/1/1-1/1/4000\n" + strings.Repeat(" flow-control watchdog\n", 2000), "ranges of ports stand for more"},
		"Cumulus range":   {strings.Repeat("nv set interface swp1-4000 qos pfc-watchdog\n", 2000), "ranges of ports stand for more"},
		"lines by port":   {strings.Repeat("qos map dscp 1 to traffic-class 1\n", 3000) + "interface Ethernet1-4000\n", "ports times the lines"},
		"objects":         {strings.Repeat("{\"PORT\": {}}\n", 17), "more JSON objects than the limit of 16"},
		"port profiles":   {"system qos\nport-profile P\n state enabled\n inherit port-profile P\ninterface e1/1\n inherit port-profile P\n", "more than 8 deep"},
		"Junos nesting":   {strings.Repeat("class-of-service {\n", 1000), "nested too deeply"},
		"SONiC nesting":   {`{"PORT": ` + strings.Repeat("[", 1000), "nested too deeply"},
		"Cumulus nesting": {"- set:\n    qos: " + strings.Repeat("{a: ", 99) + "1" + strings.Repeat("}", 99), "nested too deeply"},
	} {
		path := filepath.Join(t.TempDir(), "f")
		if err := os.WriteFile(path, []byte(c.text), 0o600); err != nil {
			t.Fatal(err)
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, _, err := Layers([]string{path})
		runtime.ReadMemStats(&after)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %.200v, want %q", name, err, c.want)
		}
		if mb := (after.TotalAlloc - before.TotalAlloc) / 1e6; mb > 150 && !racing() {
			t.Errorf("%s: refusing it took %d MB", name, mb)
		}
	}
}

// racing reports whether the race detector is on. It empties pools at random, so that regexp allocates far more.
func racing() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
