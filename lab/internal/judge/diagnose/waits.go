package diagnose

import (
	"fmt"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/internal/judge/catalog"
	"rocelab/lab/internal/judge/rules"
	"rocelab/lab/result"
)

// leastPart bounds the wait of a queue that is hardly served.
const leastPart = 0.01

// wait is how long a port takes to drain its mean RoCE queue, with the part of the link that other priorities leave.
func (e *end) wait() units.Time {
	own := e.priority(int(e.roce().Priority))
	part := max(1-float64(e.port.Steady.Utilization-own.Share), leastPart)
	return units.Time(min(float64(e.link.Rate.TimeFor(own.QueueMean))/part, float64(units.Never/2)))
}

// longQueue finds a RoCE queue that held many round trips on average.
func (d *diagnosis) longQueue() {
	// Short cables make any queue many round trips long, and vendors' curves let one reach some tens of microseconds.
	const leastLoops, leastWait, leastFrames = 20, 100 * units.Microsecond, 16
	long := d.pick(func(e *end) bool {
		return e.roce() != nil && e.roceMean() > leastFrames*d.Largest && e.wait() > max(leastLoops*e.roce().Loop, leastWait)
	})
	if len(long) == 0 {
		return
	}
	e := most(long, (*end).wait)
	why, fix := d.whyLong(e)
	over := ""
	if e.port.Steady.Utilization-e.priority(int(e.roce().Priority)).Share > 1-leastPart {
		over = "over "
	}
	d.add(result.Warning, catalog.LongQueue, names(long), d.tuning(e, fix), "RoCE waits %s at %s, behind a mean queue of %s. That is %s round trips of %s: %s.%s",
		over+e.wait().Approx(), e.name, e.roceMean().Approx(), over+advice.Count(int64(e.wait()/max(e.roce().Loop, 1))), e.roce().Loop.Approx(), why, others(names(long), " Such queues stand at %s."))
	d.doubtAs(catalog.LongQueue, fmt.Sprintf("the queue at %s is %s long", e.name, over+e.wait().Approx()))
}

func (d *diagnosis) whyLong(e *end) (why, fix string) {
	q := e.roce()
	unanswered, _ := d.unanswered(q)
	switch {
	case float64(e.steady.Paused) > passedOn*float64(d.window()):
		return "the port is paused for " + percent(e.steady.Paused, d.window()) + " of the time", ""
	case d.squeezed(e):
		return "other priorities take nearly all of the link", ""
	case !q.AnySender(d.HearsMarks):
		return d.controller() + " did not slow the senders enough, or not in time", ""
	case !q.Curve.On:
		return "ECN is off there", ""
	case unanswered != "":
		return unanswered, ""
	case d.deaf(e):
		return "some of its traffic does not slow down for a mark", ""
	case e.roceMean() > q.Curve.Kmax:
		if why, fix := d.sharedCNPs(e); why != "" {
			return why, fix
		}
		return "it stands above kmax " + q.Curve.Kmax.Approx() + ", so the senders did not slow down enough, or not in time", ""
	}
	if kmin, kmax := rules.Ramp(q); kmax < e.roceMean()/2 && q.Held > 1 && d.window().Time() > 8*e.wait() {
		key := d.CurveKey(q)
		fix = advice.Fix("mark sooner", advice.Switch(d.Scenario, ids([]*end{e}), advice.To(key+"kmin", kmin), advice.To(key+"kmax", kmax)))
	}
	return fmt.Sprintf("its thresholds allow that, with kmin at %s and kmax at %s", advice.Depth(q.Curve.Kmin, q.Rate), advice.Depth(q.Curve.Kmax, q.Rate)), fix
}
