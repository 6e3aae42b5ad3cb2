package fabric

import (
	"rocelab/dataplane"
	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/scenario"
	"rocelab/nic"
	"rocelab/nic/pairing"
)

// realHost is a namespace or an interface, as the fabric sees it.
type realHost struct {
	others    otherTraffic
	unplugged bool

	// assist is nil without one. socket is then the switch's port, and otherwise its own.
	assist *nic.Assist
	socket *link.Port
}

// otherTraffic counts the TCP and UDP packets with a payload that reached a real host.
type otherTraffic struct{ packets, marked uint64 }

// socketRate makes the step from an assist to its host take no time worth counting.
const socketRate = 8000 * units.Gbps

func (f *Fabric) addRealHosts() {
	f.observer = nobody{}
	for n := range f.nodes {
		if id := scenario.NodeID(n); f.Plan.IsReal(id) {
			f.addRealHost(id)
		}
	}
}

func (f *Fabric) addRealHost(id scenario.NodeID) {
	n, facing := &f.nodes[id], f.Plan.Nodes[id].Ports[0].Peer
	h := &realHost{socket: f.Port(facing)}
	n.host = h
	h.socket.SetTamper(f.end(facing).keeps)
	f.end(facing).delivered = func(frame *link.Frame) {
		if payload := f.observer.Delivered(f.World.Clock.Now(), id, frame); payload > 0 {
			f.traffic.news[0].udp += payload
			if h.others.packets++; frame.Class.ECN() == wire.CE {
				h.others.marked++
			}
		}
	}
	if n.nic == nil {
		return
	}
	h.socket = new(link.Port)
	h.socket.Init(f.World, (*assistSocket)(h), link.PortConfig{Name: f.Plan.Nodes[id].Name, Rate: socketRate})
	h.socket.SetPFC(0, link.PFC{Relay: true})
	h.assist = n.nic.Assist(nic.AssistConfig{
		ToHost: h.socket.Inject, Idle: f.Plan.Live.Idle,
		OnHeld: func(now units.Time, flow pairing.Flow, held bool) { f.observer.Held(now, flow, held) },
	})
}

// assistSocket is the host's side of an assist.
type assistSocket realHost

func (s *assistSocket) Receive(now units.Time, f *link.Frame) { s.assist.FromHost(now, f) }

func (*assistSocket) Next(units.Time, wire.PrioritySet) (*link.Frame, units.Time) {
	return nil, units.Never
}

// Socket is the port that a real host's frames enter and leave by: the switch's,
// or with assist, one that bears the host's name.
func (f *Fabric) Socket(host scenario.NodeID) *link.Port { return f.nodes[host].host.socket }

// Assist is a real host's, or nil.
func (f *Fabric) Assist(host scenario.NodeID) *nic.Assist { return f.nodes[host].host.assist }

// SetCarrier follows the carrier of a real host's interface.
func (f *Fabric) SetCarrier(now units.Time, host scenario.NodeID, up bool) {
	h, change := f.nodes[host].host, +1
	if up != h.unplugged {
		return
	}
	if h.unplugged = !up; up {
		change = -1
	}
	f.cut(now, scenario.PortID{Node: host}, change)
}

// Queues is a switch's port, or nil on a host.
func (f *Fabric) Queues(id scenario.PortID) *dataplane.Port { return f.end(id).queues }

// NIC is a host's agent or assist, or nil.
func (f *Fabric) NIC(host scenario.NodeID) *nic.NIC { return f.nodes[host].nic }

// NICCounters is what a node's agent has counted, with what the frames of a real host show.
func (f *Fabric) NICCounters(host scenario.NodeID) (c nic.Counters) {
	n := &f.nodes[host]
	if n.nic != nil {
		c = n.nic.Counters()
	}
	if n.host == nil {
		return c
	}
	seen := f.observer.Counters(host)
	if n.nic != nil {
		seen.CNPHandled, seen.CNPIgnored = c.CNPHandled, c.CNPIgnored
	}
	return seen
}

// gate is a switch's forwarder, which also sees what real hosts send.
type gate struct {
	dataplane.Forwarder
	fabric *Fabric
	ports  []scenario.Port
	frame  link.Frame
}

// gated puts a gate before the forwarder of a switch that has a real host.
func (f *Fabric) gated(sw scenario.NodeID, forwarder dataplane.Forwarder) dataplane.Forwarder {
	for _, port := range f.Plan.Nodes[sw].Ports {
		if f.Plan.IsReal(port.Peer.Node) {
			return &gate{Forwarder: forwarder, fabric: f, ports: f.Plan.Nodes[sw].Ports}
		}
	}
	return forwarder
}

func (g *gate) Forward(now units.Time, in int, p *wire.Packet) (int, link.Reason) {
	id := g.ports[in].Peer.Node
	if from := &g.fabric.nodes[id]; from.host != nil {
		g.fabric.observer.Sent(now, id, p)
		// A host without assist has no port of ours at which an event could lose its frames.
		if e := from.ends[0]; e.link == nil && e.filter != nil {
			if g.frame.Packet = *p; !e.keeps(&g.frame) {
				return 0, link.Injected
			}
		}
	}
	return g.Forwarder.Forward(now, in, p)
}
