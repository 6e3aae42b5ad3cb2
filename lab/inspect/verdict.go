package inspect

import (
	"fmt"
	"slices"

	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/internal/judge/trace"
	"rocelab/lab/result"
)

var (
	signals = []Meaning{marks, cnpsSent, cnpsHandled, cnpsIgnored}
	pauses  = []Meaning{pausesReceived, pausesSent, microsPaused, microsPausing}
	losses  = []Meaning{outOfSequence, naksReceived, timeouts, givenUp}
)

func (c *comparison) paused(d *device) weight { return c.weigh(d, pausesReceived, microsPaused) }

func (c *comparison) pausing(d *device) weight { return c.weigh(d, pausesSent, microsPausing) }

func (c *comparison) stalled(d *device) bool { return d.rose(stalls) || c.pausing(d).stalled() }

func (c *comparison) heavilyPaused(d *device) bool {
	return c.paused(d).heavy() || c.pausing(d).heavy()
}

func (c *comparison) shut(d *device) bool { return c.paused(d).shut() }

// flapped leaves out totals since boot, since bringing a port up can take its link down.
func (c *comparison) flapped(d *device) bool { return !c.sinceBoot && d.rose(linkDowns) }

// mute is a device that took marks and sent no CNP. A dump is not of one instant, so a few may be ahead of theirs.
func mute(d *device) bool {
	marked, _ := d.rise(marks)
	return marked >= trace.FewMarks && d.flat(cnpsSent)
}

// unread is a device at work, none of whose counters means anything to us.
func unread(d *device) bool { return d.active && len(d.changes) == 0 }

func having(meanings ...Meaning) func(*device) bool {
	return func(d *device) bool { return d.has(meanings...) }
}

func rising(meanings ...Meaning) func(*device) bool {
	return func(d *device) bool { return d.rose(meanings...) }
}

// spoilt is a device whose counters of these meanings were reset, or are in one dump only.
func spoilt(meanings ...Meaning) func(*device) bool {
	return func(d *device) bool {
		_, whole := d.rise(meanings...)
		return d.has(meanings...) && !whole
	}
}

// shown reports whether some device has these counters, and all that have them are whole.
func (c *comparison) shown(meanings ...Meaning) bool {
	return slices.ContainsFunc(c.devices, having(meanings...)) && !slices.ContainsFunc(c.devices, spoilt(meanings...))
}

// blindToLoss is a device that met congestion, and does not show whether it lost packets. A dump
// without headings may have its RDMA counters under the port's name or none, so those are taken together.
func (c *comparison) blindToLoss(d *device) bool {
	return d.rose(signals...) && !d.has(losses...) && (isRDMA(d.name) || !slices.ContainsFunc(c.devices, having(losses...)))
}

