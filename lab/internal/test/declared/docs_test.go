package main

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"rocelab/lab/internal/host/words"
	"rocelab/lab/internal/judge/catalog"
	"rocelab/lab/internal/judge/catalog/seen"
	"rocelab/lab/internal/test/reference"
	"rocelab/lab/result"
	"rocelab/lab/watch"
)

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

// described is a table of names, in which neighbours with one description share a row.
func described(heading string, list words.List) *reference.Table {
	table := reference.New(heading, "Meaning")
	var names []string
	for i, word := range list {
		if names = append(names, word.Name); i+1 == len(list) || list[i+1].Says != word.Says {
			table.Row(reference.Code(names...), sentence(word.Says))
			names = nil
		}
	}
	return table
}

func TestReferenceOfWords(t *testing.T) {
	described("Check", slices.Concat(words.HostChecks, words.PortChecks)).Keep(t, "doctor.md", "checks")
	described("Warning", words.Warnings).Keep(t, "doctor.md", "warnings")
	described("Host drop", words.HostDrops).Keep(t, "watching.md", "host drops")
	described("Malformed", words.Malformed).Keep(t, "watching.md", "malformed")
	var found words.List
	for _, k := range seen.All {
		found = append(found, words.Word{Name: k.Code, Says: k.Meaning})
	}
	described("Code", found).Keep(t, "inspect.md", "findings")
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
