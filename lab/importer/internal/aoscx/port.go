package aoscx

import (
	"slices"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/importer/internal/qos"
)

type port struct {
	*qos.Port
	c *config

	applied   map[string]qos.Value[string]
	untrusted qos.Source
	shut      bool

	watchdog   qos.Watchdog
	watchdogOn qos.Source
}

// port lays a port's own lines over its LAG's, and both over the global ones.
func (c *config) port(name string) *qos.Port {
	p := &port{Port: qos.NewPort(name), c: c, applied: map[string]qos.Value[string]{}}
	lines := *c.ports.Get(name)
	lines = slices.Concat(*c.ports.Get("lag" + c.in.Find(lines, "lag _").V), lines)
	for _, l := range slices.Concat(c.global, lines) {
		p.line(c.in.Statement(l))
	}
	p.Bound = !p.shut && slices.ContainsFunc(lines, func(l qos.Line) bool { return vocabulary.MatchString(l.Text) })

	if p.each(queues, p.queueLine) {
		for class, lines := range p.Routes[:wire.Priorities] {
			if lines == nil {
				p.Note(c.in.Absent(""), "the queue profile does not map local priority %d, which is taken to stay in queue %[1]d", class)
			}
		}
	}
	if !p.each(schedule, p.scheduleLine) && (c.in.Whole || p.applied[schedule].Said()) {
		for q := range p.Queues {
			p.Queues[q].Share = qos.Of(qos.Share{Strict: p.applied[schedule].V == "strict", Weight: 1, Relative: true}, qos.Default(system))
		}
	}
	if p.each(thresholds, p.thresholdLine) || c.in.Whole || c.in.Defines(thresholds) {
		p.Marking = c.in.Absent("no threshold profile with an ecn action is applied")
	}
	if !p.PFC.Said() && (c.in.Whole || c.ports.Has(name)) {
		p.PFC.From = c.in.Absent("the port has no flow-control priority")
	}
	switch {
	case p.watchdogOn.Said():
		// The defaults are those of the 10.08 Fundamentals Guide for the 8325.
		usual := qos.Of(100*units.Millisecond, qos.Default(system))
		p.watchdog.Detect, p.watchdog.Restore = p.watchdog.Detect.Or(usual), p.watchdog.Restore.Or(usual)
		p.watchdog.Action = qos.Of("drop", p.watchdogOn)
		p.Watchdog = qos.Of(&p.watchdog, p.watchdogOn)
	case p.PFC.Said():
		p.Watchdog.From = c.in.Absent("the port has no flow-control watchdog")
	}
	p.classify()
	return p.Port
}

func (p *port) line(s *qos.Statement) {
	switch {
	case s.Is("shutdown"), s.Is("no shutdown"):
		p.shut = len(s.Words) == 1
	case s.Is("speed _"):
		p.Speed = qos.Speed(s.Name(0))
	case s.Is("qos trust dscp"):
		p.Trust, p.untrusted = qos.Of(qos.DSCP, s.From), qos.Source{}
	case s.Is("qos trust cos"):
		p.Trust, p.untrusted = qos.Of(qos.PCP, s.From), qos.Source{}
	case s.Is("qos trust none"):
		p.untrusted = s.From
	case s.Take("qos dscp-map _ local-priority _"):
		p.DSCP[s.Int(0, 0, 63)] = qos.Of(s.Int(1, 0, 7), s.From)
		restOfMap(s)
	case s.Take("qos cos-map _ local-priority _"):
		p.PCP[s.Int(0, 0, 7)] = qos.Of(s.Int(1, 0, 7), s.From)
		restOfMap(s)
	case s.Take("apply qos"):
		for len(s.Words) >= 2 && slices.Contains([]string{thresholds, queues, schedule}, s.Words[0]) && s.Take("_ _") {
			p.applied[s.Args[0]] = s.Name(1)
		}
		s.Rest()
	case s.Is("flow-control priority rx|tx _ ..."):
		p.Note(s.From, "PFC in one direction only is not lossless, and is left out")
	case s.Is("flow-control priority rxtx _ ..."), s.Is("flow-control priority _ ..."):
		for _, priority := range s.List(s.Args, 7) {
			p.Lossless(priority, s.From)
		}
	case s.Is("no flow-control priority rxtx _ ..."), s.Is("no flow-control priority _ ...") && s.Args[0][0]-'0' < 10:
		for _, priority := range s.List(s.Args, 7) {
			p.PFC.V &^= wire.Priority(priority).Set()
			p.Keep(s.From)
		}
	case s.Is("no flow-control watchdog"):
		p.watchdogOn = qos.Source{}
		p.Keep(s.From)
	case s.Is("flow-control watchdog"):
		p.watchdogOn = s.From
	case s.Is("flow-control watchdog timeout _ resume _"):
		p.watchdog.Detect, p.watchdog.Restore = p.c.in.Millis(s.Name(0)), p.c.in.Millis(s.Name(1))
	case s.Is("qos pool _ lossless size _ percent ..."):
		p.Note(s.From, "the lossless pool is %d%% of a buffer whose size the file does not give; --buffer SIZE gives the pool's size", s.Percent(1).V)
	case s.Is("lag|speed ..."):
	default:
		p.c.in.Unknown(s.Line)
	}
}

