package survey

import (
	"sort"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/engine/plan"
)

// allowances holds the time that a port may take to obey a pause, in quanta,
// as SONiC's buffer_headroom_mellanox.lua takes it from the IEEE standard.
var allowances = []struct {
	gbps   units.Rate
	quanta wire.Quanta
}{{1, 2}, {10, 67}, {25, 80}, {40, 118}, {50, 147}, {100, 394}, {200, 453}, {400, 905}}

// Allowance is the longest that a conforming port takes to obey a pause. A
// rate between two of the table's gets the quanta of the higher.
func Allowance(rate units.Rate) units.Time {
	i := sort.Search(len(allowances)-1, func(i int) bool { return allowances[i].gbps*units.Gbps >= rate })
	return allowances[i].quanta.Time(rate)
}

// Headroom is the room above one ingress port's pause line, and what it must hold.
type Headroom struct {
	plan.Attachment
	Has units.Bytes
	// Computed is set where Has is our own figure.
	Computed bool
	// Frame is the size of the data frames, and Cell the unit in which they are stored.
	Frame, Cell units.Bytes
}

// Headroom describes the port at which a turn enters.
func (s *Survey) Headroom(t *Turn) Headroom {
	sw := s.Switch(t.In)
	_, ofChip := sw.ChipHeadroom(s.Settings[t.In.Node].Ports[t.In.Port].Link)
	return Headroom{
		Attachment: s.Attachment(s.Settings, t.In), Has: s.Config(t.In).PFC.Headroom,
		Computed: sw.PFC.Headroom == nil && !ofChip, Frame: s.Frame(t), Cell: sw.Cell,
	}
}

// Reaction is the time from the decision to pause until the last frame has arrived.
func (h Headroom) Reaction() units.Time { return h.Link.Rate.TimeFor(h.OnWire()) }

// OnWire is what the link carries in that time.
func (h Headroom) OnWire() units.Bytes { return h.Attachment.Headroom(1) }

// Need is the room that this takes in frames of the data's size.
func (h Headroom) Need() units.Bytes {
	stored := float64(h.OnWire()) * float64(link.Cells(h.Frame, h.Cell)) / float64(h.Frame+wire.Gap)
	return min(max(h.OnWire(), units.Bytes(stored)), h.Attachment.Headroom(h.Cell))
}

// Slowest is h with a peer that takes all the time that the standard allows.
func (h Headroom) Slowest() Headroom {
	h.PeerResponse = max(h.PeerResponse, Allowance(h.Link.Rate))
	return h
}

// Reach is the delay of the longest cable for which the room is enough, in
// whole metres. There is none if it is short even with no cable.
func (h Headroom) Reach() (_ units.Time, ok bool) {
	const metre, farthest = 5 * units.Nanosecond, 100_000_000
	short := sort.Search(farthest+1, func(m int) bool {
		h.Link.Delay = units.Time(m) * metre
		return h.Need() > h.Has
	})
	return units.Time(short-1) * metre, short > 0
}
