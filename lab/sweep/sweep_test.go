package sweep

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"rocelab/lab"
	"rocelab/lab/internal/files/outfile"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func refused(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("got %v, want an error with %q", err, cause)
	}
}

func base(sets ...string) []*scenario.Layer {
	layers := []*scenario.Layer{must(scenario.Parse("small", []byte(`{duration: 300us, topology: {star: 3},
 switch: {ecn: {pmax: 20%}, pfc: {pause_at: 300KB}}, flows: [{name: bulk, from: h1..h2, to: h3}], expect: {verdict: deadlock}}`)))}
	for _, set := range sets {
		layers = append(layers, must(scenario.Set(set)))
	}
	return layers
}

// grid6 has five possible points, and so fifteen runs.
func grid6(dir string) Options {
	return Options{Dir: dir, Vary: []Axis{must(ParseAxis("switch.ecn.kmin=5KB,1MB")), must(ParseAxis("switch.ecn.kmax=500KB,2MB,4MB"))}}
}

func sameOutputs(t *testing.T, a, b string) {
	t.Helper()
	for _, name := range []string{definitionName, resultName, pointsName, runsName, reportName} {
		if !bytes.Equal(must(os.ReadFile(filepath.Join(a, name))), must(os.ReadFile(filepath.Join(b, name)))) {
			t.Errorf("%s differs", name)
		}
	}
}

func TestEachRunIsThatOfRun(t *testing.T) {
	r := must(Run(t.Context(), base("seed=7"), grid6("")))
	for i, p := range r.Points {
		if impossible := i == 3; impossible != (p.Verdict == Impossible) || impossible != strings.Contains(p.Error, "kmin 1MB is above kmax 500KB") {
			t.Errorf("point %d: %s, %q", i, p.Verdict, p.Error)
		}
		for k, run := range p.Runs {
			layers := base("switch.ecn.kmin="+p.Settings["switch.ecn.kmin"], "switch.ecn.kmax="+p.Settings["switch.ecn.kmax"], fmt.Sprint("seed=", 7+k))
			want := must(lab.Run(t.Context(), must(scenario.Resolve(layers...)), lab.Options{}))
			if run.Seed != want.Seed || run.Verdict != want.Verdict || run.Metrics[queueKey] != float64(want.Steady.QueueMean) {
				t.Errorf("%v: got %+v, and run gives %s with %d", p.Settings, run, want.Verdict, want.Steady.QueueMean)
			}
		}
	}
	if first, last := r.Points[0], r.Points[5]; len(first.Runs) != 3 || first.Metrics[queueKey].Min == first.Metrics[queueKey].Max || last.Verdict != result.PFCBound || r.Missing != 0 {
		t.Errorf("first %+v, last %s", first, last.Verdict)
	}
}

func TestShardsMergedEqualTheWhole(t *testing.T) {
	whole, merged, runs := t.TempDir(), t.TempDir(), 0
	must(Run(t.Context(), base(), grid6(whole)))
	var shards []string
	for _, i := range []int{3, 1, 2} {
		o := grid6(t.TempDir())
		o.Shard, shards = Shard{i, 3}, append(shards, o.Dir)
		runs += 15 - must(Run(t.Context(), base(), o)).Missing
	}
	if partial := must(Merge(shards[:2], merged)); runs != 15 || partial.Missing != 5 {
		t.Errorf("the shards did %d runs, and two lack %d", runs, partial.Missing)
	}
	must(Merge(append(shards, shards[0]), merged))
	sameOutputs(t, whole, merged)
}

// A kill can leave the journal cut at any byte.
func TestResumesFromAnyCut(t *testing.T) {
	whole, dir := t.TempDir(), t.TempDir()
	must(Run(t.Context(), base("duration=20us"), grid6(whole)))
	must(Merge([]string{whole}, dir))
	path := filepath.Join(dir, journalName)
	journal := must(os.ReadFile(path))
	line := bytes.IndexByte(journal, '\n')
	for _, cut := range []int{0, 1, line, line + 1, line + 2, len(journal) / 2, len(journal) - 1, len(journal)} {
		if err := os.WriteFile(path, journal[:cut], 0o644); err != nil {
			t.Fatal(err)
		}
		o, calls, kept := grid6(dir), 0, bytes.Count(journal[:cut], []byte("\n"))
		o.OnProgress = func(Progress) { calls++ }
		must(Run(t.Context(), base("duration=20us"), o))
		if lines := bytes.Count(must(os.ReadFile(path)), []byte("\n")); calls-1 != 15-kept || lines != 15 {
			t.Errorf("with %d runs kept, %d were done, and the journal has %d", kept, calls-1, lines)
		}
		sameOutputs(t, whole, dir)
	}
}

