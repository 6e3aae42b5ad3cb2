package switchcheck

import (
	"fmt"
	"math"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/judge/checks"
)

// judgeLossless holds the room above the pause line against what a sender at line rate needs. Counting
// frames does that for a sender of any speed, which a tester in software could not play.
func (s *suite) judgeLossless() (checks.Check, bool) {
	b := &s.buffer
	onTheirWay := float64(s.stated.sender.BytesIn(s.stated.reaction)) / float64(s.stored(s.mtu)+wire.Gap)
	// The frame that draws the pause, and the one that the sender has begun.
	need := int(math.Ceil(onTheirWay)) + 2
	c := checks.Check{Status: checks.Fail, Wanted: fmt.Sprintf("no loss, with %d frames past the pause line", need)}
	switch room := max(b.capacity, b.fits) - b.pause.high + 1; {
	case b.unpaused != "" && (b.pause.high > 0 || s.ports[0].SendsPauses):
		c.Got, c.Note = b.unpaused, fmt.Sprintf("the egress obeys pauses for priority %d, but the switch drops it where it should pause the sender", s.priority)
	case b.pause.high == 0 || b.capacity == 0 && room < need:
		return c, false
	case room >= need && b.letGo != nil:
		c.Status, c.Got, c.Note = b.letGo.Status, b.letGo.Got, b.letGo.Note
	case room >= need:
		c.Status, c.Got = checks.Pass, fmt.Sprintf("room for %d", room)
	case room+b.pause.high-b.pause.low >= need:
		c.Status, c.Got, c.Note = checks.Inconclusive, fmt.Sprintf("room for %d or a few more", max(room, 0)), "the pause line was not the same each time"
	default:
		c.Got = fmt.Sprintf("room for %d", max(room, 0))
		c.Note = fmt.Sprintf("a sender at %s that stops %s after the pause is sent overruns the headroom; raise it", s.stated.sender.Approx(), s.stated.reaction.Approx())
	}
	return c, true
}

func (s *suite) noteLoss() {
	if !s.allArrived() && s.buffer.unpaused == "" {
		s.buffer.unpaused = fmt.Sprintf("%d of %d frames lost with no pause", len(s.shots)-len(s.order), len(s.shots))
	}
}

// noteLetGo records that a sender was let go into a queue that was still full, which no watchdog explains.
func (s *suite) noteLetGo(after units.Time, resumed bool) obstacle {
	c := checks.Check{Status: checks.Fail, Got: "the pause ended after " + after.Approx()}
	switch {
	case resumed:
		c.Note = "the switch resumed its sender while the queue was still full, so a long pause at the egress loses frames"
	case s.ports[0].Rate > 0:
		c.Note = "the switch did not renew its pause while the queue was still full, so a long pause at the egress loses frames"
	default:
		c.Status, c.Note = checks.Inconclusive, fmt.Sprintf("the switch did not renew its pause in time for a link of %s, but %s has no rate of its own; if it is slower, state that as link.rate",
			s.rate.Approx(), s.ports[0].Name)
	}
	s.buffer.letGo = &c
	return obstacle(c.Note)
}
