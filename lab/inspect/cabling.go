package inspect

import (
	"cmp"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/internal/judge/catalog/seen"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// cable is what is known of the far end of a port.
type cable struct {
	// peer is empty if nothing is. portNames are the names under which LLDP gave its port.
	peer      string
	portNames []string
	host      bool
	rate      units.Rate
	// assumed is set where the port was matched to a scenario's by its place.
	assumed bool
	// sw is set if the peer is in the dumps. ends has its port, or those that it may be among parallel links.
	sw   *switchDump
	ends []*switchPort
}

var (
	nxosNeighbour = regexp.MustCompile(`^(\S*?)\s*(Eth\d[\d/]*|mgmt\d)\s+\d+\s+(?:.*\s)?(\S+)$`)
	// hostPort is an interface's name on Linux, which no switch gives to a data port.
	hostPort = regexp.MustCompile(`^(?:eth\d+|en[Popsx]\w+|rdma\d+)$`)
)

// neighbours gives the reader of a table of LLDP, or nil.
func (r *tableReader) neighbours(line, heading string) func(string, []string) bool {
	rows := func(least int, read func(row string, cells []string)) func(string, []string) bool {
		return func(row string, cells []string) bool {
			if len(cells) >= least {
				read(row, cells)
			}
			return portName(cells[0]) != ""
		}
	}
	switch {
	case strings.HasPrefix(heading, "LocalPort RemoteDevice RemotePortID"): // SONiC
		return rows(3, func(row string, c []string) {
			// A neighbour may give no name, which leaves the column blank.
			after := strings.Index(row, c[0]) + len(c[0])
			if after+strings.Index(row[after:], c[1]) < strings.Index(line, "RemotePortID") {
				r.neighbour(c[0], c[1], c[2], c[len(c)-1])
			}
		})
	case strings.HasPrefix(heading, "Port Neighbor Device ID"): // EOS
		return rows(4, func(_ string, c []string) { r.neighbour(c[0], c[1], c[2]) })
	case strings.HasPrefix(heading, "Local Interface Parent Interface Chassis Id"): // Junos
		return rows(5, func(row string, c []string) {
			if name := c[len(c)-1]; strings.LastIndex(row, name) >= strings.Index(line, "System Name")-1 || len(c) == 5 {
				r.neighbour(c[0], name, c[3])
			}
		})
	case heading == "LocalPort Speed Mode RemoteHost RemotePort", heading == "Interface Speed Type Remote Host Remote Port": // Cumulus
		return rows(5, func(_ string, c []string) { r.neighbour(c[0], c[3], c[4]) })
	case strings.HasPrefix(heading, "Device ID Local Intf"): // NX-OS, where a long name has a line of its own
		var above string
		return func(row string, c []string) bool {
			m := nxosNeighbour.FindStringSubmatch(strings.TrimSpace(row))
			if m != nil {
				r.neighbour(m[2], cmp.Or(m[1], above), m[3])
			}
			if above = ""; len(c) == 1 {
				above = c[0]
			}
			return m != nil || len(c) == 1
		}
	}
	return nil
}

// lldpd reads the output of lldpctl.
func (r *tableReader) lldpd(fields []string) {
	switch {
	case fields[0] == "SysName:" && len(fields) > 1:
		r.section = fields[1]
	case fields[0] == "PortID:" && len(fields) > 2:
		r.neighbour(r.port, r.section, fields[2])
	}
}

// neighbour keeps the latest, since cables move.
func (r *tableReader) neighbour(local, peer string, portNames ...string) {
	if local = portName(local); local != "" && peer != "" {
		r.found = true
		r.portNamed(local).cable = cable{peer: printable(peer), portNames: portNames, host: hostPort.MatchString(portNames[0])}
	}
}

// shortName leaves out a folder, a domain, and the serial number that NX-OS adds.
func shortName(name string) string {
	if _, err := netip.ParseAddr(name); err == nil {
		return name
	}
	name = strings.ToLower(name[strings.LastIndex(name, "/")+1:])
	return name[:strings.IndexAny(name+".", ".(")]
}

// finder looks a switch up by its name, or else by a short name that no other has.
func (f *fabric) finder() func(name string) *switchDump {
	short := map[string][]*switchDump{}
	for _, sw := range f.switches {
		short[shortName(sw.name)] = append(short[shortName(sw.name)], sw)
	}
	return func(name string) *switchDump {
		if sw := f.byName[strings.ToLower(name)]; sw != nil {
			return sw
		}
		// Two names that both have a domain, and differ, are two switches.
		if like := short[shortName(name)]; len(like) == 1 && !(strings.Contains(name, ".") && strings.Contains(like[0].name, ".")) {
			return like[0]
		}
		return nil
	}
}

// cableFrom gives a scenario's cabling to the switches that LLDP left without any.
// A scenario names a port by its peer, so ports can be matched only by their order.
func (f *fabric) cableFrom(s *scenario.Scenario) error {
	find, matched := f.finder(), false
	var names []string
	for _, node := range s.Nodes {
		if node.Host != nil {
			continue
		}
		sw := find(node.Name)
		if names = append(names, node.Name); sw == nil {
			continue
		}
		if matched = true; slices.ContainsFunc(sw.ports, func(p *switchPort) bool { return p.peer != "" }) {
			continue
		}
		ports := sw.ports
		if len(ports) != len(node.Ports) {
			ports = where(ports, (*switchPort).used)
		}
		if len(ports) != len(node.Ports) {
			return fmt.Errorf("--cabling: %s has %s in the scenario, but %d in the dumps, of which %d have counted anything; add its LLDP neighbours to its dump instead",
				sw.name, advice.Some(len(node.Ports), "port"), len(sw.ports), len(ports))
		}
		for i, port := range node.Ports {
			peer := s.Nodes[port.Peer.Node]
			ports[i].cable = cable{peer: peer.Name, host: peer.Host != nil, rate: port.Link.Rate, assumed: true}
		}
	}
	if !matched {
		return fmt.Errorf("--cabling: the scenario's switches are %s, and the dumps have none of those; name them as their prompts do, such as %s", cmp.Or(advice.List(names), "none"), f.switches[0].name)
	}
	return nil
}

// join finds the two ends of each link between switches.
func (f *fabric) join(hosts []*hostDumps) {
	find, isHost := f.finder(), map[string]bool{}
	for _, h := range hosts {
		isHost[shortName(h.name)] = true
	}
	for _, p := range f.ports {
		if p.peer == "" {
			continue
		}
		if p.sw = find(p.peer); p.sw == nil {
			p.host = p.host || isHost[shortName(p.peer)]
			continue
		}
		p.host, p.peer = false, p.sw.name
		for _, name := range p.portNames {
			if end := p.sw.byName[portName(name)]; end != nil && p.ends == nil {
				p.ends = []*switchPort{end}
			}
		}
	}
	for _, p := range f.ports {
		if len(p.ends) == 1 && p.ends[0].peer == "" {
			p.ends[0].cable = cable{peer: p.owner.name, sw: p.owner, ends: []*switchPort{p}}
		}
	}
	for _, sw := range f.switches {
		toward := map[*switchDump][]*switchPort{}
		for _, p := range sw.ports {
			toward[p.sw] = append(toward[p.sw], p)
		}
		sw.toward = toward
	}
	var odd, assumed []string
	for _, p := range f.ports {
		if p.sw != nil && p.ends == nil && len(p.sw.toward[p.owner]) <= maxParallel {
			p.ends = p.sw.toward[p.owner]
		}
		if p.assumed && (p.received.rose() || p.sent.rose()) {
			assumed = append(assumed, p.label()+" to "+p.peer)
		}
		if p.contradicted() {
			odd = append(odd, fmt.Sprintf("%s received %s, and %s sent it none", p.label(), advice.Some(p.received.n, "pause"), p.peer))
		}
	}
	if odd != nil {
		f.findings.add(result.Warning, seen.CablingMismatch, "The two ends of a link disagree, so pauses are not followed across it.",
			"Check the cabling, and that the dumps of both switches cover the same time.", odd...)
	}
	if assumed != nil {
		f.findings.add(result.Note, seen.CablingAssumed, "Each switch's ports were matched to the scenario's in order. If they are cabled otherwise, the wrong neighbours are named.",
			"Check these, or add the LLDP neighbours to each dump.", assumed...)
	}
}

// contradicted is a port that received pauses which the switch at its far end says that it did not send.
func (p *switchPort) contradicted() bool {
	return p.received.rose() && len(p.ends) > 0 && !slices.ContainsFunc(p.ends, func(end *switchPort) bool { return !end.sent.flat() })
}
