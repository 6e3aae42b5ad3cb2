// Package aoscx reads Aruba AOS-CX configurations.
package aoscx

import (
	"regexp"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/lab/importer/internal/qos"
)

const system = "AOS-CX"

// The kinds of profile.
const (
	thresholds = "threshold-profile"
	queues     = "queue-profile"
	schedule   = "schedule-profile"
)

// Format describes AOS-CX.
var Format = qos.Format{Name: "aoscx", Title: "Aruba AOS-CX", Score: score, Read: read, Paste: paste, Edit: edit, Step: units.KB}

var (
	signs = regexp.MustCompile(`^((apply )?qos (threshold|queue|schedule)-profile |qos (dscp|cos)-map \d|qos pool \d|queue \d action |map queue \d|(dwrr|wfq|strict) queue \d|` +
		`flow-control (priority|watchdog)|!Version (ArubaOS|AOS)-CX|interface \d+/\d+/\d)`)
	vocabulary = regexp.MustCompile(`(?i)^(no )?(qos|apply qos|flow-control|rate-limit|apply policy)( |$)`)
	inProfile  = regexp.MustCompile(`(?i)^(no )?(queue|(map|name|dwrr|wfq|strict|min-bandwidth) queue) \d`)
	physical   = regexp.MustCompile(`^(\d+/\d+/[\d:]+|lag\d+)$`)
)

func score(f *qos.File) int { return f.Count(signs) }

// config is the file sorted into blocks. Profiles go by kind and name.
type config struct {
	in              *qos.Input
	global          []qos.Line
	ports, profiles qos.Table[[]qos.Line]
}

func read(in *qos.Input) []*qos.Port {
	c := &config{in: in}
	for _, f := range in.Files {
		c.sort(f.Commands())
	}
	for _, key := range c.profiles.Names {
		if name, ok := strings.CutPrefix(key, thresholds+" "); ok {
			p := &port{Port: qos.NewPort(""), c: c}
			for _, l := range *c.profiles.Get(key) {
				p.thresholdLine(in.Statement(l))
			}
			in.Describe(thresholds, name, p.Port)
		}
	}
	names := c.ports.Names
	if physical.MatchString(in.Port) && !c.ports.Has(in.Port) {
		names = append(names, in.Port)
	}
	return in.Build(names, c.port)
}

func (c *config) sort(lines []qos.Line) {
	var (
		ports   []*[]qos.Line
		profile *[]qos.Line
		block   qos.Block
		heading qos.Source
	)
	for _, l := range lines {
		s := c.in.Statement(l)
		if !block.Holds(l) || strings.Contains(l.Prompt, "(config)") {
			ports = nil
		}
		switch {
		case s.Is("hostname _"):
			c.in.Hostname(s.Args[0], l.From)
		case s.Is("qos threshold-profile|queue-profile|schedule-profile _"):
			kind := s.Words[1]
			heading = l.From
			c.in.Define(kind, s.Args[0], l.From)
			profile, ports, block = c.profiles.At(kind+" "+s.Args[0]), nil, qos.Open(l)
		case s.Is("interface|int ..."):
			heading := qos.Of(strings.TrimSuffix(strings.Join(s.Args, ""), "multi-chassis"), l.From)
			profile, ports, block = nil, append(c.in.Interfaces(heading, &c.ports, physical.FindString), new([]qos.Line)), qos.Open(l)
		case s.Is("exit|end"):
			profile, ports = nil, nil
		case profile != nil && inProfile.MatchString(l.Text):
			c.in.Under(heading, l.From)
			*profile = append(*profile, l)
		case s.Is("qos dscp-map|cos-map|pool ..."), s.Is("apply qos queue-profile ..."), s.Is("flow-control watchdog timeout ..."),
			ports == nil && vocabulary.MatchString(l.Text):
			c.in.Claim(l.From)
			c.global = append(c.global, l)
		case vocabulary.MatchString(l.Text):
			c.in.Claim(l.From)
			c.in.Spread(l, ports)
		case s.Is("lag _"), s.Is("speed ..."), s.Is("shutdown"), s.Is("no shutdown"):
			c.in.Spread(l, ports)
		case inProfile.MatchString(l.Text):
			c.in.Unknown(l)
		}
	}
}

func paste(p qos.Paste) (string, []string) {
	text, notes := profileLines(p, p.Profile, p.Queue)
	return text + "apply qos threshold-profile " + p.Profile + "\n", append([]string{"a port has one threshold profile: if yours have one, write its name in place of " + p.Profile}, notes...)
}
