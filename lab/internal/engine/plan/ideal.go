package plan

import (
	"cmp"
	"slices"

	"rocelab/dataplane"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/scenario"
)

// maxReads is how many READs an agent keeps outstanding on a queue pair.
const maxReads = 16

// Alone is how one step of a connection would go with the fabric to itself, at
// line rate, and with buffers that never pause it.
type Alone struct {
	// Done is when the requester knows that all has arrived, and Arrived when it has.
	// Both are zero for a flow that is capped, endless, UDP or one of NCCL's.
	Done, Arrived units.Time
	// Sending is how long its frames, OnWire bytes in all, take on the slowest link.
	Sending units.Time
	OnWire  units.Bytes
	// Exact is false where its queue pairs or detours take paths that differ in rate or delay, or
	// that could together outrun each one. The times are then no more than the true ones.
	Exact bool
}

// Detours are the paths that a connection took when its own were down, with its data and back.
type Detours struct {
	Out, Back [][]scenario.PortID
	// Visited has the ports that its data was sent to, even on a way that led nowhere.
	Visited []scenario.PortID
}

// NoteDetours adds to d, which may be nil, the paths that other routes give a queue pair.
func (p *Plan) NoteDetours(d *Detours, routers []*dataplane.Router, c *Connection, qp int) *Detours {
	for _, back := range []bool{false, true} {
		from, packet := c.From, p.Packet(c, qp, back)
		if back {
			from = c.To
		}
		own, _ := p.Follow(p.Routers, from, packet)
		path, ok := p.Follow(routers, from, packet)
		if !ok || slices.Equal(path, own) {
			continue
		}
		if d = cmp.Or(d, &Detours{}); back {
			d.Back = append(d.Back, path)
		} else {
			d.Out = append(d.Out, path)
		}
	}
	return d
}

// Alone plays a connection's frames through its links, one by one. detours may be nil.
func (p *Plan) Alone(c *Connection, detours *Detours) (a Alone) {
	if f := c.Flow; c.Size == 0 || f.Rate > 0 || c.TakesTurns() || f.Op == scenario.UDP {
		return a
	}
	detours = cmp.Or(detours, &Detours{})
	out, exactOut := p.chain(c, false, detours.Out)
	back, exactBack := p.chain(c, true, detours.Back)
	a.Exact = exactOut && exactBack
	size, reading := p.frameSizes(c), c.Flow.Op == scenario.Read
	// A READ is asked for once the one that came maxReads before it has been answered.
	var answered [][maxReads]units.Time
	if reading {
		answered = make([][maxReads]units.Time, len(c.QPs))
	}

	// The queue pairs take turns, a packet each. The first has the most to send.
	for message := units.Bytes(0); message*c.Flow.Message < c.Share(0); message++ {
		for offset := units.Bytes(0); offset < min(c.Flow.Message, c.Share(0)-message*c.Flow.Message); offset += c.MTU {
			for qp := range c.QPs {
				left := min(c.Flow.Message, c.Share(qp)-message*c.Flow.Message) - offset
				if left <= 0 {
					break
				}
				var ready units.Time
				if reading && offset == 0 {
					ready = back.send(answered[qp][message%maxReads], size.reply)
				}
				bytes := size.data(offset == 0, left, c.MTU)
				a.OnWire += bytes
				shortLast := left < c.MTU && message*c.Flow.Message+offset+left == c.Share(qp) && bytes < out[0].bytes
				if shortLast && c.QPs[qp].Spread {
					a.Arrived = max(a.Arrived, out.overtake(ready, bytes))
				} else {
					a.Arrived = max(a.Arrived, out.send(ready, bytes))
				}
				if reading {
					answered[qp][message%maxReads] = a.Arrived
				}
			}
		}
	}
	if a.Done = a.Arrived; !reading {
		a.Done = back.send(a.Arrived, size.reply)
	}
	for _, h := range out {
		a.Sending = max(a.Sending, h.rate.TimeFor(a.OnWire))
	}
	return a
}

// chain is store-and-forward links in a row.
type chain []hop

type hop struct {
	rate        units.Rate
	delay, free units.Time
	// took is the time for the last frame, of so many bytes.
	bytes units.Bytes
	took  units.Time
}

// send returns when a frame that is ready to leave has arrived.
func (c chain) send(at units.Time, bytes units.Bytes) units.Time {
	for i := range c {
		h := &c[i]
		if bytes != h.bytes {
			h.bytes, h.took = bytes, h.rate.TimeFor(bytes)
		}
		h.free = max(at, h.free) + h.took
		at = h.free + h.delay
	}
	return at
}

// overtake is send for a short last frame, which can pass the one before it on another path. It returns when both have arrived.
func (c chain) overtake(at units.Time, bytes units.Bytes) units.Time {
	at = c[:1].send(at, bytes)
	for _, h := range c[1 : len(c)-1] {
		at += h.rate.TimeFor(bytes) + h.delay
	}
	last := c[len(c)-1]
	own := last.rate.TimeFor(bytes)
	return max(last.free, min(at+last.took, max(at, last.free))+own) + last.delay
}

