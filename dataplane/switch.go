// Package dataplane is the switch. A frame's path through it:
//
//  1. classify: its DSCP or PCP picks one of eight priorities
//  2. forward: a Bridge or a Router picks the egress port
//  3. admit: the shared buffer takes it, pauses its sender, or drops it
//  4. enqueue
//  5. schedule: ETS picks among the queues that are not paused
//  6. mark: the bytes left behind in its queue set the chance of CE
//  7. release: its room is freed, which may resume its sender
package dataplane

import (
	"math/rand/v2"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

// Config holds what all ports of a switch share.
type Config struct {
	// Buffer is the shared pool. Each port's headroom is reserved beside it.
	Buffer units.Bytes
	// Partitions splits the pool and the shared headroom into equal parts. See PartitionOf. 0 is 1.
	Partitions int
	// SharedHeadroom, where above zero, bounds what all ports together hold in their headroom.
	SharedHeadroom units.Bytes
	// Cell is the unit in which the buffer is handed out; 0 or 1 counts bytes.
	Cell      units.Bytes
	Forwarder Forwarder
}

// PortConfig holds a port's settings: those of ingress for frames that come
// in, and those of egress for frames that go out.
type PortConfig struct {
	QoS link.QoS
	ECN ECN
	PFC PFC
	// Lossy limits the egress queues, for frames that came in without PFC.
	Lossy Lossy
	QCN   QCN
}

// Switch is a shared-buffer switch with eight queues on each port.
type Switch struct {
	world     *link.World
	ports     []*Port
	forwarder Forwarder
	cell      units.Bytes
	buffer    units.Bytes
	pools     []pool
	used      wire.PrioritySet // the priorities that have carried a frame
}

// Port is a port of a switch.
type Port struct {
	sw        *Switch
	config    *PortConfig
	pool      *pool            // the partition that stores what it receives
	reserving wire.PrioritySet // the priorities that have a reserve
	apart     wire.PrioritySet // those, or with partitions all: see admitApart
	ready     wire.PrioritySet // the queues that hold a frame
	dropping  wire.PrioritySet // the priorities that the watchdog discards
	brimming  wire.PrioritySet // the lossy queues that are at their limit
	depth     gauge
	marked    uint64
	random    rand.PCG
	scheduler link.Scheduler
	queues    [wire.Priorities]queue
	link.Port
	watchdog watchdog
	points   *[wire.Priorities]congestionPoint // nil until QCN sees a frame
	// areaTaken is the part of depth.area that TakeDepths has handed out.
	areaTaken float64
	// crowdedOut counts the frames that found the shared headroom full.
	crowdedOut [wire.Priorities]uint64
}

// queue is one priority of one port, in both directions.
type queue struct {
	frames link.FIFO
	bytes  units.Bytes
	sent   link.Traffic
	waited float64 // byte-picoseconds, of the frames that have left
	// ingress is what this port's received frames take, in any egress queue.
	ingress account
	// capable counts the ECN-capable frames that met the curve.
	capable uint64
	marks   *marks
}

// New returns a switch with no ports.
func New(w *link.World, c Config) *Switch {
	s := &Switch{forwarder: c.Forwarder, cell: c.Cell, pools: make([]pool, max(c.Partitions, 1))}
	s.SetBuffer(c.Buffer)
	s.SetSharedHeadroom(c.SharedHeadroom)
	s.world = w.Device(s.warm)
	return s
}

// AddPort adds a port, setting its Index. The switch keeps c and does not
// change it, so ports may share one. With partitions, add every port before the first frame.
func (s *Switch) AddPort(l link.PortConfig, c *PortConfig) *Port {
	p := &Port{sw: s, random: s.world.Source(l.Name), config: c}
	l.Index = len(s.ports)
	s.ports = append(s.ports, p)
	s.deal(p)
	p.Port.Init(s.world, (*device)(p), l)
	p.watchdog.init(p)
	p.Configure(s.world.Clock.Now(), c)
	return p
}

// Ports lists the ports in the order in which they were added.
func (s *Switch) Ports() []*Port { return s.ports }

// Configure changes a port's settings without losing a frame.
func (p *Port) Configure(now units.Time, c *PortConfig) {
	for prio := range p.queues {
		if q := &p.queues[prio]; p.config.ECN.Curves[prio] != c.ECN.Curves[prio] {
			q.forgetCurve()
		}
	}
	was := p.config
	p.adopt(c)
	p.scheduler.Configure(&c.QoS)
	p.watchdog.configure(now)
	// A look at the resume line out of turn would let a change of anything else move a resume.
	if was.PFC != c.PFC {
		p.resumeAll(now)
	}
}

// SetUp raises or cuts this end of the link. Cutting it empties its queues.
func (p *Port) SetUp(now units.Time, up bool) {
	p.Port.SetUp(now, up)
	for prio := range wire.Priority(wire.Priorities) {
		if !up {
			p.flush(now, prio, link.LinkDown)
		}
	}
}

// device is a Port as its link sees it.
type device Port

// Receive is steps 1 and 2.
func (d *device) Receive(now units.Time, f *link.Frame) {
	in, s := (*Port)(d), d.sw
	if f.Kind == wire.PFC {
		in.relay(now, f)
		return
	}
	prio := in.config.QoS.Classify(&f.Packet)
	s.used |= prio.Set()
	if in.dropping.Has(prio) {
		in.Drop(f, link.Watchdog)
		return
	}
	from := f.SrcMAC
	switch out, why := s.forwarder.Forward(now, in.Index(), &f.Packet); {
	case why != link.Kept:
		in.Drop(f, why)
	case out == Flood:
		in.flood(now, f, prio)
	default:
		if s.ports[out].config.QCN.Priorities.Has(prio) {
			s.ports[out].sample(now, in, f, prio, from)
		}
		s.ports[out].enqueue(now, in, f, prio)
	}
}

// relay passes a PFC frame to the other port of a two-port switch.
func (p *Port) relay(now units.Time, f *link.Frame) {
	if len(p.sw.ports) != 2 {
		p.Drop(f, link.NoRoute)
		return
	}
	p.sw.ports[1-p.Index()].Inject(now, f)
}

func (p *Port) flood(now units.Time, f *link.Frame, prio wire.Priority) {
	frames := p.sw.world.Pool
	for _, out := range p.sw.ports {
		if out != p && out.Up() {
			out.enqueue(now, p, frames.Clone(f), prio)
		}
	}
	frames.Put(f)
}

// enqueue is steps 3 and 4, on the egress port.
func (p *Port) enqueue(now units.Time, in *Port, f *link.Frame, prio wire.Priority) {
	q := &p.queues[prio%wire.Priorities]
	size := link.Cells(f.Stored(), p.sw.cell)
	switch {
	case !p.Up():
		p.Drop(f, link.LinkDown)
		return
	case p.dropping.Has(prio):
		p.Drop(f, link.Watchdog)
		return
	case p.config.ECN.AtEnqueue && !p.mark(f, prio):
		p.Drop(f, link.NotECT)
		return
	case in.apart.Has(prio):
		if !p.admitApart(now, in, f, prio, size) {
			return
		}
	case in.config.PFC.Priorities.Has(prio):
		if !in.admitLossless(now, prio, size, size) {
			in.Drop(f, link.OverHeadroom)
			return
		}
	default:
		if why := p.admitLossy(in, f, prio, size); why != link.Kept {
			p.Drop(f, why)
			return
		}
	}
	q.frames.Push(f)
	q.bytes += size
	p.ready |= prio.Set()
	p.depth.add(now, size)
	if !p.Paused().Has(prio) {
		p.Wake(now)
	}
}

// Next is steps 5 to 7.
func (d *device) Next(now units.Time, paused wire.PrioritySet) (*link.Frame, units.Time) {
	p := (*Port)(d)
	for p.ready&^paused != 0 {
		prio := p.scheduler.Pick(p.ready &^ paused)
		f := p.dequeue(now, prio)
		if !p.config.ECN.AtEnqueue && !p.mark(f, prio) {
			p.Drop(f, link.NotECT)
			continue
		}
		p.scheduler.Charge(prio, f.OnWire())
		sent := &p.queues[prio%wire.Priorities].sent
		sent.Frames++
		sent.Bytes += f.Stored()
		if p.ready&^paused == 0 {
			return f, units.Never
		}
		return f, now
	}
	return nil, units.Never
}

func (p *Port) dequeue(now units.Time, prio wire.Priority) *link.Frame {
	q := &p.queues[prio%wire.Priorities]
	f := q.frames.Pop()
	size := link.Cells(f.Stored(), p.sw.cell)
	if q.bytes -= size; q.bytes == 0 {
		p.ready &^= prio.Set()
	}
	p.depth.add(now, -size)
	q.waited += waited(now, f, size)
	in := p.sw.ports[f.Ingress().Index()]
	if in.apart.Has(prio) {
		p.releaseApart(in, prio, size)
	}
	in.release(now, prio, size)
	return f
}

func (p *Port) flush(now units.Time, prio wire.Priority, why link.Reason) {
	for p.ready.Has(prio) {
		p.Drop(p.dequeue(now, prio), why)
	}
}
