// Package plan works out all that follows from a scenario before it runs:
// addresses, each device's settings in bytes, routes, and every connection
// with its path. A run builds its fabric from a plan, and lint reads one.
package plan

import (
	"math/rand/v2"
	"net/netip"
	"slices"

	"rocelab/dataplane"
	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/scenario"
)

// Plan is a scenario made concrete. It is the same for the same seed.
type Plan struct {
	*scenario.Scenario
	// Largest is the longest frame that the fabric carries, with FCS.
	Largest units.Bytes
	// RoundTrip is the longest of any flow when nothing queues: a packet's payload out, and the cables back.
	RoundTrip units.Time
	// Routed is false where a single switch bridges.
	Routed bool
	// Routers holds each switch's routes with every link up, and nil for a host.
	Routers []*dataplane.Router
	// Connections is in the order of the scenario's flows.
	Connections []Connection
	Jobs        []Job
	// Live is nil unless the plan is for a lab that stays up. Only then are
	// namespaces and interfaces anything but agents.
	Live *Live

	pins     []map[dataplane.FlowKey]int
	lastPort map[[2]scenario.NodeID]uint16
}

// New makes the plan, or says which flow cannot be carried.
func New(s *scenario.Scenario) (*Plan, error) { return build(s, nil) }

func build(s *scenario.Scenario, live *Live) (*Plan, error) {
	p := &Plan{
		Scenario: s, Live: live, Routed: isRouted(s),
		pins:     make([]map[dataplane.FlowKey]int, len(s.Nodes)),
		lastPort: map[[2]scenario.NodeID]uint16{},
	}
	p.Largest = p.largestFrame()
	if err := p.expand(); err != nil {
		return nil, err
	}
	p.lastPort = nil
	p.Routers = p.Routes(func(scenario.PortID) bool { return true })
	return p, p.trace()
}

// isRouted reports whether there are several switches, which come last among the nodes.
func isRouted(s *scenario.Scenario) bool {
	return len(s.Nodes) > 1 && s.Nodes[len(s.Nodes)-2].Host == nil
}

func (p *Plan) random(name string) *rand.Rand { return rand.New(new(link.Source(p.Seed, name))) }

// Port is the port with this id.
func (p *Plan) Port(id scenario.PortID) *scenario.Port { return &p.Nodes[id.Node].Ports[id.Port] }

// Ports yields every port, those of hosts first.
func (p *Plan) Ports(yield func(scenario.PortID, *scenario.Port) bool) {
	for n := range p.Nodes {
		for i := range p.Nodes[n].Ports {
			if !yield(scenario.PortID{Node: scenario.NodeID(n), Port: i}, &p.Nodes[n].Ports[i]) {
				return
			}
		}
	}
}

// The networks in which hosts are numbered from 1, so that h5 is 10.0.0.5 and fd00::5.
var (
	Network4 = netip.MustParsePrefix("10.0.0.0/16")
	Network6 = netip.MustParsePrefix("fd00::/112")
)

// Addr is a host's address in IP version 4 or 6.
func Addr(host scenario.NodeID, version int) wire.Addr {
	a := wire.AddrFrom(Network4.Addr())
	if version == 6 {
		a = wire.AddrFrom(Network6.Addr())
	}
	a[14], a[15] = byte((host+1)>>8), byte(host+1)
	return a
}

// MAC is 02:00:00:00:00:05 for h5. On a switch it is 02:01, then the node's
// number and the port's.
func (p *Plan) MAC(id scenario.PortID) wire.MAC {
	node, port := id.Node+1, id.Port+1
	if p.Nodes[id.Node].Host != nil {
		return wire.MAC{2, 0, 0, 0, byte(node >> 8), byte(node)}
	}
	return wire.MAC{2, 1 + byte(node>>16), byte(node >> 8), byte(node), byte(port >> 8), byte(port)}
}

// FirstQPN numbers h5's queue pairs from 0x000500.
func FirstQPN(host scenario.NodeID) wire.QPN { return wire.QPN(host+1) << 8 }

// LinkConfig is the fixed part of a port.
func (p *Plan) LinkConfig(id scenario.PortID) link.PortConfig {
	port := p.Port(id)
	return link.PortConfig{Name: port.Name, Index: id.Port, MAC: p.MAC(id), Rate: port.Link.Rate, Delay: port.Link.Delay}
}

func (p *Plan) largestFrame() units.Bytes {
	longest := wire.WriteFirst
	if slices.ContainsFunc(p.Flows, func(f scenario.Flow) bool { return f.Collective != "" }) {
		longest = wire.WriteOnlyImm
	}
	stored := func(mtu units.Bytes, version int, tagged bool) units.Bytes {
		first := wire.Packet{Kind: wire.RoCE, Opcode: longest, IPVersion: uint8(version), Tagged: tagged, Payload: uint16(mtu)}
		return units.Bytes(first.Size()) + wire.FCS
	}
	var mtu units.Bytes
	for _, n := range p.Nodes {
		if n.Host != nil {
			mtu = max(mtu, n.Host.NIC.MTU)
		}
	}
	largest := stored(mtu, 4, false)
	for _, f := range p.Flows {
		if f.Op == scenario.UDP {
			largest = max(largest, f.Message, stored(0, f.IP, f.VLAN != nil))
		} else {
			largest = max(largest, stored(mtu, f.IP, f.VLAN != nil))
		}
	}
	return largest
}
