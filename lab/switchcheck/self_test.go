package switchcheck

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rocelab/dataplane"
	"rocelab/dataplane/wire"
	"rocelab/lab"
	"rocelab/lab/internal/judge/checks"
	"rocelab/lab/scenario"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func settingsOf(yaml ...string) *scenario.Scenario {
	var layers []*scenario.Layer
	for _, text := range yaml {
		layers = append(layers, must(scenario.Parse("test.yaml", []byte(text))))
	}
	return must(scenario.ResolveSettings(layers...))
}

// small is a switch that is quick to measure.
const small = `{link: {rate: 10Gbps}, switch: {ecn: {kmin: 40KB, kmax: 120KB, pmax: 40%}, pfc: {pause_at: 200KB, resume_at: 150KB, headroom: 40KB}}}`

// trial is a switch with one set of settings, measured by a suite that is told another.
type trial struct {
	actual, told *scenario.Scenario
	options      Options
	forwarder    dataplane.Forwarder
	// alter may change the bench before it runs.
	alter func(*bench)
}

func (c trial) run() *Report {
	b := must(newBench(c.actual, &c.options, c.forwarder))
	if c.alter != nil {
		c.alter(b)
	}
	if c.told == nil {
		c.told = c.actual
	}
	return must(b.run(context.Background(), c.told, &c.options))
}

func own(yaml ...string) *Report { return trial{actual: settingsOf(yaml...)}.run() }

func (r *Report) check(id string) Check {
	return r.Checks[slices.IndexFunc(r.Checks, func(c Check) bool { return c.ID == id })]
}

func (r *Report) with(status Status) (ids []string) {
	for _, c := range r.Checks {
		if c.Status == status {
			ids = append(ids, c.ID)
		}
	}
	return ids
}

func (r *Report) unpassed() (text string) {
	for _, c := range r.Checks {
		if c.Status == checks.Fail || c.Status == checks.Inconclusive {
			text += fmt.Sprintf("\n%v", c)
		}
	}
	return text
}

func wantFailures(t *testing.T, r *Report, ids ...string) {
	t.Helper()
	if !slices.Equal(r.with(checks.Fail), ids) {
		t.Errorf("want failures of %v:%s", ids, r.unpassed())
	}
}

// errorOf is a figure's error as a share of the truth. covered says whether its uncertainty takes the truth in.
func errorOf(r *Report, q quantity, truth float64) (share float64, covered bool) {
	e, ok := r.Measured.get(q)
	if !ok {
		return math.Inf(1), false
	}
	return math.Abs(e.Value/truth - 1), math.Abs(e.Value-truth) <= e.Off
}

func wantNear(t *testing.T, r *Report, bound float64, truths map[string]float64) {
	t.Helper()
	for _, q := range quantities {
		if truth, ok := truths[q.key]; ok {
			// Alpha is a small difference of two lines, and good only to its own uncertainty.
			if share, covered := errorOf(r, q, truth); share > bound && !(q.key == alpha.key && covered) {
				t.Errorf("%s is %.1f%% from %g:\n%v%s", q.name, 100*share, truth, &r.Measured, r.unpassed())
			}
		}
	}
}

// drawn is random settings, and what they should measure as, worked out here and not by the package.
type drawn struct {
	link, yaml, at string
	lossy          bool
	truths         map[string]float64
	ipv6           bool
}

func draw(seed uint64, leastPmax float64) drawn {
	r := rand.New(rand.NewPCG(seed, 17))
	between := func(low, high float64) float64 { return low * math.Pow(high/low, r.Float64()) }
	pick := func(from ...int) int { return from[r.IntN(len(from))] }
	low := math.Round(between(20e3, 200e3))
	high, top := math.Round(low*between(1.5, 8)), math.Round(between(leastPmax, 1)*1000)/1000
	pause := math.Round(high * between(1.2, 3))
	resume, room, size := math.Round(pause*between(0.5, 0.95)), math.Round(between(60e3, 300e3)), pick(1, 1, 80, 144, 208, 254, 256, 384)
	d := drawn{
		link: fmt.Sprintf("seed: %d\nlink: {rate: %dGbps, delay: 200ns}\n", seed, pick(10, 25, 100, 400, 800)),
		at:   []string{"enqueue", "dequeue"}[r.IntN(2)], ipv6: r.IntN(3) == 0,
		truths: map[string]float64{kmin.key: low, kmax.key: high, pmax.key: top, pauseAt.key: pause, resumeAt.key: resume, headroom.key: room, cell.key: float64(size)},
	}
	pool, line := 64e6, fmt.Sprintf("pause_at: %.0fB", pause)
	if r.IntN(2) == 0 {
		a := math.Ldexp(1, r.IntN(6)-4)
		pool, line, d.truths[alpha.key] = pause*(1+a)/a, fmt.Sprint("dynamic_alpha: ", a), a
	}
	d.yaml = fmt.Sprintf("switch: {buffer: %.0fB, cell: %dB, ecn: {kmin: %.0fB, kmax: %.0fB, pmax: %.1f%%, at: %s}, pfc: {%s, resume_at: %.0fB, headroom: %.0fB}}",
		pool, size, low, high, 100*top, d.at, line, resume, room)
	return d
}

