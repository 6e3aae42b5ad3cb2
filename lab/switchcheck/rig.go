package switchcheck

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/host/probe"
	"rocelab/lab/internal/judge/trace"
	"rocelab/lab/scenario"
)

// rig is a tester round a switch: it sends numbered frames in, holds the egress, and matches what comes out.
//
// It relies on no clock where it can help it. To know that the switch has dealt with some frames, it sends a fence
// after them: a small frame in a class that is not held, whose arrival says so however late the host has been.
type rig struct {
	probe.Tester
	ctx context.Context
	// ends has the ways in, and last the way out.
	ends  []end
	out   trace.Port
	ports []probe.Port
	// tick is a millisecond of the host's, and zero in emulated time.
	tick   units.Time
	random *rand.Rand
	// err ends the run. Once it is set, nothing waits.
	err error

	// rate is the egress's, and mtu the payload of a full frame.
	rate units.Rate
	mtu  units.Bytes
	// templates has a full frame from each way in.
	templates []wire.Packet
	// dscp is the data's, priority that which holds it, and fenceDSCP, if there is one, passes meanwhile.
	dscp      wire.DSCP
	priority  wire.Priority
	fenceDSCP *wire.DSCP
	// codepoints are drawn from for each data frame.
	codepoints []wire.ECN
	// transit is the least time that a full frame takes through the switch, and usualTransit the median.
	transit, usualTransit units.Time
	// lead is how long the egress is given to obey a pause. It grows up to longestLead as the switch needs it.
	lead, longestLead units.Time

	round
	holding   bool
	refreshAt units.Time
	// lastPFC is when we last sent a pause or a resume.
	lastPFC units.Time
	// fence is the number of the latest, and fenced is set once it has come.
	fence   wire.PSN
	fenceTo trace.Port
	fenced  bool

	// spent counts data frames, whole those that came back, and changed those among them that were altered.
	spent, whole, changed int
	change                string
	// hostDrops is the tester's count of losses, and dropsBefore that when the first frames had passed.
	hostDrops, dropsBefore uint64
	sending                wire.Packet
	scratch                [wire.MaxFrame]byte
}

// round is the frames sent since the switch was last empty, and the pauses that they drew.
type round struct {
	first wire.PSN
	shots []shot
	// order has the indexes of the shots as they arrived.
	order []int32
	// lastArrival and released are when the latest frame came, and when the hold ended.
	lastArrival, released units.Time
	// lapsed is set if the host was too late to keep the pause up.
	lapsed bool
	pauses [maxPorts]pauses
}

// shot is one data frame.
type shot struct {
	sent, at units.Time
	payload  uint16
	port     uint8
	class    wire.TrafficClass
	arrived  bool
	// ecn is what it arrived with.
	ecn wire.ECN
}

// pauses is what one way in has been told about the data's priority.
type pauses struct {
	seen bool
	// until is when the latest pause ends, and resumed when the first resume came, or zero.
	until, resumed units.Time
}

const (
	dataQP, fenceQP wire.QPN = 0x101, 0x102
	firstTTL                 = 64
	longestPause             = wire.Quanta(65535)
	leastPayload             = 4
	// mostFrames bounds a round, and so the depth that can be reached.
	mostFrames = 1 << 19
)

func dataPacket(from, to end, payload units.Bytes) wire.Packet {
	const udp, firstDynamicPort = 17, 49152
	p := wire.Packet{
		Kind: wire.RoCE, IPVersion: 4, TTL: firstTTL, Protocol: udp, SrcPort: firstDynamicPort, DstPort: wire.RoCEPort,
		SrcMAC: from.mac, DstMAC: to.mac, SrcIP: from.ip, DstIP: to.ip, Opcode: wire.SendOnly, DestQP: dataQP, Payload: uint16(payload &^ 3),
	}
	if from.ip.IP().Is6() {
		p.IPVersion = 6
	}
	if from.gateway != (wire.MAC{}) {
		p.DstMAC = from.gateway
	}
	p.Length = p.Size()
	return p
}

func (r *rig) begin(s *scenario.Scenario, rate units.Rate) {
	r.out, r.ports, r.rate, r.mtu = trace.Port(len(r.ends)-1), r.Traits().Ports, rate, s.NIC.MTU&^3
	r.dscp, r.fenceDSCP, r.codepoints = s.NIC.DataDSCP, new(s.NIC.DataDSCP), []wire.ECN{wire.ECT0}
	r.random = rand.New(new(link.Source(s.Seed, "check-switch")))
	r.longestLead = 2*s.Switch.PFC.Response + 10*units.Microsecond + r.tick
	for _, from := range r.ends[:r.out] {
		r.templates = append(r.templates, dataPacket(from, r.ends[r.out], r.mtu))
	}
	// Until a frame has been timed, this stands in for the link's.
	r.usualTransit = 2 * (s.Link.Delay + rate.TimeFor(r.stored(r.mtu)+wire.Gap))
	r.Listen(r.hear)
}

