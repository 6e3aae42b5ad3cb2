package action

import (
	"slices"

	"rocelab/dataplane"
	"rocelab/dataplane/link"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/scenario"
)

// filter holds what may change or lose the frames that one end sends.
type filter struct {
	clock   *link.Clock
	tampers []tamper
}

type tamper struct {
	*act
	keep func(*link.Frame) bool
}

func (p *Player) tamper(x *act, id scenario.PortID, keep func(*link.Frame) bool) {
	f := p.filters[id]
	if f == nil {
		f = &filter{clock: p.world.Clock}
		if port := p.stage.Port(id); port != nil {
			f.clock = port.Clock()
		}
		p.filters[id] = f
		p.stage.Filter(id, f.keeps)
	}
	if now := p.world.Clock.Now(); now > 0 {
		f.tampers = slices.DeleteFunc(f.tampers, func(t tamper) bool { return t.until <= now || t.spent() })
	}
	f.tampers = append(f.tampers, tamper{x, keep})
}

func (f *filter) keeps(frame *link.Frame) bool {
	now := f.clock.Now()
	for _, t := range f.tampers {
		if t.At <= now && now < t.until && !t.keep(frame) {
			return false
		}
	}
	return true
}

// spent reports whether it wanted the next few packets, and has had them.
func (x *act) spent() bool {
	return len(x.pickers) > 0 && !slices.ContainsFunc(x.pickers, func(p *picker) bool { return !p.Next || p.caught < p.Count })
}

// mostPicked bounds the queue pairs of real hosts on which one pick keeps count.
const mostPicked = 4096

// picker catches chosen packets on the last link to one host.
type picker struct {
	*scenario.Pick
	keep   func(*link.Frame) bool
	caught int
	// planned has the PSN of each queue pair of an agents' flow. It is nil for traffic that was not planned.
	planned map[dataplane.FlowKey]wire.PSN
	// from, unless it is nil, has the senders of such traffic.
	from []wire.Addr
	// seen counts the catches on each queue pair.
	seen map[queuePair]int
}

type queuePair struct {
	src wire.Addr
	qp  wire.QPN
}

func (p *picker) catch(frame *link.Frame) bool {
	if frame.Kind != wire.RoCE || !frame.Opcode.IsData() || p.QP != nil && frame.DestQP != *p.QP {
		return true
	}
	// Queue pair 1 is the connection manager's.
	psn, wanted := p.PSN, frame.DestQP > 1 && (p.from == nil || slices.Contains(p.from, frame.SrcIP))
	if p.planned != nil {
		psn, wanted = p.planned[dataplane.FlowKey{Src: frame.SrcIP, Dst: frame.DstIP, SrcPort: frame.SrcPort}]
	}
	switch qp := (queuePair{frame.SrcIP, frame.DestQP}); {
	case !wanted, p.Next && p.caught == p.Count:
		return true
	case p.Next:
	case frame.PSN != psn, p.seen[qp] == p.Count, p.planned == nil && p.seen[qp] == 0 && len(p.seen) == mostPicked:
		return true
	default:
		p.seen[qp]++
	}
	p.caught++
	return p.keep(frame)
}

// pick catches packets on the last link to each host that they may be bound for.
func (p *Player) pick(x *act, pick *scenario.Pick, keep func(*link.Frame) bool) {
	pickers := map[scenario.NodeID]*picker{}
	before := func(host scenario.NodeID) *picker {
		if pickers[host] == nil {
			pickers[host] = &picker{Pick: pick, keep: keep, seen: map[queuePair]int{}}
			x.pickers = append(x.pickers, pickers[host])
			p.tamper(x, p.plan.Nodes[host].Ports[0].Peer, pickers[host].catch)
		}
		return pickers[host]
	}
	if pick.To != nil {
		before(*pick.To)
		return
	}
	if flow := &p.plan.Flows[pick.Flow]; flow.StandIn && p.plan.Live != nil {
		var from []wire.Addr
		for _, host := range slices.Concat(flow.From, flow.Among) {
			from = append(from, plan.Addr(host, 4), plan.Addr(host, 6))
		}
		for _, host := range slices.Concat(flow.To, flow.Among) {
			before(host).from = from
		}
		return
	}
	for i := range p.plan.Connections {
		c := &p.plan.Connections[i]
		if c.Entry != pick.Flow {
			continue
		}
		picker := before(c.To)
		if picker.planned == nil {
			picker.planned = map[dataplane.FlowKey]wire.PSN{}
		}
		for qp := range c.QPs {
			path := p.plan.Addressing(c, qp, false)
			picker.planned[dataplane.FlowKey{Src: path.Src, Dst: path.Dst, SrcPort: path.SrcPort}] = plan.PSN(pick.PSN, qp)
		}
	}
}

func markCE(frame *link.Frame) bool {
	if frame.Class.ECN() != wire.NotECT {
		frame.Class = wire.NewTrafficClass(frame.Class.DSCP(), wire.CE)
	}
	return true
}
