package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"rocelab/dataplane/link"
	"rocelab/lab/niccheck"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
	"rocelab/lab/switchcheck"
)

// TestPromisedWords covers the values that scripts match or pass. Those that are Go constants are in the Go API.
func TestPromisedWords(t *testing.T) {
	declared := exec.Command("go", "run", "rocelab/lab/internal/test/declared")
	declared.Stderr = os.Stderr
	lines := strings.Split(strings.TrimSpace(string(must(declared.Output())(t))), "\n")
	add := func(kind string, words ...string) {
		for _, word := range words {
			lines = append(lines, kind+" "+word)
		}
	}
	for _, e := range scenario.Builtins() {
		add("built-in scenario", e.Name)
	}
	for why := range link.Reasons {
		add("drop reason", why.String())
	}
	add("check-nic check", niccheck.IDs()...)
	add("check-switch check", switchcheck.IDs()...)
	add("clock", result.Virtual, result.Lockstep, result.Realtime)
	const short = " --set duration=200us --set warmup=null"
	for _, command := range []string{"run --backend sim" + short, "sweep --vary incast=2 --seeds 1" + short, "check-nic --self --backend sim --skip sender"} {
		dir := t.TempDir()
		execute(t, command+" --out "+dir)
		for _, file := range must(os.ReadDir(dir))(t) {
			add("file", file.Name())
		}
	}
	keep(t, "words", lines)
}
