package niccheck

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"net/netip"
	"strings"
	"testing"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/host/probe"
	"rocelab/lab/internal/judge/checks"
)

// A small cut and a short timer leave a few dozen frames at each rate, so that steps run together.
func TestSmallCutsAreRightOrNotMeasured(t *testing.T) {
	for _, profile := range profiles {
		for _, cut := range []float64{10, 15, 25, 50} {
			for _, timer := range []float64{20, 30, 55, 100} {
				t.Run(fmt.Sprint(profile, cut, "%", timer, "us"), func(t *testing.T) {
					t.Parallel()
					r := self(t, Options{Skip: []string{"pfc", "receiver", "cnp", "sender.recovers"}}, "link.rate=10Gbps", "nic.profile="+profile, "nic.dcqcn.min_rate=100Mbps",
						fmt.Sprint("nic.dcqcn.cut_scale=", cut, "%"), fmt.Sprint("nic.dcqcn.rate_timer=", timer, "us"))
					wantFailures(t, r)
					right := func(q quantity, want float64) {
						if e, ok := r.Measured.get(q); ok && math.Abs(e.value-want) > e.off+want/40 {
							t.Errorf("%s is %s, want %s", q.name, q.describe(e), q.format(want))
						}
					}
					right(firstCut, cut/100)
					right(rateTimer, timer*1000)
				})
			}
		}
	}
}

// stalling stops the first sender at random, as a busy host stops a virtual machine. How much it does so drifts.
func stalling(seed uint64) func(*odd) {
	return func(o *odd) {
		random := rand.New(rand.NewPCG(seed, 1))
		var next units.Time
		o.traits = func(t *probe.Traits) { t.Settle = 20 * units.Millisecond }
		o.inject = func(p *wire.Packet) bool { return p.Kind != wire.PFC }
		o.report = func(r *probe.Report, take func(*probe.Report)) {
			if take(r); r.At > next && r.Counted {
				length := units.Time(random.ExpFloat64() * (1.1 + math.Sin(r.At.Seconds()*150+float64(seed))) * float64(400*units.Microsecond))
				next = r.At + length + units.Time(random.ExpFloat64()*float64(400*units.Microsecond))
				_ = o.bench.Inject(0, pause(0xff, wire.Quanta(min((10*units.Gbps).BytesIn(length)/64, math.MaxUint16))))
			}
		}
	}
}

func TestStallsAreNotTakenForObedience(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			r := onOdd(t, Options{Skip: []string{"receiver", "cnp"}}, stalling(seed), "nic.faults=[ignore-cnp]")
			if wantStatus(t, r, Fail, "sender.cuts"); r.check("pfc.stops").Status == Pass {
				t.Errorf("%+v", r.check("pfc.stops"))
			}
			wantStatus(t, onOdd(t, Options{Skip: []string{"receiver", "cnp", "pfc"}}, stalling(seed)), Pass, "sender.cuts")
		})
	}
}

// busy holds the first sender back for the share of each 20 us that load gives, as a host with other work does.
// load is told of the last CNP that was sent, and how long ago.
func busy(load func(now units.Time, last *wire.Packet, ago units.Time) float64) func(*odd) {
	const slice = 20 * units.Microsecond
	return func(o *odd) {
		var last wire.Packet
		var next, sent units.Time
		o.inject = func(p *wire.Packet) bool {
			if p.Opcode == wire.CNP {
				last, sent = *p, o.Now()
			}
			return true
		}
		o.report = func(r *probe.Report, take func(*probe.Report)) {
			if take(r); r.At >= next {
				next = r.At + slice
				if share := load(r.At, &last, r.At-sent); share > 0 {
					_ = o.bench.Inject(0, pause(0xff, wire.Quanta(share*float64((10*units.Gbps).BytesIn(slice))/64)))
				}
			}
		}
	}
}

var senderAlone = Options{Host: netip.MustParseAddr("10.0.0.1"), Skip: []string{"receiver", "cnp", "pfc", "sender.recovers"}}

