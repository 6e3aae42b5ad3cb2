package nic

import (
	"rocelab/dataplane/wire"
)

// Path is the addressing of the frames that one end of a flow sends.
type Path struct {
	Src, Dst wire.Addr
	// NextHop is the MAC of the peer or of the router.
	NextHop wire.MAC
	SrcPort uint16
	Class   wire.TrafficClass
	// VLAN is nil for untagged frames.
	VLAN *wire.Tag
}

// Packet is the headers of a RoCEv2 frame on this path, as it leaves a port with the given MAC.
func (p Path) Packet(src wire.MAC) wire.Packet {
	const udp, ttl = 17, 64
	t := wire.Packet{
		Kind: wire.RoCE, SrcMAC: src, DstMAC: p.NextHop,
		IPVersion: 6, Class: p.Class, TTL: ttl, Protocol: udp, SrcIP: p.Src, DstIP: p.Dst,
		SrcPort: p.SrcPort, DstPort: wire.RoCEPort,
	}
	if p.Dst.IP().Is4() {
		t.IPVersion = 4
	}
	if p.VLAN != nil {
		t.Tagged, t.Tag = true, *p.VLAN
	}
	return t
}