// chain stands for the paths of all a connection's queue pairs, in one direction. Where
// they part, it has the best of their delays and rates.
func (p *Plan) chain(c *Connection, back bool, detours [][]scenario.PortID) (hops chain, exact bool) {
	paths := make([][]scenario.PortID, len(c.QPs))
	for qp := range paths {
		if paths[qp] = c.QPs[qp].Path; back {
			paths[qp], _ = p.Follow(p.Routers, c.To, p.Packet(c, qp, true))
		}
	}
	paths = append(paths, detours...)
	var ways []Way
	if c.QPs[0].Spread {
		ways = p.Ways(p.Routers, c, 0)
	}
	first := paths[0]
	ends := min(p.Port(first[0]).Link.Rate, p.Port(first[len(first)-1]).Link.Rate)
	exact = true
	for i, id := range first {
		l := p.Port(id).Link
		h, parts := hop{rate: l.Rate, delay: l.Delay}, false
		for _, path := range paths[1:] {
			other := path[min(i, len(path)-1)]
			m := p.Port(other).Link
			parts, exact = parts || other != id, exact && len(path) == len(first) && m.Rate == l.Rate && m.Delay == l.Delay
			h.rate, h.delay = max(h.rate, m.Rate), min(h.delay, m.Delay)
		}
		// The way back is taken to be the way out, in reverse.
		qps := units.Rate(len(paths))
		for _, w := range ways {
			if !back && w.Hop == i || back && w.Hop == len(first)-1-i {
				m := p.Port(w.Out).Link
				parts, exact, qps = parts || w.Out != id && !back, exact && m.Rate == l.Rate && m.Delay == l.Delay, qps+1
				h.rate, h.delay = max(h.rate, m.Rate), min(h.delay, m.Delay)
			}
		}
		// Links that each keep up with the hosts are no faster together.
		if parts && h.rate < ends {
			h.rate, exact = min(h.rate*qps, ends), false
		}
		hops = append(hops, h)
	}
	return hops, exact
}

// frameSizes has a connection's frames in bytes on the wire, without their payload. reply is
// the frame in the other direction that its time depends on: an ACK, or a READ request.
type frameSizes struct{ first, middle, last, only, reply units.Bytes }

func (p *Plan) frameSizes(c *Connection) frameSizes {
	packet := p.Packet(c, 0, false)
	bare := func(op wire.Opcode) units.Bytes {
		packet.Opcode, packet.Payload = op, 0
		if op.IsData() {
			packet.Payload = 4 // with none, the shortest would be padded
		}
		return units.Bytes(packet.Size()-packet.Payload) + wire.FCS + wire.Gap
	}
	if c.TakesTurns() {
		return frameSizes{bare(wire.WriteFirst), bare(wire.WriteMiddle), bare(wire.WriteLastImm), bare(wire.WriteOnlyImm), bare(wire.Acknowledge)}
	}
	switch c.Flow.Op {
	case scenario.Send:
		return frameSizes{bare(wire.SendFirst), bare(wire.SendMiddle), bare(wire.SendLast), bare(wire.SendOnly), bare(wire.Acknowledge)}
	case scenario.Read:
		return frameSizes{bare(wire.ReadResponseFirst), bare(wire.ReadResponseMiddle), bare(wire.ReadResponseLast), bare(wire.ReadResponseOnly), bare(wire.ReadRequest)}
	}
	return frameSizes{bare(wire.WriteFirst), bare(wire.WriteMiddle), bare(wire.WriteLast), bare(wire.WriteOnly), bare(wire.Acknowledge)}
}

// data is the next frame of a message that has so much left. Payload is padded to four bytes.
func (s *frameSizes) data(first bool, left, mtu units.Bytes) units.Bytes {
	switch padded := (left + 3) &^ 3; {
	case first && left <= mtu:
		return s.only + padded
	case first:
		return s.first + mtu
	case left <= mtu:
		return s.last + padded
	}
	return s.middle + mtu
}

// IdealFinish is the least time in which one round of an entry could finish, with the
// fabric to itself and its load spread evenly over each edge switch's uplinks. connections
// are all of the entry's, and alone has each one's Alone. It is zero where one has no time.
func (p *Plan) IdealFinish(connections []Connection, alone []Alone) (finish units.Time) {
	if len(alone) == 0 || slices.ContainsFunc(alone, func(a Alone) bool { return a.Done == 0 }) {
		return 0
	}
	type load struct {
		bytes units.Bytes
		// latency is the least that any of its flows takes beyond sending.
		latency units.Time
	}
	loads := map[cut]load{}
	for i, a := range alone {
		c := &connections[i]
		for _, at := range p.cuts(c) {
			l, seen := loads[at]
			if !seen || a.Done-a.Sending < l.latency {
				l.latency = a.Done - a.Sending
			}
			l.bytes += a.OnWire * units.Bytes(c.Steps)
			loads[at] = l
		}
		finish = max(finish, a.Done)
	}
	for at, l := range loads {
		rate := p.Nodes[at.node].Ports[0].Link.Rate
		if p.Nodes[at.node].Host == nil {
			_, rate, _ = p.uplinks(at.node)
		}
		finish = max(finish, rate.TimeFor(l.bytes)+l.latency)
	}
	if connections[0].Edge != nil {
		finish = max(finish, idealRing(alone, connections[0].Steps))
	}
	return finish
}

// idealRing is the time for a ring in which each step waits for the one before it upstream.
func idealRing(alone []Alone, steps int) (finish units.Time) {
	began, before := make([]units.Time, len(alone)), make([]units.Time, len(alone))
	for range steps - 1 {
		copy(before, began)
		for i := range began {
			up := (i + len(alone) - 1) % len(alone)
			began[i] = before[up] + alone[up].Arrived
		}
	}
	for i, a := range alone {
		finish = max(finish, began[i]+a.Done)
	}
	return finish
}
