// Package reference keeps the manual's generated tables equal to what the code declares or measures.
// Each stands just under a line <!-- generated: NAME -->. A test fails if one is stale, and with -update writes it anew.
package reference

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "write the manual's generated tables anew")

// Table is the text of one.
type Table struct{ text strings.Builder }

// New starts a table with its headings.
func New(headings ...string) *Table {
	t := new(Table)
	t.Row(headings...)
	t.text.WriteString(strings.Repeat("|---", len(headings)) + "|\n")
	return t
}

// Row adds one.
func (t *Table) Row(cells ...string) {
	t.text.WriteString(strings.ReplaceAll("| "+strings.Join(cells, " | ")+" |\n", "|  |", "| |"))
}

// Code lists names in backticks.
func Code(names ...string) string {
	if strings.Join(names, "") == "" {
		return ""
	}
	return "`" + strings.Join(names, "`, `") + "`"
}

// Keep holds the table of this name, on a page of the manual, to t.
func (t *Table) Keep(tb testing.TB, page, name string) {
	tb.Helper()
	path := filepath.Join(docs(tb), page)
	text, err := os.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	mark := "<!-- generated: " + name + " -->\n"
	at := regexp.MustCompile(regexp.QuoteMeta(mark) + `((?:\|.*\n)*)`).FindSubmatchIndex(text)
	switch {
	case at == nil:
		tb.Errorf("docs/%s lacks the line %s", page, mark)
	case string(text[at[2]:at[3]]) == t.text.String():
	case !*update:
		tb.Errorf("the table %q of docs/%s is stale; run 'make reference', or for a measured one 'make validation'. It should be:\n%s", name, page, &t.text)
	default:
		if err := os.WriteFile(path, []byte(string(text[:at[2]])+t.text.String()+string(text[at[3]:])), 0o644); err != nil {
			tb.Fatal(err)
		}
	}
}

// docs finds the manual from any package of the module.
func docs(tb testing.TB) string {
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return filepath.Join(dir, "docs")
		}
	}
	tb.Fatalf("the test runs outside the module: %v", err)
	return ""
}
