package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/internal/judge/catalog/seen"
	"rocelab/lab/result"
)

// weigh takes each pause to be as long as one can be, since switches count frames and not time.
func (f *fabric) weigh(p *switchPort, pauses tally) weight {
	w := weight{frames: pauses.n, interval: f.options.Interval, ageless: f.sinceBoot && f.options.Interval == 0}
	if w.seconds = float64(pauses.n) * longestPause; !pauses.whole {
		w.interval = 0
	}
	if rate := cmp.Or(f.options.LinkRate, p.rate); rate != 0 {
		w.seconds = float64(pauses.n) * 65535 * 512 / float64(rate)
	}
	return w
}

func (f *fabric) heaviest(p *switchPort) weight {
	if p.sent.n > p.received.n {
		return f.weigh(p, p.sent)
	}
	return f.weigh(p, p.received)
}

func (t tally) some(noun string) string {
	if !t.whole {
		return "at least " + advice.Some(t.n, noun)
	}
	return advice.Some(t.n, noun)
}

// readings says what each port's marks and pauses mean together.
func (f *fabric) readings() map[*switchPort]string {
	begins := map[*switchPort]string{}
	for _, o := range slices.Backward(f.origins) {
		begins[o.port] = map[result.PauseCause]string{
			result.ByCongestion: "congested: pauses begin here", result.ByStorm: "pause storm comes in",
			result.BySlowReceiver: "host's pauses come in", byUnknown: "pauses come in", result.ByCycle: "paused in a ring",
		}[o.cause]
	}
	all := map[*switchPort]string{}
	for _, p := range f.ports {
		var words []string
		switch paused := p.received.rose() || p.storming(); {
		case begins[p] != "":
			words = append(words, begins[p])
		case paused && p.marks.rose():
			words = append(words, "paused, so it marks")
		case paused:
			words = append(words, "paused")
		case p.marks.rose() && p.received.flat():
			words = append(words, "marks, not paused")
		case p.marks.rose():
			words = append(words, "marks")
		}
		if p.sent.rose() {
			words = append(words, "pauses its peer")
		}
		if p.drops.rose() {
			words = append(words, "drops")
		}
		all[p] = strings.Join(words, "; ")
	}
	return all
}

// says tells where an origin is, in a sentence.
func (o *origin) says() string {
	in := ""
	if o.priority >= 0 {
		in = fmt.Sprintf(" of priority %d", o.priority)
	}
	if o.port == nil && o.cause == byUnknown {
		return fmt.Sprintf("Pauses%s lead to %s, but the dumps do not show whether all its other ports were free of them.", in, o.sw.name)
	} else if o.port == nil {
		return fmt.Sprintf("Pauses%s begin in %s, at a congested port that the dumps do not single out.", in, o.sw.name)
	}
	at, peer := o.port.label(), cmp.Or(o.port.peer, "whatever is cabled there")
	switch o.cause {
	case result.ByCongestion:
		if o.port.peer != "" {
			at += ", the port to " + peer
		}
		if !o.sure {
			return fmt.Sprintf("Pauses%s begin in %s, most likely at %s.", in, o.sw.name, at)
		}
		return fmt.Sprintf("Pauses%s begin at %s, which is congested.", in, at)
	case result.ByStorm:
		if !o.port.host {
			return fmt.Sprintf("A storm of pauses%s comes in at %s, from %s.", in, at, peer)
		}
		return fmt.Sprintf("Pauses%s begin at the host %s, which sent a storm of them into %s.", in, peer, at)
	case result.BySlowReceiver:
		return fmt.Sprintf("Pauses%s begin at the host %s, which paused %s.", in, peer, at)
	case result.ByCycle:
		return fmt.Sprintf("Pauses%s lead from %s round a ring of switches, and none shows where they began.", in, at)
	}
	return fmt.Sprintf("Pauses%s come in at %s from %s, and the dumps lead no further.", in, at, peer)
}