func TestAMildFallUnderCNPsToIgnoreIsInconclusive(t *testing.T) {
	t.Parallel()
	for id, during := range map[string]func(*wire.Packet) bool{
		"sender.unknown-qp": func(p *wire.Packet) bool { return p.DestQP > 0xffff },
		"sender.bad-icrc":   func(p *wire.Packet) bool { return p.BadICRC },
		"sender.other-qps":  func(p *wire.Packet) bool { return p.DestQP == 0x101 && !p.BadICRC },
	} {
		r := onOdd(t, senderAlone, busy(func(_ units.Time, last *wire.Packet, ago units.Time) float64 {
			if during(last) && ago < 50*units.Microsecond {
				return 0.65
			}
			return 0
		}))
		if c := r.check(id); c.Status != Inconclusive || !strings.Contains(c.Note, "by less than a stream of CNPs takes") || r.count(Fail) > 0 {
			t.Errorf("%s:\n%s", id, r.dump())
		}
	}
}

// A high floor makes a defect as mild as a busy host, but the rate then falls just to that floor.
func TestAMildDefectStillFails(t *testing.T) {
	t.Parallel()
	const floor = "nic.dcqcn.min_rate=3Gbps"
	wantFailures(t, onOdd(t, senderAlone, injecting(func(p *wire.Packet) bool { p.BadICRC = false; return true }), floor), "sender.bad-icrc")
	wantFailures(t, onOdd(t, senderAlone, silent(), floor, "nic.faults=[shared-rate]"), "sender.other-qps")
}

func TestAFallWithinTheRatesUnevennessIsInconclusive(t *testing.T) {
	t.Parallel()
	for share, want := range map[float64]Status{0: Fail, 0.35: Inconclusive} {
		r := onOdd(t, senderAlone, busy(func(now units.Time, last *wire.Packet, _ units.Time) float64 {
			if last.Opcode == wire.CNP && last.DestQP <= 0xffff && !last.BadICRC {
				return share
			}
			return 0.15 + 0.15*math.Sin(float64(now)/float64(2*units.Millisecond))
		}), "nic.faults=[ignore-cnp]")
		if c := r.check("sender.cuts"); c.Status != want || want == Inconclusive && !strings.Contains(c.Note, "unevenly") {
			t.Errorf("held back by %v: %+v", share, c)
		}
	}
}

func TestFingerprintOwnsUp(t *testing.T) {
	t.Parallel()
	r := self(t, Options{Skip: []string{"pfc", "sender"}}, "link.rate=1Gbps", "nic.mtu=4096", "nic.faults=[cnp-bad-icrc]")
	if f := r.Fingerprint; strings.Contains(f, "interval:") || !strings.Contains(f, "interval (under ") || !strings.Contains(f, "will not: cnp.icrc.") {
		t.Error(f)
	}
}

func TestBaselinePassesNothingUnseen(t *testing.T) {
	t.Parallel()
	report := func(values map[*quantity]estimate) *Report {
		r := &Report{Schema: schema, Checks: []Check{{}}, Measured: Measured{Uncertainty: map[string]float64{}}}
		for q, e := range values {
			r.Measured.set(*q, e)
		}
		return r
	}
	old := report(map[*quantity]estimate{&aiStep: {40e6, 1e5}, &pauseDelay: {9000, 100}, &cnpInterval: {4000, 500}})
	r := &Report{Checks: against(old, report(map[*quantity]estimate{&cnpInterval: {5200, 500}}), []string{"pfc"})}
	wantStatus(t, r, Inconclusive, "baseline.ai", "baseline.cnp-interval")
	if c := r.check("baseline.pause-response"); c.Status != Skip || c.Note != "" {
		t.Errorf("%+v", c)
	}
	empty, _ := json.Marshal(report(nil))
	if _, err := parseBaseline(empty); err == nil || !strings.Contains(err.Error(), "measured nothing") {
		t.Errorf("a baseline with no measurements gave %v", err)
	}
}

func (r *Report) count(s Status) int { return checks.Count(r.Checks, s) }

func parseBaseline(data []byte) (*Report, error) { return checks.ParseBaseline(data, figures) }