// measure tells the suite the link and nothing else.
func (d drawn) measure(t *testing.T) *Report {
	actual := settingsOf(d.link, d.yaml)
	if d.lossy {
		// The delay counts frames, so the cell has to be told.
		d.link += fmt.Sprintf("switch: {cell: %.0fB}", d.truths[cell.key])
		actual = settingsOf(d.link, d.yaml, "switch: {pfc: off, buffer: 64MB}")
		maps.DeleteFunc(d.truths, func(key string, _ float64) bool { return key != kmin.key && key != kmax.key && key != pmax.key })
	}
	r := trial{actual: actual, told: settingsOf(d.link), options: Options{IPv6: d.ipv6, Skip: []string{"watchdog"}}}.run()
	if wantNear(t, r, 0.05, d.truths); r.Measured.MarksAt == nil || *r.Measured.MarksAt != d.at {
		t.Errorf("it marks at %s:\n%v", d.at, &r.Measured)
	}
	settingsOf(d.link, r.Fingerprint)
	for i, e := range catalogue {
		if c := r.Checks[i]; e.key == "" && c.Status != checks.Pass && !(d.lossy && c.Status == checks.Skip) {
			t.Error(c)
		}
	}
	if t.Failed() {
		t.Log(d.link, d.yaml)
	}
	return r
}

func TestRandomSwitchesAreRecoveredAsBlackBoxes(t *testing.T) {
	for seed := range uint64(10) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { draw(seed, 0.05).measure(t) })
	}
}

func TestALargeBufferAt800G(t *testing.T) {
	r := trial{options: Options{Skip: []string{"watchdog"}}, actual: settingsOf(`{link: {rate: 800Gbps}, nic: {mtu: 4096}, switch: {buffer: 160MB, cell: 254B,
		ecn: {kmin: 2MB, kmax: 10MB, pmax: 10%}, pfc: {dynamic_alpha: 1, headroom: 725KB}}}`)}.run()
	wantNear(t, r, 0.05, map[string]float64{kmin.key: 2e6, kmax.key: 10e6, pmax.key: 0.1, cell.key: 254, pauseAt.key: 80e6, headroom.key: 725e3, alpha.key: 1})
	if r.Verdict != checks.Pass {
		t.Error(r.unpassed())
	}
}

func TestWithoutPausesTheDepthComesFromTheDelay(t *testing.T) {
	for _, at := range []string{"enqueue", "dequeue"} {
		r := own(small, "switch: {pfc: off, ecn: {at: "+at+"}}")
		wantNear(t, r, 0.05, map[string]float64{kmin.key: 40e3, kmax.key: 120e3, pmax.key: 0.4})
		if m := &r.Measured; r.Method != "delay" || r.Verdict != checks.Pass || m.PauseAt != nil || m.Headroom != nil || m.Averaging != nil || m.REDProbability != nil {
			t.Errorf("%s\n%v%s", r.Subject, m, r.unpassed())
		}
	}
}

func TestThroughARouter(t *testing.T) {
	for _, ipv6 := range []bool{false, true} {
		ends := bridged(benchPorts, ipv6)
		config := dataplane.RouterConfig{Networks: [2]wire.Addr{ends[0].ip, ends[0].ip}}
		for i := range ends {
			ends[i].gateway = wire.MAC{2, 0, 0, 0, 1, byte(i + 1)}
			config.Hops = append(config.Hops, dataplane.Hop{Src: ends[i].gateway, Dst: ends[i].mac})
		}
		router := dataplane.NewRouter(config)
		for i, e := range ends {
			router.SetRoute([]wire.Addr{e.ip}, []int{i})
		}
		r := trial{actual: settingsOf(small), options: Options{IPv6: ipv6}, forwarder: router, alter: func(b *bench) { b.ends = ends }}.run()
		if r.Verdict != checks.Pass {
			t.Error(r.unpassed())
		}
	}
}

func TestTheWatchdogIsTimed(t *testing.T) {
	for action, times := range map[string][2]float64{"drop": {100, 300}, "forward": {40, 7}} {
		actual := settingsOf(small, fmt.Sprintf("switch: {pfc: {watchdog: {detect: %gms, restore: %gms, action: %s}}}", times[0], times[1], action))
		r := trial{actual: actual, told: settingsOf(small)}.run()
		wantNear(t, r, 0.05, map[string]float64{detect.key: times[0] * 1e6, restore.key: times[1] * 1e6})
		if wantFailures(t, r, "watchdog.action"); *r.Measured.Watchdog != action {
			t.Error(&r.Measured)
		}
	}
}

