package switchcheck

import (
	"cmp"
	"fmt"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/judge/checks"
)

// buffer is what one way in can queue, in full frames. A count is zero until it is known.
type buffer struct {
	// pause is the frame that draws the pause, and resume how many are left at the resume.
	pause  span
	resume *span
	// capacity is how many fit, and fits the most that have been seen to.
	capacity, fits int
	// unpaused says how frames were lost that no pause had asked to stay away.
	unpaused string
	// letGo is what becomes of pfc.lossless if the switch stopped pausing a sender whose queue it still held.
	letGo *checks.Check
}

// span is a count that lies from low to high.
type span struct{ low, high int }

func (s span) estimate() checks.Estimate {
	return checks.Estimate{Value: float64(s.low+s.high) / 2, Off: float64(s.high-s.low) / 2}
}

// draws queues a load and reports whether the first way in was paused. It notes a loss without one.
func (s *suite) draws(load ...burst) (bool, error) {
	if err := s.hold(load...); err != nil {
		return false, err
	}
	s.pass(s.out, 0, s.dscp) // a pause would be ahead of this
	paused := s.pauses[0].seen
	if len(load) == 1 {
		if s.buffer.fits = max(s.buffer.fits, s.kept()); !paused {
			s.noteLoss()
		}
	}
	return paused, s.err
}

// findPauseLine fills deeper and deeper until a pause comes, and then finds the very frame that draws it.
func (s *suite) findPauseLine() (err error) {
	if !s.holds {
		return s.unheld
	}
	for frames := 64; ; frames = min(8*frames, mostFrames) {
		switch paused, err := s.draws(burst{payload: s.mtu, frames: frames, untilPaused: true}); {
		case err != nil:
			return err
		case paused:
			s.buffer.pause, err = s.pausingFrame(len(s.shots))
			return err
		case !s.allArrived():
			if s.kept() == len(s.order) {
				s.buffer.capacity = s.kept()
			}
			return s.noPause()
		case frames == mostFrames:
			return s.tooDeep()
		}
	}
}

func (s *suite) noPause() obstacle {
	if in := s.ports[0]; !in.SendsPauses {
		return obstacle(fmt.Sprintf("no pause came before frames were lost, but %s may keep PFC frames to itself; see whether the switch counts any as sent", in.Name))
	}
	return obstacle(fmt.Sprintf("the switch lost frames before it sent any pause for priority %d", s.priority))
}

func (s *suite) tooDeep() obstacle {
	return obstacle(fmt.Sprintf("the switch queued %s, which is the most that is sent; raise nic.mtu to reach deeper", (mostFrames * s.stored(s.mtu)).Approx()))
}

// pausingFrame finds the fewest frames that draw a pause, after some others from another way in. Each try is a
// round of its own, so that it does not matter how late a pause is heard. The answer is at most enough.
func (s *suite) pausingFrame(enough int, others ...burst) (span, error) {
	var err error
	draws := func(frames int) (paused bool) {
		if err == nil && frames > 0 {
			paused, err = s.draws(append(slices.Clip(others), s.full(frames))...)
		}
		return paused
	}
	high, step := enough, 32
	for ; draws(high - step); step *= 4 {
		high -= step
	}
	low := max(high-step, 0)
	for high-low > 1 && err == nil {
		if middle := (low + high) / 2; draws(middle) {
			high = middle
		} else {
			low = middle
		}
	}
	// A line that is not the same each time gets a span as wide as it takes to hold again.
	for step := 1; draws(low); step *= 2 {
		low = max(low-step, 0)
	}
	for step := 1; err == nil && !draws(high); step *= 2 {
		if high += step; step > enough {
			return span{}, obstacle("the same fill drew a pause once, and then no more")
		}
	}
	if err != nil {
		return span{}, err
	}
	return span{low + 1, high}, nil
}

// findCapacity sends on through the pause until frames are lost.
func (s *suite) findCapacity() error {
	b := &s.buffer
	if b.pause.high == 0 {
		return obstacle(s.why[pauseAt.key])
	}
	for extra := max(256, b.pause.high/16); ; extra *= 4 {
		frames := min(b.pause.high+extra, mostFrames)
		if err := s.hold(s.full(frames)); err != nil {
			return err
		}
		switch b.fits = max(b.fits, s.kept()); {
		case s.kept() < b.pause.low-1:
			s.noteLoss()
			return obstacle("frames were lost below the pause line")
		case !s.allArrived():
			b.capacity = s.kept()
			return nil
		case frames == mostFrames:
			return s.tooDeep()
		}
	}
}

// findResumeLine counts the frames that had left a full queue when its sender was resumed.
func (s *suite) findResumeLine() error {
	const rounds = 16
	if s.buffer.pause.high == 0 {
		return obstacle(s.why[pauseAt.key])
	}
	// On real ports the two frames are stamped by different queues of the host, each some part of a transit late.
	var blur units.Time
	if s.real() {
		blur = s.usualTransit
	}
	var lows, highs []int
	for try := 0; try < 2*rounds && len(lows) < rounds && (s.real() || len(lows) == 0); try++ {
		if _, err := s.draws(s.full(s.buffer.pause.high)); err != nil {
			return err
		}
		if resumed := s.pauses[0].resumed; resumed > s.released {
			// The frame whose leaving resumes the sender is longer than the resume, and arrives after it.
			left := func(at units.Time) int {
				gone, _ := slices.BinarySearchFunc(s.order, at, func(i int32, at units.Time) int { return cmp.Compare(s.shots[i].at, at) })
				return max(len(s.order)-gone-1, 0)
			}
			lows, highs = append(lows, left(resumed+blur)), append(highs, left(resumed-blur))
		}
	}
	if len(lows) == 0 {
		return obstacle("the switch sent no resume, and let its pause run out")
	}
	slices.Sort(lows)
	slices.Sort(highs)
	// The rounds at the extremes may have met a stall.
	trim := len(lows) / 4
	s.buffer.resume = &span{lows[trim], highs[len(highs)-1-trim]}
	return nil
}

// inBytes is a count of full frames as a depth, which may be anywhere up to a frame above it.
func (s *suite) inBytes(frames checks.Estimate) checks.Estimate {
	size := s.footprint(s.mtu)
	return s.cells.widen(checks.Estimate{Value: (frames.Value + 0.5) * size, Off: (frames.Off + 0.5) * size})
}

// recordLines turns the counts into bytes, now that the cell is known.
func (s *suite) recordLines() {
	b := &s.buffer
	if b.pause.high == 0 {
		return
	}
	below := b.pause.estimate()
	below.Value--
	line := below
	// A frame lowers a dynamic line as it enters, and a chip may judge it before or after that.
	if a := s.measured.DynamicAlpha; a != nil {
		line.Off += *a / (1 + *a)
	} else if s.measured.PauseLine == nil {
		line.Off++
	}
	s.measured.set(pauseAt, s.inBytes(line))
	if b.capacity > 0 {
		s.measured.set(headroom, s.inBytes(checks.Estimate{Value: max(float64(b.capacity)-below.Value, 0), Off: below.Off}))
	}
	if b.resume != nil {
		s.measured.set(resumeAt, s.inBytes(b.resume.estimate()))
	}
}