func TestAnInterruptedRunIsNotKept(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	whole, o := t.TempDir(), grid6(t.TempDir())
	o.Jobs, o.OnProgress = 2, func(p Progress) {
		if p.Done == 4 {
			stop()
		}
	}
	if r := must(Run(ctx, base(), o)); r.Missing < 10 || r.Missing > 11 || r.Points[5].Verdict != Pending {
		t.Errorf("%d runs are missing, and the last point is %s", r.Missing, r.Points[5].Verdict)
	}
	must(Run(t.Context(), base(), grid6(o.Dir)))
	must(Run(t.Context(), base(), grid6(whole)))
	sameOutputs(t, whole, o.Dir)
}

func TestRefusesAnotherSweepsFolder(t *testing.T) {
	dir, other := t.TempDir(), t.TempDir()
	must(Run(t.Context(), base(), grid6(dir)))
	_, err := Run(t.Context(), base("link.delay=2us"), grid6(dir))
	refused(t, err, "different sweep: its scenario")
	for cause, change := range map[string]func(*Options){
		"other keys or values": func(o *Options) { o.Vary[1].Values[2] = "5MB" },
		"other seeds":          func(o *Options) { o.Seeds = 2 },
		"other metrics":        func(o *Options) { o.Metrics = []string{"steady.cnps"} },
	} {
		o := grid6(dir)
		change(&o)
		_, err := Run(t.Context(), base(), o)
		refused(t, err, cause)
	}
	must(Run(t.Context(), base("nic.mtu=4096"), grid6(other)))
	_, err = Merge([]string{dir, other}, "")
	refused(t, err, "not a shard of the same sweep")

	path := filepath.Join(dir, journalName)
	journal := string(must(os.ReadFile(path)))
	for more, cause := range map[string]string{
		"garbage\n": "line 16 is damaged", `{"point":6,"seed":1,"verdict":"healthy"}` + "\n": "line 16 is damaged",
		`{"point":0,"seed":1,"verdict":"lossy"}` + "\n": "twice with different results",
	} {
		if err := os.WriteFile(path, []byte(journal+more), 0o644); err != nil {
			t.Fatal(err)
		}
		_, err = Merge([]string{dir}, "")
		refused(t, err, cause)
	}
}

// Student's t at 97.5% is 2.776 on four degrees of freedom, and 12.706 on one.
func TestIntervalsMatchTheTables(t *testing.T) {
	if e := estimate([]float64{11, 12, 13, 14, 15}, false); e.Mean != 13 || math.Abs(*e.High-13-2.776*math.Sqrt(2.5/5)) > 1e-3 || math.Abs(*e.Low+*e.High-26) > 1e-9 {
		t.Errorf("got %v from %v to %v", e.Mean, *e.Low, *e.High)
	}
	if e := estimate([]float64{0.97, 0.99}, true); math.Abs(*e.Low-(0.98-0.12706)) > 1e-4 || *e.High != 1 {
		t.Errorf("got %v to %v", *e.Low, *e.High)
	}
	if e := estimate([]float64{5}, false); e.Low != nil || e.High != nil {
		t.Error("one seed gave an interval")
	}
}

func TestAPointTakesItsWorstVerdict(t *testing.T) {
	p := Point{Runs: []Sample{{Verdict: result.Healthy}, {Verdict: result.Lossy}, {Verdict: result.PFCBound}}}
	if p.conclude(nil); p.Verdict != result.Lossy {
		t.Errorf("got %s", p.Verdict)
	}
}

func TestParseAxis(t *testing.T) {
	for list, want := range map[string][]string{
		"5KB, 100KB": {"5KB", "100KB"}, "1,100,200": {"1", "100", "200"}, "0,100us": {"0", "100us"},
		"off,{kmin: 5KB, kmax: 9KB}": {"off", "{kmin: 5KB, kmax: 9KB}"}, `[3],[3,4],"1,500KB"`: {"[3]", "[3,4]", `"1,500KB"`},
	} {
		if diff := cmp.Diff(want, must(ParseAxis("k="+list)).Values); diff != "" {
			t.Errorf("%s: %s", list, diff)
		}
	}
	for _, list := range []string{"1,500KB", "5KB,1,000", "1,500,000"} {
		_, err := ParseAxis("k=" + list)
		refused(t, err, "one value or two")
	}
}

func TestShardsPartTheRuns(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n, run, owners := rapid.IntRange(1, 50).Draw(t, "shards"), rapid.IntRange(0, mostRuns).Draw(t, "run"), 0
		for i := range n {
			if (Shard{i + 1, n}).has(run) {
				owners++
			}
		}
		if owners != 1 {
			t.Fatalf("%d shards have it", owners)
		}
	})
}

func TestAShardThatDoesNotExistIsRefused(t *testing.T) {
	for _, shard := range []Shard{{0, 3}, {4, 3}, {1, 0}} {
		o := grid6("")
		o.Shard = shard
		_, err := Run(t.Context(), base(), o)
		refused(t, err, "there is no shard")
	}
}

