package dataplane

import (
	"encoding/binary"
	"math/bits"

	"rocelab/dataplane/link"
	"rocelab/dataplane/wire"
)

// pinTable is a router's pins in open addressing. Every frame is looked up, and
// the map's hash of 34 bytes would take a sixth of a run.
type pinTable []pin // a power of two, at most a quarter in use

type pin struct {
	FlowKey
	used bool
	port int32
}

func newPinTable(pins map[FlowKey]int) pinTable {
	t := make(pinTable, 4<<bits.Len(uint(len(pins))))
	for key, port := range pins {
		*t.slot(&key.Src, &key.Dst, key.SrcPort) = pin{key, true, int32(port)}
	}
	return t
}

// slot is where a flow's pin is, or would go.
func (t pinTable) slot(src, dst *wire.Addr, port uint16) *pin {
	for i := link.Mix(uint64(hostNumber(src))<<48 | uint64(binary.BigEndian.Uint32(dst[12:]))<<16 | uint64(port)); ; i++ {
		if s := &t[i&uint64(len(t)-1)]; !s.used || s.SrcPort == port && s.Src == *src && s.Dst == *dst {
			return s
		}
	}
}

// FreezePins copies the pins into a table that is faster than their map, which must not change afterwards.
func (r *Router) FreezePins() { r.pins = newPinTable(r.config.Pins) }

func (r *Router) pinned(p *wire.Packet) (port int, ok bool) {
	if r.pins == nil {
		port, ok = r.config.Pins[FlowKey{p.SrcIP, p.DstIP, p.SrcPort}]
		return port, ok
	}
	s := r.pins.slot(&p.SrcIP, &p.DstIP, p.SrcPort)
	return int(s.port), s.used
}