// lacking lists the ports whose dumps do not show a figure, by switch.
func (f *fabric) lacking(shown func(*switchPort) bool) (places []string) {
	for _, sw := range f.switches {
		var names []string
		for _, p := range sw.ports {
			if !shown(p) {
				names = append(names, p.name)
			}
		}
		if len(names) == len(sw.ports) {
			places = append(places, sw.name)
		} else if names != nil {
			places = append(places, sw.name+" ("+advice.List(names)+")")
		}
	}
	return places
}

func showsPauses(p *switchPort) bool { return p.received.whole && p.sent.whole }
func showsMarks(p *switchPort) bool  { return p.marks.whole }
func showsDrops(p *switchPort) bool  { return p.drops.whole }

func (f *fabric) active() bool {
	return slices.ContainsFunc(f.ports, func(p *switchPort) bool {
		return slices.ContainsFunc(p.series, func(s *series) bool { return s.rise.rose() })
	})
}

// beginnings tells the gravest origin, and counts the other places. One place may be an origin in several priorities.
func (f *fabric) beginnings() string {
	if len(f.origins) == 0 {
		return ""
	}
	type place struct {
		sw   *switchDump
		port *switchPort
	}
	first, uncabled, others := f.origins[0], map[place]bool{}, map[place]bool{}
	for _, o := range f.origins {
		if o.uncabled() {
			uncabled[place{o.sw, o.port}] = true
		} else {
			others[place{o.sw, o.port}] = true
		}
	}
	switch delete(others, place{first.sw, first.port}); {
	case first.uncabled() && len(uncabled) > 1:
		return fmt.Sprintf("Pauses come in at %d ports, most at %s, and without the cabling they cannot be followed.", len(uncabled), first.port.label())
	case len(others) > 0:
		return fmt.Sprintf("%s They begin at %s too.", first.says(), advice.Some(len(others), "other place"))
	}
	return first.says()
}

// verdict is that of the first rule that any port meets, as for NICs.
func (f *fabric) verdict() (result.Verdict, string) {
	var p *switchPort
	some := func(test func(*switchPort) bool) bool {
		if those := where(f.ports, test); those != nil {
			p = slices.MaxFunc(those, func(a, b *switchPort) int {
				return cmp.Or(cmp.Compare(a.roceDrops.n, b.roceDrops.n), cmp.Compare(a.drops.n, b.drops.n))
			})
			return true
		}
		return false
	}
	begin := f.beginnings()
	switch {
	case some(func(p *switchPort) bool { return p.roceDrops.rose() }):
		return result.Lossy, strings.TrimSpace(fmt.Sprintf("%s dropped %s in a queue that pauses or marks. %s", p.label(), p.roceDrops.some("packet"), begin))
	case some(func(p *switchPort) bool { return p.storming() || f.heaviest(p).heavy() }):
		return result.PFCBound, begin
	case some(func(p *switchPort) bool { return f.heaviest(p).unweighed() }):
		return Unknown, begin + " Without the uptime there is no telling whether they matter."
	case some(func(p *switchPort) bool { return p.drops.rose() }):
		return Unknown, fmt.Sprintf("%s dropped %s, and the dumps do not show whether RoCE's were among them.", p.label(), p.drops.some("packet"))
	case f.lacking(showsPauses) != nil:
		return Unknown, fmt.Sprintf("The dumps do not show whether pauses rose at %s.", f.lacking(showsPauses)[0])
	case f.lacking(showsDrops) != nil:
		return Unknown, fmt.Sprintf("The dumps do not show whether %s dropped packets.", f.lacking(showsDrops)[0])
	case !f.active():
		return Unknown, "No counter rose, so the dumps do not show a switch at work."
	}
	pauses := "Nothing paused."
	if len(f.origins) > 0 {
		pauses = "The pauses were too few to matter."
	}
	switch {
	case some(func(p *switchPort) bool { return p.marks.rose() }):
		return result.Healthy, "The switches marked packets, and no queue dropped any: congestion was met by ECN, as it should be. " + pauses
	case f.lacking(showsMarks) != nil:
		return Unknown, fmt.Sprintf("The dumps do not show whether marks rose at %s.", f.lacking(showsMarks)[0])
	}
	return result.Uncongested, "No queue marked or dropped a packet. " + pauses
}

