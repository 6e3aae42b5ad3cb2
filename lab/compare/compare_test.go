package compare_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"rocelab/lab/compare"
	"rocelab/lab/scenario"
)

func layers(t testing.TB, texts ...string) (all []*scenario.Layer) {
	t.Helper()
	for _, text := range texts {
		layer, err := scenario.Parse("test.yaml", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, layer)
	}
	return all
}

func between(t testing.TB, base, old, new string) *compare.Result {
	t.Helper()
	r, err := compare.Run(context.Background(), compare.Config{Name: "old", Layers: layers(t, base, old)}, compare.Config{Name: "new", Layers: layers(t, base, new)}, compare.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

const (
	rack = "{duration: 12ms, topology: {star: 3}, link: {rate: 10Gbps}, switch: {buffer: 2MB}, flows: [{from: h1..h2, to: h3}]}"
	job  = "{duration: 20ms, topology: {star: 3}, link: {rate: 10Gbps}, flows: [{from: h1..h2, to: h3, size: 1MB}]}"
	// In these two, a late flow sets the end whatever befalls the others.
	listed = "{topology: {star: 3}, link: {rate: 10Gbps}, flows: [{list: [[h1, h3, 1MB, 0us], [h2, h3, 1MB, 0us], [h1, h2, 10KB, 20ms]]}]}"
	many   = "{topology: {star: 5}, flows: [&f {from: h1, to: h2, size: 1MB}, *f, *f, *f, *f, *f, *f, {name: victim, from: h4, to: h5, size: 10KB}, {from: h1, to: h3, size: 1KB, start: 20ms}]}"
	rounds = "{duration: 4ms, topology: {star: 2}, flows: [{from: h1, to: h2, size: 10KB, every: 1ms}]}"
	// In these two, the flows inside a leaf take up what those across the spines lose.
	shuffle  = "{duration: 4ms, topology: {leaf_spine: {leaves: 2, spines: 3, hosts_per_leaf: 3}}, link: {rate: 10Gbps}, switch: {balance: adaptive}, nic: {reorder: true, controller: dctcp}, flows: [{name: j, pattern: all-to-all, among: h1..h6}]}"
	cutShort = "{duration: 1ms, topology: {leaf_spine: {leaves: 2, spines: 2, hosts_per_leaf: 2}}, link: {rate: 10Gbps}, flows: [{name: j, collective: all-to-all, among: h1..h4, size: 1GB}]}"
	good     = "{switch.ecn: {kmin: 20KB, kmax: 200KB, pmax: 5%}}"
)

func TestRuns(t *testing.T) {
	for name, c := range map[string]struct {
		base, old, new string
		want           compare.Outcome
		says           string
	}{
		"itself":                {rack, good, good, compare.Same, "the same in every setting"},
		"marks all at once":     {rack, good, "{switch.ecn: {kmin: 0, kmax: 1KB, pmax: 100%}}", compare.Worse, "steady goodput"},
		"ECN off":               {rack, good, "{switch.ecn: off}", compare.Worse, "to pfc-bound)"},
		"a slower job":          {job, "{switch.ecn: off}", "{switch.ecn: {kmin: 0, kmax: 1KB, pmax: 100%}}", compare.Worse, "job's time"},
		"a job left unfinished": {job, "{switch.ecn: off}", "{switch.ecn: off, link.rate: 100Mbps}", compare.Worse, "unfinished flows"},
		"a slower list":         {listed, "{switch.ecn: off}", "{switch.ecn: {kmin: 1KB, kmax: 4KB, pmax: 100%}}", compare.Worse, "job's time"},
		"a victim among many":   {many, "{}", "{hosts.h4.nic.window: 2KB}", compare.Worse, "time of victim"},
		"rounds that hang":      {rounds, "{}", "{events: [{at: 1500us, pause_storm: {from: h2}}]}", compare.Worse, "job's time"},
		"one error for another": {rounds, "{switch.ecn: off}", "{switch.pfc: off}", compare.Worse, "new errors (0 to 1: roce-lossy)"},
		"an error and a gain":   {rack, "{switch.ecn: {kmin: 100KB, kmax: 200KB, pmax: 5%}}", "{switch.ecn: {kmin: 20KB, kmax: 100KB, pmax: 5%}, switch.pfc: off}", compare.Worse, "errors found (0 to 1: roce-lossy), which outweighs"},
		"no round finishes":     {cutShort, "{}", "{switch.buffer: 32MB}", compare.Unclear, "no round of j finishes"},
		"none, against itself":  {cutShort, "{}", "{}", compare.Same, "the same in every setting"},
		"only the new finishes": {job, "{switch.ecn: off, link.rate: 100Mbps}", "{switch.ecn: off}", compare.Mixed, "unfinished flows (2 to 0)"},
		"starved across leaves": {shuffle, "{}", "{topology.leaf_spine.spines: 1}", compare.Worse, "mean remote flow of j"},
		"nothing congested":     {"{duration: 1ms, topology: {star: 2}, flows: [{from: h1, to: h2}]}", good, "{switch.ecn.pmax: 50%}", compare.Unclear, "not put to the test"},
	} {
		if r := between(t, c.base, c.old, c.new); r.Outcome != c.want || !strings.Contains(r.Summary, c.says) {
			t.Errorf("%s: %s: %s", name, r.Outcome, r.Summary)
		}
	}
}

func TestTheReportKeepsTextAsText(t *testing.T) {
	r := between(t, job, "{switch.ecn.kmin: 6KB}", "{switch.ecn.kmin: 7KB}")
	if want := []compare.Change{{Key: "switch.ecn.kmin", Old: "6KB", New: "7KB"}}; !slices.Equal(r.Changes, want) {
		t.Errorf("the changes are %v", r.Changes)
	}
	r.New.Name = "<script>.cfg"
	var page strings.Builder
	if err := r.WriteHTML(&page); err != nil || strings.Contains(page.String(), "<script") || !strings.Contains(page.String(), "&lt;script&gt;.cfg") {
		t.Errorf("%v: %.300s", err, &page)
	}
}

func TestAnInterruptionGivesNoOutcome(t *testing.T) {
	ctx, stop := context.WithCancel(context.Background())
	side := compare.Config{Layers: layers(t, rack)}
	r, err := compare.Run(ctx, side, side, compare.Options{Budget: compare.Budget{OnProgress: func(int) { stop() }}})
	if r != nil || !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, %v", r, err)
	}
}

// Four hosts send across, over uplinks of twice their rate. Two carry it all, and one takes twice as long.
const pod = `
topology: {leaf_spine: {leaves: 2, spines: 2, hosts_per_leaf: 4, uplink: {rate: 20Gbps, count: 2}}}
link: {rate: 10Gbps}
switch: {balance: spray, ecn: off}
nic: {reorder: true}
flows: [{name: a, from: h1, to: h5, size: 1MB}, {name: b, from: h2, to: h6, size: 1MB}, {name: c, from: h3, to: h7, size: 1MB}, {name: d, from: h4, to: h8, size: 1MB}]
`

func TestUplinksFollowTheArithmetic(t *testing.T) {
	r, err := compare.Uplinks(context.Background(), layers(t, pod), compare.UplinkOptions{Price: 100, PresentOnly: true})
	if err != nil {
		t.Fatal(err)
	}
	if len(r.Options) != 3 {
		t.Fatalf("the options are %+v", r.Options)
	}
	for i, uplinks := range []int{4, 2, 1} {
		o, want := r.Options[i], min(1, float64(uplinks)/2)
		if o.Uplinks != uplinks || o.Links != 2*uplinks || math.Abs(o.ShareOfBest-want) > 0.04 || o.MeetsGoal != (want == 1) {
			t.Errorf("%d uplinks should give %v: %+v", uplinks, want, o)
		}
	}
	if p := r.Present; p.Uplinks != 2 || p.LinksSaved != 4 || p.TransceiversSaved != 8 || *p.CostSaved != 800 || r.Tuned != nil {
		t.Errorf("%+v: %s", p, r.Summary)
	}
}

func TestUplinksSeeEveryWayToWriteTheSameTraffic(t *testing.T) {
	const late = "{from: h1, to: h2, size: 1KB, start: 5ms}"
	for _, flows := range []string{
		"{list: [[h1, h5, 200KB, 0], [h2, h6, 200KB, 0], [h3, h7, 200KB, 0], [h4, h8, 200KB, 0]]}",
		"{list: [[h1, h5, 200KB, 0], [h2, h6, 200KB, 0], [h3, h7, 200KB, 0], [h4, h8, 200KB, 0], [h1, h2, 1KB, 5ms]]}",
		strings.Repeat("{from: h1, to: h5, size: 100KB}, {from: h2, to: h6, size: 100KB}, {from: h3, to: h7, size: 100KB}, {from: h4, to: h8, size: 100KB}, ", 2) + late,
	} {
		r, err := compare.Uplinks(context.Background(), layers(t, pod, "{duration: 6ms, warmup: 0, flows: ["+flows+"]}"), compare.UplinkOptions{PresentOnly: true})
		if err != nil {
			t.Fatal(err)
		} else if last := r.Options[2]; r.Present.Uplinks < 2 || math.Abs(last.ShareOfBest-0.5) > 0.08 {
			t.Errorf("%s: %s One uplink gives %+v", flows, r.Summary, last.Performance)
		}
	}
}

func TestUplinksSeeTheFlowsThatASumHides(t *testing.T) {
	r, err := compare.Uplinks(context.Background(), layers(t, shuffle), compare.UplinkOptions{Goal: 0.8, PresentOnly: true})
	if err != nil {
		t.Fatal(err)
	}
	// Nine flows cross each way. They get a fifth of a link each, until one uplink leaves them a ninth.
	if last := r.Options[2]; last.MeetsGoal || math.Abs(last.ShareOfBest-5.0/9) > 0.08 {
		t.Errorf("%s One uplink gives %+v", r.Summary, last.Performance)
	}
}

func TestUplinksGiveNoShareToAnUnfinishedJob(t *testing.T) {
	r, err := compare.Uplinks(context.Background(), layers(t, pod, "{duration: 1200us}"), compare.UplinkOptions{PresentOnly: true})
	if err != nil {
		t.Fatal(err)
	}
	if last := r.Options[2]; last.MeetsGoal || last.ShareOfBest != 0 || !strings.Contains(r.Warnings[0], "At 1 uplink no round of") {
		t.Errorf("%v One uplink gives %+v", r.Warnings, last.Performance)
	}
}

func TestWeightsBetweenPrioritiesAreNoGain(t *testing.T) {
	r := between(t, `{duration: 6ms, topology: {star: 5}, link: {rate: 25Gbps}, switch: {pfc: {priorities: [3, 4]}}, nic: {profile: connectx7, controller: dctcp},
 flows: [{from: h1..h2, to: h5}, {from: h3..h4, to: h5, dscp: 34}]}`, "{switch.ets: {3: 80%, 4: 20%, 6: strict}}", "{switch.ets: {3: 50%, 4: 50%, 6: strict}}")
	figure := func(key string) compare.Figure {
		return r.Figures[slices.IndexFunc(r.Figures, func(f compare.Figure) bool { return f.Key == key })]
	}
	// One priority's queue alone falls by a third, and the index over both rises from 0.74.
	if fair, queue := figure("fairness"), figure("queue_mean_bytes"); fair.Old < 0.95 || fair.Outcome != compare.Same || queue.New < 0.8*queue.Old {
		t.Error(r.Table())
	}
}

func TestUplinksRefusesWhatSaysNothingOfThem(t *testing.T) {
	for want, texts := range map[string][]string{
		"needs a topology of leaf_spine": {rack},
		"no traffic crosses a spine":     {pod, "flows: [{from: h1, to: h2, size: 10KB}]"},
		"no round of j finishes":         {cutShort},
	} {
		if _, err := compare.Uplinks(context.Background(), layers(t, texts...), compare.UplinkOptions{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// Marks at a few frames throttle this job long before the uplinks are full.
func TestTunedSettingsNeedFewerUplinks(t *testing.T) {
	r, err := compare.Uplinks(context.Background(), layers(t, `
topology: {leaf_spine: {leaves: 2, spines: 1, hosts_per_leaf: 2, uplink: {count: 2}}}
link: {rate: 10Gbps}
switch: {balance: adaptive, ecn: {kmin: 1KB, kmax: 3KB, pmax: 100%}}
nic: {reorder: true}
flows: [{pattern: all-to-all, among: h1..h4, size: 200KB}]
`), compare.UplinkOptions{Budget: compare.Budget{Seeds: 10}})
	if err != nil {
		t.Fatal(err)
	}
	if r.Present.Uplinks != 2 || r.Tuned == nil || r.Tuned.Uplinks != 1 || r.Tuned.CostSaved != nil || !strings.Contains(r.Options[1].Tuned.Partial, "kmin") {
		t.Errorf("%s\n%+v", r.Summary, r.Options)
	}
}
