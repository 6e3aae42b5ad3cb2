package dataplane

import (
	"math/rand/v2"
	"slices"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

// Balance is how a switch picks among equally good ports.
type Balance string

// The ways to pick. ECMP hashes a flow to one port, as a Router does by itself.
const (
	ECMP     Balance = "ecmp"
	Flowlet  Balance = "flowlet"
	Spray    Balance = "spray"
	Adaptive Balance = "adaptive"
)

// Balancer forwards as its router does, but picks among equal ports as each frame comes, and remembers where data went.
type Balancer struct {
	router *Router
	sw     *Switch
	how    Balance
	gap    units.Time
	random rand.PCG

	flowlets []flowlet
	loads    []portLoad
	uses     map[flowID][]PortUse
}

// PortUse is how much of one flow's data left by a port.
type PortUse struct {
	Port  int
	Bytes units.Bytes
}

// flowID is a FlowKey within the networks of a router.
type flowID struct{ src, dst, port, version uint16 }

func flowOf(p *wire.Packet) flowID {
	return flowID{uint16(hostNumber(&p.SrcIP)), uint16(hostNumber(&p.DstIP)), p.SrcPort, uint16(p.IPVersion)}
}

// NewBalancer returns one that needs Attach before its first frame. gap is the silence that ends a flowlet.
func NewBalancer(r *Router, how Balance, gap units.Time) *Balancer {
	b := &Balancer{router: r, how: how, gap: gap, uses: map[flowID][]PortUse{}}
	b.random.Seed(r.config.Salt, link.Mix(r.config.Salt))
	return b
}

// Attach shows it the queues of the switch that it forwards for, once that has all its ports.
func (b *Balancer) Attach(s *Switch) {
	if b.sw = s; b.how == Flowlet {
		b.flowlets, b.loads = make([]flowlet, flowletTable), make([]portLoad, len(s.ports))
	}
}

// Used lists the ports by which the data of a packet's flow has left. Do not change it.
func (b *Balancer) Used(p *wire.Packet) []PortUse { return b.uses[flowOf(p)] }

// Forward implements Forwarder.
func (b *Balancer) Forward(now units.Time, in int, p *wire.Packet) (int, link.Reason) {
	out, ok := b.router.Route(p)
	if !ok {
		return 0, whyNotRouted(p)
	}
	switch group := b.router.Choices(p); {
	case len(group) < 2:
	case b.how == Spray:
		out = group[b.draw(len(group))]
	case b.how == Adaptive:
		prio := b.sw.ports[in].config.QoS.Classify(p)
		out = b.least(group, func(port *Port) int64 { return int64(port.backlog(now, prio)) })
	default:
		out = b.flowletPort(now, group, p)
	}
	if b.how == Flowlet {
		b.loads[out].add(now, units.Bytes(p.Length))
	}
	if p.Kind != wire.RoCE || p.Opcode.IsData() {
		b.note(p, out)
	}
	return b.router.send(out, p)
}

// mostUses keeps real hosts' flows from growing the record without end.
const mostUses = 1 << 21

func (b *Balancer) note(p *wire.Packet, out int) {
	id := flowOf(p)
	uses := b.uses[id]
	if i := slices.IndexFunc(uses, func(u PortUse) bool { return u.Port == out }); i >= 0 {
		uses[i].Bytes += units.Bytes(p.Length)
	} else if len(b.uses) < mostUses {
		b.uses[id] = append(uses, PortUse{out, units.Bytes(p.Length)})
	}
}

func (b *Balancer) draw(n int) int { return int(b.random.Uint64() >> 32 * uint64(n) >> 32) }

// least is the port with the lowest cost, drawn by lot among equals.
func (b *Balancer) least(group []int, cost func(*Port) int64) (best int) {
	var lowest int64
	ties := 0
	for _, port := range group {
		if c := cost(b.sw.ports[port]); ties == 0 || c < lowest {
			best, lowest, ties = port, c, 1
		} else if c == lowest {
			if ties++; b.draw(ties) == 0 {
				best = port
			}
		}
	}
	return best
}

// backlog is how long a frame of a priority would wait, were the port to serve nothing else.
// A queue that is paused counts as one frame longer, so that an empty one is passed over too.
func (p *Port) backlog(now units.Time, prio wire.Priority) units.Time {
	bytes := p.queues[prio%wire.Priorities].bytes
	if p.Paused().Has(prio) {
		bytes += wire.MaxFrame
	}
	return max(p.BusyUntil()-now, 0) + p.TimeFor(bytes)
}

// The flowlet table and the sampling of load follow Broadcom's dynamic load balancing, as Juniper's manual and SAI describe it.
const (
	flowletTable = 2048
	loadSample   = 16 * units.Microsecond
	loadWeight   = 4 // the newest sample counts for one part in so many
	loadLevels   = 8
)

// flowlet is one entry of the table. Flows whose hashes meet there move together.
type flowlet struct {
	ends units.Time
	port int
}

// flowletPort keeps a flow on its port until it has been silent for the gap. It then takes the port
// with the best grade, which is half from the recent load and half from the queue.
func (b *Balancer) flowletPort(now units.Time, group []int, p *wire.Packet) int {
	f := &b.flowlets[b.router.hash(p)%flowletTable]
	if now >= f.ends || !slices.Contains(group, f.port) {
		f.port = b.least(group, func(port *Port) int64 {
			level := func(bytes units.Bytes) int64 {
				return min(int64(loadLevels*port.TimeFor(bytes)/loadSample), loadLevels-1)
			}
			l := &b.loads[port.Index()]
			l.add(now, 0)
			return (level(l.mean) + level(port.Depth())) / 2
		})
	}
	f.ends = now + b.gap
	return f.port
}

// portLoad is a moving mean of the bytes that a port is given in each sample.
type portLoad struct {
	mean, bytes units.Bytes
	sampleEnds  units.Time
}

func (l *portLoad) add(now units.Time, bytes units.Bytes) {
	for ; l.sampleEnds <= now && l.mean+l.bytes > 0; l.sampleEnds += loadSample {
		l.mean, l.bytes = (l.mean*(loadWeight-1)+l.bytes)/loadWeight, 0
	}
	l.sampleEnds, l.bytes = now-now%loadSample+loadSample, l.bytes+bytes
}
