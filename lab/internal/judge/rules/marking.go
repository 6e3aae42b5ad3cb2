package rules

import (
	"fmt"
	"math"
	"slices"

	"rocelab/dataplane"
	"rocelab/dataplane/units"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/internal/judge/catalog"
	"rocelab/lab/internal/judge/survey"
	"rocelab/lab/scenario"
)

// marking checks the curve of a queue that holds RoCE data.
func (c *checker) marking(q *survey.Queue) {
	floored := c.floor(q)
	switch limit := limit(c.Survey, q); {
	case !q.Curve.On:
		c.ecnOff(q)
	case q.Curve.Kmax >= limit:
		c.aboveBuffer(q, limit)
	case q.Pauser != nil && q.Curve.Kmax >= q.Line():
		c.abovePause(q)
	case q.Offered > q.Rate && q.AnySender(c.RunsDCQCN):
		if c.tooLow(q); !floored {
			c.tooManyFlows(q)
		}
	}
}

// limit is the longest that the queue can get.
func limit(s *survey.Survey, q *survey.Queue) units.Bytes {
	if q.Pauser != nil {
		return q.Pool
	}
	return s.Config(q.Port).Lossy.Limit.Shared(q.Pool, 1)
}

// enable gives the key that makes a queue mark.
func enable(s *survey.Survey, q *survey.Queue) advice.Setting {
	if key := s.CurveKey(q); key != "ecn." {
		return advice.To(key+"pmax", "1%")
	} else if !s.ECNOff(q.Port) {
		return advice.To("ecn.priorities", "["+(s.Marked(q.Port)|q.Priority.Set()).String()+"]")
	}
	// By default the priority of the CNPs is not marked.
	if np := s.NIC(q.RoCE.To).CNP; np != nil && (survey.Class{DSCP: np.DSCP, PCP: np.PCP, Tagged: true}).Priority(s.QoS(q.Port)) == q.Priority {
		return advice.To("ecn.priorities", "["+q.Priority.Set().String()+"]")
	}
	return advice.To("ecn", "on")
}

func (c *checker) ecnOff(q *survey.Queue) {
	on := enable(c.Survey, q)
	c.report(failure(catalog.ECNOff, fmt.Sprint(on, q.Priority)), q.Port, float64(q.Offered)/float64(q.Rate), func(at where) (string, string) {
		instead := "only PFC can slow the senders"
		if q.Pauser == nil {
			instead = "the queue fills and drops"
		}
		why := ""
		if on.Key == "ecn.priorities" && c.Marked(q.Port) != 0 && !c.Origin(q.Port, "switch.ecn.priorities").Stated {
			why = ", since ecn.priorities by default leaves out that of the CNPs"
		}
		return fmt.Sprintf("Priority %d carries RoCE but is not marked at %s%s. When %s is congested, %s.", q.Priority, at, why, c.name(q.Port), instead),
			advice.Fix("mark at every hop", c.set(at.ports, on))
	})
}

// Ramp proposes thresholds for a queue whose own are too high. It ends at the default
// curve's 40 us of queue, or at ten round trips where those take longer.
func Ramp(q *survey.Queue) (kmin, kmax units.Bytes) {
	kmax = advice.Down(q.Rate.BytesIn(max(40*units.Microsecond, 10*q.Loop)))
	if q.Pauser != nil {
		kmax = min(kmax, advice.Down(q.Line()/2))
	}
	return min(q.Curve.Kmin, advice.Down(kmax/10)), kmax
}

// PauseLater writes the flags that lift the pause line of the ports which feed a queue to a depth, when n
// of one partition do so alike. A dynamic line stays dynamic where it can, with a power of two as chips take it.
func PauseLater(s *survey.Survey, q *survey.Queue, ports []scenario.PortID, n int, depth units.Bytes) string {
	set := advice.To("pfc.pause_at", depth)
	for alpha := 1.0 / 128; q.Pause.Alpha > 0 && alpha <= 8; alpha *= 2 {
		if (dataplane.Limit{Alpha: alpha, Reserved: q.Pause.Reserved}).Shared(q.Partition, n) >= depth {
			set = advice.To("pfc.dynamic_alpha", alpha)
			break
		}
	}
	return advice.Switch(s.Scenario, s.Feeding(ports), set)
}

