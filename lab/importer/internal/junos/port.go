package junos

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/importer/internal/qos"
)

// port uses a queue's number as its class: forwarding classes that share a
// queue must agree on being lossless.
type port struct {
	*qos.Port
	c *config

	bound map[string]qos.Value[string]
	// controls holds the traffic-control profile of each forwarding-class set.
	controls qos.Table[qos.Value[string]]
	// dscp and pcp hold the forwarding class of each code point.
	dscp [64]*class
	pcp  [wire.Priorities]*class
}

func (c *config) port(name string) *qos.Port {
	p := &port{Port: qos.NewPort(name), c: c, bound: map[string]qos.Value[string]{}}
	p.Bound, p.Speed = true, qos.Speed(c.speeds[name])
	for q := range p.Classes {
		p.Classes[q].Priority = qos.NoPriority
	}
	// A port's own statements outrank those of a wildcard.
	for _, pattern := range append(slices.DeleteFunc(slices.Clone(c.ports.Names), func(n string) bool { return n == name || !covers(n, name) }), name) {
		for _, l := range *c.ports.Get(pattern) {
			p.bind(c.in.Statement(l))
		}
	}
	for _, kind := range []string{byDSCP, byPCP, notification, schedulerMap} {
		if p.bound[kind] = c.in.Applied(kind, p.bound[kind]); p.bound[kind].V != "default" {
			c.in.Use(kind, p.bound[kind])
		} else {
			p.Keep(p.bound[kind].From)
		}
	}
	shown := c.in.Whole || name != ""
	pausesByPCP := slices.ContainsFunc(p.block(notification, p.bound[notification]), func(s *qos.Statement) bool { return s.Is("input ieee-802.1 ...") })
	if c.in.Whole || c.in.Defines(byDSCP) || c.in.Defines(byPCP) || c.dropped["classifiers"] || p.bound[byDSCP].Said() || pausesByPCP {
		p.classify(pausesByPCP)
	}
	if c.in.Whole || c.in.Defines(notification) || c.dropped[notification] || shown && p.Trust.Said() {
		p.pfc()
	}
	if shown || c.in.Defines(schedulerMap) || c.dropped["drop-profiles"] || c.dropped["explicit-congestion-notification"] || slices.ContainsFunc(c.blocks.Names, func(n string) bool { return strings.HasPrefix(n, "drop-profile ") }) {
		p.Marking = c.in.Absent("no scheduler of the port has both a drop profile and explicit-congestion-notification")
	}
	p.schedule(p.bound[schedulerMap], 100)
	for _, set := range p.controls.Names {
		p.control(*p.controls.Get(set))
	}
	p.buffers()
	return p.Port
}

func (p *port) bind(s *qos.Statement) {
	s.Take("unit _")
	switch {
	case s.Is("classifiers dscp _"):
		p.bound[byDSCP] = s.Name(0)
	case s.Is("classifiers ieee-802.1 _"):
		p.bound[byPCP] = s.Name(0)
	case s.Is("congestion-notification-profile _"):
		p.bound[notification] = s.Name(0)
	case s.Is("scheduler-map _"):
		p.bound[schedulerMap] = s.Name(0)
	case s.Is("forwarding-class-set _ output-traffic-control-profile _"):
		*p.controls.At(s.Args[0]) = s.Name(1)
	case s.Is("rewrite-rules ..."):
		p.Note(s.From, "rewrite rules change the code points of frames that leave; they are left out")
	default:
		s.Rest()
	}
}

var pcpAliases = []string{"be", "be1", "ef", "ef1", "af11", "af12", "nc1", "nc2"}

// code reads a code point of six bits or three, in binary or by an alias.
func (p *port) code(word string, bits int, from qos.Source) int {
	family := "dscp"
	if bits == 3 {
		family = "ieee-802.1"
	}
	if binary, ok := p.c.aliases[family+" "+word]; ok {
		word = binary.V
		p.Through(from, binary.From)
	}
	if n, err := strconv.ParseUint(word, 2, bits); err == nil && len(word) == bits {
		return int(n)
	}
	word = strings.NewReplacer("nc1", "cs6", "nc2", "cs7").Replace(word)
	n, ok := qos.DSCPName(word)
	if bits == 3 {
		n = slices.Index(pcpAliases, strings.NewReplacer("cs6", "nc1", "cs7", "nc2").Replace(word))
		ok = n >= 0
	}
	if !ok {
		p.c.in.Fail(from, "%.20q is not a code point: want %d binary digits or an alias", word, bits)
		return 0
	}
	return n
}

