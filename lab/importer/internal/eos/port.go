package eos

import (
	"slices"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/importer/internal/qos"
)

// port gathers what finish needs to complete a qos.Port.
type port struct {
	*qos.Port
	c *config

	profiled, shut bool
	// holder is the heading of the block that is being read, and queueWord how the last named a queue.
	holder, queueWord string
	// modeTrust is the trust that goes with a switched or a routed port.
	modeTrust  qos.Value[qos.Trust]
	untrusted  qos.Source
	defaultCoS int
	policy     qos.Value[string]

	pfcOn, allOff qos.Source
	noDrop        qos.Value[wire.PrioritySet]
	noDropLines   [wire.Priorities]qos.Source

	watchdog, fallback qos.Watchdog
	watchdogOn         qos.Value[bool]

	roundRobin [qos.Queues]qos.Source
	percent    [qos.Queues]qos.Value[int]
}

func (c *config) newPort(name string) *port { return &port{Port: qos.NewPort(name), c: c} }

// block reads the lines of a profile or an interface. A line's own words say
// whether it belongs to a queue, so indentation is not needed.
func (p *port) block(lines []qos.Line) {
	const none, multicast = -1, -2
	queue := none
	var heading qos.Source
	for _, l := range lines {
		switch s := p.c.in.Statement(l); {
		case s.Is("tx-queue|uc-tx-queue _"):
			queue, heading = s.Int(0, 0, qos.Queues-1), l.From
			p.queueWord = strings.ToLower(l.Words[0])
		case s.Is("mc-tx-queue _"):
			queue = multicast
		case s.Is("exit"):
			queue = none
		case s.Is("random-detect ecn count"), s.Is("dcbx mode _"), p.portLine(s):
		case queue == multicast:
		case queue >= 0:
			p.Through(l.From, heading)
			was := p.Queues[queue].Mark
			if p.queueLine(s, queue); p.Queues[queue].Mark != was {
				p.Queues[queue].Site = qos.Site{Profile: p.c.headings[l.From], Holder: p.holder, Words: p.queueWord}
			}
		case s.Is("random-detect ecn delay threshold _ _"):
			for q := range p.Queues {
				p.Queues[q].Mark, p.Queues[q].Site = byDelay(s), qos.Site{Holder: p.holder}
			}
			p.Note(l.From, "marking by delay names no queue, so it is taken to cover them all, as a step at the depth that the port drains in that time")
		default:
			p.c.in.Unknown(l)
		}
	}
}

func byDelay(s *qos.Statement) *qos.Curve {
	depth := s.Depth()
	return &qos.Curve{Min: depth, Max: depth, Percent: qos.Of(100, s.From.With("a step"))}
}

