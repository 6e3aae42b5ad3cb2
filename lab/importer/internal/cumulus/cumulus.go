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
var Format = qos.Format{Name: "cumulus", Title: "NVIDIA Cumulus", Score: score, Read: read, Paste: paste, Step: units.Byte}

var (
	commandSigns = regexp.MustCompile(`^nv (set|unset) `)
	yamlSigns    = regexp.MustCompile(`^- set:$`)
	showSigns    = regexp.MustCompile(`^(RoCE (PCP/DSCP->SP|SP->TC) mapping|(enabled-tc|congestion-mode|pfc-priority|trust-mode)\s+[\w,]+(\s+[\w,]+)?$)`)
	confSigns    = regexp.MustCompile(`^(default_ecn_red_conf|default_egress_sched|ecn_red|pfc|traffic|cos_egr_queue)\.\S+\s*=`)
)

func score(f *qos.File) int {
	return f.Count(commandSigns) + f.Count(yamlSigns) + f.Count(showSigns) + f.Count(confSigns)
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
}

// add records a statement that another form stands for.
func (c *config) add(from qos.Source, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	c.lines = append(c.lines, qos.Line{From: from, Text: text, Words: strings.Fields(text)})
}

func read(in *qos.Input) []*qos.Port {
	c := &config{in: in}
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
		c.commands(f)
	}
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
			c.lines = append(c.lines, s.Line)
		case s.Take("nv unset"):
			before := len(c.lines)
			c.lines = slices.DeleteFunc(c.lines, func(set qos.Line) bool {
				return len(set.Words) >= len(s.Words) && slices.Equal(set.Words[:len(s.Words)], s.Words)
			})
			if len(c.lines) == before && (s.Is("qos ...") || s.Is("interface _ qos ...")) {
				c.in.Unknown(l)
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
	var walk func(n *yaml.Node, path []string)
	walk = func(n *yaml.Node, path []string) {
		switch {
		case len(path) > 32:
			c.in.Fail(qos.Source{File: f.Name, Line: n.Line}, "the YAML is nested too deeply")
		case n.Kind == yaml.MappingNode && len(n.Content) > 0:
			for i := 0; i+1 < len(n.Content); i += 2 {
				walk(n.Content[i+1], append(path, n.Content[i].Value))
			}
		case len(n.Content) > 0:
			for _, item := range n.Content {
				walk(item, path)
			}
		case len(path) > 1 && path[0] == "set":
			c.add(qos.Source{File: f.Name, Line: n.Line}, "%s", qos.Printable(strings.Join(path[1:], " ")+" "+n.Value))
		}
	}
	walk(&root, nil)
}

func (c *config) sort(s *qos.Statement) {
	switch {
	case s.Is("system hostname _"):
		c.in.Hostname(s.Args[0], s.From)
	case s.Is("qos roce"), s.Is("qos roce enable on"), s.Is("qos roce state enabled"):
		if c.roce = c.mode; c.mode.V != "lossy" {
			c.roce = qos.Of("lossless", s.From)
		}
	case s.Is("qos roce enable off"), s.Is("qos roce state disabled"):
		c.roce = qos.Of("off", s.From)
	case s.Is("qos roce mode lossless|lossy"):
		if c.mode = qos.Of(s.Words[3], s.From); c.roce.V != "off" {
			c.roce = c.mode
		}
	case s.Is("qos roce mode _"):
		c.in.Fail(s.From, "the RoCE mode %.40q is not known: rocelab has the profiles of lossless and lossy", s.Args[0])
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
	var b strings.Builder
	for _, setting := range []string{fmt.Sprint("min-threshold ", p.Min), fmt.Sprint("max-threshold ", p.Max), fmt.Sprint("probability ", p.Percent), "ecn enable"} {
		fmt.Fprintf(&b, "nv set qos congestion-control %s traffic-class %d %s\n", global, p.Queue, setting)
	}
	return b.String() + "nv config apply\n", []string{"this holds for every port that has no congestion-control profile of its own"}
}
