package cumulus

import (
	"regexp"
	"strings"

	"rocelab/dataplane"
	"rocelab/dataplane/units"
	"rocelab/lab/importer/internal/qos"
)

// routingSigns matches a line of switchd's adaptive_routing.conf.
var routingSigns = regexp.MustCompile(`^(?:interface\.(\S+?)\.)?adaptive_routing\.(\w+) ?= ?(\w+)$`)

func (c *config) routingConf(f *qos.File) {
	for _, l := range f.Lines {
		m := routingSigns.FindStringSubmatch(l.Bare().Text)
		if m == nil {
			continue
		}
		port, value := m[1], m[3]
		if port != "" {
			port = "interface " + port
		}
		if word, ok := map[string]string{"true": "on", "false": "off"}[strings.ToLower(value)]; ok {
			value = word
		}
		c.add(l.From, "%s router adaptive-routing %s %s", port, m[2], value)
	}
}

// balance reads adaptive routing, which must be on both for the switch and for its uplinks.
func (c *config) balance() {
	var global qos.Value[bool]
	var ports qos.Table[qos.Value[bool]]
	for _, l := range c.lines {
		s := c.in.Statement(l)
		var names qos.Value[string]
		if s.Take("interface _") {
			names = s.Name(0)
		}
		if !s.Take("router adaptive-routing") {
			continue
		}
		c.in.Claim(l.From)
		on := qos.Of(s.Is("enable|state on|enabled"), l.From)
		switch {
		case !on.V && !s.Is("enable|state off|disabled"):
			c.in.Warn(l.From, "not used: adaptive routing's profiles and thresholds are not modelled; rocelab takes the port with the shortest queue")
		case !names.Said():
			global = on
		default:
			for _, name := range c.in.Ports(names) {
				*ports.At(name) = on
			}
		}
	}
	var uplinks []qos.Source
	var names []string
	for _, name := range ports.Names {
		if on := ports.Get(name); on.V {
			uplinks, names = append(uplinks, on.From), append(names, name)
		}
	}
	switch {
	case global.V && uplinks != nil:
		c.in.SetBalance(qos.Of(dataplane.Adaptive, global.From), qos.Value[units.Time]{}, uplinks...)
		c.in.Warn(uplinks[0], "adaptive routing is on for %s; rocelab uses it on every port", qos.Some(names))
	case global.V:
		c.in.Warn(global.From, "adaptive routing is on for no port, so it has no effect")
	case global.Said():
		c.in.SetBalance(qos.Of(dataplane.ECMP, global.From), qos.Value[units.Time]{})
	case uplinks != nil:
		c.in.Warn(uplinks[0], "adaptive routing is not on for the switch as a whole, so this has no effect")
	}
}
