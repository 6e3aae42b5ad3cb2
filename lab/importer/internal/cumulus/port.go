package cumulus

import (
	"slices"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/importer/internal/qos"
)

// port uses a switch priority as its class, and a traffic class as its queue.
type port struct {
	*qos.Port
	c     *config
	bound map[string]qos.Value[string]
	// roce is said where `qos roce` is on, which implies a whole profile.
	roce qos.Source
}

func (c *config) port(name string) *qos.Port {
	p := &port{Port: qos.NewPort(name), c: c, bound: map[string]qos.Value[string]{}}
	if c.roce.Said() && c.roce.V != "off" {
		p.roce = c.roce.From.With("part of the RoCE profile")
	}
	// Global settings make every port a QoS port.
	p.Bound = p.roce.Said() || slices.ContainsFunc(features, func(f string) bool { return c.profiles.Has(f + " " + global) })
	var watchdog qos.Source
	shut := false
	for _, l := range *c.ports.Get(name) {
		s := c.in.Statement(l)
		p.Bound = p.Bound || s.Is("qos ...")
		switch {
		case s.Is("link speed _"):
			p.Speed = qos.Speed(s.Name(0))
		case s.Is("link ..."):
			shut = s.Is("link state down")
		case s.Is("qos pfc-watchdog"), s.Is("qos pfc-watchdog state enable|enabled"):
			watchdog = l.From
		case s.Is("qos pfc-watchdog state disable|disabled"):
			watchdog = qos.Source{}
			p.Keep(l.From)
		case (s.Is("qos _ profile _") || s.Is("qos _ _")) && slices.Contains(features, s.Args[0]):
			p.bound[s.Args[0]] = s.Name(1)
		default:
			c.in.Unknown(l)
		}
	}
	p.Bound = p.Bound && !shut
	p.mapping()
	p.queueMapping()
	p.pfc()
	p.marking()
	p.scheduler()
	p.watchdog(watchdog)
	return p.Port
}

// profile returns the statements of the port's profile for a feature, whether
// that is the global one, and whether the files speak of the feature at all.
func (p *port) profile(feature string) (statements []*qos.Statement, isGlobal, shown bool) {
	in, kind := p.c.in, feature+" profile"
	name := in.Applied(kind, p.bound[feature])
	p.Keep(name.From)
	if name.V == global || !in.Use(kind, name) {
		name.V = global
	}
	if feature == "congestion-control" {
		for q := range p.Queues {
			p.Queues[q].Site.Profile = name.V
		}
	}
	for _, l := range *p.c.profiles.Get(feature + " " + name.V) {
		statements = append(statements, in.Statement(l))
	}
	return statements, name.V == global, statements != nil || in.Whole || p.c.roce.Said() || in.Defines(kind) || p.c.shown[feature]
}

func (p *port) mapping() {
	statements, isGlobal, shown := p.profile("mapping")
	if !shown {
		return
	}
	from := qos.Default(system)
	trust, untrusted := qos.Of("l2", from), qos.Value[int]{}
	if isGlobal && p.roce.Said() {
		from, trust = p.roce, qos.Of("both", p.roce)
	}
	for _, s := range statements {
		switch {
		case s.Is("trust l2|l3|both|port"):
			trust = qos.Of(s.Words[1], s.From)
		case s.Is("port-default-sp _"):
			untrusted = qos.Of(s.Int(0, 0, 7), s.From)
		case s.Is("dscp|pcp _ switch-priority _"):
			codes := p.DSCP[:]
			if s.Words[0] == "pcp" {
				codes = p.PCP[:]
			}
			for _, code := range s.List(s.Args[:1], len(codes)-1) {
				codes[code] = qos.Of(s.Int(1, 0, 7), s.From)
			}
		default:
			s.Rest()
		}
	}
	p.FillMaps(qos.InOrder, from)
	switch trust.V {
	case "port":
		p.TrustNothing(untrusted.V, trust.From)
		p.Keep(untrusted.From)
	case "l2":
		p.Trust = qos.Of(qos.PCP, trust.From)
	default:
		p.Trust = qos.Of(qos.DSCP, trust.From)
	}
}