func FuzzAxis(f *testing.F) {
	f.Add(`switch.ecn=off,{kmin: 5KB, kmax: "1,5"}`)
	f.Add("incast=2,4")
	f.Fuzz(func(t *testing.T, arg string) {
		if a, err := ParseAxis(arg); err == nil && a.Key != withKey {
			if layers, _, err := a.layers(); err == nil && len(layers) != len(a.Values) {
				t.Errorf("%d layers for %q", len(layers), a.Values)
			}
		}
	})
}

func FuzzFolder(f *testing.F) {
	f.Add([]byte(`{"schema":1,"vary":[{"key":"a","values":["1","2"]}],"seeds":[1,2],"metrics":["x_ns"],"impossible":{"1":"why"}}`),
		`{"point":0,"seed":1,"verdict":"healthy","metrics":{"x_ns":1}}`+"\n"+`{"point":0,"seed":2,"verdict":"lossy","metrics":{"x_ns":9}}`+"\n")
	f.Fuzz(func(t *testing.T, definition []byte, journal string) {
		d, err := parseDefinition(definition)
		if err != nil {
			return
		}
		s := must(openStore("", d))
		if _, err := s.readJournal(strings.NewReader(journal)); err == nil {
			var out bytes.Buffer
			if r := s.result(); outfile.JSON("", r).Write(&out) != nil || r.writePoints(&out) != nil || r.page("").Write(&out) != nil {
				t.Error("a folder that loads cannot be written")
			}
		}
	})
}

func TestAVerdictInDoubtIsMarked(t *testing.T) {
	r := must(Run(t.Context(), base("link.rate=10G"), Options{Seeds: 2, Vary: []Axis{must(ParseAxis("duration=8us,30ms"))}}))
	short, long := &r.Points[0], &r.Points[1]
	if !strings.HasSuffix(short.word(), "?") || len(long.Doubts) > 0 || len(r.Warnings) != 1 || !strings.Contains(r.Warnings[0], "run-too-short at 1 of") {
		t.Errorf("%s and %s, with %q", short.word(), long.word(), r.Warnings)
	}
}

func TestACutIntervalIsGivenByItsEnds(t *testing.T) {
	for want, values := range map[string][]float64{"80.0% (0.0% to 100.0%)": {0.7, 0.9}, "50.0% ± 12.7%": {0.49, 0.51}} {
		p := Point{Metrics: map[string]Estimate{utilizationKey: estimate(values, true)}}
		if got := p.formatInterval(utilizationKey); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAMeanSaysWhatItCovers(t *testing.T) {
	p := Point{Runs: make([]Sample, 3), Metrics: map[string]Estimate{"x_ns": estimate([]float64{2000}, false), pausesKey: estimate([]float64{0, 500, 700}, false)}}
	if some, all := p.formatInterval("x_ns"), p.formatInterval(pausesKey); some != "2 µs on 1 of 3 seeds" || all != "400 (0 to 1,296)" {
		t.Errorf("got %q and %q", some, all)
	}
}

// journalOf has two points of two seeds, and the lines given.
func journalOf(key, lines string) (*Result, error) {
	s := must(openStore("", &definition{Vary: []Axis{{key, []string{"1", "2"}}}, Seeds: []uint64{1, 2}, Metrics: []string{queueKey}}))
	_, err := s.readJournal(strings.NewReader(lines))
	return s.result(), err
}

func line(point, seed int, verdict, queue string) string {
	return fmt.Sprintf(`{"point":%d,"seed":%d,"verdict":%q,"metrics":{%q:%s}}`+"\n", point, seed, verdict, queueKey, queue)
}

func TestTheBestPointIsWholeAndHasTheSameTask(t *testing.T) {
	lines := line(0, 1, "healthy", "1000") + "\n" + line(1, 1, "healthy", "5000") + line(1, 2, "healthy", "5000") + " \r\n"
	if r := must(journalOf("switch.ecn.kmin", lines)); !strings.Contains(r.Summary, "is switch.ecn.kmin=2: 5 KB") {
		t.Error(r.Summary)
	}
	if r := must(journalOf("incast", lines)); r.Summary != "Of the grid's points: 2 healthy." {
		t.Error(r.Summary)
	}
}

func TestAnEditedJournalIsNotMisread(t *testing.T) {
	for _, lines := range []string{line(0, 1, "Healthy", "1"), line(0, 1, "pending", "1"), line(0, 1, "healthy", "null")} {
		_, err := journalOf("incast", lines)
		refused(t, err, "line 1 is damaged")
	}
}

func TestNICsPausesAreShownWhereThereAreAny(t *testing.T) {
	for rx, want := range map[string]bool{"off": false, "{rate: 10G, pause_at: 20KB}": true} {
		var text strings.Builder
		r := must(Run(t.Context(), base("nic.rx="+rx), Options{Seeds: 1, Vary: []Axis{must(ParseAxis("switch.ecn.kmax=1MB"))}}))
		if err := r.WriteText(&text); err != nil || strings.Contains(text.String(), "NICs' pauses") != want {
			t.Errorf("with rx %s: %v\n%s", rx, err, &text)
		}
	}
}