// uncabled is a port whose pauses might be followed, if its peer were known.
func (o *origin) uncabled() bool { return o.cause == byUnknown && !o.inside && o.port.peer == "" }

func (f *fabric) diagnose(hosts []*hostDumps) {
	var slight, uncabled []string
	told := 0
	// Pauses can multiply on their way, and be slight only where they begin.
	grown := slices.ContainsFunc(f.ports, func(p *switchPort) bool { return f.heaviest(p).heavy() }) &&
		!slices.ContainsFunc(f.origins, func(o *origin) bool { return f.weigh(o.weighed, o.pauses).heavy() })
	for _, o := range f.origins {
		switch w := f.weigh(o.weighed, o.pauses); {
		case w.slight() && !grown && o.cause != result.ByStorm && o.pauses.whole:
			slight = append(slight, fmt.Sprintf("%s %s: %v", o.says(), o.weighed.label(), w))
		case o.uncabled():
			uncabled = append(uncabled, o.port.label()+" received "+o.pauses.some("pause"))
		case told < maxWhere:
			told++
			f.tell(o)
		}
	}
	report := func(severity result.Severity, code, message, fix string, places []string) {
		if places != nil {
			f.findings.add(severity, code, message, fix, places...)
		}
	}
	var lost, dropped, storms, reset, lone []string
	for _, p := range f.ports {
		if p.roceDrops.rose() {
			lost = append(lost, p.label()+" dropped "+p.roceDrops.some("packet"))
		}
		if p.drops.n > p.roceDrops.n {
			dropped = append(dropped, p.label()+" dropped "+p.drops.some("packet")+" in all")
		}
		if len(p.stormed) > 0 {
			storms = append(storms, p.label()+" was still in a storm at the last dump")
		} else if p.storms.rose() {
			storms = append(storms, p.label()+" detected "+p.storms.some("storm"))
		}
	}
	for _, sw := range f.switches {
		if f.sinceBoot {
			break
		}
		if sw.reset {
			reset = append(reset, sw.name)
		}
		if place := sw.unpaired(); place != "" {
			lone = append(lone, place)
		}
	}
	report(result.Error, seen.Loss, "Packets were dropped in a queue that pauses or marks, as RoCE's does.",
		"Where a watchdog dropped them, end the storm. Elsewhere check that PFC is on at both ends of the link, and that the headroom suits the cable.", lost)
	report(result.Warning, seen.Discards, "Ports dropped packets that may be of other traffic: at the ingress, or in a queue that neither paused nor marked.", "Check which queue RoCE's DSCP maps to.", dropped)
	report(result.Error, seen.Watchdog, "The PFC watchdog found a queue stuck in a pause.", "End the pauses where they begin. The watchdog only contains them.", storms)
	report(result.Warning, seen.NoCabling, "Pauses came in at ports whose peers are not known. If the peer is a host, they begin there. If it is a switch, they come from further on.",
		"Add each switch's LLDP neighbours to its dump, or give --cabling.", uncabled)
	report(result.Note, seen.PausesSlight, "There were too few pauses to call for a change.", "", slight)
	report(result.Warning, seen.CounterReset, "Counters were cleared or wrapped between the dumps. Others of the same switch may have passed their old values since, so none of its figures is given.",
		"Take a new pair of dumps, or give the later one alone for the totals since the clearing.", reset)
	report(result.Warning, seen.CounterMissing, "Some counters are in one dump only, so their rise is not known.", "Give the same commands to every switch, both times.", lone)
	report(result.Warning, seen.TableUnread, "Some files, or the output of some commands, were not understood and are left out.", "Give it whole, with its headings, as text and not as JSON.", f.unread(hosts))
	report(result.Note, seen.NoPauseCounters, "The dumps do not show the pauses of some ports.", "Add the switch's PFC counters.", f.lacking(showsPauses))
	report(result.Note, seen.NoMarkCounters, "The dumps do not show the marks of some ports.", "Add the switch's WRED or ECN counters. Some switches count marks only when told to.", f.lacking(showsMarks))
	report(result.Note, seen.NoLossCounters, "The dumps do not show the drops of some ports.", "Add the switch's queue counters.", f.lacking(showsDrops))
	if f.sinceBoot {
		f.findings.add(result.Note, seen.SinceBoot, "There is one dump of each switch, so its counts are totals since boot or the last clearing. They may be long past, and of different incidents.",
			"Take another dump in a minute, and give both. To weigh these pauses, give the uptime as --interval.")
	} else if !f.active() && reset == nil && lone == nil {
		f.findings.add(result.Note, seen.NothingMoved, "No counter moved. The switches were idle, or this is the same dump twice.", "")
	}
}

