// Package nxos reads Cisco NX-OS configurations.
package nxos

import (
	"fmt"
	"regexp"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/lab/importer/internal/qos"
)

const system = "NX-OS"

// The types of policy. One name may be used for a policy of each.
const (
	classify = "qos"
	queuing  = "queuing"
	network  = "network-qos"
)

// Format describes NX-OS.
var Format = qos.Format{Name: "nxos", Title: "Cisco NX-OS", Score: score, Read: read, Paste: paste, Edit: edit, Step: units.KB}

var (
	signs = regexp.MustCompile(`^((policy|class)-map type (queuing|network-qos) |class type (queuing|network-qos) |system qos$|(set|match) qos-group |` +
		`priority-flow-control (mode (auto|off|on send-tlv)|watch-dog)|pause (pfc-cos|no-drop|buffer-size)|service-policy type (queuing|network-qos) |boot nxos |hardware profile dlb$|!Command: show running-config|feature (lacp|lldp|bgp|vpc)$)`)
	vocabulary = regexp.MustCompile(`(?i)^(no |default )?(priority-flow-control|service-policy (type|input)|flowcontrol|link-level-flow-control|hardware qos|qos|untagged cos)( |$)`)
	// inPolicy tells the lines of a policy or class from the rest where indentation cannot.
	inPolicy = regexp.MustCompile(`(?i)^(no )?(class|match|set|pause|mtu|bandwidth|priority|random-detect|queue-limit|shape|police|afd|congestion-control|dpp)( |$)`)
)

func score(f *qos.File) int { return f.Count(signs) }

type classMap struct {
	matchAll bool
	lines    []qos.Line
}

// config is the file sorted into blocks. Classes and policies go by type and name.
type config struct {
	in                        *qos.Input
	global, systemQoS         []qos.Line
	ports, profiles, policies qos.Table[[]qos.Line]
	classes                   qos.Table[classMap]
}

func kind(policyType string) string { return "policy-map type " + policyType }

func read(in *qos.Input) []*qos.Port {
	c := &config{in: in}
	for _, f := range in.Files {
		c.sort(f.Commands())
	}
	balance(in)
	return in.Build(c.ports.Names, c.port)
}

func (c *config) sort(lines []qos.Line) {
	var (
		into    []*[]qos.Line
		block   qos.Block
		inMap   bool
		heading qos.Source
	)
	open := func(l qos.Line, isMap bool, blocks ...*[]qos.Line) {
		into, block, inMap, heading = blocks, qos.Open(l), isMap, l.From
	}
	// An untyped class-map or policy-map is of type qos.
	typeOf := func(s *qos.Statement) string {
		if s.Take("type _") {
			return s.Args[0]
		}
		return classify
	}
	for _, l := range lines {
		s := c.in.Statement(l)
		switch {
		case s.Is("hostname|switchname _"):
			c.in.Hostname(s.Args[0], l.From)
			into = nil
		case s.Take("class-map"):
			t := typeOf(s)
			matchAny := s.Take("match-any")
			s.Take("match-all")
			class := c.classes.At(t + " " + strings.Join(s.Words, " "))
			class.matchAll = !matchAny
			c.in.Claim(l.From)
			open(l, true, &class.lines)
		case s.Take("policy-map"):
			t, name := typeOf(s), strings.Join(s.Words, " ")
			if t == classify || t == queuing || t == network {
				c.in.Define(kind(t), name, l.From)
			}
			open(l, true, c.policies.At(t+" "+name))
		case s.Is("system qos"):
			c.in.Claim(l.From)
			c.in.Keep(l.From)
			open(l, false, &c.systemQoS)
		case s.Is("port-profile type _ _"), s.Is("port-profile _"):
			open(l, false, c.profiles.At(s.Args[len(s.Args)-1]))
		case s.Is("interface|inter|int ..."):
			open(l, false, append(c.in.Interfaces(qos.Of(strings.Join(s.Args, ""), l.From), &c.ports, qos.LongName("port-channel")), new([]qos.Line))...)
		case s.Is("control-plane|router|route-map|vlan|vrf|line ..."):
			open(l, false, new([]qos.Line))
		case s.Is("end"), s.Is("exit") && !inMap:
			into = nil
		case s.Is("exit"):
		case into != nil && block.Holds(l) && inMap && (block.Indents(l) || inPolicy.MatchString(l.Text)):
			c.in.Under(heading, l.From)
			*into[0] = append(*into[0], l)
		case into != nil && block.Holds(l) && !inMap:
			if vocabulary.MatchString(l.Text) || s.Is("service-policy ...") {
				c.in.Claim(l.From)
			}
			if vocabulary.MatchString(l.Text) || s.Is("speed|channel-group|shutdown|service-policy ...") || s.Is("no shutdown") || s.Is("inherit port-profile _") || s.Is("state enabled") {
				c.in.Spread(l, into)
			}
		default:
			into = nil
			if vocabulary.MatchString(l.Text) {
				c.in.Claim(l.From)
				c.global = append(c.global, l)
			}
		}
	}
}

func paste(p qos.Paste) (string, []string) {
	text := fmt.Sprintf("policy-map type queuing %s\n  class type queuing %s\n"+
		"    random-detect minimum-threshold %d kbytes maximum-threshold %d kbytes drop-probability %d weight 0 ecn\n"+
		"system qos\n  service-policy type queuing output %[1]s\n", p.Profile, classOf(p.Queue), p.Min, p.Max, p.Percent)
	return text, []string{"write the name of the queuing policy that you have in place of " + p.Profile + ": applying a new one replaces its bandwidth shares too"}
}
