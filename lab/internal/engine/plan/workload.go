package plan

import (
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/engine/collective"
	"rocelab/lab/scenario"
	"rocelab/nic"
)

// MaxQPs bounds the queue pairs of a run, and MaxRounds its rows of flows.
const (
	MaxQPs    = 2_000_000
	MaxRounds = 2_000_000
)

// Connection is the traffic of one entry between one pair of hosts.
type Connection struct {
	// Entry is an index into the scenario's flows, and Flow that entry.
	Entry    int
	Flow     *scenario.Flow
	From, To scenario.NodeID
	Start    units.Time
	// Rounds is how many times it starts, Flow.Every apart. Each round moves
	// Steps steps of at most Size bytes, and a zero Size has no end.
	Rounds, Steps int
	Size          units.Bytes
	// Edge is nil unless it is part of a Job.
	Edge  *collective.Edge
	Class wire.TrafficClass
	MTU   units.Bytes
	QPs   []QP
}

// QP is one queue pair of a connection.
type QP struct {
	// SrcPort is the UDP source port in both directions.
	SrcPort uint16
	// Spread is set where switches may move it among paths. Path is then one of them, and Ways has all.
	Spread bool
	// Path holds the ports that send its data, from the sender's own.
	Path []scenario.PortID
}

// Share is the part of a step's bytes that a queue pair carries.
func (c *Connection) Share(qp int) units.Bytes {
	n := units.Bytes(len(c.QPs))
	return (c.Size + n - 1 - units.Bytes(qp)) / n
}

// PSN is what a PSN of the first queue pair becomes in another. A BTH has no source
// QP, so an observer can pair queue pairs only if their PSNs differ, as they
// do between real hosts.
func PSN(first wire.PSN, qp int) wire.PSN { return first.Add(int64(qp) * 1_000_000) }

// Addressing is what the sender of a queue pair's data puts in its frames, or with
// back set, its receiver.
func (p *Plan) Addressing(c *Connection, qp int, back bool) nic.Path {
	from, to := c.From, c.To
	if back {
		from, to = to, from
	}
	next := scenario.PortID{Node: to}
	if p.Routed {
		next = p.Nodes[from].Ports[0].Peer
	}
	return nic.Path{
		Src: Addr(from, c.Flow.IP), Dst: Addr(to, c.Flow.IP), NextHop: p.MAC(next),
		SrcPort: c.QPs[qp].SrcPort, Class: c.Class, VLAN: c.Flow.VLAN,
	}
}

// Packet is the headers of those frames.
func (p *Plan) Packet(c *Connection, qp int, back bool) wire.Packet {
	packet := p.Addressing(c, qp, back).Packet(wire.MAC{})
	if c.Flow.Op == scenario.UDP {
		packet.Kind, packet.DstPort = wire.UDP, nic.DiscardPort
	}
	return packet
}

// Priority is the one in which the sender's NIC puts a connection.
func (p *Plan) Priority(c *Connection) wire.Priority {
	qos, packet := &p.Nodes[c.From].Host.NIC.QoS, p.Packet(c, 0, false)
	return qos.Classify(&packet)
}

// pair is a connection before it has queue pairs.
type pair struct {
	from, to scenario.NodeID
	start    units.Time
	size     units.Bytes
	edge     *collective.Edge
}

func (p pair) qps(f *scenario.Flow) int {
	if p.edge != nil && p.edge.Window > 0 {
		return min(f.QPs, p.edge.Steps)
	} else if p.size > 0 {
		return int(min(units.Bytes(max(f.QPs, 1)), p.size))
	}
	return max(f.QPs, 1)
}

func (p *Plan) expand() error {
	qps, rounds := 0, 0
	p.Connections = slices.Grow(p.Connections, SizeOf(p.Scenario).Connections)
	for entry := range p.Flows {
		f, first := &p.Flows[entry], len(p.Connections)
		if f.StandIn && p.Live != nil {
			continue
		}
		random := p.random("flows/" + strconv.Itoa(entry))
		graph, pairs := p.pairs(f, random)
		if graph != nil {
			p.Jobs = append(p.Jobs, Job{graph, entry, first})
		}
		for pair := range pairs {
			c := p.connection(entry, pair)
			qps, rounds = qps+len(c.QPs), rounds+c.Rounds
			if qps > MaxQPs || rounds > MaxRounds {
				return fmt.Errorf("flow %q brings the run to over %d flows or queue pairs; use fewer hosts, fewer repeats or a shorter duration", f.Name, MaxQPs)
			}
			if err := p.address(&c, random); err != nil {
				return fmt.Errorf("flow %q: %w", f.Name, err)
			}
			p.Connections = append(p.Connections, c)
		}
	}
	return nil
}

func (p *Plan) connection(entry int, pair pair) Connection {
	f := &p.Flows[entry]
	sender, receiver := &p.Nodes[pair.from].Host.NIC, &p.Nodes[pair.to].Host.NIC
	dscp := sender.DataDSCP
	if f.DSCP != nil {
		dscp = *f.DSCP
	}
	steps := 1
	if pair.edge != nil {
		steps = pair.edge.Steps
	}
	return Connection{
		Entry: entry, Flow: f, From: pair.from, To: pair.to, Start: pair.start,
		Rounds: p.rounds(f), Steps: steps, Size: pair.size, Edge: pair.edge,
		Class: wire.NewTrafficClass(dscp, f.ECN), MTU: min(sender.MTU, receiver.MTU), QPs: make([]QP, pair.qps(f)),
	}
}

