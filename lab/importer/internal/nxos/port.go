package nxos

import (
	"regexp"
	"slices"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/importer/internal/qos"
)

type port struct {
	*qos.Port
	c *config

	// policies holds the name bound for each type and direction.
	policies   map[string]qos.Value[string]
	mode       qos.Value[string]
	shut       bool
	matchesCoS qos.Source
	// noDrop holds the pause line of each qos-group that has one.
	noDrop  [qos.Queues]qos.Source
	buffers [qos.Queues]buffer

	watchdogOn qos.Value[bool]
	// The watchdog's times are multiples of its interval, in milliseconds.
	interval, shutdown, restore qos.Value[int]
}

// buffer is the thresholds of a pause line.
type buffer struct{ size, pauseAt, resumeAt qos.Value[units.Bytes] }

// port lays a port's own lines over its port channel's, and both over system qos.
func (c *config) port(name string) *qos.Port {
	p := &port{Port: qos.NewPort(name), c: c, policies: map[string]qos.Value[string]{}}
	for _, l := range slices.Concat(c.global, c.systemQoS) {
		p.line(c.in.Statement(l))
	}
	// The watchdog runs only where it is on both globally and on the port.
	globally := p.watchdogOn
	p.watchdogOn = qos.Value[bool]{}
	lines := p.inherit(*c.ports.Get(name), 0)
	lines = slices.Concat(p.inherit(*c.ports.Get("port-channel" + c.in.Find(lines, "channel-group _ ...").V), 0), lines)
	for _, l := range lines {
		p.line(c.in.Statement(l))
		p.Bound = p.Bound || vocabulary.MatchString(l.Text)
	}
	p.Bound = p.Bound && !p.shut

	shown := c.in.Whole || name != ""
	if p.each(classify, "input", p.classifyLine) || shown && c.in.Defines(kind(classify)) || c.in.Whole {
		p.finishMaps()
	}
	p.each(network, "", p.networkLine)
	p.each(queuing, "input", p.pauseLine)
	if p.each(queuing, "output", p.queueLine) || c.in.Whole || len(c.systemQoS) > 0 || c.in.Defines(kind(queuing)) {
		p.Marking = c.in.Absent("no queuing policy of the port has random-detect with ecn")
	}
	if shown || c.in.Defines(kind(network)) {
		p.finishPFC()
	}
	p.finishBuffers()
	p.finishWatchdog(globally)
	return p.Port
}

// inherit puts the lines of a block's port profile before its own.
func (p *port) inherit(lines []qos.Line, depth int) []qos.Line {
	const deepest = 8
	in := p.c.in
	switch name := in.Find(lines, "inherit port-profile _"); {
	case !name.Said():
	case !p.c.profiles.Has(name.V):
		in.Undefined("port-profile", name)
	case depth == deepest:
		in.Fail(name.From, "port profiles inherit from each other more than %d deep", deepest)
	case !in.Find(*p.c.profiles.Get(name.V), "state enabled").Said():
		p.Note(name.From, "port-profile %.60s lacks state enabled, so it has no effect", name.V)
	default:
		return slices.Concat(p.inherit(*p.c.profiles.Get(name.V), depth+1), lines)
	}
	return lines
}

func (p *port) line(s *qos.Statement) {
	switch {
	case s.Is("speed _"):
		p.Speed = qos.Speed(s.Name(0))
	case s.Is("shutdown"), s.Is("no shutdown"):
		p.shut = len(s.Words) == 1
	case s.Is("service-policy type network-qos _"):
		p.policies[network] = s.Name(0)
	case s.Is("service-policy type _ _ _ ..."):
		p.policies[s.Args[0]+s.Args[1]] = s.Name(2)
	case s.Is("service-policy input _ ..."):
		p.policies[classify+"input"] = s.Name(0)
	case s.Is("priority-flow-control mode _ ..."):
		p.mode = qos.Of(strings.ToLower(s.Args[0]), s.From)
	case s.Is("no priority-flow-control mode ..."):
		p.mode = qos.Of("off", s.From)
	case s.Is("priority-flow-control watch-dog-interval on|off ..."):
		p.watchdogOn = qos.Of(s.Words[2] == "on", s.From)
		s.Words = s.Args
		s.Rest()
	case s.Is("priority-flow-control watch-dog interval _"):
		p.interval = qos.Of(s.Int(0, 1, 60_000), s.From)
	case s.Is("priority-flow-control watch-dog shutdown-multiplier _"):
		p.shutdown = qos.Of(s.Int(0, 1, 100), s.From)
	case s.Is("priority-flow-control auto-restore multiplier _"):
		p.restore = qos.Of(s.Int(0, 0, 100), s.From)
	case s.Is("channel-group|speed|inherit|state ..."), s.Is("flowcontrol _ off"):
	default:
		p.c.in.Unknown(s.Line)
	}
}

