package saved

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rocelab/lab"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
	"rocelab/lab/watch"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

const small = `{duration: 100us, topology: {star: 3}, switch: {pfc: {pause_at: 50KB}},
 flows: [{name: "=SUM(A1) \"x\"", from: h1..h2, to: h3}, {name: "'quoted", from: h1, to: h2, size: 10KB}]}`

func runAndSave(ctx context.Context, t testing.TB) (string, *result.Result) {
	s := must(scenario.Resolve(must(scenario.Parse("small", []byte(small)))))
	r, dir := must(lab.Run(ctx, s, lab.Options{})), t.TempDir()
	folder := must(Reserve(dir, Run))
	defer folder.Close()
	if err := folder.SaveRun(r); err != nil {
		t.Fatal(err)
	}
	return dir, r
}

func TestLoadGivesWhatWasSaved(t *testing.T) {
	stopped, stop := context.WithCancel(t.Context())
	stop()
	for _, ctx := range []context.Context{t.Context(), stopped} {
		dir, want := runAndSave(ctx, t)
		got := must(LoadRun(dir))
		if diff := cmp.Diff(string(must(json.Marshal(want))), string(must(json.Marshal(got)))); diff != "" {
			t.Errorf("the result differs:\n%s", diff)
		}
		if diff := cmp.Diff(want.Series, got.Series); diff != "" && len(want.Series.Time) > 0 {
			t.Errorf("the series differ:\n%s", diff)
		}
	}
}

func TestNamesAreNotFormulas(t *testing.T) {
	dir, _ := runAndSave(t.Context(), t)
	if text := string(must(os.ReadFile(filepath.Join(dir, flowsName)))); !strings.Contains(text, `,"'=SUM(A1) ""x""",h1,h3,`) {
		t.Errorf("flows.csv begins %.200s", text)
	}
}

func TestChangedFolders(t *testing.T) {
	replace := func(old, with string) func(string) string {
		return func(s string) string { return strings.Replace(s, old, with, 1) }
	}
	dropLastRow := func(s string) string { return s[:strings.LastIndex(s[:len(s)-1], "\n")+1] }
	for _, c := range []struct {
		file   string
		change func(string) string
		cause  string // empty where it must still load
	}{
		{portsName, func(s string) string { return strings.ReplaceAll(s, "\n", ",later\n") }, ""},
		{flowsName, func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") }, ""},
		{resultName, replace("{", `{"later": [1],`), ""},
		{resultName, replace(`"schema": 1`, `"schema": 2`), "use a newer rocelab"},
		{resultName, func(s string) string { return s[:len(s)/2] }, "result.json: it is damaged"},
		{resultName, func(string) string { return "{}" }, "not the result of a run"},
		{"rocelab.json", replace("true", "false"), "parts of two runs"},
		{"rocelab.json", replace(`"run"`, `"sweep"`), "not a run"},
		{fabricName, dropLastRow, "cut short"},
		{portsName, dropLastRow, "cut short"},
		{portsName, func(s string) string { return regexp.MustCompile(`.*,s1:h3,.*\n`).ReplaceAllString(s, "") }, "does not begin with the bottleneck"},
		{flowsName, func(s string) string { return s[:strings.Index(s, "\n")+1] }, "has no rows"},
		{flowsName, replace("alpha", "beta"), "no column alpha"},
		{fabricName, replace(",0,0,0,0\n", ",0,NaN,0,0\n"), `line 2: pause_frames is "NaN"`},
	} {
		dir, want := runAndSave(t.Context(), t)
		path := filepath.Join(dir, c.file)
		if err := os.WriteFile(path, []byte(c.change(string(must(os.ReadFile(path))))), 0o644); err != nil {
			t.Fatal(err)
		}
		got, err := LoadRun(dir)
		if c.cause == "" && (err != nil || !cmp.Equal(want.Series, got.Series)) || c.cause != "" && (err == nil || !strings.Contains(err.Error(), c.cause)) {
			t.Errorf("%s: got %v, want %q", c.file, err, c.cause)
		}
	}
}

func FuzzSeries(f *testing.F) {
	f.Add("start_ns,end_ns,flow,from,to,goodput_bps,rate_bps,alpha\n0,2,a,h1,h2,1,2,0.5\n2,4,a,h1,h2,1,2,1\n0,2,b,h1,h2,0,0,0\n")
	f.Fuzz(func(t *testing.T, text string) {
		tracks, times, _ := flowTable.read(strings.NewReader(text))
		for i, track := range tracks {
			if len(track.Alpha) != len(times[i]) || len(track.Rate) != len(times[i]) {
				t.Errorf("track %d is ragged", i)
			}
		}
	})
}

func TestADevicesRecordIsBounded(t *testing.T) {
	ports := func(n int) string {
		return `{"schema": 1, "verb": "switch", "ports": [{}` + strings.Repeat(",null", n-1) + "]}"
	}
	for text, want := range map[string]string{ports(mostPorts + 1): "limit of 64", ports(mostValues): "limit of 500000"} {
		if err := parseRecord(strings.NewReader(text), new(watch.Record)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	rows := strings.Join(portTable.header(), ",") + strings.Repeat("\n0,1,p,0,0,0,0,0,0,0", mostTracks+1)
	for text, want := range map[string]string{rows: "limit of 1000", strings.Repeat(",", mostCells+1): "limit of 5000000"} {
		if _, _, err := portTable.read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