func (p *port) portLine(s *qos.Statement) bool {
	switch {
	case s.Is("speed forced _"), s.Is("speed _"):
		p.Speed = qos.Speed(s.Name(0))
	case s.Is("shutdown"), s.Is("no shutdown"):
		p.shut = len(s.Words) == 1
	case s.Is("no switchport"):
		p.modeTrust = qos.Of(qos.DSCP, qos.Default(system).With("EOS default on a routed port"))
	case s.Is("switchport ..."):
		p.modeTrust = qos.Of(qos.PCP, qos.Default(system).With("EOS default on a switched port"))
	case s.Is("qos trust dscp"):
		p.Trust, p.untrusted = qos.Of(qos.DSCP, s.From), qos.Source{}
	case s.Is("qos trust cos"):
		p.Trust, p.untrusted = qos.Of(qos.PCP, s.From), qos.Source{}
	case s.Is("no qos trust"):
		p.untrusted = s.From
	case s.Is("qos cos _"):
		p.defaultCoS = s.Int(0, 0, 7)
		p.Note(s.From, "untagged frames get CoS %d on a port that trusts CoS; rocelab gives them priority 0", p.defaultCoS)
	case s.Is("service-policy type qos|quality-of-service input _"):
		p.policy = s.Name(0)
	case s.Is("priority-flow-control on"), s.Is("priority-flow-control mode on"):
		p.pfcOn = s.From
	case s.Is("no priority-flow-control"), s.Is("no priority-flow-control on"):
		p.pfcOn = qos.Source{}
		p.Keep(s.From)
	case s.Is("priority-flow-control priority _ no-drop"):
		p.noDrop = qos.Of(p.noDrop.V|wire.Priority(s.Int(0, 0, 7)).Set(), s.From)
		p.noDropLines[s.Int(0, 0, 7)] = s.From
	case s.Is("priority-flow-control priority _ drop"), s.Is("no priority-flow-control priority _ ..."):
		if priority := s.Int(0, 0, 7); p.noDropLines[priority].Said() {
			p.noDrop.V &^= wire.Priority(priority).Set()
			p.noDropLines[priority] = qos.Source{}
			p.Keep(s.From)
		}
	case s.Is("priority-flow-control pause watchdog"):
		p.watchdogOn = qos.Of(true, s.From)
	case s.Is("no priority-flow-control pause watchdog"):
		p.watchdogOn = qos.Of(false, s.From)
	case s.Take("priority-flow-control pause watchdog port"):
		p.watchdogWords(s, &p.watchdog)
	case s.Is("service-profile|channel-group|speed ..."), s.Is("flowcontrol _ off"):
	case s.Is("qos dscp _"): // the DSCP of frames that have none
	default:
		return false
	}
	return true
}

func (p *port) queueLine(s *qos.Statement, queue int) {
	switch {
	case s.Is("no priority"):
		p.roundRobin[queue] = s.From
	case s.Is("priority strict"):
		p.roundRobin[queue] = qos.Source{}
		p.Queues[queue].Share = qos.Of(qos.Share{Strict: true}, s.From)
	case s.Is("bandwidth percent _"):
		p.percent[queue] = s.Percent(0)
	case s.Is("no random-detect ecn"):
		p.Queues[queue].Mark = nil
		p.Keep(s.From)
	case s.Is("random-detect ecn delay threshold _ _"):
		p.Queues[queue].Mark = byDelay(s)
	case s.Take("random-detect ecn"):
		p.Queues[queue].Mark = s.RandomDetect(p.Port, system)
	case s.Take("random-detect drop drop-precedence 1|2"): // frames that a policer has demoted
	case s.Take("random-detect drop drop-precedence 0"), s.Take("random-detect drop"):
		p.Queues[queue].Drop = s.RandomDetect(p.Port, system)
	default:
		p.c.in.Unknown(s.Line)
	}
}

func (p *port) watchdogWords(s *qos.Statement, w *qos.Watchdog) {
	seconds := func() qos.Value[units.Time] {
		t, err := units.ParseTime(s.Args[0] + "s")
		if err != nil {
			p.c.in.Fail(s.From, "%.20q is not a number of seconds", s.Args[0])
		}
		return qos.Of(t, s.From)
	}
	for {
		switch {
		case s.Take("timeout _"):
			w.Detect = seconds()
		case s.Take("recovery-time _"):
			w.Restore = seconds()
		case s.Take("action drop"):
			w.Action = qos.Of("drop", s.From)
		case s.Take("action no-drop"):
			w.Action = qos.Of("forward", s.From)
		case s.Take("action notify-only"):
			w.Action = qos.Of("alert", s.From)
		case s.Take("timer|default"):
		case s.Take("polling-interval auto"):
			p.Note(s.From, "EOS picks this polling interval itself, so it is left out: rocelab's watchdog fires at the timeout exactly")
		case s.Take("polling-interval _"):
			w.Poll = seconds()
		case s.Take("forced"):
			p.Note(s.From, "forced recovery is not told apart from the usual kind")
		default:
			s.Rest()
			return
		}
	}
}

