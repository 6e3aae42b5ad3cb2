// Package junos reads Junos configurations, in braces or as set commands.
package junos

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"rocelab/lab/importer/internal/qos"
)

const system = "Junos"

// The kinds of profile that an interface binds.
const (
	byDSCP       = "classifier dscp"
	byPCP        = "classifier ieee-802.1"
	notification = "congestion-notification-profile"
	schedulerMap = "scheduler-map"
)

// Format describes Junos.
var Format = qos.Format{Name: "junos", Title: system, Score: score, Read: read, Paste: paste, Edit: edit}

var signs = regexp.MustCompile(`^(set (groups \S+ )?)?(class-of-service[ {]|(drop-profiles|forwarding-classes|scheduler-maps|schedulers|classifiers|congestion-notification-profile) [^:]*$)|` +
	`^(set .* |inactive: )?ecmp-dlb |^## Last (commit|changed)|^(set system )?host-name \S+;?$`)

func score(f *qos.File) int { return f.Count(signs) }

// config holds the statements of class-of-service by block, each without the
// words that name its block.
type config struct {
	in      *qos.Input
	blocks  qos.Table[[]qos.Line]
	ports   qos.Table[[]qos.Line]
	speeds  map[string]qos.Value[string]
	classes qos.Table[class]
	aliases map[string]qos.Value[string]
	dropped map[string]bool
	buffers []qos.Line
	// reached holds the drop profiles that some port uses.
	reached map[string]bool
}

// class is a forwarding class.
type class struct {
	queue    int
	noLoss   qos.Source
	priority qos.Value[int]
	lines    []qos.Source
}

func read(in *qos.Input) []*qos.Port {
	f := flattener{in: in, dropped: map[string]bool{}}
	for _, file := range in.Files {
		f.file(file)
	}
	c := &config{in: in, speeds: map[string]qos.Value[string]{}, aliases: map[string]qos.Value[string]{}, dropped: f.dropped, reached: map[string]bool{}}
	*c.classes.At("best-effort") = class{queue: 0}
	*c.classes.At("fcoe") = class{queue: 3, noLoss: qos.Default(system)}
	*c.classes.At("no-loss") = class{queue: 4, noLoss: qos.Default(system)}
	*c.classes.At("network-control") = class{queue: 7}
	*c.classes.At("mcast") = class{queue: 8}
	statements := f.statements()
	balance(in, statements)
	for _, l := range statements {
		switch s := in.Statement(l); {
		case s.Take("class-of-service"):
			s.Text = strings.Join(s.Words, " ")
			c.sort(s)
		case s.Is("system host-name _"):
			in.Hostname(s.Args[0], l.From)
		case s.Is("interfaces _ speed _"):
			c.speeds[s.Args[0]] = s.Name(1)
		case s.Is("firewall ...") && slices.Contains(s.Words, "then") && slices.Contains(s.Words, "forwarding-class"):
			in.Warn(l.From, "not understood: a firewall filter sets a forwarding class, which outranks the classifiers")
		}
	}
	names := c.ports.Names
	if in.Port != "" && !c.ports.Has(in.Port) && slices.ContainsFunc(names, func(pattern string) bool { return covers(pattern, in.Port) }) {
		names = append(names, in.Port)
	}
	ports := in.Build(names, c.port)
	for _, key := range c.blocks.Names {
		if name, ok := strings.CutPrefix(key, "drop-profile "); ok && !c.reached[name] {
			from, unused := (*c.blocks.Get(key))[0].From, port{Port: qos.NewPort(""), c: c}
			in.Warn(from, "drop profile %.60s (%v) is in no scheduler that a port uses, so it marks nothing", name, unused.curve(qos.Of(name, from)))
		}
	}
	return ports
}

