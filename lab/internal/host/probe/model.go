package probe

import (
	"slices"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/judge/trace"
	"rocelab/nic/pairing"
)

// Model is a probe in emulated time, with a port for each host. It follows the
// same rules as bpf/probe.c.
type Model struct {
	world    *link.World
	ports    []*modelPort
	orders   Orders
	flows    map[pairing.Flow]*tally
	meddler  Meddler
	deferred map[pairing.Flow]*link.Frame
	take     func(*Report)
	waiting  []Report // injected since the last Run
	failure  error
	// listener is set where the model is a Tester, and done during a Wait.
	listener Listener
	done     func() bool
	report   Report
	scratch  [wire.MaxFrame]byte
}

type modelPort struct {
	link.Port
	model *Model
	host  wire.MAC
	queue link.FIFO
	// vet, if set, is shown each frame that arrives, and finds the faults of one that is no CNP.
	vet func(*link.Frame) trace.CNPFaults
}

type tally struct {
	frames, marks uint64
	bytes         units.Bytes
	reported      units.Time
}

// NewModel returns a probe with no ports.
func NewModel(w *link.World) *Model {
	return &Model{world: w, flows: map[pairing.Flow]*tally{}, deferred: map[pairing.Flow]*link.Frame{}}
}

// Connect cables a host to a new port, and returns that.
func (m *Model) Connect(host *link.Port) *link.Port {
	c := host.Config()
	c.Name, c.MAC = "probe:"+c.Name, wire.MAC{2, 0, 0, 0xff, 0, byte(len(m.ports) + 1)}
	p := m.addPort(c, host.Config().MAC)
	link.Connect(p, host)
	return p
}

func (m *Model) addPort(c link.PortConfig, host wire.MAC) *link.Port {
	p := &modelPort{model: m, host: host}
	c.Index = len(m.ports)
	p.Init(m.world, p, c)
	p.SetPFC(m.Now(), link.PFC{Relay: true})
	m.ports = append(m.ports, p)
	return &p.Port
}

// Fail ends the Run in progress, and all later ones, with err.
func (m *Model) Fail(err error) {
	m.failure = err
	m.world.Clock.Stop()
}

// Traits implements Probe.
func (m *Model) Traits() Traits {
	const sampleEvery, settleAfter = 4 * units.KB, 1 * units.MB
	var t Traits
	for _, p := range m.ports {
		t.Ports = append(t.Ports, Port{Name: p.Config().Name, Rate: p.Config().Rate, SendsPauses: true})
		t.Spacing, t.Settle = max(t.Spacing, p.TimeFor(sampleEvery)), max(t.Settle, p.TimeFor(settleAfter)+8*p.Config().Delay)
	}
	return t
}

// Now implements Probe.
func (m *Model) Now() units.Time { return m.world.Clock.Now() }

// Lost implements Probe.
func (m *Model) Lost() (uint64, error) { return 0, nil }

// Order implements Probe.
func (m *Model) Order(o Orders) error {
	m.orders = o
	for _, t := range m.flows {
		t.marks = 0
	}
	return nil
}

// Inject implements Probe.
func (m *Model) Inject(port trace.Port, packet wire.Packet) error {
	p, f, now := m.ports[port], m.world.Pool.Get(), m.Now()
	if packet.Kind == wire.PFC {
		packet.SrcMAC = p.Config().MAC
	}
	f.Packet = packet
	r := Report{Event: trace.Event{At: now, Port: port, Origin: trace.Injected}, Slack: max(p.BusyUntil()-now, 0)}
	r.decode(slices.Clone(f.Bytes(m.scratch[:])), int(f.Length))
	m.waiting = append(m.waiting, r)
	p.Inject(now, f)
	return nil
}

// Run implements Probe.
func (m *Model) Run(until units.Time, take func(*Report)) error {
	for i := range m.waiting {
		take(&m.waiting[i])
	}
	if m.take, m.waiting = take, m.waiting[:0]; m.failure == nil {
		m.world.Clock.RunUntil(until)
	}
	return m.failure
}

func (p *modelPort) Next(now units.Time, _ wire.PrioritySet) (*link.Frame, units.Time) {
	if p.queue.Head() == nil {
		return nil, units.Never
	}
	return p.queue.Pop(), now
}

// pass reports a frame if it is to be, and forwards it.
func (p *modelPort) pass(now units.Time, f *link.Frame, fate Fate) {
	m := p.model
	r := &m.report
	r.At, r.Port, r.Origin, r.Counted = now, trace.Port(p.Index()), trace.Seen, false
	if fate == Mark {
		r.Origin = trace.Marked
	}
	var faults trace.CNPFaults
	if p.vet != nil {
		faults = p.vet(f)
	}
	if m.judge(&f.Packet, r) || m.brokenCNP(f) {
		r.decode(f.Bytes(m.scratch[:]), int(f.Length))
		r.Faults |= faults
		m.take(r)
	}
	if r.Origin == trace.Marked {
		f.Class = wire.NewTrafficClass(f.Class.DSCP(), wire.CE)
	}
	for _, out := range m.ports {
		switch {
		case out == p || fate == Lose || IsCNP(&f.Packet):
		case f.DstMAC == out.host:
			out.send(now, f)
			return
		case f.DstMAC.IsGroup():
			out.send(now, m.world.Pool.Clone(f))
		}
	}
	m.world.Pool.Put(f)
}

// brokenCNP reports whether a frame that does not decode as RoCEv2 was meant for a CNP.
func (m *Model) brokenCNP(f *link.Frame) bool {
	if f.Kind == wire.RoCE || f.Length >= snap {
		return false
	}
	var r Report
	r.decode(f.Bytes(m.scratch[:]), int(f.Length))
	return IsCNP(&r.Packet)
}

func (p *modelPort) send(now units.Time, f *link.Frame) {
	p.queue.Push(f)
	p.Wake(now)
}

// judge counts a frame, decides whether to mark it, and says whether to report it.
func (m *Model) judge(p *wire.Packet, r *Report) (report bool) {
	o := &m.orders
	if p.Kind == wire.RoCE && o.Everything > 0 {
		o.Everything--
		report = true
	}
	switch {
	case p.Kind == wire.PFC || p.Kind == wire.GlobalPause || IsCNP(p):
		return true
	case p.IPVersion == 0:
		return false
	case isRC(p):
		report = report || p.Class.ECN() == wire.CE || p.Opcode == wire.Acknowledge && p.AETH.Syndrome.IsNak()
		if !p.Opcode.IsData() {
			return report
		}
	}
	id := Flow(p)
	t := m.flows[id]
	if t == nil {
		t, report = new(tally), true
		m.flows[id] = t
	}
	t.frames, t.bytes = t.frames+1, t.bytes+units.Bytes(p.Length)+wire.FCS+wire.Gap
	if t.marks < uint64(o.Marks) && slices.Contains(o.Mark[:], id) && o.Spare&KindOf(p.Opcode, p.AckReq) == 0 {
		t.marks++
		report = report || t.marks == 1
		if !o.Recode {
			r.Origin = trace.Marked
		} else if p.Class.ECN() != wire.CE {
			p.Class = wire.NewTrafficClass(p.Class.DSCP(), o.ECN)
		}
	}
	spacing := o.Spacing
	if id == o.Focus {
		spacing = o.FocusSpacing
	}
	if report = report || r.At-t.reported >= spacing; report {
		t.reported = r.At
		r.Counted, r.Frames, r.Bytes, r.Marks = true, t.frames, t.bytes, t.marks
	}
	return report
}