// restOfMap lists a map's entry that also demotes or rewrites its frames.
func restOfMap(s *qos.Statement) {
	s.Take("color green")
	s.Take("name ...")
	s.Rest()
}

// each reads the applied profile of one kind, and reports whether there is one.
func (p *port) each(kind string, line func(*qos.Statement)) bool {
	name := p.c.in.Applied(kind, p.applied[kind])
	key := kind + " " + name.V
	p.Keep(name.From)
	if (name.V == "factory-default" || name.V == "strict") && !p.c.profiles.Has(key) || !p.c.in.Use(kind, name) {
		return false
	}
	if kind == thresholds {
		for q := range p.Queues {
			p.Queues[q].Site.Profile = name.V
		}
	}
	for _, l := range *p.c.profiles.Get(key) {
		line(p.c.in.Statement(l))
	}
	return true
}

func (p *port) queueLine(s *qos.Statement) {
	switch {
	case s.Is("map queue _ local-priority _"):
		for _, class := range s.List(s.Args[1:], 7) {
			p.Route(class, s.Int(0, 0, qos.Queues-1), s.From)
		}
	case !s.Is("name queue ..."):
		p.c.in.Unknown(s.Line)
	}
}

func (p *port) scheduleLine(s *qos.Statement) {
	switch {
	case s.Take("strict queue _"):
		p.Queues[s.Int(0, 0, qos.Queues-1)].Share = qos.Of(qos.Share{Strict: true}, s.From)
	case s.Take("dwrr|wfq queue _ weight _"), s.Take("min-bandwidth queue _ percent _"):
		p.Queues[s.Int(0, 0, qos.Queues-1)].Share = qos.Of(qos.Share{Weight: float64(s.Int(1, 0, 1023)), Relative: true}, s.From)
	}
	s.Rest()
}

func (p *port) thresholdLine(s *qos.Statement) {
	if !s.Take("queue _ action") {
		s.Rest()
		return
	}
	q := &p.Queues[s.Int(0, 0, qos.Queues-1)]
	switch {
	case s.Take("ecn all"), s.Take("ecn"):
		q.Mark = curve(s)
	case s.Take("wred-non-resp|wred green|all"): // RoCEv2 is UDP, which the switch counts as not responsive
		q.Drop = curve(s)
	case s.Is("wred-resp ..."), s.Is("wred-non-resp|wred yellow|red ..."):
		p.Note(s.From, "this drops TCP or demoted frames, not RoCE, and is left out")
	default:
		s.Rest()
	}
}

func curve(s *qos.Statement) *qos.Curve {
	c := &qos.Curve{Percent: qos.Of(100, qos.Default(system).With("the line gives no probability"))}
	for {
		switch {
		case s.Take("threshold _ _"):
			c.Min, c.Max, c.Percent = s.Depth(), s.Depth(), qos.Of(100, s.From.With("a step"))
		case s.Take("min-threshold _ _"):
			c.Min = s.Depth()
		case s.Take("max-threshold _ _"):
			c.Max = s.Depth()
		case s.Take("max-prob _ percent"):
			c.Percent = s.Percent(0)
		default:
			s.Rest()
			if !c.Min.Said() || !c.Max.Said() {
				c.Lacks = s.From.Say("this line needs a threshold, or both min-threshold and max-threshold")
			}
			return c
		}
	}
}

func (p *port) classify() {
	p.PauseByPCP(qos.Swapped)
	if p.c.in.Whole && !p.Trust.Said() && !p.untrusted.Said() {
		p.untrusted = qos.Default(system)
		p.Note(p.c.in.Absent(""), "there is no qos trust, so AOS-CX trusts nothing and puts every frame in one queue")
	}
	if p.Trust.Said() || p.untrusted.Said() || p.applied[queues].Said() || slices.ContainsFunc(p.DSCP[:], qos.Value[int].Said) {
		p.FillMaps(qos.Swapped, qos.Default(system))
	}
	if p.untrusted.Said() {
		p.Keep(p.PCP[0].From)
		p.TrustNothing(p.PCP[0].V, p.untrusted)
	}
}
