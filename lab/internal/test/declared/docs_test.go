package main

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"rocelab/dataplane/link"
	"rocelab/lab/internal/host/words"
	"rocelab/lab/internal/judge/catalog/seen"
	"rocelab/lab/result"
	"rocelab/lab/watch"
)

// inManual gives a check that a declaration has a description, and that its name is on a page.
func inManual(t *testing.T, page string) func(name, description string) {
	text, err := os.ReadFile("../../../../docs/" + page)
	if err != nil {
		t.Fatal(err)
	}
	return func(name, description string) {
		t.Helper()
		if !strings.Contains(string(text), "`"+name+"`") {
			t.Errorf("docs/%s lacks %s", page, name)
		}
		if description == "" {
			t.Errorf("%q is declared with no description", name)
		}
	}
}

// The findings of lint and of a run, drops among them, are held to their tables beside the tests that bring them.
func TestWordsAreInTheManual(t *testing.T) {
	check := inManual(t, "inspect.md")
	for _, kind := range seen.All {
		check(kind.Code, kind.Says)
	}
	for page, list := range map[string]words.List{"doctor.md": words.Checks, "watching.md": words.Reasons} {
		check := inManual(t, page)
		for _, word := range list {
			check(word.Name, word.Says)
		}
	}
	for why := range link.Reasons {
		if why.String() == "" || why.Meaning() == "" {
			t.Errorf("the reason to drop number %d has no name or no meaning", int(why))
		}
	}
}

func TestCountersAreInTheManual(t *testing.T) {
	check := inManual(t, "result.md")
	for _, row := range []reflect.Type{
		reflect.TypeFor[result.NICCounters](), reflect.TypeFor[result.PortCounters](), reflect.TypeFor[result.QueueCounters](), reflect.TypeFor[result.Pauses](),
	} {
		for field := range row.Fields() {
			key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			check(key, field.Tag.Get("doc"))
		}
	}
}

func TestMetricsAreInTheManual(t *testing.T) {
	check := inManual(t, "watching.md")
	for row, prefix := range map[reflect.Type]string{
		reflect.TypeFor[watch.Snapshot](): "", reflect.TypeFor[watch.Emulator](): "", reflect.TypeFor[watch.Port](): "port_",
		reflect.TypeFor[watch.Priority](): "priority_", reflect.TypeFor[watch.NIC](): "nic_", reflect.TypeFor[watch.QP](): "qp_",
	} {
		for _, field := range reflect.VisibleFields(row) {
			if name := field.Tag.Get("metric"); name != "" {
				check(prefix+name, field.Tag.Get("doc"))
			}
		}
	}
}