// verdict is that of the first rule that any device meets. Trouble comes first, then what keeps a device from being cleared.
func (c *comparison) verdict() (_ result.Verdict, why string) {
	count := func(d *device, m Meaning, noun string) string {
		n, _ := d.rise(m)
		return advice.Some(n, noun)
	}
	var d *device
	some := func(test func(*device) bool) bool {
		i := slices.IndexFunc(c.devices, test)
		if i >= 0 {
			d = c.devices[i]
		}
		return i >= 0
	}
	congested := c.those(rising(signals...))
	switch {
	case some(rising(losses...)):
		return result.Lossy, fmt.Sprintf("RoCE packets went missing or came out of order at %s.", d.who())
	case some(rising(roceDiscards)):
		return result.Lossy, fmt.Sprintf("%s dropped %s.", d.who(), count(d, roceDiscards, "RoCE packet"))
	case some(rising(corrupt)):
		why = fmt.Sprintf("%s came to %s with a bad CRC", count(d, corrupt, "frame"), d.who())
		if d.rose(discards) {
			why += fmt.Sprintf(", and it dropped %s for want of buffer", count(d, discards, "frame"))
		}
		return result.Lossy, why + "."
	case some(func(d *device) bool { return c.stalled(d) && c.pausing(d).some() }):
		return result.PFCBound, fmt.Sprintf("The host has stalled: %s paused the switch %v. No switch setting mends that.", d.who(), c.pausing(d))
	case some(c.stalled):
		return result.PFCBound, fmt.Sprintf("The host has stalled: %s counted %s. No switch setting mends that.", d.who(), count(d, stalls, "pause storm"))
	case some(func(d *device) bool { return c.pausing(d).heavy() && c.pausing(d).seconds >= c.paused(d).seconds }):
		return result.PFCBound, fmt.Sprintf("The host could not take data as fast as it came: %s paused the switch %v.", d.who(), c.pausing(d))
	case some(c.shut):
		return result.PFCBound, fmt.Sprintf("The switch paused %s %v, so it could send next to nothing. That looks like a pause storm or a deadlock.", d.who(), c.paused(d))
	case some(c.heavilyPaused):
		return result.PFCBound, fmt.Sprintf("The switch paused %s %v, where DCQCN should have slowed it first.", d.who(), c.paused(d))
	case some(mute):
		return Unanswered, fmt.Sprintf("DCQCN is not at work: %s took %s and sent no CNP.", d.who(), count(d, marks, "mark"))
	case some(rising(cnpsIgnored)):
		return Unanswered, fmt.Sprintf("DCQCN is not at work: %s ignored %s.", d.who(), count(d, cnpsIgnored, "CNP"))

	case some(c.flapped):
		return Unknown, fmt.Sprintf("The link of %s went down %s, and its counters say nothing of the time that it was down.", d.who(), count(d, linkDowns, "time"))
	case !c.sinceBoot && !some(func(d *device) bool { return d.active }):
		return Unknown, "No counter rose, so the dumps do not show a port at work."
	case some(func(d *device) bool { return c.paused(d).unweighed() }):
		return Unknown, fmt.Sprintf("The switch paused %s %v, and without the uptime there is no telling whether that matters.", d.who(), c.paused(d))
	case some(func(d *device) bool { return c.pausing(d).unweighed() }):
		return Unknown, fmt.Sprintf("The switch was paused by %s %v, and without the uptime there is no telling whether that matters.", d.who(), c.pausing(d))
	case some(unread):
		return Unknown, fmt.Sprintf("No counter of %s is known here, so nothing can be said of it.", d.who())
	case some(func(d *device) bool { return d.ominous != nil }):
		return Unknown, fmt.Sprintf("A counter that is not known here rose, and may mean a loss or a pause: %s.", d.ominous[0])
	case !c.shown(pauses...) && len(congested) > 0:
		return Unknown, "Marks or CNPs rose, but the dumps do not show whether pauses did."
	case !c.shown(pauses...):
		return Unknown, "The dumps do not show whether pauses rose."
	case some(rising(discards)) && !c.shown(outOfSequence):
		return Unknown, fmt.Sprintf("%s were dropped at %s, and the dumps do not show whether RoCE packets were among them.", count(d, discards, "frame"), d.who())
	case some(spoilt(losses...)), some(c.blindToLoss):
		return Unknown, fmt.Sprintf("The dumps do not show whether %s lost packets.", d.who())
	case c.portsMissing(congested):
		return Unknown, "More RDMA devices met congestion than the dumps have ports, so the pauses of some are not shown."
	case len(congested) == 0 && !c.shown(signals...):
		return Unknown, "The dumps do not show whether marks rose."
	case !c.shown(losses...):
		return Unknown, "The dumps do not show whether packets were lost."
	}

	verdict, why := result.Uncongested, "No mark came and no packet was lost"
	if len(congested) > 0 {
		verdict, why = result.Healthy, "Marks or CNPs rose and no packet was lost: congestion was met by DCQCN, as it should be"
	}
	switch {
	case some(func(d *device) bool { return c.paused(d).some() }):
		why += fmt.Sprintf(". The switch paused %s %v, which is too slight to matter.", d.who(), c.paused(d))
	case some(func(d *device) bool { return c.pausing(d).some() }):
		why += fmt.Sprintf(". The switch was paused by %s %v, which is too slight to matter.", d.who(), c.pausing(d))
	default:
		why += ". Nothing paused."
	}
	if some(rising(discards)) {
		why += fmt.Sprintf(" But %s dropped %s, perhaps of other traffic.", d.who(), count(d, discards, "frame"))
	}
	return verdict, why
}

// portsMissing reports whether some RDMA devices can have no port in the dumps.
func (c *comparison) portsMissing(rdma []*device) bool {
	return len(slices.DeleteFunc(slices.Clone(rdma), func(d *device) bool { return !isRDMA(d.name) })) > max(len(c.those(having(pauses...))), 1)
}
