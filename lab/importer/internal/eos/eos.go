// Package eos reads Arista EOS configurations.
package eos

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/lab/importer/internal/qos"
)

const (
	system  = "EOS"
	profile = "qos profile"
	policy  = "policy-map"
)

// Format describes EOS.
var Format = qos.Format{Name: "eos", Title: "Arista EOS", Score: score, Read: read, Paste: paste, Edit: edit, Step: units.KB}

var (
	signs = regexp.MustCompile(`^(qos profile |qos map (dscp|cos|traffic-class) \d|(uc-|mc-)?tx-queue \d|service-profile |random-detect (ecn|drop) |` +
		`priority-flow-control (on$|priority \d (no-)?drop|pause watchdog)|(class|policy)-map type quality-of-service|! device: .*EOS|transceiver qsfp default-mode)`)
	// vocabulary tells QoS from the rest where indentation cannot.
	vocabulary = regexp.MustCompile(`(?i)^(no |default )?(qos|priority-flow-control|random-detect|(uc-|mc-)?tx-queue|service-profile|service-policy type (qos|quality-of-service)|` +
		`shape|bandwidth (percent|guaranteed)|priority( strict)?$|flowcontrol|dcbx|platform \S+ mmu)( |$)`)
)

func score(f *qos.File) int { return f.Count(signs) }

// config is the file sorted into blocks. Each is read once for every port
// that it applies to.
type config struct {
	in                                     *qos.Input
	global                                 []qos.Line
	ports, profiles, classMaps, policyMaps qos.Table[[]qos.Line]
	// headings holds that of each QoS line's block, as it was written.
	headings map[qos.Source]string
}

func read(in *qos.Input) []*qos.Port {
	c := &config{in: in, headings: map[qos.Source]string{}}
	for _, f := range in.Files {
		lines := f.Commands()
		c.sort(lines)
		balance(in, lines)
	}
	// Reading each profile once lists what is not understood in the unused ones.
	for _, name := range c.profiles.Names {
		p := c.newPort("")
		p.block(*c.profiles.Get(name))
		in.Describe(profile, name, p.Port)
	}
	return in.Build(c.ports.Names, c.port)
}

func (c *config) sort(lines []qos.Line) {
	var (
		into  []*[]qos.Line
		block qos.Block
		// inQoS is true in a block that holds nothing but QoS.
		inQoS, inMap bool
		heading      qos.Line
	)
	open := func(l qos.Line, isQoS, isMap bool, blocks ...*[]qos.Line) {
		into, block, inQoS, inMap, heading = blocks, qos.Open(l), isQoS, isMap, l
	}
	for _, l := range lines {
		s := c.in.Statement(l)
		switch {
		case s.Is("hostname _"):
			c.in.Hostname(s.Args[0], l.From)
			into = nil
		case s.Is("qos profile _"):
			c.in.Define(profile, s.Args[0], l.From)
			open(l, true, false, c.profiles.At(s.Args[0]))
		case s.Is("class-map type qos|quality-of-service match-any _"), s.Is("class-map match-any _"):
			c.in.Claim(l.From)
			open(l, true, true, c.classMaps.At(s.Args[0]))
		case s.Is("policy-map type qos|quality-of-service _"), s.Is("policy-map _"):
			c.in.Define(policy, s.Args[0], l.From)
			open(l, true, true, c.policyMaps.At(s.Args[0]))
		case s.Is("command ...") && vocabulary.MatchString(strings.Join(s.Args, " ")):
			c.in.Warn(l.From, "not understood: an interface profile sets QoS; `show running-config` may not repeat it under its ports, so add it there")
		case s.Is("interface|inter|int ..."):
			open(l, false, false, append(c.in.Interfaces(qos.Of(strings.Join(s.Args, ""), l.From), &c.ports, qos.LongName("Port-Channel")), new([]qos.Line))...)
		case s.Is("class-map|policy-map|router|management|vlan ..."):
			open(l, false, false, new([]qos.Line))
		case s.Is("end"):
			into = nil
		case s.Is("qos map|rewrite|random-detect ..."), s.Is("priority-flow-control all off"),
			s.Is("priority-flow-control pause watchdog default|action|override|hardware ..."):
			c.in.Claim(l.From)
			c.global = append(c.global, l)
		case into != nil && block.Holds(l):
			switch {
			case s.Is("speed|switchport|channel-group|shutdown|exit ..."), s.Is("no switchport|shutdown"):
				c.in.Spread(l, into)
			case vocabulary.MatchString(l.Text), inQoS && block.Indents(l), inMap && s.Is("match|class|set|police ..."):
				c.in.Claim(l.From)
				c.in.Through(l.From, heading.From)
				c.headings[l.From] = heading.Text
				c.in.Spread(l, into)
			}
		default:
			into = nil
			if vocabulary.MatchString(l.Text) {
				c.in.Unknown(l)
			}
		}
	}
}

// port lays a port's own lines over its port channel's, and both over its profile.
func (c *config) port(name string) *qos.Port {
	p := c.newPort(name)
	own := *c.ports.Get(name)
	channel := *c.ports.Get("Port-Channel" + c.in.Find(own, "channel-group _ ...").V)
	bound := c.in.Applied(profile, c.in.Find(own, "service-profile _").Or(c.in.Find(channel, "service-profile _")))
	if p.profiled = c.in.Use(profile, bound); p.profiled {
		p.Keep(bound.From)
		p.holder = profile + " " + bound.V
		p.block(*c.profiles.Get(bound.V))
	}
	home := cmp.Or(p.holder, "interface "+name)
	p.holder = "interface Port-Channel" + c.in.Find(own, "channel-group _ ...").V
	p.block(channel)
	p.holder = "interface " + name
	p.block(own)
	for q := range p.Queues {
		site := &p.Queues[q].Site
		site.Holder, site.Words = cmp.Or(site.Holder, home), cmp.Or(site.Words, p.queueWord, "uc-tx-queue")
	}
	for _, l := range c.global {
		p.global(c.in.Statement(l))
	}
	p.Bound = !p.shut && (p.profiled || slices.ContainsFunc(slices.Concat(own, channel), func(l qos.Line) bool { return vocabulary.MatchString(l.Text) }))
	p.finish()
	return p.Port
}

func paste(p qos.Paste) (string, []string) {
	text := fmt.Sprintf("interface %s\n   uc-tx-queue %d\n      random-detect ecn minimum-threshold %d kbytes maximum-threshold %d kbytes max-mark-probability %d weight 0\n",
		cmp.Or(p.Port, "Ethernet1"), p.Queue, p.Min, p.Max, p.Percent)
	return text, []string{"repeat this for each port, or put it in the qos profile that they use; some platforms write tx-queue for uc-tx-queue"}
}
