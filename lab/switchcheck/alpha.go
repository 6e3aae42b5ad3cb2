package switchcheck

import (
	"math"

	"rocelab/lab/internal/judge/checks"
)

// findAlpha sees how the pause line falls as another way in takes more of the pool. A line of alpha times what is free
// falls by alpha/(1+alpha) of that. The slope is taken from a small load, and not from none, since a port fills its reserve first.
func (s *suite) findAlpha() error {
	alone := s.buffer.pause
	reserve := int(float64(s.stated.port.PFC.PauseAt.Reserved) / s.footprint(s.mtu))
	least, most := max(alone.low/8, reserve+1), alone.low*3/4
	switch {
	case alone.high == 0:
		return obstacle(s.why[pauseAt.key])
	case s.out < 2:
		return obstacle("it takes a second way in to see whether the pause line moves; give one more --port")
	case s.leftOut("pfc.alpha"):
		return nil
	case most-least < 12:
		return obstacle("the pause line is too few frames deep to see whether it moves")
	}
	lowest, err := s.lineBeside(most)
	if err != nil {
		return err
	} else if a := alone.estimate(); a.Value-lowest.Value <= a.Off+lowest.Off+1 {
		s.measured.PauseLine = new(fixedLine)
		return obstacle("the pause line stayed where it was when another port filled")
	}
	highest, err := s.lineBeside(least)
	if err != nil {
		return err
	}
	middle, err := s.lineBeside((least + most) / 2)
	if err != nil {
		return err
	}
	drop, blur := highest.Value-lowest.Value, highest.Off+lowest.Off+1
	fall, off := drop/float64(most-least), blur/float64(most-least)
	switch bend := middle.Value - (highest.Value+lowest.Value)/2; {
	case fall+off >= 1:
		return obstacle("the pause line fell by all that another port took, so it is the end of the pool")
	case fall <= off || math.Abs(bend) > blur/2+middle.Off+1+drop/100:
		return obstacle("the pause line did not fall evenly as another port filled, as when a fixed line meets the end of the pool; if each port has a large reserve, state switch.pfc.reserved")
	}
	s.measured.PauseLine = new(dynamicLine)
	s.measured.set(alpha, checks.Estimate{Value: fall / (1 - fall), Off: (fall+off)/(1-fall-off) - fall/(1-fall)})
	return nil
}

// lineBeside finds the frame that draws a pause while the second way in holds so many.
func (s *suite) lineBeside(frames int) (checks.Estimate, error) {
	other := burst{port: 1, payload: s.mtu, frames: frames}
	if paused, err := s.draws(other, burst{payload: s.mtu, frames: s.buffer.pause.high + 1, untilPaused: true}); err != nil {
		return checks.Estimate{}, err
	} else if !paused || s.pauses[1].seen {
		return checks.Estimate{}, obstacle("the first two ways in have different pause lines")
	}
	line, err := s.pausingFrame(len(s.shots)-frames, other)
	return line.estimate(), err
}
