package trace

import (
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/judge/psn"
	"rocelab/nic/pairing"
)

// stream is every packet from one host to one QP of another. It carries that
// direction's data, and also the answers to the data of its reverse.
type stream struct {
	id pairing.Flow
	// from and to are its hosts, as senders of CNPs.
	from, to *receiver
	// along is the route of its frames, and against that of the frames that come back.
	along, against *route
	// views has one for each port, in the order first seen: from sender to receiver.
	views []*view
	// reverse is the last pair known, kept while the table is in doubt.
	reverse *stream

	// heard is what the reverse said about this stream.
	heard answers
	delay spans
	// earlyDelay stands in where the only mark timed came too soon after the
	// start of the trace to be sure that no earlier one drew the CNP.
	earlyDelay spans
	// crowded is the least of the delays that a CNP for another flow may have lengthened, or zero.
	crowded units.Time
	heed    heed
	// spent counts the marks that CNPs have used up.
	spent int64

	// said is what this stream said about a reverse that is not known yet.
	said             answers
	firstCNP         units.Time
	firstCrowd       beat
	lastCNP, lastNAK beat
	// loneCNP is set while the last CNP has no NAK to its name, and excess if it had no mark either.
	loneCNP, excess bool
}

// maxViews covers a path through three tiers of switches, seen at both ends of each link.
const maxViews = 16

func (s *stream) view(port Port) *view {
	if s == nil {
		return nil
	}
	for _, v := range s.views {
		if v.port == port {
			return v
		}
	}
	if len(s.views) == maxViews {
		return nil
	}
	s.views = append(s.views, &view{port: port})
	return s.views[len(s.views)-1]
}

// downstream is the view nearest the receiver: marks only gather on the way.
// Among equals it takes the last, unless that is before a router or has seen under half the traffic.
func (s *stream) downstream() *view {
	if len(s.views) == 0 {
		return &view{}
	}
	best := s.views[0]
	for _, v := range s.views[1:] {
		if v.marks > best.marks || v.marks == best.marks && v.ttl <= best.ttl && 2*v.Packets >= best.Packets {
			best = v
		}
	}
	return best
}

// view is a stream as seen at one port.
type view struct {
	port Port
	ttl  uint8
	Traffic
	copies copies

	epoch uint32
	psns  psn.Tracker
	// orders has that of the requests, and that of the READ responses.
	orders [2]order

	marks int64
	// active is the last mark or CNP.
	active beat
	// opening is a mark that broke a quiet spell, and that no CNP has followed yet.
	opening     units.Time
	open, early bool
	owed        owed
}

// Traffic is what went one way, CNPs aside.
type Traffic struct {
	// Packets includes ACKs. Data counts sends, writes and READ responses, and
	// Requests the reliable packets that call for a response.
	Packets, Data, Requests int64
	// First and Last are the times of the data packets and requests.
	First, Last units.Time
	// Bytes is their size on a link, with FCS, preamble and gap.
	Bytes, Payload units.Bytes
	// Classes are theirs as they arrived, before any mark of the observer's.
	Classes    Classes
	Priorities wire.PrioritySet
	Tagged     bool
	Tag        wire.Tag
	// Operations has a bit for each wire.Opcode.Operation seen.
	Operations uint32

	// Retransmits and Reordered count the packets that came at or behind the highest PSN.
	// Guessed counts those among either that filled a gap and had no IPv4 ID to tell which they are.
	Retransmits, Reordered, Guessed int64
	// Gaps counts the times that PSNs were skipped, and Skipped those PSNs: late, lost before this port, or lost by the capture.
	Gaps, Skipped int64

	firstBytes, firstPayload units.Bytes
}

// Rates are those on the link and of the payload, retransmissions included.
// They leave out the first packet, whose time the span does not cover.
func (t *Traffic) Rates() (link, payload units.Rate, ok bool) {
	span := t.Last - t.First
	return (t.Bytes - t.firstBytes).Per(span), (t.Payload - t.firstPayload).Per(span), span > 0
}

func (v *view) add(e *Event, epoch uint32, spareGapTables *int) {
	p := &e.Packet
	op, t := p.Opcode, &v.Traffic
	t.Packets, v.ttl = t.Packets+1, p.TTL
	if op.IsResponse() && !op.IsData() {
		return
	}
	size := units.Bytes(p.Length) + wire.FCS + wire.Gap
	if t.Bytes == 0 {
		t.First, t.Last, t.firstBytes, t.firstPayload = e.At, e.At, size, units.Bytes(p.Payload)
	}
	t.First, t.Last = min(t.First, e.At), max(t.Last, e.At)
	t.Bytes, t.Payload = t.Bytes+size, t.Payload+units.Bytes(p.Payload)
	t.Data += one(op.IsData())
	t.Classes.add(p.Class)
	t.Priorities |= PriorityOf(p).Set()
	t.Tagged, t.Tag = p.Tagged, p.Tag
	t.Operations |= 1 << op.Operation()
	if !op.IsReliable() {
		return
	}
	t.Requests += one(!op.IsResponse())
	if p.BadICRC {
		return // its PSN may be what was damaged
	}

	if epoch != v.epoch {
		v.epoch, v.psns = epoch, psn.Tracker{}
		v.orders[0].started, v.orders[1].started = false, false
	}
	order := &v.orders[one(op.IsResponse())]
	if again, gap := v.psns.Pass(p); again {
		why := order.behind(p)
		t.Retransmits += one(why == resent)
		t.Reordered += one(why == overtaken)
		t.Guessed += one(why == overtakenOrResent)
	} else if skipped := order.advance(p, spareGapTables); gap {
		t.Gaps, t.Skipped = t.Gaps+1, t.Skipped+skipped
	}
}

// settled adds the guessed packets to the reordered if the receiver answered and nothing else
// speaks of a loss, and otherwise to the retransmitted.
func (t Traffic) settled(heard *Answers) Traffic {
	if heard.Responses > 0 && heard.NAKs == 0 && t.Retransmits == 0 {
		t.Reordered += t.Guessed
	} else {
		t.Retransmits += t.Guessed
	}
	return t
}

// mark takes a packet of s that has CE. Only data calls for a CNP, though a NIC may answer any.
func (v *view) mark(e *Event, s *stream, settled bool) {
	v.marks++
	data := e.Packet.Opcode.IsData()
	if data {
		v.owed.mark(e, s.to)
	}
	if !v.active.within(e.At, s.quiet()) {
		// A flow that is marked from its first packet on was most likely marked before.
		v.opening, v.open, v.early = e.At, data && (settled || v.Packets > 1), !settled
	}
	v.active.tick(e.At)
}