func TestEachWrongSettingFailsItsOwnCheck(t *testing.T) {
	const dog = "switch: {pfc: {watchdog: {detect: 20ms, restore: 20ms}}}"
	for id, told := range map[string]string{
		"ecn.kmin": "ecn: {kmin: 50KB}", "ecn.kmax": "ecn: {kmax: 100KB}", "ecn.pmax": "ecn: {pmax: 30%}", "ecn.at": "ecn: {at: enqueue}",
		"buffer.cell": "cell: 208B", "pfc.priorities": "dscp: {5: 3}", "pfc.pause-at": "pfc: {pause_at: 170KB}", "pfc.resume-at": "pfc: {resume_at: 100KB}",
		"pfc.headroom": "pfc: {headroom: 60KB}", "watchdog.detect": "pfc: {watchdog: {detect: 30ms}}", "watchdog.restore": "pfc: {watchdog: {restore: 10ms}}",
	} {
		wantFailures(t, trial{actual: settingsOf(small, dog), told: settingsOf(small, dog, "switch: {"+told+"}")}.run(), id)
	}
}

func TestWhatIsOutOfReachIsInconclusiveAndHasNoFigure(t *testing.T) {
	for name, c := range map[string]struct{ yaml, id, why string }{
		"kmax above all that fits": {"switch: {ecn: {kmax: 5MB}}", "ecn.kmax", "holds no more from 4 ways in"},
		"a cell above the frame":   {"switch: {cell: 2048B}", "buffer.cell", "raise nic.mtu"},
		"a quick watchdog":         {"switch: {pfc: {pause_at: 5MB, watchdog: {detect: 1ms, restore: 1ms}}}", "pfc.pause-at", "watchdog"},
	} {
		r := own(small, c.yaml)
		if got := r.check(c.id); got.Status != checks.Inconclusive || got.Got != checks.NotMeasured || !strings.Contains(got.Note, c.why) || r.Verdict != checks.Inconclusive {
			t.Errorf("%s: %v%s", name, got, r.unpassed())
		}
		if r.check("ecn.kmin").Status != checks.Pass {
			t.Errorf("%s: %v", name, r.check("ecn.kmin"))
		}
		settingsOf(r.Fingerprint)
	}
}

func TestOddCurves(t *testing.T) {
	for _, yaml := range []string{
		"switch: {ecn: {kmin: 120KB}}", "switch: {ecn: {pmax: 100%}}", "switch: {ecn: {kmin: 0}}", "switch: {ecn: {kmin: 0, kmax: 0}}", "switch: {ecn: off}",
		"switch: {ecn: {not_ect: drop}}", "switch: {ecn: {kmax: 400KB}}", "switch: {pfc: {response: 30us}}", "switch: {pfc: {priorities: [0, 4]}}", "switch: {trust: pcp, pfc: {priorities: [0]}}",
	} {
		r := own(small, yaml)
		if r.Verdict != checks.Pass {
			t.Errorf("%s:%s", yaml, r.unpassed())
		}
		if got := settingsOf(r.Fingerprint).Switch; got.ECN.DropNotECT != strings.Contains(yaml, "drop") || (got.ECN.Curves[3] == nil) != strings.Contains(yaml, "off") ||
			got.PFC.Priorities != settingsOf(yaml).Switch.PFC.Priorities {
			t.Errorf("%s:\n%s", yaml, r.Fingerprint)
		}
	}
}

func TestTheFingerprintGivesTheSameQueueInAnIncast(t *testing.T) {
	const incast = "{duration: 30ms, warmup: 15ms, link: {rate: 25Gbps}}"
	for _, actual := range []string{
		"switch: {cell: 208B, ecn: {kmin: 100KB, kmax: 400KB, pmax: 20%}}",
		"switch: {buffer: 8MB, ecn: {kmin: 30KB, kmax: 600KB, pmax: 5%, at: enqueue}}",
	} {
		r := trial{actual: settingsOf(actual), told: settingsOf(), options: Options{Skip: []string{"watchdog"}}}.run()
		// One run's queue is a tenth above or below the next seed's, so only a mean says anything.
		queue := func(yaml string, seeds int) (mean float64) {
			for seed := range seeds {
				s := must(scenario.Resolve(must(scenario.Builtin("incast")), scenario.Incast(4), must(scenario.Parse("", []byte(incast))),
					must(scenario.Parse("", []byte(yaml))), must(scenario.Set(fmt.Sprint("seed=", seed+1)))))
				var deepest float64
				for _, port := range must(lab.Run(context.Background(), s, lab.Options{})).Ports {
					deepest = max(deepest, float64(port.Steady.QueueMean))
				}
				mean += deepest / float64(seeds)
			}
			return mean
		}
		want, got, unset := queue(actual, 16), queue(r.Fingerprint, 16), queue("{}", 1)
		if t.Logf("%.0f bytes, from the fingerprint %.0f, and with the defaults %.0f", want, got, unset); math.Abs(got/want-1) > 0.1 || math.Abs(unset/want-1) < 0.2 {
			t.Error(r.Fingerprint)
		}
	}
}

