// Package cumulus reads NVIDIA Cumulus Linux settings. Every form is first
// turned into the words of NVUE's `nv set`, which are then read in one place.
package cumulus

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"rocelab/dataplane/units"
	"rocelab/lab/importer/internal/qos"
)

const (
	system = "Cumulus"
	global = "default-global"
)

// Format describes Cumulus Linux.
var Format = qos.Format{Name: "cumulus", Title: "NVIDIA Cumulus", Score: score, Read: read, Paste: paste, Edit: edit, Step: units.Byte}

var (
	commandSigns = regexp.MustCompile(`^nv (set|unset) `)
	yamlSigns    = regexp.MustCompile(`^- set:$`)
	showSigns    = regexp.MustCompile(`^(RoCE (PCP/DSCP->SP|SP->TC) mapping|(enabled-tc|congestion-mode|pfc-priority|trust-mode)\s+[\w,]+(\s+[\w,]+)?$)`)
	confSigns    = regexp.MustCompile(`^(default_ecn_red_conf|default_egress_sched|ecn_red|pfc|traffic|cos_egr_queue)\.\S+\s*=`)
)

func score(f *qos.File) int {
	return f.Count(commandSigns) + f.Count(yamlSigns) + f.Count(showSigns) + f.Count(confSigns) + f.Count(routingSigns)
}

// features are the kinds of profile. Each has one named default-global, which
// holds for a port that names no other.
var features = []string{"mapping", "egress-queue-mapping", "pfc", "congestion-control", "egress-scheduler"}

// config holds statements by block, each without the words that name its block.
type config struct {
	in    *qos.Input
	lines []qos.Line
	// roce is off or the mode in force, and mode outlasts its being off.
	roce, mode      qos.Value[string]
	watchdog        []qos.Line
	ports, profiles qos.Table[[]qos.Line]
	// shown holds the features that the files speak of, if only to leave them off.
	shown map[string]bool
	// onlyGroups is set where ECN comes from port groups alone, as before NVUE.
	onlyGroups bool
}

// add records a statement that another form stands for.
func (c *config) add(from qos.Source, format string, args ...any) {
	from.Item = len(c.lines) + 1
	c.record(qos.Line{From: from, Text: c.in.Text(from), Words: strings.Fields(fmt.Sprintf(format, args...))})
}

func (c *config) record(l qos.Line) {
	if s := c.in.Statement(l); s.Is("qos ...") || s.Is("interface _ qos ...") {
		c.in.Claim(l.From)
	}
	c.lines = append(c.lines, l)
}

func read(in *qos.Input) []*qos.Port {
	c := &config{in: in, shown: map[string]bool{}}
	for _, f := range in.Files {
		if f.Count(yamlSigns) > 0 {
			c.yaml(f)
			continue
		}
		if f.Count(showSigns) > 0 {
			c.show(f)
		}
		if f.Count(confSigns) > 0 {
			c.conf(f)
		}
		c.routingConf(f)
		c.commands(f)
	}
	c.balance()
	for _, l := range c.lines {
		c.sort(in.Statement(l))
	}
	if strings.HasPrefix(in.Port, "swp") {
		c.ports.At(in.Port)
	}
	ports := in.Build(c.ports.Names, c.port)
	// A fragment names only the ports that depart from the global settings.
	if others := c.port("others"); c.ports.Names != nil && others.Bound && !in.Whole {
		ports = append(ports, others)
	}
	return ports
}

func (c *config) commands(f *qos.File) {
	for _, l := range f.Lines {
		switch s := c.in.Statement(l.Bare()); {
		case s.Take("nv set"):
			c.record(s.Line)
		case s.Take("nv unset"):
			before := len(c.lines)
			c.lines = slices.DeleteFunc(c.lines, func(set qos.Line) bool {
				return len(set.Words) >= len(s.Words) && slices.Equal(set.Words[:len(s.Words)], s.Words)
			})
			switch {
			case s.Is("qos roce"):
				c.in.Claim(l.From)
				c.in.Keep(l.From)
				for _, feature := range features {
					c.shown[feature] = true
				}
			case !s.Is("qos ...") && !s.Is("interface _ qos ..."):
			case len(c.lines) == before:
				c.in.Unknown(l)
			default:
				c.in.Claim(l.From)
				c.in.Keep(l.From)
				for _, feature := range features {
					c.shown[feature] = c.shown[feature] || s.Has(feature)
				}
			}
		}
	}
}