func (p *port) queueMapping() {
	if p.roce.Said() {
		for _, priority := range []int{1, 2, 4, 5, 7} {
			p.Classes[priority].Queue = 0
		}
	}
	statements, _, _ := p.profile("egress-queue-mapping")
	for _, s := range statements {
		if !s.Is("switch-priority _ traffic-class _") {
			s.Rest()
			continue
		}
		for _, priority := range s.List(s.Args[:1], 7) {
			p.Route(priority, s.Int(1, 0, qos.Queues-1), s.From)
		}
		p.FillMaps(qos.InOrder, qos.Default(system))
	}
}

func (p *port) pfc() {
	statements, isGlobal, shown := p.profile("pfc")
	if !shown {
		return
	}
	p.PFC.From = p.c.in.Absent("no PFC profile of the port names a switch priority")
	var size, below qos.Value[units.Bytes]
	var oneWay, none qos.Source
	var enabled []qos.Source
	for _, s := range statements {
		switch {
		case s.Is("switch-priority none"):
			none = s.From
			p.PFC = qos.Of(wire.PrioritySet(0), none)
		case s.Is("switch-priority _"):
			for _, priority := range s.List(s.Args, 7) {
				p.Lossless(priority, s.From)
			}
		case s.Is("xoff-threshold _"):
			p.PauseAt = s.Bytes(0)
		case s.Is("xon-threshold _"):
			below = s.Bytes(0)
		case s.Is("port-buffer _"):
			size = s.Bytes(0)
		case s.Is("tx|rx disable"):
			oneWay = s.From
		case s.Is("tx|rx enable"):
			enabled = append(enabled, s.From)
		case s.Is("cable-length _"):
			p.Note(s.From, "the switch sizes its headroom for %dm of cable; rocelab sizes it for the scenario's link", s.Int(0, 0, 1_000_000))
		default:
			s.Rest()
		}
	}
	if p.PFC.V == 0 && isGlobal && p.c.roce.V == "lossless" && !none.Said() {
		p.Lossless(3, p.roce)
	}
	p.Through(p.PFC.From, enabled...)
	if oneWay.Said() && p.PFC.V != 0 {
		p.PFC = qos.Of(wire.PrioritySet(0), oneWay)
		p.Note(oneWay, "PFC in one direction only is not lossless, and is read as off")
	}
	if below.Said() && below.V < p.PauseAt.V {
		p.ResumeAt = qos.Of(p.PauseAt.V-below.V, below.From.With("xoff-threshold less xon-threshold"))
	}
	if p.PauseAt.Said() && size.V > p.PauseAt.V {
		p.Headroom = qos.Of(size.V-p.PauseAt.V, size.From.With("port-buffer less xoff-threshold"))
	}
}

