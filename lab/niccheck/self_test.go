package niccheck

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rocelab/dataplane/units"
	"rocelab/lab"
	"rocelab/lab/internal/host/netdev"
	"rocelab/lab/scenario"
	"rocelab/nic/dcqcn"
)

var profiles = []string{"paper", "hpcc", "connectx"}

func settings(t testing.TB, sets ...string) *scenario.Scenario {
	t.Helper()
	var layers []*scenario.Layer
	for _, set := range sets {
		layer, err := scenario.Set(set)
		if err != nil {
			t.Fatal(err)
		}
		layers = append(layers, layer)
	}
	s, err := scenario.ResolveSettings(layers...)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func self(t testing.TB, o Options, sets ...string) *Report {
	t.Helper()
	r, err := Run(t.Context(), settings(t, sets...), o)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func (r *Report) with(status Status) (ids []string) {
	for _, c := range r.Checks {
		if c.Status == status {
			ids = append(ids, c.ID)
		}
	}
	return ids
}

func (r *Report) check(id string) Check {
	return r.Checks[slices.IndexFunc(r.Checks, func(c Check) bool { return c.ID == id })]
}

func (r *Report) dump() string {
	var b strings.Builder
	for _, c := range r.Checks {
		if c.Status != Pass {
			fmt.Fprintln(&b, c)
		}
	}
	return b.String() + r.Fingerprint
}

func wantStatus(t *testing.T, r *Report, status Status, ids ...string) {
	t.Helper()
	for _, id := range ids {
		if c := r.check(id); c.Status != status {
			t.Errorf("want %s, got %+v", status, c)
		}
	}
}

func wantFailures(t *testing.T, r *Report, ids ...string) {
	t.Helper()
	if got := r.with(Fail); !slices.Equal(got, ids) {
		t.Errorf("failed %v, want %v\n%s", got, ids, r.dump())
	}
}

func TestSoundAgentPasses(t *testing.T) {
	for _, profile := range profiles {
		for _, more := range [][]string{{}, {"link.rate=25Gbps", "link.length=100m"}, {"link.rate=400Gbps", "nic.mtu=4096", "nic.pfc.response=2us"}} {
			t.Run(fmt.Sprint(profile, more), func(t *testing.T) {
				t.Parallel()
				r := self(t, Options{}, append(more, "nic.profile="+profile)...)
				if r.Verdict != Pass || r.count(Pass) != 33 {
					t.Errorf("%s: %s\n%s", r.Verdict, r.Summary, r.dump())
				}
			})
		}
	}
}

func TestEachFaultFailsItsCheckAlone(t *testing.T) {
	for fault, id := range map[string]string{
		"no-cnp": "receiver.answers", "extra-cnps": "receiver.count",
		"cnp-wrong-qp": "cnp.dest-qp", "cnp-wrong-dscp": "cnp.dscp", "cnp-bad-icrc": "cnp.icrc",
		"ignore-cnp": "sender.cuts", "no-recovery": "sender.recovers", "shared-rate": "sender.other-qps",
		"ignore-pfc": "pfc.stops", "pause-all": "pfc.alone",
	} {
		for _, profile := range profiles {
			t.Run(fault+"/"+profile, func(t *testing.T) {
				t.Parallel()
				wantFailures(t, self(t, Options{}, "link.rate=10Gbps", "nic.profile="+profile, "nic.faults=["+fault+"]"), id)
			})
		}
	}
}

// randomNIC draws settings from ranges that cover the three profiles' and go well beyond.
func randomNIC(seed uint64) []string {
	random := rand.New(rand.NewPCG(seed, 5))
	between := func(low, high float64) float64 { return low * math.Pow(high/low, random.Float64()) }
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	return []string{
		"nic.profile=" + profiles[seed%3], fmt.Sprint("seed=", seed), "link.rate=" + pick("25Gbps", "40Gbps", "100Gbps"),
		fmt.Sprintf("nic.cnp.interval=%.1fus", between(4, 200)), "nic.cnp.scope=" + pick("qp", "peer", "port"),
		"nic.cnp.pending=" + pick("defer", "discard"), fmt.Sprintf("nic.cnp.delay=%.1fus", between(0.5, 60)),
		fmt.Sprintf("nic.dcqcn.cut_scale=%.1f%%", between(15, 50)), "nic.dcqcn.first_rate=" + pick("100%", "100%", "85%", "50%"),
		fmt.Sprintf("nic.dcqcn.rate_timer=%.0fus", between(40, 1500)), fmt.Sprint("nic.dcqcn.fast_recovery_steps=", 1+random.IntN(6)),
		fmt.Sprintf("nic.dcqcn.ai=%.0fMbps", between(5, 50)), fmt.Sprintf("nic.dcqcn.hai=%.0fMbps", between(100, 400)),
		fmt.Sprintf("nic.dcqcn.min_rate=%.0fMbps", between(10, 300)),
	}
}

// The suite is told nothing here but the link, so that all comes from the trace.
func TestFingerprintRecoversRandomSettings(t *testing.T) {
	seeds := 12
	if n, err := strconv.Atoi(os.Getenv("ROCELAB_SEEDS")); err == nil {
		seeds = n
	}
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			s := settings(t, randomNIC(seed)...)
			b, err := newBench(s, false)
			if err != nil {
				t.Fatal(err)
			}
			// Some of these take a second to climb back, so only a few are followed.
			skip := []string{"pfc", "sender.recovers"}
			if seed < 3 || seeds > 30 {
				skip = skip[:1]
			}
			r, err := runOn(t.Context(), b, stated{cable: s.Link.Delay}, &Options{Skip: skip}, units.Second)
			if err != nil {
				t.Fatal(err)
			}
			np, rp, m := s.NIC.CNP, s.NIC.DCQCN, &r.Measured
			cut := func(d *dcqcn.Config) float64 {
				return 1 - float64(d.FirstRate)*(1-min(float64(d.CutScale)*d.InitialAlpha, float64(d.MaxCut)))
			}
			near := func(q quantity, want float64, needed bool) {
				e, ok := m.get(q)
				if ok {
					t.Logf("%s off by %.2f%%", q.key, 100*math.Abs(e.value/want-1))
				}
				// What is optional may be missing, but must not be wrong by more than it admits.
				if miss := math.Abs(e.value - want); needed && (!ok || miss > want/10) || ok && miss > e.off+want/50 {
					t.Errorf("%s: got %s (%v), want %s", q.key, q.describe(e), ok, q.format(want))
				}
			}
			near(cnpInterval, nanos(np.Interval), true)
			near(firstCut, cut(rp), true)
			near(rateTimer, nanos(rp.RateTimer), true)
			near(minRate, float64(rp.MinRate), true)
			near(cnpDelay, nanos(np.Delay), false)
			near(fastSteps, float64(rp.FastRecoverySteps), false)
			near(aiStep, float64(rp.AI), false)
			near(haiStep, float64(rp.HAI), false)
			if m.CNPScope == nil || string(*m.CNPScope) != np.Scope || m.CNPPending != nil && (*m.CNPPending == "defer") != np.Defer {
				t.Errorf("the scope or pending is wrong")
			}
			wantFailures(t, r)

			layer, err := scenario.Parse("fingerprint.yaml", []byte(r.Fingerprint))
			if err != nil {
				t.Fatal(err)
			}
			twin, err := scenario.ResolveSettings(layer)
			if err != nil {
				t.Fatal(err)
			}
			off := func(got, want float64) bool { return math.Abs(got/want-1) > 0.1 }
			if n := twin.NIC; n.CNP.Scope != np.Scope || off(nanos(n.CNP.Interval), nanos(np.Interval)) || off(nanos(n.DCQCN.RateTimer), nanos(rp.RateTimer)) || off(cut(n.DCQCN), cut(rp)) {
				t.Errorf("the fingerprint does not give that NIC back")
			}
			if t.Failed() {
				t.Log(randomNIC(seed), "\n", r.dump())
			}
		})
	}
}

func TestKernelGivesWhatMemoryDoes(t *testing.T) {
	if err := netdev.Available(); err != nil {
		t.Skip(err)
	}
	t.Parallel()
	sets := []string{"link.rate=10Gbps", "nic.faults=[cnp-bad-icrc]"}
	sim, xdp := self(t, Options{}, sets...), self(t, Options{Backend: lab.XDP}, sets...)
	if e := xdp.Emulator; e.Inconclusive || e.Frames == 0 || e.KernelFrames < e.Frames || e.XDPFrames != e.KernelFrames {
		t.Errorf("the frames did not all cross the kernel: %+v", e)
	}
	wantFailures(t, xdp, "cnp.icrc")
	if xdp.Backend, xdp.Emulator = sim.Backend, sim.Emulator; !reflect.DeepEqual(sim, xdp) {
		t.Error(cmp.Diff(sim, xdp))
	}
}

func TestEveryCheckIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/check-nic.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, id := range IDs() {
		if !strings.Contains(string(page), "\n| `"+id+"` |") {
			t.Errorf("%s has no row", id)
		}
	}
}