func (c *config) sort(s *qos.Statement) {
	add := func(kind string, bound bool) {
		if bound {
			c.in.Define(kind, s.Args[0], s.From)
		}
		block := c.blocks.At(kind + " " + s.Args[0])
		*block = append(*block, s.Line)
	}
	switch {
	case s.Take("classifiers dscp _"):
		add(byDSCP, true)
	case s.Take("classifiers ieee-802.1 _"):
		add(byPCP, true)
	case s.Take("congestion-notification-profile _"):
		add(notification, true)
	case s.Take("scheduler-maps _"):
		add(schedulerMap, true)
	case s.Take("schedulers _"):
		add("scheduler", false)
	case s.Take("drop-profiles _"):
		add("drop-profile", false)
	case s.Take("traffic-control-profiles _"):
		add("traffic-control-profile", false)
	case s.Take("interfaces _"):
		port := c.ports.At(strings.Trim(s.Args[0], "<>"))
		*port = append(*port, s.Line)
	case s.Take("forwarding-classes class _"):
		c.classWords(s, c.classes.At(s.Args[0]))
	case s.Take("forwarding-classes queue _ _"):
		class := c.classes.At(s.Args[1])
		class.queue = s.Int(0, 0, 15)
		c.classWords(s, class)
	case s.Is("code-point-aliases _ _ _"):
		c.aliases[s.Args[0]+" "+s.Args[1]] = s.Name(2)
	case s.Take("shared-buffer"):
		c.buffers = append(c.buffers, s.Line)
	case s.Is("forwarding-class-sets ..."), s.Is("rewrite-rules ..."): // reported where a port uses them
	default:
		s.Rest()
	}
}

func (c *config) classWords(s *qos.Statement, class *class) {
	class.lines = append(class.lines, s.From)
	for {
		switch {
		case s.Take("queue-num _"):
			class.queue = s.Int(0, 0, 15)
		case s.Take("no-loss"):
			class.noLoss = s.From
		case s.Take("pfc-priority _"):
			class.priority = qos.Of(s.Int(0, 0, 7), s.From)
		default:
			s.Rest()
			return
		}
	}
}

// block returns the statements of a named block, to be read afresh.
func (p *port) block(kind string, name qos.Value[string]) []*qos.Statement {
	c := p.c
	if name.Said() && !c.blocks.Has(kind+" "+name.V) {
		c.in.Undefined(kind, name)
	}
	var statements []*qos.Statement
	for _, l := range *c.blocks.Get(kind + " " + name.V) {
		p.Through(l.From, name.From)
		statements = append(statements, c.in.Statement(l))
	}
	return statements
}

func (p *port) class(name qos.Value[string]) *class {
	c := p.c
	p.Through(name.From, c.classes.Get(name.V).lines...)
	if !c.classes.Has(name.V) {
		c.in.Fail(name.From, "forwarding class %.60s is used but not defined: add the forwarding-classes block", name.V)
	}
	return c.classes.Get(name.V)
}

// covers reports whether a name such as et-* or all stands for a port.
func covers(pattern, port string) bool {
	before, after, wild := strings.Cut(pattern, "*")
	return pattern == "all" || pattern == port || wild && strings.HasPrefix(port, before) && strings.HasSuffix(port[len(before):], after)
}

func paste(p qos.Paste) (string, []string) {
	text := fmt.Sprintf(`delete class-of-service drop-profiles %s
set class-of-service drop-profiles %[1]s interpolate fill-level [ %d %d ] drop-probability [ 0 %d ]
set class-of-service schedulers %[1]s drop-profile-map loss-priority any protocol any drop-profile %[1]s
set class-of-service schedulers %[1]s explicit-congestion-notification
# Only if the ports have no scheduler map yet:
set class-of-service forwarding-classes class %[1]s queue-num %[5]d
set class-of-service scheduler-maps %[1]s forwarding-class %[1]s scheduler %[1]s
set class-of-service interfaces %[6]s scheduler-map %[1]s
`, p.Profile, p.Min, p.Max, p.Percent, p.Queue, cmp.Or(p.Port, "et-*"))
	return text, []string{"if the ports have a scheduler map, paste only the first four lines, with the name of your RoCE queue's scheduler after `schedulers`"}
}