func (r *rig) real() bool   { return r.tick > 0 }
func (r *rig) routed() bool { return r.ends[0].gateway != wire.MAC{} }

// stored is the length of a frame, with its FCS.
func (r *rig) stored(payload units.Bytes) units.Bytes {
	return units.Bytes(r.templates[0].Length) + wire.FCS - r.mtu + payload
}

// quiet is a silence after which the next frame is overdue, and patience one after which it will not come.
func (r *rig) quiet() units.Time    { return 4*r.usualTransit + r.lead + 3*r.tick }
func (r *rig) patience() units.Time { return 2*r.quiet() + r.longestLead + 100*r.tick }

// connect waits until frames pass between every way in and the way out, and times them.
func (r *rig) connect(wait units.Time) error {
	for port := range r.out {
		for end := r.Now() + wait; !(r.pass(r.out, port, r.dscp) && r.pass(port, r.out, r.dscp)) && r.err == nil; {
			if r.Now() > end {
				return fmt.Errorf("no frame with DSCP %d passed both ways between %s and %s; check the cables and that the switch has both in one untagged VLAN, or for a router give --gateway",
					r.dscp, r.ports[port].Name, r.ports[r.out].Name)
			}
		}
	}
	var transits []units.Time
	for range 32 {
		r.clear()
		r.shoot(0, r.mtu, r.dscp)
		if r.wait(r.patience(), r.allArrived) {
			transits = append(transits, r.shots[0].at-r.shots[0].sent)
		} else if r.err == nil && r.spent > 8+len(transits) {
			return fmt.Errorf("small frames pass the switch, but those of %v do not; raise its MTU, or lower nic.mtu", r.stored(r.mtu))
		}
	}
	if r.err != nil {
		return r.err
	}
	slices.Sort(transits)
	r.transit, r.usualTransit = transits[0], transits[len(transits)/2]
	// What went missing while the links came up is no loss of a measurement's.
	r.hostDrops, r.err = r.Lost()
	r.dropsBefore = r.hostDrops
	return r.err
}

// clear starts a round. What is left of an earlier one has other numbers.
func (r *rig) clear() {
	r.round = round{first: r.first.Add(int64(len(r.shots))), shots: r.shots[:0], order: r.order[:0], released: units.Never}
}

func (r *rig) allArrived() bool { return len(r.order) == len(r.shots) }

// shoot sends a data frame.
func (r *rig) shoot(port trace.Port, payload units.Bytes, dscp wire.DSCP) {
	if r.holding && r.Now() >= r.refreshAt {
		r.sendPause(longestPause)
	}
	ecn := r.codepoints[0]
	if n := len(r.codepoints); n > 1 {
		ecn = r.codepoints[r.random.IntN(n)]
	}
	i := len(r.shots)
	r.shots = append(r.shots, shot{payload: uint16(payload), port: uint8(port), class: wire.NewTrafficClass(dscp, ecn)})
	r.sending = r.packet(i)
	r.shots[i].sent = r.Send(port, &r.sending)
	r.spent++
}

// packet is a shot as it was sent.
func (r *rig) packet(i int) wire.Packet {
	s := &r.shots[i]
	p := r.templates[s.port]
	p.Length -= p.Payload - s.payload
	p.Payload, p.Class, p.PSN = s.payload, s.class, r.first.Add(int64(i))
	return p
}

// pass sends a fence, and reports whether it arrived.
func (r *rig) pass(from, to trace.Port, dscp wire.DSCP) bool {
	r.sendFence(from, to, dscp)
	return r.wait(r.patience(), func() bool { return r.fenced })
}

func (r *rig) sendFence(from, to trace.Port, dscp wire.DSCP) {
	p := dataPacket(r.ends[from], r.ends[to], leastPayload)
	r.fence, r.fenced, r.fenceTo = r.fence.Add(1), false, to
	p.DestQP, p.PSN, p.Class = fenceQP, r.fence, wire.NewTrafficClass(dscp, wire.ECT0)
	r.Send(from, &p)
}

// wait keeps any hold up for a while, and reports whether done, which may be nil, came true.
func (r *rig) wait(span units.Time, done func() bool) bool {
	for end := r.Now() + span; r.err == nil; {
		until := end
		if r.real() {
			until = min(until, r.Now()+100*r.tick) // to look at ctx
		}
		if r.holding {
			if r.Now() >= r.refreshAt {
				r.sendPause(longestPause)
			}
			until = min(until, r.refreshAt)
		}
		if r.err = r.Wait(until, done); r.err == nil {
			r.err = r.ctx.Err()
		}
		if done != nil && done() {
			return true
		} else if until == end {
			break
		}
	}
	return false
}