func (p *port) global(s *qos.Statement) {
	last := len(s.Words) - 1
	switch {
	case s.Is("qos map dscp|cos ...") && last >= 6 && s.Words[last-1] == "traffic-class":
		class := qos.Of(p.c.in.Int(qos.Of(s.Words[last], s.From), 0, 7), s.From)
		codes := p.DSCP[:]
		if s.Words[2] == "cos" {
			codes = p.PCP[:]
		}
		for _, code := range s.List(s.Words[3:last-2], len(codes)-1) {
			codes[code] = class
		}
	case s.Is("qos map traffic-class ...") && last >= 6 && (s.Words[last-1] == "tx-queue" || s.Words[last-1] == "uc-tx-queue"):
		for _, class := range s.List(s.Words[3:last-2], 7) {
			p.Route(class, p.c.in.Int(qos.Of(s.Words[last], s.From), 0, qos.Queues-1), s.From)
		}
	case s.Is("qos map traffic-class ...") && s.Has("dscp"):
		p.Note(s.From, "this rewrites the DSCP of frames that leave; it classifies nothing, and is left out")
	case s.Is("qos map traffic-class ...") && (s.Has("cos") || s.Has("mc-tx-queue")):
	case s.Is("priority-flow-control all off"):
		p.allOff = s.From
	case s.Take("priority-flow-control pause watchdog"):
		p.watchdogWords(s, &p.fallback)
	default:
		p.c.in.Unknown(s.Line)
	}
}

func (p *port) finish() {
	in := p.c.in
	// A port's block is the place for ECN and PFC, so their absence from it counts.
	shown := in.Whole || p.Name != "" || in.Defines(profile)
	if shown {
		p.Marking = in.Absent("no queue of the port has random-detect ecn")
		p.PFC = qos.Of(wire.PrioritySet(0), in.Absent("the port has no priority-flow-control priority"))
	}
	switch {
	case p.allOff.Said():
		p.PFC.From = p.allOff
	case p.pfcOn.Said() && p.noDrop.V != 0:
		p.PFC = p.noDrop
		p.Keep(p.pfcOn)
		p.Keep(p.noDropLines[:]...)
	case p.noDrop.V != 0:
		p.Note(p.noDrop.From, "a no-drop priority does nothing without priority-flow-control on")
	}
	p.classify()
	p.schedule()

	w := qos.Watchdog{
		Detect:  p.watchdog.Detect.Or(p.fallback.Detect),
		Restore: p.watchdog.Restore.Or(p.fallback.Restore),
		Poll:    p.watchdog.Poll.Or(p.fallback.Poll),
		Action:  p.watchdog.Action.Or(p.fallback.Action),
	}
	switch {
	case p.watchdogOn.Said() && !p.watchdogOn.V:
		p.Watchdog.From = p.watchdogOn.From
	case w.Detect.V != 0:
		p.Watchdog = qos.Of(&w, w.Detect.From)
		p.Through(w.Detect.From, p.watchdogOn.From)
		if !w.Action.Said() {
			p.Note(w.Detect.From, "the watchdog has no action, so EOS shuts the port on a storm, which rocelab does not model")
		}
	case in.Whole:
		p.Watchdog.From = in.Absent("no watchdog timeout is set")
	}
}

func (p *port) classify() {
	in := p.c.in
	if in.Whole {
		p.modeTrust = p.modeTrust.Or(qos.Of(qos.PCP, qos.Default(system).With("EOS default on a switched port")))
	}
	p.Trust = p.Trust.Or(p.modeTrust)
	known := p.Trust.Said() || p.untrusted.Said() || slices.ContainsFunc(p.DSCP[:], qos.Value[int].Said)

	p.PauseByPCP(qos.Swapped)
	if known {
		p.FillMaps(qos.Swapped, qos.Default(system))
	}
	if p.untrusted.Said() {
		p.TrustNothing(p.PCP[p.defaultCoS].V, p.untrusted)
	}
	name := in.Applied(policy, p.policy)
	switch {
	case p.c.policyMaps.Has(name.V) && in.Use(policy, name):
		p.FillMaps(qos.Swapped, qos.Default(system))
		p.Keep(name.From)
		p.applyPolicy(*p.c.policyMaps.Get(name.V))
	case name.Said():
		p.Note(name.From, "policy-map %.60s is not in the file; whatever it classifies is left out", name.V)
	}
}