// lower proposes a curve that ends at most half way to the line at which the queue pauses or drops.
func (c *checker) lower(q *survey.Queue, at where) string {
	line := limit(c.Survey, q)
	if q.Pauser != nil {
		line = q.Line()
	}
	key := c.CurveKey(q)
	kmin, kmax := Ramp(q)
	kmax = min(kmax, advice.Down(line/2))
	kmin = min(kmin, advice.Down(kmax/10))
	return advice.Fix("end the ramp well below "+line.Approx(), c.set(at.ports, advice.To(key+"kmin", kmin), advice.To(key+"kmax", kmax)))
}

// above says which of the thresholds are not below a line.
func above(q *survey.Queue, line units.Bytes) string {
	kmax := "kmax " + advice.Depth(q.Curve.Kmax, q.Rate)
	if q.Curve.Kmin >= line {
		return "kmin " + advice.Depth(q.Curve.Kmin, q.Rate) + " and " + kmax + " are"
	}
	return kmax + " is"
}

func (c *checker) aboveBuffer(q *survey.Queue, limit units.Bytes) {
	c.report(failure(catalog.ECNAboveBuffer, c.CurveKey(q)), q.Port, -float64(limit), func(at where) (string, string) {
		what := fmt.Sprintf("the whole buffer of %s%s", q.Pool.Approx(), c.assumed(q.Port, "buffer"))
		if q.Pool/q.Partition < units.Bytes(q.Partitions()) {
			what = c.buffer(q, q.Pool) + ", which is all that the ports that feed it can use"
		}
		if limit < q.Pool {
			what = fmt.Sprintf("the %s that a lossy queue may take of %s", limit.Approx(), what)
		}
		harm := "Nothing is ever marked."
		if q.Curve.Kmin < limit {
			harm = fmt.Sprintf("Even a full queue marks only %s of its frames.", q.Curve.At(limit).Approx())
		}
		return fmt.Sprintf("At %s, %s not below %s. %s%s", c.name(q.Port), above(q, limit), what, harm, at.worstOf(c.name(q.Port))), c.lower(q, at)
	})
}

func (c *checker) abovePause(q *survey.Queue) {
	// The lowest line gives a fix that suits all; among equals, the busiest port tells most.
	badness := -float64(q.Line()) + 1 - 1/float64(q.FanIn+q.Held)
	c.report(failure(catalog.ECNAbovePause, c.CurveKey(q)), q.Port, badness, func(at where) (string, string) {
		line := q.Line().Approx()
		if alpha := q.Pause.Alpha; alpha > 0 {
			line += fmt.Sprintf(", which is a/(1+a) of %s with a = %.4g%s", c.buffer(q, q.Partition), alpha, c.assumed(q.Pauser.In, "pfc.dynamic_alpha"))
			if q.Pause.Reserved > 0 {
				line += ", plus a reserve of " + q.Pause.Reserved.Approx()
			}
		}
		return fmt.Sprintf("At %s, %s not below the pause line of %s. Pauses count each ingress port apart, so the queue %s.%s%s",
			c.name(q.Port), above(q, q.Line()), line, reach(q), c.atThisFanIn(q), at.worstOf(c.name(q.Port))), c.lower(q, at)
	})
}

func reach(q *survey.Queue) string {
	kmin, kmax := q.FanInFor(q.Curve.Kmin), q.FanInFor(q.Curve.Kmax)
	switch {
	case kmax == 0:
		return "never passes kmax"
	case kmin > 1:
		return fmt.Sprintf("passes kmin only with a fan-in of %s or more, and kmax with %s", advice.Count(kmin), advice.Count(kmax))
	}
	return fmt.Sprintf("passes kmax only with a fan-in of %s or more", advice.Count(kmax))
}

