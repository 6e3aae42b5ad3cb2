package up

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sync/atomic"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"

	"rocelab/dataplane/wire"
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/internal/host/live"
	"rocelab/lab/internal/host/netdev"
	"rocelab/lab/scenario"
)

// maxUnresolved is how many frames wait for a host to say what its MAC is.
const maxUnresolved = 256

// gateway is a routed leaf's control plane towards one real host. It answers ARP
// and neighbour solicitations for all the other hosts, so that the host needs
// no route but that of its own network, and it finds the host's MAC. As on a
// switch, such frames never reach the queues.
type gateway struct {
	live.Device
	mac   wire.MAC
	id    scenario.NodeID
	hosts int
	// host is valid once known is set.
	host    wire.MAC
	known   bool
	waiting [][]byte
	// lost counts the frames that waited in vain.
	lost atomic.Uint64
}

func newGateway(device live.Device, p *plan.Plan, id scenario.NodeID) *gateway {
	return &gateway{
		Device: device, id: id, mac: p.MAC(p.Nodes[id].Ports[0].Peer),
		hosts: slices.IndexFunc(p.Nodes, func(n scenario.Node) bool { return n.Host == nil }),
		host:  p.MAC(scenario.PortID{Node: id}), known: p.Nodes[id].Host.Netns != "",
	}
}

// Receive gives the next frame that is for the fabric. A flood of others cannot hold it for long.
func (g *gateway) Receive() []byte {
	for range netdev.RealtimeFrames {
		if frame := g.Device.Receive(); frame == nil || !g.takes(frame) {
			return frame
		}
	}
	return nil
}

func (g *gateway) takes(frame []byte) bool {
	var p wire.Packet
	layout, err := p.DecodeCaptured(frame, len(frame))
	if err != nil || p.DstMAC == wire.PauseMAC {
		return false
	}
	if p.IPVersion != 0 {
		g.learn(p.SrcIP, p.SrcMAC)
	}
	switch {
	case layout.EtherType == uint16(layers.EthernetTypeARP):
		g.arp(&p, frame[layout.Network:])
		return true
	case p.IPVersion == 6 && p.Protocol == uint8(layers.IPProtocolICMPv6) && g.discovery(&p, frame[layout.Transport:layout.End]):
		return true
	}
	return p.DstMAC.IsGroup()
}

// hostAt is the host that has an address, or -1.
func (g *gateway) hostAt(a wire.Addr) scenario.NodeID {
	id := scenario.NodeID(binary.BigEndian.Uint16(a[14:])) - 1
	if id < 0 || int(id) >= g.hosts || a != plan.Addr(id, 4) && a != plan.Addr(id, 6) {
		return -1
	}
	return id
}

func (g *gateway) answersFor(a wire.Addr) bool { return g.hostAt(a) >= 0 && g.hostAt(a) != g.id }

func (g *gateway) learn(a wire.Addr, mac wire.MAC) {
	if g.known && mac == g.host || mac.IsGroup() || g.hostAt(a) != g.id {
		return
	}
	g.host, g.known = mac, true
	for _, frame := range g.waiting {
		if !g.Send(frame) {
			g.lost.Add(1)
		}
	}
	g.waiting = nil
}

func mapped(ip []byte) wire.Addr { return wire.Addr{10: 0xff, 0xff, ip[0], ip[1], ip[2], ip[3]} }

// arp handles a message of RFC 826, as a proxy (RFC 1027).
func (g *gateway) arp(p *wire.Packet, body []byte) {
	// gopacket trusts the lengths in the header.
	const length = 28
	var m layers.ARP
	if len(body) < length || !bytes.HasPrefix(body, []byte{0, 1, 8, 0, 6, 4}) || m.DecodeFromBytes(body, gopacket.NilDecodeFeedback) != nil {
		return
	}
	g.learn(mapped(m.SourceProtAddress), wire.MAC(m.SourceHwAddress))
	if m.Operation == layers.ARPRequest && g.answersFor(mapped(m.DstProtAddress)) {
		g.sendARP(p, layers.ARPReply, m.DstProtAddress, p.SrcMAC, m.SourceProtAddress)
	}
}

func (g *gateway) sendARP(like *wire.Packet, operation uint16, from []byte, toMAC wire.MAC, to []byte) {
	g.emit(like, toMAC, layers.EthernetTypeARP, &layers.ARP{
		AddrType: layers.LinkTypeEthernet, Protocol: layers.EthernetTypeIPv4, Operation: operation,
		SourceHwAddress: g.mac[:], SourceProtAddress: from, DstHwAddress: toMAC[:], DstProtAddress: to,
	})
}

