package niccheck

import (
	"fmt"
	"math"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

// pauseTrials is how often each kind of pause is tried. The median counts, so that a stall of the host does not.
const pauseTrials = 5

func pause(priorities wire.PrioritySet, quanta wire.Quanta) wire.Packet {
	p := wire.Packet{Kind: wire.PFC, DstMAC: wire.PauseMAC, Pause: wire.Pause{Enable: priorities}}
	for prio := range wire.Priority(wire.Priorities) {
		if priorities.Has(prio) {
			p.Pause.Quanta[prio] = quanta
		}
	}
	p.Length = p.Size()
	return p
}

// silence is the longest time in which none of the tracks was seen, and when it began.
func silence(tracks []*track, from, to units.Time) (length, began units.Time) {
	times := []units.Time{from, to}
	for _, t := range tracks {
		for _, s := range t.between(from, to) {
			times = append(times, s.at)
		}
	}
	slices.Sort(times)
	for i := 1; i < len(times); i++ {
		if gap := times[i] - times[i-1]; gap > length {
			length, began = gap, times[i-1]
		}
	}
	return length, began
}

// pauser tries pauses on one sender.
type pauser struct {
	*suite
	flow *flow
	// data is the sender's traffic in the flow's priority, and others the rest.
	data, others []*track
	// qps is the flows in that priority that send often enough to show a pause each by itself.
	qps []*flow
	// length is that of a whole pause.
	length units.Time
}

// trial is the medians of some tries.
type trial struct {
	// data and others are the longest silences, and spread that of data among the tries.
	data, others, spread units.Time
	// slowest is the longest silence of any one QP, and slowSpread its spread.
	slowest, slowSpread units.Time
	// response runs from the frame to the last data, and afterResume from the resume to the first.
	response, afterResume units.Time
}

// like reports whether two trials gave one length of silence every time, as a pause does and a stall does not.
func (t trial) like(other, idle trial) bool {
	return max(t.spread, other.spread, t.data-other.data, other.data-t.data) <= t.data/8+idle.data/2
}

// try sends a frame, and a resume for its priorities if resumeAfter is above zero.
func (p *pauser) try(frame wire.Packet, resumeAfter units.Time) (t trial) {
	var data, others, slowest, responses, restarts []units.Time
	for range pauseTrials {
		sent, resumed := p.inject(p.flow.port, frame), units.Time(0)
		if resumeAfter > 0 {
			p.waitUntil(sent + resumeAfter)
			resumed = p.inject(p.flow.port, pause(frame.Pause.Enable, 0))
		}
		end := sent + 3*p.length/2 + 2*p.stated.cable
		p.waitUntil(end)
		quiet, began := silence(p.data, sent, end)
		beside, _ := silence(p.others, sent, end)
		data, others = append(data, quiet), append(others, beside)
		var longest units.Time
		for _, f := range p.qps {
			own, _ := silence([]*track{f.track}, sent, end)
			longest = max(longest, own)
		}
		slowest = append(slowest, longest)
		responses, restarts = append(responses, began-sent), append(restarts, began+quiet-resumed)
		if began+quiet == end {
			p.inject(p.flow.port, pause(frame.Pause.Enable, 0))
			p.wait(p.length)
		}
	}
	t.data, t.spread = typical(data)
	t.slowest, t.slowSpread = typical(slowest)
	t.others, t.response, t.afterResume = median(others), median(responses), median(restarts)
	return t
}

func (s *suite) checkPFC() (why string) {
	f := s.sending[0]
	prio := s.stated.priority(&f.packet)
	if lossless := s.stated.lossless; lossless != nil && !lossless.Has(prio) {
		s.skip(fmt.Sprintf("priority %d is stated to be lossy", prio), pausing.checks()...)
		return ""
	}
	s.focus(f)
	p := pauser{suite: s, flow: f}
	for id, t := range s.tracks {
		switch {
		case id.Src != f.id.Src || t.port != f.port:
		case s.stated.priority(&t.packet) == prio:
			p.data = append(p.data, t)
		default:
			p.others = append(p.others, t)
		}
	}
	// Without the link's rate, the data's own gives the longest that a pause could last.
	line := max(s.line(f), units.Rate(f.usual))
	enough := max(4*s.window(f), 64*s.resolution, 32*s.stated.cable)
	if s.line(f) == 0 {
		// Its length cannot be judged then, and on a host with coarse timing the trials would take a minute.
		enough = min(enough, max(s.window(f), s.traits.Settle/4))
	}
	quanta := wire.Quanta(min(math.MaxUint16, line.BytesIn(enough)/64)) &^ 1
	p.length = quanta.Time(line)
	p.qps = slices.DeleteFunc(slices.Clone(s.sending), func(f *flow) bool { return !slices.Contains(p.data, f.track) || 8*f.usualGap > p.length })

	idle := p.try(pause(0, 0), 0)
	// A silence counts as a stop if it is well beyond those that the traffic has anyway.
	stop := max(p.length/8, 3*idle.data)
	if stop > p.length/2 {
		return fmt.Sprintf("the data has gaps of %s of its own, too long to show a pause of %s; send faster, or on a slower link", idle.data.Approx(), p.length.Approx())
	}
	s.poke("its first pause", p.length)
	whole := p.try(pause(prio.Set(), quanta), 0)
	foreign := p.try(pause(^prio.Set(), quanta), 0)
	switch {
	case s.log.foreignPauses > 0:
		return foreignPauses
	case f.last().at < s.now()-2*p.length && foreign.data < stop, p.try(pause(0, 0), 0).data >= stop:
		return trafficStopped
	case whole.data >= stop && (whole.data < 3*p.length/4 || whole.spread > whole.data/8) && !whole.like(p.try(pause(prio.Set(), quanta), 0), idle):
		return "the data fell silent after a pause, but for other lengths of time in a second try, as it would on a busy host; try again on an idle one"
	case whole.data < stop && s.line(f) == 0:
		return "the data did not stop, but the link's rate, and so the pause's length, is not known; state it, as --set link.rate=100Gbps"
	case whole.data < stop && foreign.data >= stop && s.stated.qos == nil:
		return fmt.Sprintf("the data stops for another priority than %d; state its map, as --set nic.dscp.%d=PRIORITY", prio, f.packet.Class.DSCP())
	case whole.data < stop && foreign.data < stop && !s.traits.Ports[f.port].SendsPauses && !s.options.PausesLeave:
		return "the data did not stop, but our own port may have swallowed the pause frames; if the sender counts them (ethtool -S, rx_prio*_pause), run again with --pauses-leave"
	}
	s.judge(Check{ID: "pfc.stops", Got: fmt.Sprintf("priority %d silent for %s", prio, whole.data.Approx()), Tolerance: "over " + stop.Approx()}, whole.data >= stop,
		fmt.Sprintf("it sent on through a pause of %s: PFC is off for priority %d, or it has none, as Soft-RoCE has none", p.length.Approx(), prio))
	if whole.data < stop {
		return "a pause does not stop the data"
	}
	s.measure(pauseDelay, timeEstimate(whole.response-2*s.stated.cable, s.resolution+idle.data))
	gap := foreign.data
	if foreign.slowest >= max(p.length/2, 3*idle.slowest) {
		gap = foreign.slowest
	}
	s.judge(Check{ID: "pfc.other-priority", Got: "longest gap " + gap.Approx(), Tolerance: "under " + stop.Approx()}, gap < stop,
		fmt.Sprintf("a pause of every priority but %d stopped it: they share a queue, or the NIC takes any pause for a global one", prio))
	p.checkAlone(idle, whole)
	p.checkQuanta(whole, p.try(pause(prio.Set(), quanta/2), 0), idle)
	p.checkResume(p.try(pause(prio.Set(), quanta), whole.data/4), whole, idle)
	// A QP that has ended is silent whatever the pause.
	if slices.ContainsFunc(p.qps, func(f *flow) bool { return f.last().at < s.now()-p.length && !s.sendsAgain(f) }) {
		s.void("a QP fell silent; see sender.alive", pausing.checks()...)
	}
	return ""
}

const foreignPauses = "the receiver or a switch sent pauses of its own meanwhile, which also hold the sender back"

func (p *pauser) checkAlone(idle, whole trial) {
	if 3*idle.others > whole.data {
		const why = "the sender has no steady traffic in another priority; run some beside the RDMA, such as iperf3"
		var frames uint64
		for _, t := range p.others {
			frames += t.last().frames - t.samples[0].frames
		}
		// Traffic that is there, and that the host made too uneven, is no reason to skip.
		if frames < 4*pauseTrials {
			p.record(Check{ID: "pfc.alone", Status: Skip, Got: "no traffic in another priority", Note: why})
		} else {
			p.open(why, "pfc.alone")
		}
		return
	}
	limit := 2 * whole.data / 3
	p.judge(Check{ID: "pfc.alone", Got: "their longest gap " + whole.others.Approx(), Tolerance: "under " + limit.Approx()}, whole.others < limit,
		"its other traffic stopped too: the priorities share a queue, so a pause would also hold back its CNPs")
}

// checkQuanta tries two lengths, since a NIC with a fixed pause time could match one.
func (p *pauser) checkQuanta(whole, half, idle trial) {
	if p.line(p.flow) == 0 {
		p.open("a quantum is 512 bit times, and the link's rate is not known; state it, as --set link.rate=100Gbps", "pfc.quanta")
		return
	}
	// A silence between samples is longer than the true one by up to an ordinary gap.
	seen := func(t trial) estimate {
		return timeEstimate(t.data-idle.data/2, idle.data/2+t.spread+p.frameTime(p.flow))
	}
	c := Check{
		ID: "pfc.quanta", Status: within(seen(whole), nanos(p.length)), Tolerance: asShare(tolerance),
		Wanted: p.length.Approx() + " and " + (p.length / 2).Approx(), Got: asTime(seen(whole).value) + " and " + asTime(seen(half).value),
	}
	if second := within(seen(half), nanos(p.length/2)); second == Fail || c.Status == Pass {
		c.Status = second
	}
	if own := timeEstimate(whole.slowest, idle.slowest+whole.slowSpread); whole.slowest > p.length && within(own, nanos(p.length)) == Fail && c.Status == Pass {
		c.Status, c.Got = Fail, asTime(own.value)+" on one QP"
	}
	switch c.Status {
	case Fail:
		c.Note = fmt.Sprintf("the times wanted are those of a link of %s; if it has another rate, state that with --set link.rate", p.line(p.flow).Approx())
	case Inconclusive:
		c.Note = fmt.Sprintf("the silences are good to %s, which is too coarse to tell", asTime(max(seen(whole).off, seen(half).off)))
	}
	p.record(c)
}

func (p *pauser) checkResume(resumed, whole, idle trial) {
	// The data has resumed only once every QP has.
	if behind := resumed.slowest - idle.slowest - resumed.data; behind > whole.data/4 {
		resumed.data, resumed.afterResume = resumed.data+behind, resumed.afterResume+behind
	}
	// Three quarters of the pause were left, unless the host sent the resume late.
	early, soon := resumed.data < 3*whole.data/4, resumed.afterResume-whole.response < whole.data/4
	if !early && soon {
		p.open("this host could not send the resume soon enough after the pause", "pfc.resumes")
		return
	}
	p.judge(Check{ID: "pfc.resumes", Got: "data " + max(resumed.afterResume, 0).Approx() + " after it", Tolerance: "silent under " + (3 * whole.data / 4).Approx()}, early,
		"it waited out the pause, so the link idles after every burst")
}
