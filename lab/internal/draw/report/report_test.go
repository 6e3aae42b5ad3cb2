package report

import (
	"context"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"rocelab/lab"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func simulate(ctx context.Context, text string) *result.Result {
	return must(lab.Run(ctx, must(scenario.Resolve(must(scenario.Parse("test", []byte(text))))), lab.Options{}))
}

func draw(t *testing.T, r *result.Result) string {
	t.Helper()
	var b strings.Builder
	if err := Run(&b, r); err != nil {
		t.Fatal(err)
	}
	for _, wrong := range []string{"NaN", "Inf ", "+Inf", "%!", "ZgotmplZ"} {
		if i := strings.Index(b.String(), wrong); i >= 0 {
			t.Errorf("the page holds %q", b.String()[max(i-80, 0):i+len(wrong)])
		}
	}
	return b.String()
}

// inOrder checks that a page holds each text after the one before.
func inOrder(t *testing.T, page string, texts ...string) {
	t.Helper()
	_, rest, _ := strings.Cut(page, "<body>")
	for _, text := range texts {
		var found bool
		if _, rest, found = strings.Cut(rest, text); !found {
			t.Fatalf("%q is missing, or out of order", text)
		}
	}
}

func TestSectionsComeInOrder(t *testing.T) {
	page := draw(t, simulate(t.Context(), `{name: mixed, duration: 1ms, topology: {star: 4},
 nic: {dcqcn: off}, switch: {ecn: {kmin: 20KB, kmax: 900KB}, pfc: {pause_at: 100KB}}, expect: {verdict: healthy},
 flows: [{from: h1..h3, to: h4}, {name: mice, from: h1, to: h2, size: 2KB, every: 100us}]}`))
	inOrder(t, page, "pfc-bound", "expectations did not all hold", "mixed", "ecn-above-pause", "Whole run", "Start-up", "Queue at s1:h4", "kmin 20 KB",
		"CE marks", "PFC pauses", "Rate allowed", "Goodput", "Fabric", "pauses begin here", "From s1:h4", "Marking curve", "Slowdown by size", "fail", "pause_at: 100KB")
	inOrder(t, page, "pause line, 3 ingresses: 300 KB")
}

// The pause line is worked out from the settings, so hold it against where the model's queue stops.
func TestPauseLineIsWhereTheQueueStops(t *testing.T) {
	for _, pfc := range []string{"{pause_at: 200KB}", "{dynamic_alpha: 0.125}"} {
		res := simulate(t.Context(), `{duration: 3ms, link: {rate: 25Gbps}, topology: {star: 6}, switch: {buffer: 4MB, ecn: off, pfc: `+pfc+`}, flows: [{from: h1..h4, to: h6}]}`)
		line, ingresses := newRun(res).pauseLine("s1:h6", 3)
		if ratio := float64(res.Steady.QueueMean) / float64(line); ingresses != 4 || ratio < 0.95 || ratio > 1.05 {
			t.Errorf("%s: a line of %v for %d ingresses, and a queue of %v", pfc, line, ingresses, res.Steady.QueueMean)
		}
	}
}

func TestEveryBuiltinDraws(t *testing.T) {
	for _, example := range scenario.Builtins() {
		s := must(scenario.Resolve(must(scenario.Builtin(example.Name)), must(scenario.Set("warmup=null"))))
		if short, err := s.With(must(scenario.Set("duration=500us"))); err == nil {
			s = short
		}
		r := must(lab.Run(t.Context(), s, lab.Options{}))
		inOrder(t, draw(t, r), string(r.Verdict), example.Name, "Over time", "Fabric", "Settings")
		if doubted := len(r.Doubts) > 0; r.Verdict == result.Healthy && strings.Contains(draw(t, r), "healthy, in doubt") != doubted {
			t.Errorf("%s has the doubts %v, which its badge does not tell", example.Name, r.Doubts)
		}
	}
}

func TestSparseResults(t *testing.T) {
	stopped, stop := context.WithCancel(t.Context())
	stop()
	const pair = `{topology: {star: 2}, flows: [{from: h1, to: h2, size: 1MB}]}`
	inOrder(t, draw(t, simulate(stopped, pair)), "Interrupted")
	inOrder(t, draw(t, simulate(t.Context(), `{links: [{between: [h1, h2]}], flows: [{from: h1, to: h2, size: 1KB}]}`)), "uncongested", "0 switches")
	inOrder(t, draw(t, simulate(t.Context(), `{duration: 10us, topology: {star: 2}, flows: [{from: h1, to: h2, start: 9us, op: udp}]}`)), "no marks")
	bare := simulate(t.Context(), pair)
	bare.Series, bare.NICs = nil, nil
	if page := draw(t, bare); strings.Contains(page, "Over time") {
		t.Error("charts over time were drawn with no series")
	}
}

func TestAThousandHostsStaySmall(t *testing.T) {
	r := simulate(t.Context(), `{duration: 15us, topology: {fat_tree: {k: 16}}, switch: {pfc: {pause_at: 20KB}}, flows: [
 {pattern: poisson, among: h1..h1024, load: 80%, sizes: [[1KB, 0%], [20KB, 100%]]}, {from: h1..h1000, to: h1024}]}`)
	page := draw(t, r)
	if len(r.NICs) != 1024 || len(r.Flows) < 10_000 || r.Verdict != result.PFCBound || len(page) > 5e6 {
		t.Errorf("%d hosts, %d flows, %s: %d bytes", len(r.NICs), len(r.Flows), r.Verdict, len(page))
	}
}

// However unequal the samples, a steady rate is drawn level, and the area under any rate is its count.
func TestCountsAreDrawnAsRates(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		spans := rapid.SliceOfN(rapid.Uint64Range(1, 1e6), 1, 300).Draw(t, "spans")
		counts := rapid.SliceOfN(rapid.Uint64Range(0, 1000), len(spans), len(spans)).Draw(t, "counts")
		var time []result.Nanos
		var now, total uint64
		for i, span := range spans {
			now, total = now+span, total+counts[i]
			time = append(time, result.Nanos(now))
		}
		w := newWindow(time, 0, len(time), rapid.IntRange(1, 100).Draw(t, "steps"), time[len(time)/2])
		level := slices.Concat(rates(w, spans), means(w, slices.Repeat([]float64{1e9}, len(time))))
		if slices.Max(level)/slices.Min(level) > 1.000001 || math.Abs(level[0]/1e9-1) > 1e-6 {
			t.Fatalf("one a nanosecond is drawn as %v", level)
		}
		area := 0.0
		for i, rate := range rates(w, counts) {
			area += rate * (w.edges[i+1] - w.edges[i])
		}
		if math.Abs(area-float64(total)) > 1e-3 {
			t.Fatalf("the area is %v, and the count %d", area, total)
		}
	})
}