// applyPolicy follows the classes that match a DSCP or CoS and set a traffic
// class. The first class that matches wins.
func (p *port) applyPolicy(lines []qos.Line) {
	var (
		class       qos.Value[string]
		dscps, pcps = p.DSCP, p.PCP
		setDSCP     [64]bool
		setPCP      [wire.Priorities]bool
	)
	for _, l := range lines {
		s := p.c.in.Statement(l)
		if s.Is("class _") {
			class = s.Name(0)
			continue
		}
		if !s.Is("set traffic-class _") || !p.c.classMaps.Has(class.V) {
			if !s.Is("exit") {
				p.c.in.Unknown(l)
			}
			continue
		}
		to := qos.Of(s.Int(0, 0, 7), l.From)
		p.Through(l.From, class.From)
		assign := func(match qos.Source, codes []int, table []qos.Value[int], set []bool) {
			// Each match stands for itself, so that one which loses to an earlier class is not taken as used.
			to := to
			to.From.Item = match.Line
			p.Through(to.From, l.From, match)
			for _, code := range codes {
				if !set[code] {
					table[code], set[code] = to, true
				}
			}
		}
		for _, l := range *p.c.classMaps.Get(class.V) {
			switch m := p.c.in.Statement(l); {
			case m.Is("match dscp ...") && !m.Has("ecn"):
				assign(l.From, m.List(m.Args, 63), dscps[:], setDSCP[:])
			case m.Is("match cos ..."):
				assign(l.From, m.List(m.Args, 7), pcps[:], setPCP[:])
			case !m.Is("exit"):
				p.c.in.Unknown(l)
			}
		}
	}
	if first := slices.Index(setDSCP[:], true); first >= 0 && p.Trust.V == qos.PCP {
		// The policy outranks trust, and untagged frames that it misses get the port's CoS.
		for dscp, set := range setDSCP {
			if !set {
				dscps[dscp] = pcps[p.defaultCoS]
			}
		}
		p.Trust = qos.Of(qos.DSCP, dscps[first].From)
	}
	p.DSCP, p.PCP = dscps, pcps
}

// schedule follows EOS: queues are strict down to the first with "no priority",
// and those from there down that name no share split what the others leave.
func (p *port) schedule() {
	top := -1
	for q, from := range p.roundRobin {
		if from.Said() {
			top = q
		}
	}
	if top < 0 && !p.profiled && !p.c.in.Whole {
		return
	}
	left, unnamed := 100, 0
	for _, percent := range p.percent[:top+1] {
		left -= percent.V
		if !percent.Said() {
			unnamed++
		}
	}
	for q := range p.Queues {
		share := &p.Queues[q].Share
		if q == top {
			p.Keep(p.roundRobin[q])
		}
		p.Through(p.percent[q].From, p.roundRobin[q])
		switch {
		case q > top:
			*share = share.Or(qos.Of(qos.Share{Strict: true}, qos.Default(system)))
			if p.percent[q].Said() {
				p.Note(p.percent[q].From, "queue %d is strict, so its bandwidth percent has no effect", q)
			}
		case p.percent[q].Said():
			*share = qos.Of(qos.Share{Weight: float64(p.percent[q].V)}, p.percent[q].From)
		default:
			*share = qos.Of(qos.Share{Weight: float64(max(left, 0)) / float64(unnamed)}, p.roundRobin[top].With("an equal part of what is left"))
		}
	}
}
