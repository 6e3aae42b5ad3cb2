package main

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"rocelab/dataplane/link"
	"rocelab/lab/internal/host/words"
	"rocelab/lab/internal/judge/catalog"
	"rocelab/lab/internal/judge/catalog/seen"
	"rocelab/lab/internal/test/reference"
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

// sentence makes one of a clause. A key's name keeps its case.
func sentence(clause string) string {
	if first, _, _ := strings.Cut(clause, " "); first != "pmax" && first != "kmax" {
		clause = strings.ToUpper(clause[:1]) + clause[1:]
	}
	return clause + "."
}

func findings(kinds catalog.Table) *reference.Table {
	t := reference.New("Code", "Severity", "Meaning")
	for _, k := range kinds {
		var severities []string
		for _, s := range k.Severities {
			severities = append(severities, string(s))
		}
		t.Row(reference.Code(k.Code), strings.Join(severities, ", "), sentence(k.Meaning))
	}
	return t
}

func TestReferenceOfFindings(t *testing.T) {
	findings(catalog.Lint).Keep(t, "lint.md", "findings")
	for name, kinds := range map[string]catalog.Table{
		"pauses": catalog.OfPauses, "losses": catalog.OfLosses, "shares": catalog.OfShares, "doubts": catalog.OfDoubts, "model": catalog.OfTheModel,
	} {
		findings(kinds).Keep(t, "diagnosis.md", name)
	}
}

func TestReferenceOfCounters(t *testing.T) {
	for name, rows := range map[string][]reflect.Type{
		"nic":   {reflect.TypeFor[result.NICCounters]()},
		"port":  {reflect.TypeFor[result.Pauses](), reflect.TypeFor[result.PortCounters]()},
		"queue": {reflect.TypeFor[result.QueueCounters]()},
	} {
		table := reference.New("Counter", "Meaning")
		for _, row := range rows {
			for field := range row.Fields() {
				key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
				if table.Row(reference.Code(key), field.Tag.Get("doc")); field.Tag.Get("doc") == "" {
					t.Errorf("%s is declared with no description", key)
				}
			}
		}
		table.Keep(t, "result.md", name)
	}
}

func TestReferenceOfMetrics(t *testing.T) {
	table := reference.New("Labels", "Names")
	for _, group := range []struct {
		labels, prefix string
		row            reflect.Type
	}{
		{"none", "", reflect.TypeFor[watch.Snapshot]()}, {"none", "", reflect.TypeFor[watch.Emulator]()},
		{"`port`", "port_", reflect.TypeFor[watch.Port]()}, {"`port`, `priority`", "priority_", reflect.TypeFor[watch.Priority]()},
		{"`nic`", "nic_", reflect.TypeFor[watch.NIC]()}, {"`peer`, `qp`, while it runs", "qp_", reflect.TypeFor[watch.QP]()},
	} {
		var plain, byReason []string
		for _, field := range reflect.VisibleFields(group.row) {
			switch name := field.Tag.Get("metric"); {
			case name == "":
			case field.Tag.Get("doc") == "":
				t.Errorf("%s is declared with no description", name)
			case field.Type.Kind() == reflect.Map:
				byReason = append(byReason, group.prefix+name)
			default:
				plain = append(plain, group.prefix+name)
			}
		}
		if table.Row(group.labels, reference.Code(plain...)); byReason != nil {
			table.Row(group.labels+", `reason`", reference.Code(byReason...))
		}
	}
	table.Keep(t, "watching.md", "metrics")
}
