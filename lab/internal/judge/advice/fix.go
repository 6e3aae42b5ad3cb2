package advice

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"rocelab/lab/scenario"
)

// mostScopes is how many switches with overrides of their own a fix spells out.
const mostScopes = 4

// Setting is a key and the value to give it.
type Setting struct{ Key, Value string }

// To makes a Setting. Units print in the form that a scenario reads.
func To[V any](key string, value V) Setting { return Setting{key, fmt.Sprint(value)} }

// Fix is what to do in words, then the flags that do it.
func Fix(words string, flags ...string) string {
	joined := strings.Join(slices.DeleteFunc(slices.Clone(flags), func(f string) bool { return f == "" }), " ")
	if words == "" || joined == "" {
		return words + joined
	}
	return words + ": " + joined
}

// Set writes --set flags, quoted for a shell where they need it.
func Set(settings ...Setting) string { return under("", settings) }

func under(prefix string, settings []Setting) string {
	var flags []string
	for _, s := range settings {
		arg := prefix + s.Key + "=" + s.Value
		if strings.Trim(strings.ToLower(arg), "abcdefghijklmnopqrstuvwxyz0123456789_.,=%/:-") != "" {
			arg = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
		flags = append(flags, "--set "+arg)
	}
	return strings.Join(flags, " ")
}

// Step writes names as one step of a dotted key.
func Step(names ...string) string {
	var parts []string
	for _, r := range runs(names) {
		parts = append(parts, r.text)
	}
	step := strings.Join(parts, ",")
	if strings.ContainsAny(strings.ReplaceAll(step, "..", ""), `."=`) {
		return strconv.Quote(step)
	}
	return step
}

// Switch writes flags that set keys of switch at these ports. Each port gets
// them at the narrowest level at which one of them is stated, since anything
// wider would be outranked.
func Switch(s *scenario.Scenario, ports []scenario.PortID, settings ...Setting) string {
	differ := func(a, b scenario.PortID) bool {
		return slices.ContainsFunc(settings, func(set Setting) bool {
			// A narrower dynamic_alpha outranks pause_at too, and the reverse.
			rival := strings.NewReplacer("pause_at", "dynamic_alpha", "dynamic_alpha", "pause_at").Replace(set.Key)
			return s.Origin(a, "switch."+set.Key) != s.Origin(b, "switch."+set.Key) || s.Origin(a, "switch."+rival) != s.Origin(b, "switch."+rival)
		})
	}
	type level struct{ port, node bool }
	levels := map[*scenario.Switch]level{}
	var everywhere bool
	var nodes, owners []string
	peers := map[string][]string{}
	for _, id := range Sorted(ports) {
		name, port := s.Nodes[id.Node].Name, &s.Nodes[id.Node].Ports[id.Port]
		l, ok := levels[port.Switch]
		if !ok {
			node := scenario.PortID{Node: id.Node, Port: -1}
			l = level{differ(id, node), differ(node, scenario.PortID{Node: -1})}
			levels[port.Switch] = l
		}
		switch {
		case l.port:
			owners, peers[name] = append(owners, name), append(peers[name], strings.TrimPrefix(port.Name, name+":"))
		case l.node:
			nodes = append(nodes, name)
		default:
			everywhere = true
		}
	}
	var flags []string
	if everywhere {
		flags = append(flags, under("switch.", settings))
	}
	if len(nodes) > 0 {
		flags = append(flags, under("switches."+Step(slices.Compact(nodes)...)+".", settings))
	}
	if owners = slices.Compact(owners); len(owners) > mostScopes {
		// In a range of switches, each takes the ports that it has.
		var all []string
		seen := map[string]bool{}
		for _, name := range owners {
			for _, peer := range peers[name] {
				if !seen[peer] {
					seen[peer], all = true, append(all, peer)
				}
			}
		}
		return strings.Join(append(flags, under("switches."+Step(owners...)+".ports."+Step(all...)+".", settings)), " ")
	}
	for _, name := range owners {
		flags = append(flags, under("switches."+Step(name)+".ports."+Step(peers[name]...)+".", settings))
	}
	return strings.Join(flags, " ")
}

// Port writes flags that set keys of switch at one port and no other.
func Port(s *scenario.Scenario, id scenario.PortID, settings ...Setting) string {
	node, peer, _ := strings.Cut(Name(s, id), ":")
	return under("switches."+Step(node)+".ports."+Step(peer)+".", settings)
}

// NIC is like Switch for keys of nic, at the hosts that own these ports.
func NIC(s *scenario.Scenario, ports []scenario.PortID, settings ...Setting) string {
	overridden := map[*scenario.Host]bool{}
	var everywhere bool
	var hosts, flags []string
	for _, id := range Sorted(ports) {
		n := &s.Nodes[id.Node]
		own, ok := overridden[n.Host]
		if !ok {
			own = slices.ContainsFunc(settings, func(set Setting) bool {
				return s.Origin(id, "nic."+set.Key) != s.Origin(scenario.PortID{Node: -1}, "nic."+set.Key)
			})
			overridden[n.Host] = own
		}
		if everywhere = everywhere || !own; own {
			hosts = append(hosts, n.Name)
		}
	}
	if everywhere {
		flags = append(flags, under("nic.", settings))
	}
	if len(hosts) > 0 {
		flags = append(flags, under("hosts."+Step(hosts...)+".nic.", settings))
	}
	return strings.Join(flags, " ")
}

// Sorted gives ports in the fabric's order, each once.
func Sorted(ports []scenario.PortID) []scenario.PortID {
	return slices.Compact(slices.SortedFunc(slices.Values(ports), Compare))
}

// Compare orders ports as the fabric does.
func Compare(a, b scenario.PortID) int {
	if a.Node != b.Node {
		return int(a.Node - b.Node)
	}
	return a.Port - b.Port
}

// Names names ports in the fabric's order: a host's by the host.
func Names(s *scenario.Scenario, ports []scenario.PortID) (names []string) {
	for _, id := range Sorted(ports) {
		names = append(names, Name(s, id))
	}
	return names
}

// Name is a switch port's own, or that of the host that has the port.
func Name(s *scenario.Scenario, id scenario.PortID) string {
	if n := &s.Nodes[id.Node]; n.Host != nil {
		return n.Name
	}
	return s.Nodes[id.Node].Ports[id.Port].Name
}

// RerouteRing is the fix for a ring of lossless queues.
const RerouteRing = "route one of the flows another way (via), or give it a lossless priority of its own"
