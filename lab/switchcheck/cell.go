package switchcheck

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/judge/checks"
)

// layout is one way in which a chip may store a frame: in whole cells, with some bytes of its own.
type layout struct{ cell, overhead units.Bytes }

func (l layout) of(stored units.Bytes) float64 { return float64(link.Cells(stored+l.overhead, l.cell)) }

// cells is what is known of the layout.
type cells struct {
	layout
	// spread is the share by which a full frame may take more or less than layout says.
	spread float64
	// fine is set where the room of the smallest frame is known too.
	fine bool
}

func assumedCells(stated *float64) cells {
	if stated == nil {
		return cells{layout: layout{cell: 1}}
	}
	return cells{layout: layout{cell: units.Bytes(*stated)}}
}

func (c cells) widen(e checks.Estimate) checks.Estimate {
	e.Off += c.spread * e.Value
	return e
}

// footprint is the room that a frame takes in the switch.
func (s *suite) footprint(payload units.Bytes) float64 { return s.cells.of(s.stored(payload)) }

// fitting is how many frames of one length fit in the room that the same ballast leaves.
type fitting struct {
	stored units.Bytes
	frames int
}

// room is the range of sizes that the space above the ballast can have, if the switch has this layout.
// It is empty if the switch has not. The pool and the headroom may each be left a frame short.
func (l layout) room(seen []fitting) (low, high float64) {
	const unsteady = 0.002
	high = math.Inf(1)
	for _, f := range seen {
		size, n := l.of(f.stored), float64(f.frames)
		low, high = max(low, (n*(1-unsteady)-1)*size), min(high, (n*(1+unsteady)+3)*size)
	}
	return low, high
}

// findCell fills most of the buffer with full frames, and counts how many of another length fit in the rest. Each
// count rules out some layouts, and the next length is the one on which those that are left disagree most.
func (s *suite) findCell() error {
	const mostAbove, fewestAbove, mostLengths, mostOverhead = 1024, 24, 24, 128
	above := min(s.buffer.capacity, mostAbove)
	switch {
	case above == 0:
		return obstacle(cmp.Or(s.why[headroom.key], s.why[pauseAt.key]))
	case above < fewestAbove:
		return obstacle("the buffer holds too few frames to count its cells")
	}
	longest := s.stored(s.mtu)
	seen := []fitting{{longest, above}}
	count := func(payload units.Bytes) error {
		ballast, stored := s.buffer.capacity-above, s.stored(payload)
		// Rounding up to cells at most doubles a full frame.
		err := s.hold(s.full(ballast), burst{payload: payload, frames: 2 * (above + 4) * int(longest) / int(stored)})
		if err == nil && (s.kept() < ballast || s.allArrived()) {
			err = obstacle("the buffer did not hold the same each time")
		}
		seen = append(seen, fitting{stored, len(s.order) - ballast})
		return err
	}
	for _, payload := range []units.Bytes{leastPayload, s.mtu / 3 &^ 3} {
		if err := count(payload); err != nil {
			return err
		}
	}
	// Most chips are described by a cell alone, which takes fewer rounds to find.
	for _, overheads := range [][2]units.Bytes{{0, 0}, {-wire.FCS, mostOverhead}} {
		var left []layout
		for cell := range longest + overheads[1] {
			for overhead := overheads[0]; overhead <= overheads[1]; overhead += 4 {
				left = append(left, layout{cell + 1, overhead})
			}
		}
		for {
			left = slices.DeleteFunc(left, func(l layout) bool { low, high := l.room(seen); return low > high })
			payload := s.nextLength(left, seen)
			if payload == 0 || len(seen) > mostLengths {
				break
			}
			if err := count(payload); err != nil {
				return err
			}
		}
		if len(left) > 0 {
			return s.recordCell(left)
		}
	}
	return obstacle("the numbers of frames of each length that the buffer held fit no size of cell")
}

// nextLength is the payload that best splits the layouts, or else one beside the end of the first cell, or else zero.
func (s *suite) nextLength(left []layout, seen []fitting) (best units.Bytes) {
	const mostCompared = 256
	if len(left) == 0 {
		return 0
	}
	untried := func(payload units.Bytes) bool {
		return payload >= leastPayload && payload <= s.mtu && !slices.ContainsFunc(seen, func(f fitting) bool { return f.stored == s.stored(payload) })
	}
	var sample []layout
	var rooms []float64
	for i := 0; i < len(left); i += len(left)/mostCompared + 1 {
		low, high := left[i].room(seen)
		sample, rooms = append(sample, left[i]), append(rooms, (low+high)/2)
	}
	middle, evenest := len(sample)/2, 0
	for payload := s.mtu; payload >= leastPayload; payload -= 4 {
		stored, differ := s.stored(payload), 0
		expected := rooms[middle] / sample[middle].of(stored)
		for i, l := range sample {
			if math.Abs(rooms[i]/l.of(stored)-expected) > 5+expected/100 {
				differ++
			}
		}
		if split := min(differ, len(sample)-differ); split > evenest && untried(payload) {
			best, evenest = payload, split
		}
	}
	edge := (sample[middle].cell - sample[middle].overhead - s.stored(0)) &^ 3
	for _, payload := range []units.Bytes{edge, edge + 4} {
		if best == 0 && untried(payload) {
			best = payload
		}
	}
	return best
}

// recordCell takes the layouts that are left, in order of their cells.
func (s *suite) recordCell(left []layout) error {
	least, most := left[0], left[len(left)-1]
	if most.cell >= s.stored(s.mtu)+most.overhead {
		return obstacle(fmt.Sprintf("frames of every length took the same room, so the switch counts frames, or its cell is above %v; raise nic.mtu", s.stored(s.mtu)))
	}
	s.cells = cells{layout: left[len(left)/2]}
	e := span{int(least.cell), int(most.cell)}.estimate()
	if least.cell == 1 {
		// RoCEv2 frames have even lengths, so cells of 1 and 2 bytes are the same to them.
		if s.cells.layout, e = least, (checks.Estimate{Value: 1, Off: float64(most.cell - 1)}); most.cell == 2 {
			e.Off = 0
		}
	}
	spread := func(payload units.Bytes) (most float64) {
		for _, l := range left {
			most = max(most, math.Abs(l.of(s.stored(payload))/s.footprint(payload)-1))
		}
		return most
	}
	const fineEnough = 0.04
	s.cells.spread, s.cells.fine = spread(s.mtu), spread(leastPayload) <= fineEnough
	s.measured.set(cell, e)
	return nil
}
