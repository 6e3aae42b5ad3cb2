package rules

import (
	"fmt"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/internal/judge/catalog"
	"rocelab/lab/internal/judge/survey"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// otherLossless checks the headroom of the ports at which other traffic than RoCE enters a lossless priority.
func (c *checker) otherLossless() {
	for i := range c.Turns {
		t := &c.Turns[i]
		if t.Class.RoCE || !c.Lossless(t.In).Has(c.Priority(t)) {
			continue
		}
		// What it takes of the headroom is missing for any RoCE beside it.
		at, _ := slices.BinarySearchFunc(c.Entries, t.In, func(e *survey.Turn, in scenario.PortID) int { return advice.Compare(e.In, in) })
		severity := result.Warning
		for ; at < len(c.Entries) && c.Entries[at].In == t.In; at++ {
			if c.Priority(c.Entries[at]) == c.Priority(t) {
				severity = result.Error
			}
		}
		c.headroom(t, severity)
	}
}

// renewal is the time from when a port sends a pause again until the last one runs out,
// and the longest that the new one can wait for the link.
func renewal(s *survey.Survey, id scenario.PortID) (margin, wait units.Time) {
	const ack, pause = 90, 64
	rate, pfc, longest := s.Port(id).Link.Rate, &s.Switch(id).PFC, units.Bytes(ack+20) // over IPv6
	at, _ := slices.BinarySearchFunc(s.Turns, id, func(t survey.Turn, out scenario.PortID) int { return advice.Compare(t.Out, out) })
	if s.Open || at < len(s.Turns) && s.Turns[at].Out == id {
		longest = s.Largest
	}
	return units.Time(float64(pfc.Quanta.Time(rate)) * float64(1-pfc.Refresh)), rate.TimeFor(longest + pause + 2*wire.Gap)
}

// Lapse reports whether a switch port's pause can run out before it is renewed, and gives the fix.
func Lapse(s *survey.Survey, id scenario.PortID) (fix string, ok bool) {
	if s.Switch(id) == nil {
		return "", false
	}
	margin, wait := renewal(s, id)
	return lastingPauses(s, []scenario.PortID{id}), margin < wait
}

func lastingPauses(s *survey.Survey, ports []scenario.PortID) string {
	return advice.Fix("send the longest pause, and renew it half way", advice.Switch(s.Scenario, ports, advice.To("pfc.quanta", 65535), advice.To("pfc.refresh", "50%")))
}

// lapse finds a pause that lets data through while it is held, which fills any headroom in time.
func (c *checker) lapse(id scenario.PortID, severity result.Severity) {
	margin, wait := renewal(c.Survey, id)
	if margin >= wait {
		return
	}
	c.report(faultKey{severity, catalog.HeadroomShort, "lapse"}, id, float64(wait-margin), func(at where) (string, string) {
		pfc := &c.Switch(id).PFC
		return fmt.Sprintf("The pauses of %s can lapse, and then no headroom is enough. It renews a pause of %d quanta at %s, which leaves %s, but the renewal can take %s behind a frame that is being sent.%s",
			c.name(id), pfc.Quanta, pfc.Refresh, margin.Approx(), wait.Approx(), at.worstOf(c.name(id))), lastingPauses(c.Survey, at.ports)
	})
}

// headroomSum shows how a port's need comes about.
func headroomSum(h survey.Headroom) string {
	flight := h.Link.Rate.BytesIn(2*h.Link.Delay + h.PeerResponse)
	sum := fmt.Sprintf("%s x (2 x %s for %s of cable + %s to obey) = %s, plus %s for frames under way",
		h.Link.Rate.Approx(), h.Link.Delay.Approx(), advice.Length(h.Link.Delay), h.PeerResponse.Approx(), flight.Approx(), (h.OnWire() - flight).Approx())
	if waste := h.Need() - h.OnWire(); waste > 0 {
		sum += fmt.Sprintf(" and %s lost to cells of %d bytes", waste.Approx(), h.Cell)
	}
	return sum
}

func (c *checker) headroom(t *survey.Turn, severity result.Severity) {
	c.lapse(t.In, severity)
	h, name := c.Headroom(t), c.name(t.In)
	slowest := h.Slowest()
	safe := slowest.Attachment.Headroom(h.Cell)
	fix := func(at where) string {
		return advice.Fix("allow for the slowest peer and frames of any size", c.set(at.ports, advice.To("pfc.headroom", advice.Up(safe))))
	}
	switch {
	case h.Computed:
	case h.Has < h.Need():
		c.report(faultKey{severity, catalog.HeadroomShort, ""}, t.In, float64(safe), func(at where) (string, string) {
			enough := "That is too little for any cable."
			if reach, ok := h.Reach(); ok {
				enough = "It is lossless up to " + advice.Length(reach) + "."
			}
			return fmt.Sprintf("%s has %s of headroom, but %s can arrive after it pauses: %s. %s%s",
				name, h.Has.Approx(), h.Need().Approx(), headroomSum(h), enough, at.worstOf(name)), fix(at)
		})
	case !t.Class.RoCE:
	case h.Has < slowest.Need() && !c.responseStated(c.Port(t.In).Peer):
		c.report(warning(catalog.HeadroomThin, "response"), t.In, float64(safe), func(at where) (string, string) {
			return fmt.Sprintf("The %s of headroom at %s is enough only for a peer that obeys a pause at once, as the model's do unless pfc.response is set. One that takes the %s allowed by the standard needs %s.%s",
				h.Has.Approx(), name, slowest.PeerResponse.Approx(), slowest.Need().Approx(), at.worstOf(name)), fix(at)
		})
	case h.Has < h.Attachment.Headroom(h.Cell):
		c.report(warning(catalog.HeadroomThin, "cells"), t.In, float64(safe), func(at where) (string, string) {
			return fmt.Sprintf("The %s of headroom at %s is enough for full frames, but small ones waste most of a %d-byte cell and can take %s.%s",
				h.Has.Approx(), name, h.Cell, h.Attachment.Headroom(h.Cell).Approx(), at.worstOf(name)), fix(at)
		})
	}
}

func (c *checker) responseStated(id scenario.PortID) bool {
	if c.Switch(id) != nil {
		return c.Origin(id, "switch.pfc.response").Stated
	}
	return c.Origin(id, "nic.pfc.response").Stated
}