func TestThresholdsAreRoCEsAndStandOnlyOnItsQueue(t *testing.T) {
	html := draw(t, simulate(t.Context(), `{duration: 2ms, topology: {star: 5}, link: {rate: 10G},
 switch: {buffer: 4MB, ets: {0: 80%, 3: 20%}, ecn: {kmin: 7KB, kmax: 70KB, per_priority: {0: {kmin: 1MB, kmax: 2MB}}}},
 flows: [{from: h1..h2, to: h5}, {from: h3..h4, to: h5, op: udp}]}`))
	inOrder(t, html, "Mean RoCE queue", "0 of them RoCE", "Queue at s1:h5, all priorities", "Marking curve", "s1:h5, priority 3", "kmax 70 KB")
	_, rates, _ := strings.Cut(html, "Rate allowed by DCQCN")
	if rates, _, _ = strings.Cut(rates, "Goodput"); !strings.Contains(rates, "h1 → h5") || strings.Contains(rates, "h3 → h5") {
		t.Error("the legend of DCQCN's rates must name RoCE flows, and no others")
	}
	if timeline, _, _ := strings.Cut(html, "Marking curve"); strings.Contains(timeline, ">kmax ") {
		t.Error("a threshold is drawn on the sum of the priorities")
	}
}

func TestTheQueueWherePausesBeginComesFirst(t *testing.T) {
	r := must(lab.Run(t.Context(), must(scenario.Resolve(must(scenario.Builtin("victim-flow")))), lab.Options{}))
	inOrder(t, draw(t, r), "Over time", "Queue at leaf2:h6", "Queue at "+r.Bottleneck, "CE marks")
}

// A capped flow has no slowdown, but it has finished all the same.
func TestOnlyUnfinishedFlowsAreCalledSo(t *testing.T) {
	page := draw(t, simulate(t.Context(), `{duration: 200us, topology: {star: 4},
 flows: [{from: h1, to: h2, size: 2KB}, {from: h2, to: h3, size: 2KB, rate: 1G}, {from: h3, to: h4, size: 1GB}]}`))
	inOrder(t, page, "leave out 1 flow that did not finish")
}