// yaml reads startup.yaml, which is also what `nv config show` prints.
func (c *config) yaml(f *qos.File) {
	var root yaml.Node
	lines := slices.DeleteFunc(slices.Clone(f.Lines), func(l qos.Line) bool { return l.Prompt != "" })
	if err := yaml.Unmarshal([]byte(qos.Text(lines)), &root); err != nil {
		c.in.Fail(qos.Source{File: f.Name}, "the YAML is broken, or has lost its indentation; `nv config show -o commands` gives a form that needs none")
		return
	}
	var keys []qos.Source
	var walk func(n *yaml.Node, path []string)
	walk = func(n *yaml.Node, path []string) {
		switch {
		case len(path) > 32:
			c.in.Fail(qos.Source{File: f.Name, Line: n.Line}, "the YAML is nested too deeply")
		case n.Kind == yaml.MappingNode && len(n.Content) > 0:
			for i := 0; i+1 < len(n.Content); i += 2 {
				keys = append(keys, qos.Source{File: f.Name, Line: n.Content[i].Line})
				walk(n.Content[i+1], append(path, n.Content[i].Value))
				keys = keys[:len(keys)-1]
			}
		case len(n.Content) > 0:
			for _, item := range n.Content {
				walk(item, path)
			}
		case len(path) > 1 && path[0] == "set":
			c.add(qos.Source{File: f.Name, Line: n.Line}, "%s", qos.Printable(strings.Join(path[1:], " ")+" "+n.Value))
			if slices.Contains(path, "qos") {
				for _, key := range keys[slices.Index(path, "qos"):] {
					c.in.Under(key, c.lines[len(c.lines)-1].From)
				}
			}
		}
	}
	walk(&root, nil)
}

func (c *config) sort(s *qos.Statement) {
	switch {
	case s.Is("system hostname _"):
		c.in.Hostname(s.Args[0], s.From)
	case s.Is("qos roce"), s.Is("qos roce enable on"), s.Is("qos roce state enabled"):
		c.in.Keep(s.From, c.mode.From)
		if c.roce = c.mode; c.mode.V != "lossy" {
			c.roce = qos.Of("lossless", s.From)
		}
	case s.Is("qos roce enable off"), s.Is("qos roce state disabled"):
		c.roce = qos.Of("off", s.From)
		c.in.Keep(s.From)
	case s.Is("qos roce mode lossless|lossy|lossless-single-ipool"):
		mode, _, onePool := strings.Cut(s.Words[3], "-")
		if c.mode = qos.Of(mode, s.From); c.roce.V != "off" {
			c.roce = c.mode
			c.in.Keep(s.From)
		}
		if onePool {
			c.in.Warn(s.From, "this mode has the PFC, ECN and ETS of lossless, with one ingress pool for all traffic; --buffer SIZE gives its size")
		}
	case s.Is("qos roce mode _"):
		c.in.Fail(s.From, "the RoCE mode %.40q is not known: rocelab has the profiles of lossless, lossless-single-ipool and lossy", s.Args[0])
	case s.Take("qos pfc-watchdog"):
		c.watchdog = append(c.watchdog, s.Line)
	case len(s.Words) > 2 && slices.Contains(features, s.Words[1]) && s.Take("qos _ _"):
		feature, name := s.Args[0], strings.Replace(s.Args[1], "default_global", global, 1)
		if name != global {
			c.in.Define(feature+" profile", name, s.From)
		}
		*c.profiles.At(feature + " " + name) = append(*c.profiles.At(feature + " " + name), s.Line)
	case s.Is("qos traffic-pool _ memory-percent _"):
		c.in.Warn(s.From, "pool %.40s is %d%% of a buffer whose size the file does not give; --buffer SIZE gives the size of the pool that RoCE uses", s.Args[0], s.Percent(1).V)
	case s.Is("qos ..."):
		c.in.Unknown(s.Line)
	case s.Take("interface _"):
		for _, name := range c.in.Ports(s.Name(0)) {
			isQoS := s.Is("qos ...")
			if !isQoS && !strings.HasPrefix(name, "swp") || !c.in.Fits(len(c.ports.Names)) {
				continue
			}
			if lines := c.ports.At(name); isQoS || s.Is("link speed|state ...") {
				*lines = append(*lines, s.Line)
			}
		}
	}
}

func paste(p qos.Paste) (string, []string) {
	return curveLines(p, global, p.Queue, true) + apply, []string{"this holds for every port that has no congestion-control profile of its own"}
}