func (c *checker) atThisFanIn(q *survey.Queue) string {
	if c.Open {
		return ""
	}
	ceiling := q.Ceiling()
	outcome := "past kmax, but only while all of them send"
	switch {
	case ceiling <= q.Curve.Kmin && ceiling+units.Bytes(q.FanIn)*c.Headroom(q.Pauser).Need() > q.Curve.Kmin:
		outcome = "and only what overshoots into headroom can be marked"
	case ceiling <= q.Curve.Kmin:
		outcome = "before anything is marked"
	case ceiling <= q.Curve.Kmax:
		outcome = "where " + q.Curve.At(ceiling).Approx() + " of frames are marked"
	}
	if q.Crowd() < q.FanIn {
		return fmt.Sprintf(" Here the fan-in is %s, from %d partitions: PFC stops the queue at %s, %s.", advice.Count(q.FanIn), q.Pool/q.Partition, ceiling.Approx(), outcome)
	}
	return fmt.Sprintf(" Here the fan-in is %s: PFC stops the queue at %[1]s x %s = %s, %s.",
		advice.Count(q.FanIn), q.CrowdedLine().Approx(), ceiling.Approx(), outcome)
}

// Raise writes the fix for a ramp that is long against a queue's loop, at
// these ports. It ends below the pause line, which it lifts if it has to.
func Raise(s *survey.Survey, q *survey.Queue, ports []scenario.PortID) string {
	const ramp = 10 // bandwidth-delay products, about what the DCQCN paper's 200 KB is on one switch
	product := q.Rate.BytesIn(q.Loop)
	kmax, lift := min(max(ramp*product, 4*q.Curve.Kmax), q.Pool/4), ""
	switch {
	case q.Pauser == nil:
		kmax = min(kmax, limit(s, q)/2)
	case q.Line() < 3*product:
		kmax = min(kmax, ramp*product)
		lift = PauseLater(s, q, ports, 1, advice.Up(2*kmax))
	default:
		kmax = min(kmax, q.Line()*4/5)
	}
	key, pmax := s.CurveKey(q), min(q.Curve.Pmax, 0.01)
	if model, ok := s.Fluid(q); ok && q.Held > 1 {
		pmax = pmaxFor(model.Marking())
	}
	if kmax = advice.Down(kmax); kmax < product || kmax <= q.Curve.Kmax && pmax >= q.Curve.Pmax {
		return "a ramp long enough for this loop does not fit in the buffer of " + q.Pool.Approx() + " and under its limits: shorten the loop, or give the queue more room"
	}
	return advice.Fix("make the ramp longer", advice.Switch(s.Scenario, ports,
		advice.To(key+"kmin", advice.Down(min(max(product, 2*q.Curve.Kmin), kmax/4))),
		advice.To(key+"kmax", kmax),
		advice.To(key+"pmax", pmax),
	), lift)
}

// tooLow finds a ramp that the queue crosses whole before any sender can have heard of it.
func (c *checker) tooLow(q *survey.Queue) {
	product := q.Rate.BytesIn(q.Loop)
	if q.Curve.Kmax >= product {
		return
	}
	c.report(warning(catalog.ECNTooLow, c.CurveKey(q)), q.Port, float64(product), func(at where) (string, string) {
		delay := ""
		if cnp := c.NIC(q.RoCE.To).CNP; cnp != nil && cnp.Delay > 0 {
			delay = fmt.Sprintf(", of which the receiver takes %s to send a CNP", cnp.Delay.Approx())
		}
		return fmt.Sprintf("At %s, kmax %s is below the loop's bandwidth-delay product: %s x %s = %s%s. Every frame is marked before a sender can react, so the cuts overshoot and the link idles.%s",
				c.name(q.Port), advice.Depth(q.Curve.Kmax, q.Rate), q.Rate.Approx(), q.Loop.Approx(), product.Approx(), delay, at.worstOf(c.name(q.Port))),
			Raise(c.Survey, q, at.ports)
	})
}

