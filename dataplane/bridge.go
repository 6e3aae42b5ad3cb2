package dataplane

import (
	"encoding/binary"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

// Forwarder picks the egress port of a frame, and may rewrite its MACs and TTL.
type Forwarder interface {
	Forward(now units.Time, in int, p *wire.Packet) (out int, drop link.Reason)
}

// Flood is the egress of a frame that goes to every other port.
const Flood = -1

// Bridge forwards by destination MAC and changes nothing. It learns addresses
// into a table of fixed size, as a chip does, and floods what it does not know.
// All VLANs share the table. The zero value is ready.
type Bridge struct {
	buckets [bridgeBuckets][bridgeWays]station
	pinned  map[wire.MAC]int
}

type station struct {
	key  uint64 // the MAC with a bit set above it; zero in a free entry
	seen units.Time
	port int
}

const (
	bridgeBuckets = 1024
	bridgeWays    = 4
	// bridgeAge is the default ageing time of 802.1D.
	bridgeAge = 300 * units.Second
)

// Pin fixes the port of an address, so that no frame to it is ever flooded.
func (b *Bridge) Pin(mac wire.MAC, port int) {
	if b.pinned == nil {
		b.pinned = map[wire.MAC]int{}
	}
	b.pinned[mac] = port
}

// Forward implements Forwarder.
func (b *Bridge) Forward(now units.Time, in int, p *wire.Packet) (int, link.Reason) {
	b.learn(now, &p.SrcMAC, in)
	out := b.lookUp(now, &p.DstMAC)
	if out == in {
		return 0, link.Filtered
	}
	return out, link.Kept
}

func (b *Bridge) bucket(mac *wire.MAC) (uint64, *[bridgeWays]station) {
	key := 1<<48 | uint64(binary.BigEndian.Uint16(mac[:]))<<32 | uint64(binary.BigEndian.Uint32(mac[2:]))
	return key, &b.buckets[key*0x9e3779b97f4a7c15>>54]
}

// learn never evicts a live entry, so a flood of forged addresses cannot push
// out the hosts that are talking.
func (b *Bridge) learn(now units.Time, mac *wire.MAC, port int) {
	key, bucket := b.bucket(mac)
	var free *station
	for i := range bucket {
		s := &bucket[i]
		if s.key == key {
			s.seen, s.port = now, port
			return
		}
		if s.key == 0 || now-s.seen > bridgeAge {
			free = s
		}
	}
	if free != nil && !mac.IsGroup() {
		*free = station{key, now, port}
	}
}

func (b *Bridge) lookUp(now units.Time, mac *wire.MAC) int {
	key, bucket := b.bucket(mac)
	for i := range bucket {
		if s := &bucket[i]; s.key == key && now-s.seen <= bridgeAge {
			return s.port
		}
	}
	if port, ok := b.pinned[*mac]; ok {
		return port
	}
	return Flood
}