func (p *port) classify(pausesByPCP bool) {
	p.Trust = qos.Of(qos.DSCP, p.bound[byDSCP].From)
	switch {
	case p.bound[byDSCP].Said():
	case p.bound[byPCP].Said():
		p.Trust = qos.Of(qos.PCP, p.bound[byPCP].From)
	case pausesByPCP:
		p.Trust = qos.Of(qos.PCP, qos.Default(system).With("Junos default on a switched port"))
	default:
		p.Trust.From = qos.Default(system)
	}
	p.classifier(byDSCP, 6, p.DSCP[:], p.dscp[:], map[int]string{48: "network-control", 56: "network-control"})
	p.classifier(byPCP, 3, p.PCP[:], p.pcp[:], map[int]string{3: "fcoe", 4: "no-loss", 6: "network-control", 7: "network-control"})
	p.FillMaps([wire.Priorities]int{}, qos.Default(system).With("Junos default: what no classifier names is in queue 0"))
}

func (p *port) classifier(kind string, bits int, queues []qos.Value[int], classes []*class, defaults map[int]string) {
	set := func(code int, class *class, from qos.Source) {
		if class.queue < qos.Queues {
			queues[code], classes[code] = qos.Of(class.queue, from), class
		}
	}
	name := p.bound[kind]
	useDefaults := !name.Said() || name.V == "default"
	if name.V == "default" {
		name = qos.Value[string]{}
	}
	for _, s := range p.block(kind, name) {
		switch {
		case s.Is("forwarding-class _ loss-priority _ code-points|code-point ..."):
			for _, word := range s.Args[2:] {
				set(p.code(word, bits, s.From), p.class(s.Name(0)), s.From)
			}
			if s.Args[1] != "low" {
				p.Note(s.From, "these code points have loss priority %.20s, but are given the curve of low", s.Args[1])
			}
		case s.Is("import default"):
			useDefaults = true
			p.Keep(s.From)
		default:
			s.Rest()
		}
	}
	for code, class := range defaults {
		if useDefaults && classes[code] == nil {
			set(code, p.c.classes.Get(class), qos.Default(system))
			if bits == 6 == (p.Trust.V == qos.DSCP) {
				p.Keep(p.c.classes.Get(class).lines...)
			}
		}
	}
}

// pfc makes a queue lossless where a paused code point leads to a no-loss class.
func (p *port) pfc() {
	in := p.c.in
	p.PFC.From = in.Absent("no congestion-notification-profile of the port pauses a no-loss class")
	p.Watchdog.From = in.Absent("the port's profile has no pfc-watchdog")
	var paused [64]bool
	var watchdog, obeyed []*qos.Statement
	var output qos.Source
	for _, s := range p.block(notification, p.bound[notification]) {
		switch {
		case s.Take("input dscp code-point _ pfc"):
			dscp := p.code(s.Args[0], 6, s.From)
			paused[dscp] = true
			p.pause(s, p.dscp[dscp], qos.NoPriority)
			s.Rest()
		case s.Take("input ieee-802.1 code-point _ pfc"):
			pcp := p.code(s.Args[0], 3, s.From)
			class := p.pcp[pcp]
			if p.Trust.V == qos.DSCP && !p.bound[byPCP].Said() {
				p.Note(s.From, "this pauses by PCP while the port classifies by DSCP; only tagged frames are lossless")
			}
			p.Through(s.From, p.PCP[pcp].From)
			p.pause(s, class, pcp)
			s.Rest()
		case s.Is("output ieee-802.1 code-point _ flow-control-queue ..."):
			output, obeyed = s.From, append(obeyed, s)
		case s.Take("pfc-watchdog"):
			watchdog = append(watchdog, s)
		default:
			s.Rest()
		}
	}
	if p.PFC.V == 0 && output.Said() {
		p.Note(output, "this profile obeys pauses but sends none, so no class is lossless; rocelab's port will do neither")
	}
	for _, s := range obeyed {
		priority := p.code(s.Args[0], 3, s.From)
		for _, q := range s.List(s.Args[1:], qos.Classes-1) {
			if p.Classes[q].Priority == priority {
				p.Keep(s.From)
			} else if p.PFC.V.Has(wire.Priority(priority)) {
				p.Note(s.From, "a pause on priority %d stops queue %d, which holds none of that priority's traffic; rocelab stops the right queue, so it loses less than this switch", priority, q)
			}
		}
	}
	for dscp, class := range p.dscp {
		if class != nil && !paused[dscp] && slices.Contains(paused[:], true) && p.Classes[class.queue].Priority != qos.NoPriority {
			p.Note(p.DSCP[dscp].From, "DSCP %d is in a lossless queue but the profile does not pause it; rocelab does", dscp)
		}
	}
	if watchdog != nil {
		p.watchdog(watchdog)
	}
}

