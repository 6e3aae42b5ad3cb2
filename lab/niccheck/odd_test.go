package niccheck

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"encoding/xml"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/host/probe"
	"rocelab/lab/internal/judge/trace"
	"rocelab/lab/internal/test/tooltest"
	"rocelab/lab/scenario"
)

// odd is a probe on which hosts, ports or the probe itself misbehave in ways that the agent's faults do not cover.
type odd struct {
	*bench
	inject func(p *wire.Packet) (send bool)
	report func(r *probe.Report, take func(*probe.Report))
	traits func(*probe.Traits)
	lost   uint64
}

func (o *odd) Inject(port trace.Port, p wire.Packet) error {
	if o.inject != nil && !o.inject(&p) {
		p = pause(0, 0)
	}
	return o.bench.Inject(port, p)
}

func (o *odd) Run(until units.Time, take func(*probe.Report)) error {
	if o.report == nil {
		return o.bench.Run(until, take)
	}
	return o.bench.Run(until, func(r *probe.Report) { o.report(r, take) })
}

func (o *odd) Traits() probe.Traits {
	t := o.bench.Traits()
	if o.traits != nil {
		o.traits(&t)
	}
	return t
}

func (o *odd) Lost() (uint64, error) { return o.lost, nil }

// onOdd runs the suite on a slow link, where it is quick.
func onOdd(t *testing.T, options Options, setUp func(*odd), sets ...string) *Report {
	t.Helper()
	s := settings(t, append([]string{"link.rate=10Gbps"}, sets...)...)
	b, err := newBench(s, false)
	if err != nil {
		t.Fatal(err)
	}
	o := &odd{bench: b}
	setUp(o)
	r, err := runOn(t.Context(), o, statedIn(s, true), &options, 10*units.Millisecond)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func cnpBytes(change func(frame []byte) []byte) func(*odd) {
	return func(o *odd) {
		o.report = func(r *probe.Report, take func(*probe.Report)) {
			if r.Origin == trace.Seen && probe.IsCNP(&r.Packet) {
				frame := change(slices.Clone(r.First))
				l, _ := new(wire.Packet).DecodeCaptured(frame, len(frame))
				crc, _ := l.ICRC(frame)
				copy(frame[len(frame)-4:], []byte{byte(crc), byte(crc >> 8), byte(crc >> 16), byte(crc >> 24)})
				_ = r.Decode(frame, len(frame))
			}
			take(r)
		}
	}
}

func injecting(change func(p *wire.Packet) bool) func(*odd) {
	return func(o *odd) { o.inject = change }
}

func sending(change func(f *link.Frame)) func(*odd) {
	return func(o *odd) { o.hosts[0].SetTamper(func(f *link.Frame) bool { change(f); return true }) }
}

// cnpAfter has the receiver follow some frames with a CNP.
func cnpAfter(cause func(r *probe.Report) bool, withNAK bool) func(*odd) {
	return func(o *odd) {
		o.report = func(r *probe.Report, take func(*probe.Report)) {
			take(r)
			if !cause(r) {
				return
			}
			answer := probe.Report{Event: trace.Event{At: r.At, Port: benchSenders, Packet: new(suite).cnpLike(back(r.Packet), 0x100)}}
			if take(&answer); withNAK {
				answer.Packet.Opcode, answer.Packet.AETH.Syndrome = wire.Acknowledge, wire.NakSequence
				take(&answer)
			}
		}
	}
}

func sometimes(r *probe.Report) bool {
	return r.Counted && r.Port == 0 && r.Packet.DestQP == 0x300 && r.Frames%101 == 0 && r.At < 6*units.Millisecond
}

func TestEveryOtherCheckCanFail(t *testing.T) {
	const ip, udp, bth = 14, 34, 42
	for id, setUp := range map[string]func(*odd){
		"receiver.unprovoked": cnpAfter(sometimes, false),
		"receiver.no-loop":    cnpAfter(func(r *probe.Report) bool { return probe.IsCNP(&r.Packet) && r.CE() }, false),
		"cnp.opcode":          cnpBytes(func(b []byte) []byte { b[bth] = 0x80; return b }),
		"cnp.reserved":        cnpBytes(func(b []byte) []byte { b[bth+20] = 1; return b }),
		"cnp.length": cnpBytes(func(b []byte) []byte {
			b[ip+3] += 4
			copy(b[ip+10:], binary.BigEndian.AppendUint16(nil, binary.BigEndian.Uint16(b[ip+10:])-4))
			b[udp+5] += 4
			return append(b[:len(b)-4], make([]byte, 8)...)
		}),
		"sender.ect": sending(func(f *link.Frame) { f.Class &^= 3 }),
		"sender.dscp": sending(func(f *link.Frame) {
			if f.Kind == wire.RoCE {
				f.Class = wire.NewTrafficClass(24, wire.ECT0)
			}
		}),
		"sender.bad-icrc": injecting(func(p *wire.Packet) bool { p.BadICRC = false; return true }),
		"sender.unknown-qp": injecting(func(p *wire.Packet) bool {
			p.DestQP &= 0xffff
			return true
		}),
		"pfc.quanta":  injecting(func(p *wire.Packet) bool { p.Pause.Quanta[3] -= p.Pause.Quanta[3] / 4; return true }),
		"pfc.resumes": injecting(func(p *wire.Packet) bool { return p.Kind != wire.PFC || p.Pause.Quanta[3] > 0 }),
		"pfc.other-priority": injecting(func(p *wire.Packet) bool {
			if p.Pause.Enable.Has(0) {
				p.Pause.Enable, p.Pause.Quanta[3] = 0xff, p.Pause.Quanta[0]
			}
			return true
		}),
	} {
		t.Run(id, func(t *testing.T) {
			t.Parallel()
			wantFailures(t, onOdd(t, Options{}, setUp), id)
		})
	}
}

func TestCNPWithNAKIsNotSpurious(t *testing.T) {
	t.Parallel()
	r := onOdd(t, Options{Skip: []string{"pfc", "sender"}}, cnpAfter(sometimes, true))
	wantStatus(t, r, Pass, "receiver.unprovoked")
}

func TestStatedSettingsAreJudged(t *testing.T) {
	t.Parallel()
	truth := []string{
		"link.rate=25Gbps", "nic.profile=hpcc", "nic.cnp.interval=30us", "nic.cnp.delay=20us", "nic.cnp.scope=peer",
		"nic.dcqcn.cut_scale=40%", "nic.dcqcn.cut_period=10us", "nic.dcqcn.min_rate=200Mbps", "nic.dcqcn.rate_timer=200us",
	}
	ids := []string{"receiver.delay", "receiver.interval", "receiver.scope", "sender.first-cut", "sender.reaction", "sender.floor", "sender.rate-timer"}
	claim := func(s *scenario.Scenario) *Report {
		b, err := newBench(settings(t, truth...), false)
		if err != nil {
			t.Fatal(err)
		}
		r, err := runOn(t.Context(), b, statedIn(s, false), &Options{Skip: []string{"pfc"}}, units.Second)
		if err != nil {
			t.Fatal(err)
		}
		return r
	}
	wantStatus(t, claim(settings(t, append(truth, "link.delay=1us", "nic.dcqcn.cut_period=14us")...)), Pass, ids...)
	wantFailures(t, claim(settings(t, "nic.cnp.interval=36us", "nic.cnp.delay=10us", "nic.cnp.scope=port",
		"nic.dcqcn.cut_scale=50%", "nic.dcqcn.cut_period=4us", "nic.dcqcn.min_rate=100Mbps", "nic.dcqcn.rate_timer=170us")), ids...)
	// A profile's numbers are ours, and judge nothing.
	r := claim(settings(t, "nic.profile=connectx"))
	wantFailures(t, r)
	wantStatus(t, r, Skip, "receiver.interval", "receiver.scope", "cnp.dscp", "sender.dscp", "sender.rate-timer")
}

func TestBelowTheResolutionIsInconclusive(t *testing.T) {
	t.Parallel()
	r := self(t, Options{Skip: []string{"pfc", "sender"}}, "link.rate=10Gbps", "nic.cnp.interval=500ns", "nic.cnp.delay=100ns")
	wantStatus(t, r, Inconclusive, "receiver.interval", "receiver.delay")
	if r.Verdict != Inconclusive {
		t.Errorf("the verdict is %s", r.Verdict)
	}
}

// silent loses all that some hosts send.
func silent(hosts ...int) func(*odd) {
	return func(o *odd) {
		for _, i := range hosts {
			o.hosts[i].SetUp(0, false)
		}
	}
}

func TestOnePeerCannotTellPeerFromPort(t *testing.T) {
	t.Parallel()
	for scope, want := range map[string]Check{"qp": {Status: Pass, Got: "qp"}, "peer": {Status: Skip, Got: "peer-or-port"}, "port": {Status: Skip, Got: "peer-or-port"}} {
		r := onOdd(t, Options{Skip: []string{"pfc", "sender"}}, silent(1), "nic.cnp.scope="+scope)
		if c := r.check("receiver.scope"); c.Status != want.Status || c.Got != want.Got || string(*r.Measured.CNPScope) != want.Got {
			t.Errorf("%s: %+v", scope, c)
		}
	}
}

func TestNoTrafficPassesNothing(t *testing.T) {
	t.Parallel()
	onTheWire := idsOf(func(e entry) bool { return !e.stage.needsPeer() })
	r := onOdd(t, Options{}, silent(0, 1))
	wantStatus(t, r, Inconclusive, onTheWire...)
	if _, err := scenario.Parse("fingerprint.yaml", []byte(r.Fingerprint)); err != nil {
		t.Error(err)
	}
	r = onOdd(t, Options{Host: netip.MustParseAddr("10.0.0.3")}, silent())
	wantStatus(t, r, Skip, "sender.cuts", "pfc.stops")
	if wantStatus(t, r, Pass, "receiver.answers"); r.Verdict != Pass {
		t.Errorf("a receiver alone is %s", r.Verdict)
	}
	wantStatus(t, onOdd(t, Options{Host: netip.MustParseAddr("10.0.0.9")}, silent()), Inconclusive, onTheWire...)
}

// Whenever the traffic ends, silence must not pass for a cut or a pause, nor fail a sound NIC.
func TestTrafficThatEndsIsNotJudged(t *testing.T) {
	t.Parallel()
	var whole units.Time
	onOdd(t, Options{}, func(o *odd) {
		o.report = func(r *probe.Report, take func(*probe.Report)) { whole = r.At; take(r) }
	})
	const cuts = 8
	for i := range units.Time(cuts) {
		for _, faults := range []string{"[]", "[ignore-cnp, ignore-pfc]"} {
			// The short stages come first and last.
			end := []units.Time{whole / 4 * i / (cuts / 2), whole - whole/4*(i-cuts/2)/(cuts/2)}[i/(cuts/2)]
			r := onOdd(t, Options{}, func(o *odd) {
				o.report = func(r *probe.Report, take func(*probe.Report)) {
					if take(r); r.At > end {
						for _, host := range o.hosts {
							host.SetUp(o.Now(), false)
						}
					}
				}
			}, "nic.faults="+faults)
			if faults == "[]" && r.count(Fail) > 0 || faults != "[]" && (r.check("sender.cuts").Status == Pass || r.check("pfc.stops").Status == Pass) {
				t.Errorf("faults %s, ended at %v of %v:\n%s", faults, end, whole, r.dump())
			}
		}
	}
}

func TestHolesSpoilTheirStageAlone(t *testing.T) {
	t.Parallel()
	r := onOdd(t, Options{}, func(o *odd) {
		o.report = func(r *probe.Report, take func(*probe.Report)) {
			if take(r); r.Origin == trace.Marked {
				o.lost++
			}
		}
	}, "nic.faults=[cnp-bad-icrc]")
	wantStatus(t, r, Inconclusive, "receiver.answers", "receiver.interval", "cnp.icrc")
	wantStatus(t, r, Pass, "receiver.unprovoked", "sender.cuts")
	if r.Measured.CNPInterval != nil || r.Verdict != Inconclusive || r.Emulator.HostDrops == 0 {
		t.Errorf("a trace with holes was used: %+v", r.Emulator)
	}
}

func TestSwallowedPausesFailNobody(t *testing.T) {
	t.Parallel()
	swallow := func(o *odd) {
		o.traits = func(t *probe.Traits) { t.Ports[0].SendsPauses = false }
		o.inject = func(p *wire.Packet) bool { return p.Kind != wire.PFC }
	}
	options := Options{Skip: []string{"receiver", "cnp", "sender"}}
	wantStatus(t, onOdd(t, options, swallow), Inconclusive, "pfc.stops", "pfc.alone")
	options.PausesLeave = true
	wantFailures(t, onOdd(t, options, swallow), "pfc.stops")
}

func TestByteCounterIsNotTakenForTheTimer(t *testing.T) {
	t.Parallel()
	r := self(t, Options{Skip: []string{"pfc"}}, "link.rate=40Gbps", "nic.dcqcn.rate_timer=1.5ms", "nic.dcqcn.byte_counter=150KB")
	if c := r.check("sender.rate-timer"); c.Status != Inconclusive && c.Status != Pass {
		t.Errorf("%+v", c)
	}
}

func TestInterruptKeepsWhatWasJudged(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	r, err := Run(ctx, settings(t, "link.rate=10Gbps"), Options{OnProgress: func(doing string) {
		if doing == "pausing" {
			cancel()
		}
	}})
	if err != nil || !r.Interrupted {
		t.Fatal(r, err)
	}
	wantStatus(t, r, Pass, "receiver.answers")
	wantStatus(t, r, Inconclusive, "pfc.stops", "sender.cuts")
}

func TestBaseline(t *testing.T) {
	t.Parallel()
	sets := []string{"link.rate=25Gbps", "nic.cnp.delay=10us"}
	saved, err := json.Marshal(self(t, Options{}, sets...))
	if err != nil {
		t.Fatal(err)
	}
	old, err := parseBaseline(saved)
	if err != nil {
		t.Fatal(err)
	}
	if r := self(t, Options{Baseline: old}, append(sets, "nic.cnp.interval=52us", "seed=2")...); r.Verdict != Pass || r.check("baseline.cnp-interval").Status != Pass {
		t.Error(r.dump())
	}
	r := self(t, Options{Baseline: old}, append(sets, "nic.cnp.interval=30us", "nic.cnp.scope=port", "nic.dcqcn.min_rate=50Mbps")...)
	wantFailures(t, r, "baseline.cnp-interval", "baseline.min-rate", "baseline.cnp-scope")

	var b bytes.Buffer
	var junit struct {
		Testsuite struct {
			Tests    int `xml:"tests,attr"`
			Failures int `xml:"failures,attr"`
		} `xml:"testsuite"`
	}
	if err := r.WriteJUnit(&b); err != nil || xml.Unmarshal(b.Bytes(), &junit) != nil {
		t.Fatal(err, b.String())
	}
	if s := junit.Testsuite; s.Tests != len(r.Checks) || s.Failures != 3 || strings.Count(b.String(), "<failure ") != 3 {
		t.Error(b.String())
	}
}

func FuzzBaseline(f *testing.F) {
	f.Add([]byte(`{"schema":1,"checks":[{"id":"cnp.icrc"}],"measured":{"rate_timer_ns":55000,"cnp_scope":"qp","uncertainty":{"rate_timer_ns":200}}}`))
	f.Add([]byte(`{"schema":1,"checks":[{}],"measured":{"first_cut":-1e308}}`))
	f.Add([]byte("\xff\xfe{\x00}\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		old, err := parseBaseline(data)
		if err != nil {
			return
		}
		for _, c := range against(old, old, nil) {
			if c.Status == Fail {
				t.Errorf("a run differs from itself: %+v", c)
			}
		}
	})
}

func TestTsharkFindsTheEvidence(t *testing.T) {
	t.Parallel()
	var capture bytes.Buffer
	r := self(t, Options{Capture: &capture, Skip: []string{"pfc", "sender", "receiver.no-loop"}}, "link.rate=10Gbps", "nic.faults=[cnp-wrong-qp]")
	out := tooltest.On(t, capture.Bytes(), "tshark", "-Y", "infiniband.bth.opcode == 129 || ip.dsfield.ecn == 3", "-T", "fields", "-e", "infiniband.bth.destqp", "-e", "frame.len", "-r")
	if got := r.check("cnp.dest-qp").Got; !strings.HasPrefix(got, "0x800100 in") || strings.Count(out, "0x800100\t74\n") < 48 || !strings.Contains(out, "0x000300\t1082\n") {
		t.Errorf("the check got %s, and tshark %.300s", got, out)
	}
}

func TestAReceiverThatHasStoppedIsNotAccusedOfIgnoringMarks(t *testing.T) {
	for stops, want := range map[bool]Status{true: Inconclusive, false: Fail} {
		r := onOdd(t, Options{Skip: []string{"sender", "pfc"}}, func(o *odd) {
			marked := false
			o.report = func(r *probe.Report, take func(*probe.Report)) {
				if marked = marked || r.Origin == trace.Marked; !probe.IsCNP(&r.Packet) && !(stops && marked && r.Packet.Opcode == wire.Acknowledge) {
					take(r)
				}
			}
		})
		if i := slices.IndexFunc(r.Checks, func(c Check) bool { return c.ID == "receiver.answers" }); r.Checks[i].Status != want {
			t.Errorf("stopped %v: %+v", stops, r.Checks[i])
		}
	}
}
