package dataplane

import (
	"encoding/binary"
	"slices"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

// RouterConfig holds what a router needs besides its routes.
type RouterConfig struct {
	// Networks are an IPv4 and an IPv6 network of 16 host bits, which number the hosts.
	Networks [2]wire.Addr
	// Hops holds the addresses to write for each port. Without it frames pass
	// unchanged, as through a bridge that knows every host.
	Hops []Hop
	// Pins overrides the routes for single flows.
	Pins map[FlowKey]int
	// Salt differs from router to router; with one hash everywhere, each tier
	// would repeat the choice of the last and leave links unused.
	Salt uint64
}

// Router forwards by destination IP: it lowers the TTL, rewrites both MACs and
// spreads flows over equal paths by their five-tuple.
type Router struct {
	config RouterConfig
	pins   pinTable // nil until FreezePins
	// routes gives, for each host number, an index into groups, which are sets of
	// equally good ports. The first is empty, and leads nowhere.
	routes  []uint16
	groups  [][]int
	groupOf map[string]uint16
}

// NewRouter returns a router with no routes.
func NewRouter(c RouterConfig) *Router {
	return &Router{config: c, groups: [][]int{nil}, groupOf: map[string]uint16{"": 0}}
}

// SetRoute sends the frames for some hosts, in both networks, out of any of
// these ports. A router holds up to 65,535 different sets of ports.
func (r *Router) SetRoute(hosts []wire.Addr, ports []int) {
	key := make([]byte, 0, 64)
	for _, port := range ports {
		key = binary.AppendUvarint(key, uint64(port))
	}
	group, ok := r.groupOf[string(key)]
	if !ok {
		group = uint16(len(r.groups))
		r.groupOf[string(key)], r.groups = group, append(r.groups, slices.Clone(ports))
	}
	for i := range hosts {
		host := hostNumber(&hosts[i])
		if host >= len(r.routes) {
			r.routes = append(r.routes, make([]uint16, host+1-len(r.routes))...)
		}
		r.routes[host] = group
	}
}

// Hop is the pair of addresses on one link.
type Hop struct{ Src, Dst wire.MAC }

// FlowKey is the part of a five-tuple that tells RoCEv2 flows apart.
type FlowKey struct {
	Src, Dst wire.Addr
	SrcPort  uint16
}

// Forward implements Forwarder.
func (r *Router) Forward(_ units.Time, _ int, p *wire.Packet) (int, link.Reason) {
	out, ok := r.Route(p)
	if !ok {
		return 0, whyNotRouted(p)
	}
	return r.send(out, p)
}

func whyNotRouted(p *wire.Packet) link.Reason {
	if p.Kind == wire.CNM {
		return link.CNMAtRouter
	}
	return link.NoRoute
}

func (r *Router) send(out int, p *wire.Packet) (int, link.Reason) {
	switch {
	case r.config.Hops == nil:
		return out, link.Kept
	case p.TTL <= 1:
		return 0, link.TTLExpired
	}
	p.TTL--
	p.SrcMAC, p.DstMAC = r.config.Hops[out].Src, r.config.Hops[out].Dst
	return out, link.Kept
}

// Ports is what SetRoute was given for a host, or nil. Do not change it.
func (r *Router) Ports(host *wire.Addr) []int {
	if n := hostNumber(host); n < len(r.routes) {
		return r.groups[r.routes[n]]
	}
	return nil
}

// Choices is the equal ports that a routable packet may take, or nil where it is pinned to one. Do not change it.
func (r *Router) Choices(p *wire.Packet) []int {
	if len(r.config.Pins) > 0 {
		if _, ok := r.pinned(p); ok {
			return nil
		}
	}
	return r.Ports(&p.DstIP)
}

// Route is the port that a packet would take.
func (r *Router) Route(p *wire.Packet) (port int, ok bool) {
	if len(r.config.Pins) > 0 {
		if port, ok := r.pinned(p); ok {
			return port, true
		}
	}
	if p.IPVersion == 0 || !inNetwork(&p.DstIP, &r.config.Networks[0]) && !inNetwork(&p.DstIP, &r.config.Networks[1]) {
		return 0, false
	}
	switch group := r.Ports(&p.DstIP); len(group) {
	case 0:
		return 0, false
	case 1:
		return group[0], true
	default:
		return group[r.hash(p)>>32*uint64(len(group))>>32], true
	}
}

func hostNumber(a *wire.Addr) int { return int(binary.BigEndian.Uint16(a[14:])) }

func inNetwork(a, network *wire.Addr) bool {
	le := binary.LittleEndian
	return le.Uint64(a[:]) == le.Uint64(network[:]) && (le.Uint64(a[8:])^le.Uint64(network[8:]))<<16 == 0
}

func (r *Router) hash(p *wire.Packet) uint64 {
	addresses := uint64(binary.BigEndian.Uint32(p.SrcIP[12:]))<<32 | uint64(binary.BigEndian.Uint32(p.DstIP[12:]))
	ports := uint64(p.Protocol)<<32 | uint64(p.SrcPort)<<16 | uint64(p.DstPort)
	return link.Mix(link.Mix(r.config.Salt^addresses) ^ ports)
}