// discovery handles a message of RFC 4861, and reports whether it was one.
func (g *gateway) discovery(p *wire.Packet, icmp []byte) bool {
	const targetAt, length, onLink = 8, 24, 255
	if len(icmp) < length || p.TTL != onLink {
		return false
	}
	switch target := wire.Addr(icmp[targetAt:length]); icmp[0] {
	case layers.ICMPv6TypeNeighborAdvertisement:
		g.learn(target, p.SrcMAC)
	case layers.ICMPv6TypeNeighborSolicitation:
		// One from the unspecified address only checks that the target is free.
		if g.answersFor(target) && p.SrcIP != (wire.Addr{}) {
			const solicited, override = 0x40, 0x20
			g.sendICMP(p, layers.ICMPv6TypeNeighborAdvertisement, target, p.SrcMAC, p.SrcIP, &layers.ICMPv6NeighborAdvertisement{
				Flags: solicited | override, TargetAddress: target[:],
				Options: layers.ICMPv6Options{{Type: layers.ICMPv6OptTargetAddress, Data: g.mac[:]}},
			})
		}
	default:
		return false
	}
	return true
}

func (g *gateway) sendICMP(like *wire.Packet, kind uint8, from wire.Addr, toMAC wire.MAC, to wire.Addr, body gopacket.SerializableLayer) {
	ip := &layers.IPv6{Version: 6, NextHeader: layers.IPProtocolICMPv6, HopLimit: 255, SrcIP: from[:], DstIP: to[:]}
	icmp := &layers.ICMPv6{TypeCode: layers.CreateICMPv6TypeCode(kind, 0)}
	_ = icmp.SetNetworkLayerForChecksum(ip) // it refuses only what is not IP
	g.emit(like, toMAC, layers.EthernetTypeIPv6, ip, icmp, body)
}

// emit sends a frame of our own, tagged as like is. If it is lost, the protocols ask again.
func (g *gateway) emit(like *wire.Packet, to wire.MAC, kind layers.EthernetType, body ...gopacket.SerializableLayer) {
	ethernet := &layers.Ethernet{SrcMAC: g.mac[:], DstMAC: to[:], EthernetType: kind}
	stack := []gopacket.SerializableLayer{ethernet}
	if like.Tagged {
		ethernet.EthernetType = layers.EthernetTypeDot1Q
		stack = append(stack, &layers.Dot1Q{Priority: uint8(like.Tag.PCP()), VLANIdentifier: like.Tag.VLAN(), Type: kind})
	}
	buffer := gopacket.NewSerializeBuffer()
	if gopacket.SerializeLayers(buffer, gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true}, append(stack, body...)...) == nil {
		g.Device.Send(buffer.Bytes())
	}
}

// Send addresses a routed frame to the host's real MAC, or keeps it and asks for that.
func (g *gateway) Send(frame []byte) bool {
	if wire.MAC(frame).IsGroup() {
		return g.Device.Send(frame)
	}
	if g.known {
		copy(frame, g.host[:])
		return g.Device.Send(frame)
	}
	if len(g.waiting) == maxUnresolved {
		g.waiting = g.waiting[1:]
		g.lost.Add(1)
	}
	g.waiting = append(g.waiting, bytes.Clone(frame))
	// The question is put in the sender's name, since the leaf has no address.
	var p wire.Packet
	switch _ = p.Decode(frame); p.IPVersion {
	case 4:
		g.sendARP(&p, layers.ARPRequest, p.SrcIP[12:], wire.MAC(layers.EthernetBroadcast), p.DstIP[12:])
	case 6:
		group := wire.Addr{0xff, 2, 11: 1, 0xff, p.DstIP[13], p.DstIP[14], p.DstIP[15]}
		g.sendICMP(&p, layers.ICMPv6TypeNeighborSolicitation, p.SrcIP, wire.MAC{0x33, 0x33, 0xff, group[13], group[14], group[15]}, group,
			&layers.ICMPv6NeighborSolicitation{
				TargetAddress: p.DstIP[:], Options: layers.ICMPv6Options{{Type: layers.ICMPv6OptSourceAddress, Data: g.mac[:]}},
			})
	}
	return true
}

// giveUp counts the frames that still wait, which the model has taken as delivered.
func (g *gateway) giveUp() {
	g.lost.Add(uint64(len(g.waiting)))
	g.waiting = nil
}

// Stats counts the frames for a host that never answered as lost on their way out.
func (g *gateway) Stats() (netdev.Stats, error) {
	stats, err := g.Device.Stats()
	stats.Lost.TxDropped += g.lost.Load()
	return stats, err
}
