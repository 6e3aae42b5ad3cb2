package main

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rocelab/lab/scenario"
)

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// execute runs a command line that must be understood, and gives what it printed.
func execute(t *testing.T, line string) ([]byte, status) {
	t.Helper()
	var stdout, stderr bytes.Buffer
	root := newRoot()
	root.SetArgs(strings.Fields(line))
	root.SetOut(&stdout)
	root.SetErr(&stderr)
	err := root.ExecuteContext(t.Context())
	if statusOf(err) > statusFailed {
		t.Fatalf("rocelab %s: status %d: %v\n%s", line, int(statusOf(err)), err, &stderr)
	}
	return stdout.Bytes(), statusOf(err)
}

// lost names the first part of a stored document that a later one lacks or has changed.
func lost(stored, later json.RawMessage) string {
	var was, is map[string]json.RawMessage
	if json.Unmarshal(stored, &was) == nil && json.Unmarshal(later, &is) == nil && (was == nil) == (is == nil) {
		for key, value := range was {
			// A later release assumes the defaults of its new keys too.
			if where := lost(value, is[key]); where != "" && key != "assumed" {
				return "." + key + where
			}
		}
		return ""
	}
	var before, after []json.RawMessage
	if json.Unmarshal(stored, &before) == nil && json.Unmarshal(later, &after) == nil && len(before) == len(after) && len(before) > 0 {
		for i := range before {
			if where := lost(before[i], after[i]); where != "" {
				return fmt.Sprintf("[%d]%s", i, where)
			}
		}
		return ""
	}
	if bytes.Equal(stored, later) {
		return ""
	}
	return fmt.Sprintf(" was %.80s, and is %.80s", stored, later)
}

func TestLostSeesAChangeButNotAnAddition(t *testing.T) {
	for later, want := range map[string]string{
		`{"a":[{"b":1,"new":2}],"c":null,"new":3}`: "",
		`{"a":[{"b":2}],"c":null}`:                 ".a[0].b was 1, and is 2",
		`{"a":[{"b":1}]}`:                          ".c was null, and is ",
		`{"a":[],"c":null}`:                        `.a was [{"b":1}], and is []`,
	} {
		if got := lost([]byte(`{"a":[{"b":1}],"c":null}`), []byte(later)); got != want {
			t.Errorf("%s: got %q, want %q", later, got, want)
		}
	}
}

// sameFiles holds that each JSON and CSV file of a stored folder is whole in a folder written now.
func sameFiles(t *testing.T, stored, written string) {
	t.Helper()
	read := func(dir, name string) []byte { return must(os.ReadFile(filepath.Join(dir, name)))(t) }
	if where := lost(read(stored, "result.json"), read(written, "result.json")); where != "" {
		t.Errorf("%s/result.json: %s", stored, where)
	}
	tables := must(filepath.Glob(filepath.Join(stored, "*.csv")))(t)
	for _, path := range tables {
		rows := func(dir string) [][]string {
			return must(csv.NewReader(bytes.NewReader(read(dir, filepath.Base(path)))).ReadAll())(t)
		}
		was, is := rows(stored), rows(written)
		for i, name := range was[0] {
			j := slices.Index(is[0], name)
			if j < 0 || !slices.EqualFunc(was, is, func(a, b []string) bool { return a[i] == b[j] }) {
				t.Errorf("%s: the column %s is gone or has changed", path, name)
			}
		}
	}
	if page := read(written, "report.html"); len(tables) < 2 || !bytes.Contains(page, []byte("<svg")) {
		t.Errorf("%s has %d tables, and its report of %d bytes may have no chart", stored, len(tables), len(page))
	}
}

// eachRelease runs a test in a copy of what each release stored.
func eachRelease(t *testing.T, test func(*testing.T)) {
	releases := slices.DeleteFunc(must(os.ReadDir("testdata/stored"))(t), func(e os.DirEntry) bool { return !e.IsDir() })
	if len(releases) == 0 {
		t.Fatal("no release is stored")
	}
	for _, release := range releases {
		t.Run(release.Name(), func(t *testing.T) {
			dir := t.TempDir()
			if err := os.CopyFS(dir, os.DirFS(filepath.Join("testdata/stored", release.Name()))); err != nil {
				t.Fatal(err)
			}
			t.Chdir(dir)
			test(t)
		})
	}
}

func TestStoredScenariosMeanTheSame(t *testing.T) {
	eachRelease(t, func(t *testing.T) {
		var stored struct{ Scenario json.RawMessage }
		if err := json.Unmarshal(must(os.ReadFile("run/result.json"))(t), &stored); err != nil {
			t.Fatal(err)
		}
		for _, path := range []string{"tour.yaml", "run/scenario.yaml"} {
			s := must(scenario.Resolve(must(scenario.ReadFile(path))(t)))(t)
			if where := lost(must(json.Marshal(stored.Scenario))(t), must(json.Marshal(s))(t)); where != "" {
				t.Errorf("%s: %s", path, where)
			}
			if stdout, s := execute(t, "run --backend sim "+path); s != statusOK {
				t.Errorf("%s no longer meets its expectations:\n%s", path, stdout)
			}
		}
	})
}

func TestStoredRunsOpenWhole(t *testing.T) {
	eachRelease(t, func(t *testing.T) {
		for _, dir := range slices.Concat([]string{"run", "up"}, must(filepath.Glob("switch"))(t)) {
			execute(t, "report "+dir+" --out again-"+dir)
			sameFiles(t, dir, "again-"+dir)
		}
		execute(t, "run --backend sim tour.yaml --out run")
	})
}

func TestStoredSweepsOpenMergeAndResume(t *testing.T) {
	eachRelease(t, func(t *testing.T) {
		for out, dirs := range map[string]string{"again": "sweep", "merged": "shard-1 shard-2"} {
			execute(t, "report --out "+out+" "+dirs)
			sameFiles(t, "sweep", out)
		}
		journal := must(os.ReadFile("shard-1/runs.jsonl"))(t)
		stdout, _ := execute(t, "sweep tour.yaml --vary switch.ecn.kmin=10KB,10MB --vary switch.ecn.pmax=5%,50% --seeds 2 --out shard-1 --json")
		if !bytes.Contains(stdout, []byte(`"missing_runs": 0`)) || !bytes.HasPrefix(must(os.ReadFile("shard-1/runs.jsonl"))(t), journal) {
			t.Errorf("the sweep did not go on from its stored runs:\n%.500s", stdout)
		}
	})
}

func TestStoredChecksServeAsABaseline(t *testing.T) {
	eachRelease(t, func(t *testing.T) {
		const check = "check-nic --self --backend sim --baseline check-nic/result.json"
		if stdout, s := execute(t, check); s != statusOK {
			t.Errorf("the same NIC has changed:\n%s", stdout)
		}
		if stdout, s := execute(t, check+" --set nic.cnp.interval=100us"); s != statusFailed {
			t.Errorf("another NIC has not changed:\n%s", stdout)
		}
		execute(t, "lint --with check-nic/fingerprint.yaml")
		for _, dir := range must(filepath.Glob("check-switch"))(t) {
			const check = "check-switch --self --backend sim --skip watchdog --set switch.buffer=4MB --set switch.ecn.pmax=50% --baseline "
			if stdout, s := execute(t, check+dir+"/result.json"); s != statusOK {
				t.Errorf("the same switch has changed:\n%s", stdout)
			}
			execute(t, "lint --with "+dir+"/fingerprint.yaml")
		}
	})
}