func (p *port) marking() {
	statements, isGlobal, shown := p.profile("congestion-control")
	if !shown {
		return
	}
	p.Marking = p.c.in.Absent("no traffic class of the port has ECN")
	var curves [qos.Queues]*qos.Curve
	var noECN, red [qos.Queues]bool
	var flags [qos.Queues][]qos.Source
	start := func(q int, from qos.Source) *qos.Curve {
		if curves[q] == nil {
			curves[q] = &qos.Curve{Min: qos.Of(qos.Depth{Bytes: 150_000}, from), Max: qos.Of(qos.Depth{Bytes: 1_500_000}, from), Percent: qos.Of(100, from)}
		}
		return curves[q]
	}
	switch {
	case isGlobal && p.roce.Said():
		start(0, p.roce)
		start(3, p.roce)
	case isGlobal && statements == nil && !p.c.onlyGroups:
		start(0, qos.Default(system))
	}
	for _, s := range statements {
		// "only" is not NVUE: the other forms use it for their full list of classes.
		if s.Is("only ...") {
			p.Keep(s.From)
			queues := s.List(s.Args, qos.Queues-1)
			for q := range curves {
				if start(q, qos.Default(system)); !slices.Contains(queues, q) {
					curves[q] = nil
				}
			}
			continue
		}
		if !s.Take("traffic-class _") {
			s.Rest()
			continue
		}
		for _, q := range s.List(s.Args, qos.Queues-1) {
			switch curve := start(q, qos.Default(system)); {
			case s.Is("min-threshold|min-threshold-bytes _"):
				curve.Min = qos.Of(qos.Depth{Bytes: s.Bytes(0).V}, s.From)
			case s.Is("max-threshold|max-threshold-bytes _"):
				curve.Max = qos.Of(qos.Depth{Bytes: s.Bytes(0).V}, s.From)
			case s.Is("probability _"):
				curve.Percent = s.Percent(0)
			case s.Is("ecn enable|disable"):
				noECN[q], flags[q] = s.Words[1] == "disable", append(flags[q], s.From)
			case s.Is("red enable|disable"):
				red[q], flags[q] = s.Words[1] == "enable", append(flags[q], s.From)
			default:
				s.Rest()
			}
		}
	}
	for q, curve := range curves {
		p.Keep(flags[q]...)
		// With both, the switch marks what it can, and drops the rest early.
		if !noECN[q] {
			p.Queues[q].Mark = curve
		}
		if red[q] {
			p.Queues[q].Drop = curve
		}
	}
}

func (p *port) scheduler() {
	statements, isGlobal, shown := p.profile("egress-scheduler")
	var modes [qos.Queues]qos.Source
	switch {
	case isGlobal && p.roce.Said():
		p.Queues[0].Share = qos.Of(qos.Share{Weight: 50}, p.roce)
		p.Queues[3].Share = qos.Of(qos.Share{Weight: 50}, p.roce)
		p.Queues[6].Share = qos.Of(qos.Share{Strict: true}, p.roce)
	case shown && statements == nil:
		for q := range p.Queues {
			p.Queues[q].Share = qos.Of(qos.Share{Weight: float64(12 + q%2)}, qos.Default(system))
		}
	}
	for _, s := range statements {
		if !s.Take("traffic-class _") {
			s.Rest()
			continue
		}
		for _, q := range s.List(s.Args, qos.Queues-1) {
			switch share := &p.Queues[q].Share; {
			case s.Is("mode strict|dwrr"):
				if s.Words[1] == "dwrr" {
					p.Through(s.From, share.From)
					modes[q] = s.From
				}
				share.V.Strict, share.From = s.Words[1] == "strict", s.From
			case s.Is("bw-percent _"):
				p.Through(s.From, modes[q])
				*share = qos.Of(qos.Share{Weight: float64(s.Percent(0).V)}, s.From)
			default:
				s.Rest()
			}
		}
	}
}

// watchdog fires after so many polls, and restores after one without a pause.
func (p *port) watchdog(on qos.Source) {
	poll, polls := qos.Of(100*units.Millisecond, qos.Default(system)), qos.Of(3, qos.Default(system))
	for _, l := range p.c.watchdog {
		switch s := p.c.in.Statement(l); {
		case s.Is("polling-interval _"):
			poll = p.c.in.Millis(s.Name(0))
		case s.Is("robustness _"):
			polls = qos.Of(s.Int(0, 1, 1000), l.From)
		default:
			s.Rest()
		}
	}
	if polls.From.Assumed {
		polls.From = poll.From
	}
	switch {
	case on.Said():
		p.Watchdog = qos.Of(&qos.Watchdog{Detect: qos.Of(poll.V*units.Time(polls.V), polls.From), Restore: poll, Action: qos.Of("drop", on)}, on)
		if !poll.From.Assumed {
			p.Watchdog.V.Poll = poll
		}
	case p.c.in.Whole:
		p.Watchdog.From = p.c.in.Absent("the port has no qos pfc-watchdog")
	}
}