// pmaxFor puts a fixed point half way up the ramp, in whole percent.
func pmaxFor(need units.Probability) units.Probability {
	return units.Probability(min(math.Ceil(200*float64(need)), 100) / 100)
}

func (c *checker) tooManyFlows(q *survey.Queue) {
	if q.Held < 2 {
		return
	}
	model, ok := c.Fluid(q)
	if !ok || model.MostFlows(q.Curve.Pmax) == q.Held {
		return
	}
	need := model.Marking()
	c.report(warning(catalog.PmaxTooLow, c.CurveKey(q)), q.Port, float64(need), func(at where) (string, string) {
		return fmt.Sprintf("%s share %s. By the fluid model they need %s of frames marked, but pmax %s holds only %s. The queue will swing up past kmax %s, above which every frame is marked.%s",
				advice.Some(q.Held, "endless flow"), c.name(q.Port), need.Approx(), q.Curve.Pmax, advice.Some(model.MostFlows(q.Curve.Pmax), "flow"),
				q.Curve.Kmax.Approx(), at.worstOf(c.name(q.Port))),
			advice.Fix("make the ramp steeper", c.set(at.ports, advice.To(c.CurveKey(q)+"pmax", pmaxFor(need))))
	})
}

// floor reports whether a queue's flows overload it even at their least rate.
func (c *checker) floor(q *survey.Queue) bool {
	rp := c.NIC(q.RoCE.From).DCQCN
	if rp == nil || q.Held < 2 || rp.MinRate <= q.Rate/units.Rate(q.Held) {
		return false
	}
	floor, share := rp.MinRate, q.Rate/units.Rate(q.Held)
	c.report(warning(catalog.MinRateTooHigh, ""), q.Port, -float64(share), func(at where) (string, string) {
		return fmt.Sprintf("%s share %s, and DCQCN slows none below %s. Together that is %s on a port of %s, so no amount of marking can hold the queue.%s",
				advice.Some(q.Held, "endless flow"), c.name(q.Port), floor.Approx(), (floor * units.Rate(q.Held)).Approx(), q.Rate.Approx(), at.worstOf(c.name(q.Port))),
			advice.Fix("lower the floor", c.set(c.Reacting(), advice.To("dcqcn.min_rate", max(advice.Down(share/4), units.Kbps))))
	})
	return true
}

// notECT finds RoCE that no switch can mark.
func (c *checker) notECT(t *survey.Turn) {
	if t.Class.ECT || !c.HearsMarks(t.From) || c.Switch(c.Port(t.In).Peer) != nil {
		return
	}
	c.report(warning(catalog.NotECT, t.Flow.Name), c.Port(t.In).Peer, 0, func(at where) (string, string) {
		harm := "no switch can mark it, so its sender never hears of congestion"
		if c.Switch(t.Out).ECN.DropNotECT {
			harm = c.name(t.Out) + " drops it where it would have marked, lossless or not"
		}
		// A turn names only the first of the flows that share it.
		var flows []advice.Setting
		for i := range c.Connections {
			conn := &c.Connections[i]
			if survey.ClassOf(conn) != t.Class || !slices.Contains(at.ports, scenario.PortID{Node: conn.From}) {
				continue
			}
			if set := advice.To("flows."+advice.Step(conn.Flow.Name)+".ecn", "ect0"); !slices.Contains(flows, set) {
				flows = append(flows, set)
			}
		}
		return fmt.Sprintf("Flow %s from %s is not ECN-capable: %s.", t.Flow.Name, at, harm), advice.Set(flows...)
	})
}