// each reads the lines of the policy of one type, each with its class, and
// reports whether one is bound.
func (p *port) each(policyType, direction string, line func(class qos.Value[string], s *qos.Statement)) bool {
	in, name := p.c.in, p.policies[policyType+direction]
	if policyType+direction != queuing+"input" {
		name = in.Applied(kind(policyType), name)
	}
	if strings.HasPrefix(name.V, "default-") && !p.c.policies.Has(policyType+" "+name.V) || !in.Use(kind(policyType), name) {
		return false
	}
	p.Keep(name.From)
	if policyType+direction == queuing+"output" {
		for q := range p.Queues {
			p.Queues[q].Site.Profile = name.V
		}
	}
	var class qos.Value[string]
	for _, l := range *p.c.policies.Get(policyType + " " + name.V) {
		switch s := in.Statement(l); {
		case s.Is("class type _ _"):
			class = s.Name(1)
		case s.Is("class _"):
			class = s.Name(0)
		case class.Said():
			p.Through(l.From, class.From)
			line(class, s)
		default:
			in.Unknown(l)
		}
	}
	return true
}

var builtinClass = regexp.MustCompile(`^c-(?:out-|in-)?(?:8q-)?n?q(\d|-default)$`)

// group is the qos-group, and so the queue, that a class of a queuing or
// network-qos policy stands for.
func (p *port) group(policyType string, class qos.Value[string]) int {
	m := builtinClass.FindStringSubmatch(class.V)
	if class.V == "class-default" || m != nil && m[1] == "-default" {
		return 0
	}
	for _, l := range p.c.classes.Get(policyType + " " + class.V).lines {
		if s := p.c.in.Statement(l); s.Is("match qos-group _") {
			p.Through(class.From, l.From)
			return s.Int(0, 0, 7)
		}
	}
	if m != nil {
		return p.c.in.Int(qos.Of(m[1], class.From), 0, 7)
	}
	p.c.in.Fail(class.From, "class %.60s has no class-map type %s that matches a qos-group: add that part of the configuration", class.V, policyType)
	return 0
}

// classifyLine keeps the first class that matches a code, as the switch does.
func (p *port) classifyLine(class qos.Value[string], s *qos.Statement) {
	if !s.Is("set qos-group _") {
		p.c.in.Unknown(s.Line)
		return
	}
	group := s.Int(0, 0, 7)
	if class.V == "class-default" {
		p.FillMaps([wire.Priorities]int{group, group, group, group, group, group, group, group}, s.From)
		return
	}
	key := classify + " " + class.V
	if !p.c.classes.Has(key) {
		p.c.in.Undefined("class-map", class)
	}
	classMap := p.c.classes.Get(key)
	if classMap.matchAll && len(classMap.lines) > 1 {
		p.Note(class.From, "class-map %.60s needs several fields to match at once; each is taken as enough by itself", class.V)
	}
	for _, l := range classMap.lines {
		to := qos.Of(group, l.From)
		p.Through(l.From, s.From)
		switch m := p.c.in.Statement(l); {
		case m.Is("match dscp ..."):
			p.Trust = qos.Of(qos.DSCP, l.From)
			for _, dscp := range m.List(m.Args, 63) {
				p.DSCP[dscp] = p.DSCP[dscp].Or(to)
			}
		case m.Is("match cos ..."):
			p.Trust, p.matchesCoS = p.Trust.Or(qos.Of(qos.PCP, l.From)), l.From
			for _, cos := range m.List(m.Args, 7) {
				p.PCP[cos] = p.PCP[cos].Or(to)
			}
		default:
			p.c.in.Unknown(l)
		}
	}
}

func (p *port) finishMaps() {
	from := qos.Default(system).With("NX-OS default: what no class matches is in qos-group 0")
	p.Trust = p.Trust.Or(qos.Of(qos.DSCP, from))
	if p.Trust.V == qos.DSCP && p.matchesCoS.Said() {
		p.Note(p.matchesCoS, "the policy matches both DSCP and CoS; rocelab classifies by one field, so the matches of CoS are left out")
	}
	p.FillMaps([wire.Priorities]int{}, from)
}

func (p *port) queueLine(class qos.Value[string], s *qos.Statement) {
	q := &p.Queues[p.group(queuing, class)]
	q.Site.Words = class.V
	switch {
	case s.Is("priority"), s.Is("priority level _"):
		q.Share = qos.Of(qos.Share{Strict: true}, s.From)
		if len(s.Args) > 0 && s.Args[0] != "1" {
			p.Note(s.From, "level %.10s is read as strict; rocelab serves strict priorities by their number, the highest first", s.Args[0])
		}
	case s.Is("bandwidth remaining percent _"), s.Is("bandwidth percent _"):
		if !q.Share.V.Strict {
			q.Share = qos.Of(qos.Share{Weight: float64(s.Percent(0).V)}, s.From)
		}
	case s.Is("no random-detect ..."):
		q.Mark, q.Drop = nil, nil
		p.Keep(s.From)
	case s.Take("random-detect"):
		// A class has one such line, so a later one replaces it whether it marks or drops.
		marks := s.Has("ecn")
		if curve := s.RandomDetect(p.Port, system); marks {
			q.Mark, q.Drop = curve, nil
		} else {
			q.Mark, q.Drop = nil, curve
			p.Note(s.From, "random-detect without ecn drops; it marks nothing")
		}
	case s.Is("afd ...") && s.Has("ecn"):
		q.Mark = &qos.Curve{Lacks: s.From.Say("this queue marks by approximate fair drop (afd), which has no thresholds and which rocelab does not model")}
	default:
		p.c.in.Unknown(s.Line)
	}
}