func (p *port) pause(s *qos.Statement, class *class, priority int) {
	if class == nil || !class.noLoss.Said() {
		p.Note(s.From, "this code point is not classified into a no-loss class, so it is not lossless")
		return
	}
	from := s.From
	switch {
	case priority != qos.NoPriority:
	case class.priority.Said():
		priority, from = class.priority.V, class.priority.From
	default:
		priority = class.queue
		from = qos.Source{Assumed: true, Note: "the class has no pfc-priority, so its queue's number is used"}
		p.Note(class.noLoss, "this class lacks the pfc-priority that PFC by DSCP requires; priority %d is assumed, but the switch may send no pauses at all", priority)
	}
	p.Classes[class.queue].Priority = priority
	p.Lossless(priority, from)
	p.Keep(s.From, class.noLoss)
}

func (p *port) watchdog(statements []*qos.Statement) {
	byDefault := qos.Default(system)
	poll, polls := qos.Of(100*units.Millisecond, byDefault), qos.Of(2, byDefault)
	w := &qos.Watchdog{Restore: qos.Of(200*units.Millisecond, byDefault), Action: qos.Of("drop", byDefault)}
	for _, s := range statements {
		for more := true; more; {
			switch {
			case s.Take("poll-interval _"):
				poll = p.c.in.Millis(s.Name(0))
				w.Poll = poll
			case s.Take("detection _"):
				polls = qos.Of(s.Int(0, 1, 100), s.From)
			case s.Take("recovery _"):
				w.Restore = p.c.in.Millis(s.Name(0))
			case s.Take("watchdog-action drop"):
				w.Action = qos.Of("drop", s.From)
			case s.Take("watchdog-action forward"):
				w.Action = qos.Of("forward", s.From)
			default:
				s.Rest()
				more = false
			}
		}
	}
	w.Detect = qos.Of(poll.V*units.Time(polls.V), polls.From)
	if polls.From.Assumed {
		w.Detect.From = poll.From
	}
	p.Through(w.Detect.From, poll.From)
	p.Watchdog = qos.Of(w, statements[0].From)
}

// alpha reads a dynamic threshold, an index into Broadcom's steps of 1/128 to 8.
func alpha(s *qos.Statement, arg int) qos.Value[float64] {
	index := s.Int(arg, 0, 10)
	return qos.Of(math.Ldexp(1, index-7), s.From.With("index %d, taken as 2 to the power %d", index, index-7))
}

func (p *port) buffers() {
	var shares []string
	var first qos.Source
	for _, l := range p.c.buffers {
		s := p.c.in.Statement(l)
		if s.Is("ingress|egress percent 100") {
			continue
		}
		if !s.Take("_ buffer-partition _") {
			s.Rest()
			continue
		}
		for side, partition := s.Args[0], s.Args[1]; len(s.Words) > 0; {
			switch {
			case s.Take("percent _"):
				if side == "ingress" {
					p.Keep(s.From) // the note below gives it
					shares, first = append(shares, strconv.Itoa(s.Percent(0).V)+"% "+partition), s.From
				}
			case side+partition == "ingresslossless" && s.Take("dynamic-threshold _"):
				p.Alpha = alpha(s, 0)
			case side+partition == "egresslossy" && s.Take("dynamic-threshold _"):
				p.LossyAlpha = p.LossyAlpha.Or(alpha(s, 0))
			default:
				s.Rest()
				s.Words = nil
			}
		}
	}
	if shares != nil {
		p.Note(first, "the ingress buffer is split %s, of a size that the file does not give; --buffer SIZE gives the size of the pool that RoCE uses", qos.Some(shares))
	}
}
