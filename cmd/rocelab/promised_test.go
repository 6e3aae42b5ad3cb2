package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

var promise = flag.Bool("promise", false, "add new names to testdata/promised")

// against gives the promises that no longer hold, and the names that are not promised yet.
func against(promised, present []string) (broken, added []string) {
	lacking := func(from, in []string) []string {
		in = slices.Sorted(slices.Values(in))
		return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(from))), func(line string) bool {
			_, found := slices.BinarySearch(in, line)
			return found
		})
	}
	return lacking(promised, present), lacking(present, promised)
}

func promised(t *testing.T, name string) (path string, lines []string) {
	t.Helper()
	path = filepath.Join("testdata", "promised", name+".txt")
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return path, strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
}

// keep holds what the product offers to a record, which only ever grows.
func keep(t *testing.T, name string, present []string) {
	t.Helper()
	path, lines := promised(t, name)
	broken, added := against(lines, present)
	if len(broken) > 0 {
		t.Errorf("users' programs rely on these lines of %s, which no longer hold; put them back:\n%s", path, strings.Join(broken, "\n"))
	}
	switch {
	case len(added) == 0:
	case *promise:
		text := strings.Join(slices.Sorted(slices.Values(append(lines, added...))), "\n") + "\n"
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Error(err)
		}
	default:
		t.Errorf("these are not in %s; if they can be kept for ever, run 'make promises':\n%s", path, strings.Join(added, "\n"))
	}
}

func TestCompareSeesARenameAsABreak(t *testing.T) {
	broken, added := against([]string{"kept", "old"}, []string{"new", "kept", "new"})
	if !slices.Equal(broken, []string{"old"}) || !slices.Equal(added, []string{"new"}) {
		t.Errorf("broken %q, added %q", broken, added)
	}
}

func TestPromisedCommandLine(t *testing.T) {
	var lines []string
	for name, s := range map[string]status{
		"ok": statusOK, "failed": statusFailed, "usage": statusUsage, "unsupported": statusUnsupported,
		"inconclusive": statusInconclusive, "interrupted": statusInterrupted,
	} {
		lines = append(lines, fmt.Sprintf("exit %d %s", int(s), name))
	}
	root := newRoot()
	root.InitDefaultCompletionCmd()
	var walk func(*cobra.Command)
	walk = func(verb *cobra.Command) {
		lines = append(lines, verb.CommandPath())
		verb.Flags().VisitAll(func(f *pflag.Flag) {
			line := fmt.Sprintf("%s --%s %s", verb.CommandPath(), f.Name, f.Value.Type())
			if !slices.Contains([]string{"", "false", "[]"}, f.DefValue) {
				line += " = " + f.DefValue
			}
			if lines = append(lines, line); f.Shorthand != "" {
				lines = append(lines, fmt.Sprintf("%s -%s is --%s", verb.CommandPath(), f.Shorthand, f.Name))
			}
		})
		for _, sub := range verb.Commands() {
			if !sub.Hidden {
				walk(sub)
			}
		}
	}
	walk(root)
	keep(t, "command-line", lines)
}