func TestLockstepGivesTheSameReport(t *testing.T) {
	if err := lab.CheckXDP(); err != nil {
		t.Skip("needs root: ", err)
	}
	var reports [2][]byte
	for i, backend := range []lab.Backend{lab.Sim, lab.XDP} {
		r := trial{actual: settingsOf(small), options: Options{Backend: backend, IPv6: true}}.run()
		if r.Verdict != checks.Pass || backend == lab.XDP && r.Emulator.KernelFrames == 0 {
			t.Errorf("%+v%s", r.Emulator, r.unpassed())
		}
		reports[i] = must(json.Marshal(Report{Checks: r.Checks, Measured: r.Measured, Curve: r.Curve}))
	}
	if !bytes.Equal(reports[0], reports[1]) {
		t.Errorf("%s\n%s", reports[0], reports[1])
	}
}

func TestBaselineAndFiles(t *testing.T) {
	path := filepath.Join(t.TempDir(), "result.json")
	if err := os.WriteFile(path, must(json.Marshal(own(small))), 0o644); err != nil {
		t.Fatal(err)
	}
	options := Options{Baseline: must(ReadBaseline(path))}
	if r := (trial{actual: settingsOf(small, "seed: 2"), options: options}).run(); r.Verdict != checks.Pass || r.check("baseline.kmin").Status != checks.Pass || len(r.Emulator.Warnings) > 0 {
		t.Error(r.unpassed(), r.Emulator.Warnings)
	}
	r := trial{actual: settingsOf(small, "{nic.data_dscp: 24, switch: {ecn: {kmax: 160KB, at: enqueue}}}"), options: options}.run()
	if !strings.Contains(strings.Join(r.Emulator.Warnings, ""), "the baseline measured DSCP 26") {
		t.Error(r.Emulator.Warnings)
	}
	wantFailures(t, r, "baseline.kmax", "baseline.marks-at")
	var junit, html strings.Builder
	if err := r.WriteJUnit(&junit); err != nil || strings.Count(junit.String(), "<failure ") != 2 {
		t.Error(err, junit.String())
	}
	if err := r.WriteHTML(&html); err != nil || !strings.Contains(html.String(), "configured") || strings.Count(html.String(), "<svg") != 2 || strings.Contains(html.String(), "NaN") {
		t.Error(err, html.String())
	}
}

func TestAnInterruptedRunPassesNothingUnseen(t *testing.T) {
	for _, stage := range stages {
		ctx, cancel := context.WithCancel(context.Background())
		r := must(Run(ctx, settingsOf(small), Options{OnProgress: func(doing string) {
			if doing == stage.doing {
				cancel()
			}
		}}))
		cancel()
		if wantFailures(t, r); !r.Interrupted || r.Verdict != checks.Inconclusive || r.Measured.Watchdog != nil {
			t.Errorf("%s: %s", stage.doing, r.Summary)
		}
	}
}

func TestAChipsLinesAndItsPollingWatchdog(t *testing.T) {
	r := own(`{link: {rate: 400Gbps}, nic: {mtu: 4096}, switch: {chip: tomahawk5, ecn: {kmin: 1MB, kmax: 3MB, pmax: 20%},
		pfc: {watchdog: {detect: 20ms, restore: 20ms, poll: 20ms}}}}`)
	if r.Verdict != checks.Pass || r.check("pfc.pause-at").Status != checks.Pass || r.check("watchdog.restore").Status != checks.Pass {
		t.Errorf("%v%s", &r.Measured, r.unpassed())
	}
}

func TestAPassSaysWhenTheCellIsNotKnown(t *testing.T) {
	s := settingsOf(small)
	suite := &suite{rig: &rig{templates: make([]wire.Packet, 1)}, stated: stated{settings: s}, cells: assumedCells(nil)}
	var c Check
	if suite.compareFigure(&c, kmin, checks.Estimate{Value: 40e3, Off: 1e3}, 40e3, &wanted{}); c.Status != checks.Pass || !strings.Contains(c.Note, "switch.cell") {
		t.Error(c)
	}
}
