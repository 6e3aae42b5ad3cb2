package trace

import (
	"slices"

	"rocelab/dataplane/wire"
)

// PKey is a partition key. Zero is one that was not seen.
type PKey uint16

// fullMember is the top bit. The rest names the partition.
const fullMember PKey = 0x8000

func (k PKey) valid() bool { return k&^fullMember != 0 }

// admits is InfiniBand's rule: one partition, and at least one full member of it.
func (k PKey) admits(other PKey) bool {
	return (k^other)&^fullMember == 0 && (k|other)&fullMember != 0
}

// hop is how a frame is addressed on one link.
type hop struct {
	from, to wire.MAC
	vlan     uint16
}

func hopOf(p *wire.Packet) hop {
	h := hop{from: p.SrcMAC, to: p.DstMAC}
	if p.Tagged {
		h.vlan = uint16(p.Tag.VLAN())
	}
	return h
}

// route is what all the frames but CNPs from one host to another have had in common, where they were first seen.
type route struct {
	seen, routed bool
	port         Port
	hop          hop
	key          PKey
	// manyHops and manyKeys are set once two frames have differed, as over a bond. Nothing follows from them then.
	manyHops, manyKeys bool
	// manyLinks is set once a frame was addressed otherwise at any port.
	manyLinks bool
	// vlans holds each that a frame had, up to mostVLANs.
	vlans []uint16
}

const mostVLANs = 16

func (a *Analyzer) route(from, to wire.Addr) *route {
	hosts := [2]wire.Addr{from, to}
	if a.routes[hosts] == nil {
		a.routes[hosts] = new(route)
	}
	return a.routes[hosts]
}

func (r *route) learn(e *Event) {
	if !r.seen {
		*r = route{seen: true, routed: routed(e.Packet.TTL), port: e.Port, hop: hopOf(&e.Packet), key: e.PKey}
	}
	if hopOf(&e.Packet) != r.hop {
		r.manyLinks, r.manyHops = true, r.manyHops || e.Port == r.port
	}
	if vlan := hopOf(&e.Packet).vlan; len(r.vlans) < mostVLANs && !slices.Contains(r.vlans, vlan) {
		r.vlans = append(r.vlans, vlan)
	}
	r.manyKeys = r.manyKeys || e.PKey != r.key
}

// CNPFaults is all that is wrong with a CNP, by itself and beside the other frames between its two hosts.
func (a *Analyzer) CNPFaults(e *Event) CNPFaults {
	p := &e.Packet
	return cnpFaults(e, a.routes[[2]wire.Addr{p.SrcIP, p.DstIP}], a.routes[[2]wire.Addr{p.DstIP, p.SrcIP}])
}

// cnpFaults takes the route that the CNP goes by, as ACKs do, and that of the data. Either may be nil.
func cnpFaults(e *Event, along, against *route) CNPFaults {
	f, h := e.CNPFaults(), hopOf(&e.Packet)
	hasAlong, hasAgainst := along != nil && along.seen, against != nil && against.seen
	switch {
	case hasAlong:
		// Each QP has its own VLAN, and its first CNP may come before its first ACK.
		if hasAgainst && (len(against.vlans) == mostVLANs || slices.Contains(against.vlans, h.vlan)) {
			h.vlan = along.hop.vlan
		}
		f |= BadMAC.when(e.Port == along.port && !along.manyHops && h != along.hop)
	case hasAgainst && !against.manyLinks && !against.routed && !routed(e.Packet.TTL) && h.to != wire.MAC{}:
		// A router may answer to another MAC than it sends from. A cooked capture has no destination.
		f |= BadMAC.when(h != hop{against.hop.to, against.hop.from, against.hop.vlan})
	}
	if hasAgainst && !against.manyKeys && against.key.valid() && e.PKey.valid() {
		f |= BadPKey.when(!against.key.admits(e.PKey))
	}
	return f
}
