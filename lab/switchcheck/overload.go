package switchcheck

import (
	"fmt"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/judge/trace"
)

// Where no pause holds the egress, frames are sent faster than it drains, with a bound on how many are on their way.
// The depth that each met follows from its delay: it is the frames that came out while it waited.

// dwell is so many frames, sent with a window of them on their way.
type dwell struct{ window, frames int }

// warmUp is the frames at the start of a round that are not counted, while an average forgets the pause between rounds.
const warmUp = 192

// flood makes a round of some dwells. It returns the depth that the last frames met, in frames.
func (s *suite) flood(dwells ...dwell) (depth float64, _ error) {
	const tries = 8
	for range tries {
		s.clear()
		window := 0
		open := func() bool {
			return len(s.order) > 0 && len(s.shots)-int(s.order[len(s.order)-1]) <= window || len(s.shots) < window
		}
		for _, d := range dwells {
			window = d.window
			for n := 0; n < d.frames && s.err == nil; n++ {
				// If the whole window was lost, the next frame shows it.
				if !open() {
					s.wait(s.patience(), open)
				}
				s.shoot(trace.Port(len(s.shots))%s.out, s.mtu, s.dscp)
			}
		}
		s.drain()
		if lost := s.hostLost(); s.err != nil {
			return 0, s.err
		} else if len(s.order) == 0 {
			return 0, obstacle("frames stopped coming through the switch")
		} else if !lost {
			return s.readDelays(), nil
		}
	}
	return 0, lostByHost
}

func (s *suite) readDelays() (lastDepth float64) {
	// A frame joins the queue at the time when it would have arrived, had the queue been empty.
	var joined, left []units.Time
	for _, i := range s.order {
		joined, left = append(joined, s.shots[i].sent+s.transit), append(left, s.shots[i].at)
	}
	inOrder := slices.Sorted(slices.Values(joined))
	full, last := s.footprint(s.mtu), len(s.order)/4+1
	for j, i := range s.order {
		gone, _ := slices.BinarySearch(left, joined[j]+1)
		come, _ := slices.BinarySearch(inOrder, left[j])
		ahead, behind := float64(max(j-gone, 0)), float64(max(come-j-1, 0))
		s.marks.take(ahead*full, behind*full, &s.shots[i], j >= warmUp && len(s.codepoints) == 1)
		if j >= len(s.order)-last {
			lastDepth += ahead / float64(last)
		}
	}
	return lastDepth
}

// overload has about so many frames meet depths from low to high, in jumps, which tell enqueue from dequeue and show an average's lag.
func (s *suite) overload(low, high float64, frames int) error {
	const longestRound = 1 << 15
	full := s.footprint(s.mtu)
	for end := s.spent + frames; s.spent < end; {
		var dwells []dwell
		for n := 0; n < min(frames, longestRound); n += dwells[len(dwells)-1].frames {
			window := int((low+s.random.Float64()*(high-low))/full+s.marks.slack+s.random.Float64()) + 1
			d := dwell{window, 32 + s.random.IntN(96+int((high-low)/full))}
			if n == 0 {
				d.frames += warmUp + window
			}
			dwells = append(dwells, d)
		}
		if _, err := s.flood(dwells...); err != nil {
			return err
		}
	}
	return nil
}

// climbOverloaded widens the window until every frame is marked, frames are lost, or the queue grows no more.
func (s *suite) climbOverloaded() error {
	const longestMemory, shallowest = 512, 8
	m, full := &s.marks, s.footprint(s.mtu)
	// Even in emulated time, a frame that joins the queue just as another leaves may or may not have met it.
	m.noise = noise{stray: 1e-6, blur: full / 2, bend: 0.15}
	if s.real() {
		m.noise.stray, m.noise.blur = 1e-4, full
	}
	for memory := 1.0; memory <= longestMemory; memory *= 2 {
		m.readings = append(m.readings, &reading{atEnqueue: true, memory: memory}, &reading{memory: memory})
	}
	m.limit = string(s.tooDeep())
	onTheWire := int(min(float64(s.rate.BytesIn(s.usualTransit))/full, mostFrames/8))
	for window, stalled := 16, 0; window <= mostFrames/4; window *= 2 {
		// Two ways in at the egress's own rate need twice the window to build it.
		depth, err := s.flood(dwell{window, 3*window + 2*warmUp})
		if err != nil {
			return err
		}
		if !s.allArrived() {
			m.reach, m.overflowed, m.limit = max(m.reach, depth*full), true, "the switch drops frames beyond that"
			break
		}
		if m.reach = max(m.reach, depth*full); depth > float64(window)/2 {
			m.slack, stalled = min(max(float64(window)-depth-1, 0), float64(onTheWire)+1), 0
		} else if window > 4*onTheWire || s.real() && window > 256 {
			if stalled++; stalled == 3 {
				m.limit = "the queue would grow no deeper; slow the egress, or give more ways in with --port"
				break
			}
		}
		if s.allMarkedAtAnEnd() && depth > float64(window)/2 {
			break
		}
	}
	// Marks with no queue, as from a policer or a virtual queue, would pass for a kmin of zero.
	if m.reach < shallowest*full || m.frames == 0 {
		m.reach, m.overflowed = 0, false
		return obstacle(fmt.Sprintf("%s, and no queue formed at the egress whose depth the delay could show; slow the egress with a shaper that queues", s.unheld))
	}
	return nil
}