// rounds is how many times an entry starts before it or the run is over.
func (p *Plan) rounds(f *scenario.Flow) int {
	if f.Every == 0 {
		return 1
	}
	n := min(int64((p.until(f)-f.Start-1)/f.Every)+1, MaxRounds+1)
	if f.Count > 0 {
		n = min(n, int64(f.Count))
	}
	return int(max(n, 1))
}

// until is when an entry may start no more flows.
func (p *Plan) until(f *scenario.Flow) units.Time {
	end := units.Never
	if p.Duration > 0 {
		end = p.Duration
	}
	if f.Duration > 0 {
		end = min(end, f.Start+f.Duration)
	}
	return end
}

// pairs yields an entry's connections, and gives its graph if it has one.
func (p *Plan) pairs(f *scenario.Flow, random *rand.Rand) (*collective.Graph, iter.Seq[pair]) {
	if !collective.Is(f) {
		return nil, p.patternPairs(f, random)
	}
	g := collective.Compile(p.Scenario, f)
	return g, func(yield func(pair) bool) {
		for i := range g.Edges {
			if e := &g.Edges[i]; !e.Local && !yield(pair{e.From, e.To, f.Start, e.Step(0), e}) {
				return
			}
		}
	}
}

func (p *Plan) patternPairs(f *scenario.Flow, random *rand.Rand) iter.Seq[pair] {
	return func(yield func(pair) bool) {
		from, to := f.From, f.To
		switch f.Pattern {
		case scenario.Poisson:
			p.arrivals(f, random, yield)
			return
		case scenario.Listed:
			for _, t := range f.Transfers {
				if !yield(pair{t.From, t.To, f.Start + t.Start, t.Size, nil}) {
					break
				}
			}
			return
		case scenario.AllToAll:
			from, to = f.Among, f.Among
		case scenario.Permutation:
			from, to = f.Among, derange(f.Among, random)
		}
		for i, sender := range from {
			receivers := to
			if f.Pattern == scenario.Permutation {
				receivers = to[i : i+1]
			}
			for _, receiver := range receivers {
				if sender != receiver && !yield(pair{sender, receiver, f.Start, f.Size, nil}) {
					return
				}
			}
		}
	}
}

// derange shuffles two or more hosts until none keeps its place, which takes e tries on average.
func derange(hosts []scenario.NodeID, random *rand.Rand) []scenario.NodeID {
	to := slices.Clone(hosts)
	for i := 0; i < len(to) && len(to) > 1; i++ {
		if to[i] == hosts[i] {
			random.Shuffle(len(to), func(a, b int) { to[a], to[b] = to[b], to[a] })
			i = -1
		}
	}
	return to
}

// arrivals draws one Poisson process for all senders, in order of time. Load
// counts payload, as published workloads do.
func (p *Plan) arrivals(f *scenario.Flow, random *rand.Rand, yield func(pair) bool) {
	capacity := make([]float64, len(f.Among)) // of the senders up to and including each
	total := 0.0
	for i, host := range f.Among {
		total += float64(p.Nodes[host].Ports[0].Link.Rate)
		capacity[i] = total
	}
	meanGap := 8 * meanSize(f.Sizes) / (total * float64(f.Load)) * float64(units.Second)
	for at, end := float64(f.Start), float64(p.until(f)); ; {
		if at += float64(random.ExpFloat64() * meanGap); at >= end {
			return
		}
		from, _ := slices.BinarySearch(capacity, random.Float64()*total)
		to := (from + 1 + random.IntN(len(f.Among)-1)) % len(f.Among)
		if !yield(pair{f.Among[from], f.Among[to], units.Time(at), sizeAt(f.Sizes, random.Float64()), nil}) {
			return
		}
	}
}

// sizeAt inverts the distribution, which is a straight line between its points.
func sizeAt(points []scenario.SizePoint, share float64) units.Bytes {
	below := scenario.SizePoint{Size: points[0].Size}
	for _, p := range points {
		if share < float64(p.Share) {
			part := (share - float64(below.Share)) / float64(p.Share-below.Share)
			return max(below.Size+units.Bytes(math.Round(part*float64(p.Size-below.Size))), 1)
		}
		below = p
	}
	return max(below.Size, 1)
}

func meanSize(points []scenario.SizePoint) (mean float64) {
	below := scenario.SizePoint{Size: points[0].Size}
	for _, p := range points {
		mean += float64(float64(p.Share-below.Share) * float64(p.Size+below.Size) / 2)
		below = p
	}
	return max(mean, 1)
}

// address gives each queue pair a source port, and pins its path if asked. Between
// two hosts the ports count up from a seeded start, so they differ for 16,384
// queue pairs, and ECMP places flows anew for each seed.
func (p *Plan) address(c *Connection, random *rand.Rand) error {
	const dynamic = 0xc000 // the range of RFC 6335
	for _, host := range []scenario.NodeID{c.From, c.To} {
		if n := &p.Nodes[host]; len(n.Ports) == 0 {
			return fmt.Errorf("%s has no link; add one under links", n.Name)
		}
	}
	hosts := [2]scenario.NodeID{min(c.From, c.To), max(c.From, c.To)}
	port, ok := p.lastPort[hosts]
	if !ok {
		port = uint16(random.Uint32())
	}
	for i := range c.QPs {
		port = (port + 1) | dynamic
		c.QPs[i].SrcPort = port
		if len(c.Flow.Via) > 0 {
			if err := p.pin(c, i, random); err != nil {
				return err
			}
		}
	}
	p.lastPort[hosts] = port
	return nil
}