// unpaired names the first counter that is in one dump only, if any is.
func (sw *switchDump) unpaired() string {
	for _, p := range sw.ports {
		for _, s := range p.series {
			if !sw.twice {
				return sw.name + " was dumped once"
			} else if !sw.paired(s.earliest, s.latest) {
				return fmt.Sprintf("%s, first of all %s at %s", sw.name, s.label(), p.name)
			}
		}
	}
	return ""
}

// tell makes the finding of one origin.
func (f *fabric) tell(o *origin) {
	message := o.says()
	var places []string
	if o.inside {
		places = append(places, o.weighed.label()+" sent "+o.pauses.some("pause"))
	} else if o.pauses.rose() {
		places = append(places, o.port.label()+" received "+o.pauses.some("pause"))
	}
	if len(o.path) > 0 {
		places = append(places, "paused in turn: "+advice.List(labels(o.path)))
	}
	if len(o.reached) > 0 {
		places = append(places, "the pauses reached "+advice.List(o.reached))
	}
	switch o.cause {
	case result.ByStorm:
		fix := "Shut the port, or reset the host's NIC. No switch setting mends it."
		if !o.port.host {
			fix = "If that is a host, shut the port or reset its NIC. If it is a switch, add its dump."
		}
		f.findings.add(result.Error, seen.PauseStorm, message, fix, places...)
	case result.BySlowReceiver:
		f.findings.add(result.Warning, seen.SlowReceiver, message+" It took data more slowly than it came, or its NIC is stuck.",
			"Look at that host: its PCIe link, its memory, and its NIC's own counters. No switch setting mends it.", places...)
	case result.ByCycle:
		f.findings.add(result.Warning, seen.PauseRing, message+" That is a deadlock, or congestion at several places that pause each other.", "Take two dumps a few seconds apart: in a deadlock these ports send nothing.", places...)
	case byUnknown:
		f.findings.add(result.Warning, seen.Pauses, message, "If they come from a host, look at that host. If from a switch, add two whole dumps of it.", places...)
	default:
		f.tellCongestion(o, message, places)
	}
}

func (f *fabric) tellCongestion(o *origin, message string, places []string) {
	message += fmt.Sprintf(" The switch sent pauses, and too few came in at its other ports to explain them (%d are in the dumps)", len(o.sw.ports))
	switch {
	case o.port == nil:
		message += "."
	case o.byMarks:
		message += ", and this port marked most."
	default:
		message += ". Marks do not single out a port there, and this one sent most."
	}
	if o.rivals != nil {
		message += " It may also be " + advice.List(labels(o.rivals)) + "."
	}
	queues := slices.Concat(o.sw.ports, o.path)
	fix := "Add the switch's WRED or ECN counters, to see whether it marks before it pauses."
	if slices.ContainsFunc(queues, func(p *switchPort) bool { return p.marks.rose() }) {
		fix = "Packets were marked, and the senders did not slow in time. Check that DCQCN is on at their NICs, and that marking begins well below the pause threshold."
	} else if !slices.ContainsFunc(queues, func(p *switchPort) bool { return !p.marks.flat() }) {
		fix = "Have the switch mark before it pauses."
		f.findings.add(result.Warning, seen.PauseWithoutECN, o.sw.name+" paused and counted no mark, so nothing told the senders to slow down.",
			"Check that ECN is on in RoCE's queue, with thresholds below the pause threshold, and that the switch counts marks.")
	}
	f.findings.add(result.Warning, seen.PauseSource, message, fix, places...)
}
