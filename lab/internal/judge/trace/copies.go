package trace

import (
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

// copies spots a frame that one port shows twice, as a mirror of both
// directions does, or a capture on a bond and its members. A retransmission
// has a new IPv4 ID; where there are no IDs, only a copy comes at once.
type copies struct {
	last sighting
	// recent is indexed by IPv4 ID, and is nil until the IDs are seen to change.
	recent *[128]sighting
}

type sighting struct {
	// micros is the time, which may wrap.
	micros uint32
	// header is the PSN, opcode and syndrome, folded.
	header uint32
	id     uint16
	ce     bool
	seen   bool
}

// maxRecent bounds the tables of recent frames, to 6 MB in all.
const maxRecent = 4096

// How many microseconds a copy may lag.
const (
	// lagWithID allows for a deep queue, and is less than a NIC takes to use every ID.
	lagWithID = 250
	// lagWithoutID is less than the shortest timeout or RNR wait of a queue pair.
	lagWithoutID = 5
)

// check also reports whether the frame shows a mark that no copy of it has.
// It takes from spare, and without any does as if there were no IDs.
func (c *copies) check(e *Event, spare *int) (duplicate, newlyMarked bool) {
	p := &e.Packet
	now := sighting{
		micros: uint32(e.At / units.Microsecond),
		header: uint32(p.PSN)<<8 | uint32(p.Opcode) ^ uint32(p.AETH.Syndrome),
		id:     p.IPID, ce: e.CE(), seen: true,
	}
	if c.recent == nil && c.last.seen && now.id != c.last.id && *spare > 0 {
		*spare--
		c.recent = new([128]sighting)
		c.recent[int(c.last.id)%len(c.recent)] = c.last
	}
	// Without IDs nothing tells equal ACKs or CNPs apart, and they do come in bursts.
	before, lag := &c.last, uint32(lagWithoutID)
	telling := p.Opcode.IsReliable() && p.Opcode.Operation() != wire.Acknowledge
	if c.recent != nil {
		before, lag, telling = &c.recent[int(now.id)%len(c.recent)], lagWithID, true
	}
	duplicate = telling && before.seen && before.id == now.id && before.header == now.header && now.micros-before.micros <= lag
	marked := duplicate && before.ce
	newlyMarked, now.ce = now.ce && !marked, now.ce || marked
	*before = now
	return duplicate, newlyMarked
}