func (r *rig) sendPause(quanta wire.Quanta) {
	p := wire.Packet{Kind: wire.PFC, DstMAC: wire.PauseMAC, SrcMAC: r.ends[r.out].mac, Length: wire.MinFrame}
	p.Pause.Enable, p.Pause.Quanta[r.priority] = r.priority.Set(), quanta
	at, lasts := r.Send(r.out, &p), longestPause.Time(r.rate)
	r.lapsed = r.lapsed || r.holding && r.Now() > r.lastPFC+lasts
	r.holding, r.lastPFC, r.refreshAt = quanta > 0, at, at+lasts/2
	if r.real() {
		// The rest of the pause is what the host may stall for.
		r.refreshAt = at + min(lasts/8, 5*r.tick)
	}
	if !r.holding {
		r.released = at
	}
}

// hear is the tester's Listener.
func (r *rig) hear(port trace.Port, at units.Time, p *wire.Packet, frame []byte) {
	switch {
	case p.Kind == wire.PFC && p.Pause.Enable.Has(r.priority):
		told, quanta := &r.pauses[port], p.Pause.Quanta[r.priority]
		if told.until = at + quanta.Time(cmp.Or(r.ports[port].Rate, r.rate)); quanta > 0 {
			told.seen = true
		} else if told.seen && told.resumed == 0 {
			told.resumed = at
		}
	case p.Kind != wire.RoCE:
	case p.DestQP == fenceQP:
		r.fenced = r.fenced || port == r.fenceTo && p.PSN == r.fence
	case p.DestQP == dataQP && port == r.out:
		if i := int(p.PSN.Sub(r.first)); i >= 0 && i < len(r.shots) && !r.shots[i].arrived {
			s := &r.shots[i]
			s.arrived, s.at, s.ecn = true, at, p.Class.ECN()
			r.order, r.lastArrival = append(r.order, int32(i)), at
			r.compare(i, p, frame)
		}
	}
}

// compare counts a frame that the switch has changed, beyond a mark and what a router must.
func (r *rig) compare(i int, got *wire.Packet, frame []byte) {
	want, change := r.packet(i), ""
	// Other checks see to Not-ECT and CE.
	if sent := want.Class.ECN(); got.Class.ECN() == wire.CE || sent == wire.NotECT || sent == wire.CE {
		want.Class = wire.NewTrafficClass(want.Class.DSCP(), got.Class.ECN())
	}
	if r.routed() {
		want.SrcMAC, want.DstMAC, want.TTL = got.SrcMAC, r.ends[r.out].mac, min(got.TTL, firstTTL-1)
	}
	r.whole++
	if *got != want {
		change = difference(&want, got)
	} else if frame != nil {
		if encoded := r.scratch[:want.Encode(r.scratch[:])]; !bytes.Equal(frame, encoded) {
			at := 0
			for at < min(len(frame), len(encoded)) && frame[at] == encoded[at] {
				at++
			}
			change = fmt.Sprintf("byte %d, in %s", at, partAt(at, &want))
		}
	}
	if change != "" {
		r.changed, r.change = r.changed+1, cmp.Or(r.change, change)
	}
}

func difference(want, got *wire.Packet) string {
	switch {
	case got.Class.DSCP() != want.Class.DSCP():
		return fmt.Sprintf("DSCP %d became %d", want.Class.DSCP(), got.Class.DSCP())
	case got.Class.ECN() != want.Class.ECN():
		return codepointNames[want.Class.ECN()] + " became " + codepointNames[got.Class.ECN()]
	case got.TTL != want.TTL:
		return fmt.Sprintf("the TTL is %d, not %d", got.TTL, want.TTL)
	case got.Tagged:
		return "a VLAN tag was added"
	case got.SrcMAC != want.SrcMAC || got.DstMAC != want.DstMAC:
		return "a MAC"
	case got.SrcIP != want.SrcIP || got.DstIP != want.DstIP || got.SrcPort != want.SrcPort:
		return "an address or a port"
	case got.Length != want.Length:
		return "the length"
	}
	return "the IP ID or the transport header"
}

var codepointNames = [...]string{wire.NotECT: "Not-ECT", wire.ECT1: "ECT(1)", wire.ECT0: "ECT(0)", wire.CE: "CE"}

// partAt names the place of a byte that no field of a Packet covers.
func partAt(at int, p *wire.Packet) string {
	const checksumAt, icrc, udpAndBTH = 24, 4, 20
	switch payload := int(p.Length-p.Payload) - icrc; {
	case p.IPVersion == 4 && at&^1 == checksumAt:
		return "the IPv4 checksum"
	case at < payload-udpAndBTH:
		return "the IP header"
	case at < payload:
		return "the UDP or transport header"
	}
	return "the payload or the ICRC"
}
