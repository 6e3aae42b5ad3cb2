package niccheck

import (
	"fmt"
	"math"
	"net"
	"net/netip"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v4"

	"rocelab/dataplane/wire"
	"rocelab/lab/internal/host/probe"
)

// frameKind is a kind of frame that a script can expect.
type frameKind struct {
	key, noun string
	is        func(*wire.Packet) bool
}

func acknowledges(p *wire.Packet) bool { return p.Kind == wire.RoCE && p.Opcode == wire.Acknowledge }

var frameKinds = []frameKind{
	{"cnp", "CNP", probe.IsCNP},
	{"ack", "ACK", func(p *wire.Packet) bool { return acknowledges(p) && p.AETH.Syndrome.IsAck() }},
	{"nak", "NAK", func(p *wire.Packet) bool { return acknowledges(p) && !p.AETH.Syndrome.IsAck() }},
	{"data", "data packet", func(p *wire.Packet) bool { return p.Kind == wire.RoCE && p.Opcode.IsData() }},
	{"pfc", "PFC frame", func(p *wire.Packet) bool { return p.Kind == wire.PFC }},
}

// ecnNames is in the order of the code points.
var ecnNames = []string{wire.NotECT: "not-ect", wire.ECT1: "ect1", wire.ECT0: "ect0", wire.CE: "ce"}

// headerField is one that a script can ask for. Both sides of the comparison are put into the same words.
type headerField struct {
	key string
	// frames lists the kinds that have it.
	frames []string
	read   func(*scriptReader, *yaml.Node) string
	of     func(*wire.Packet) string
}

func numberField[T ~uint8 | ~uint16 | ~uint32](key string, frames []string, most int, of func(*wire.Packet) T) headerField {
	return headerField{key, frames,
		func(r *scriptReader, n *yaml.Node) string { return strconv.Itoa(r.whole(n, 0, most)) },
		func(p *wire.Packet) string { return strconv.Itoa(int(of(p))) }}
}

func flagField(key string, frames []string, of func(*wire.Packet) bool) headerField {
	return headerField{key, frames,
		func(r *scriptReader, n *yaml.Node) string {
			return strconv.FormatBool(r.choice(n, "false", "true", "0", "1")%2 == 1)
		},
		func(p *wire.Packet) string { return strconv.FormatBool(of(p)) }}
}

func addressField[T fmt.Stringer](key string, frames []string, parse func(string) (T, error), of func(*wire.Packet) string) headerField {
	return headerField{key, frames, func(r *scriptReader, n *yaml.Node) string {
		address, err := parse(r.text(n))
		if err != nil {
			r.fail(n, "%.60q is no address for %s", n.Value, key)
		}
		return address.String()
	}, of}
}

// tagField is "none" in a frame with no VLAN tag.
func tagField(key string, most int, of func(wire.Tag) uint16) headerField {
	f := numberField(key, anyRoCE, most, func(p *wire.Packet) uint16 { return of(p.Tag) })
	tagged := f.of
	f.of = func(p *wire.Packet) string {
		if !p.Tagged {
			return "none"
		}
		return tagged(p)
	}
	return f
}

var (
	anyFrame = []string{"cnp", "ack", "nak", "data", "pfc"}
	anyRoCE  = anyFrame[:4]
	replies  = anyFrame[1:3]
	pauses   = anyFrame[4:]
)

const most24 = 1<<24 - 1

var headerFields = []headerField{
	addressField("src_mac", anyFrame, net.ParseMAC, func(p *wire.Packet) string { return p.SrcMAC.String() }),
	addressField("dst_mac", anyFrame, net.ParseMAC, func(p *wire.Packet) string { return p.DstMAC.String() }),
	numberField("length", anyFrame, wire.MaxFrame, func(p *wire.Packet) uint16 { return p.Length }),
	tagField("vlan", 4095, wire.Tag.VLAN),
	tagField("pcp", 7, func(t wire.Tag) uint16 { return uint16(t.PCP()) }),
	addressField("src_ip", anyRoCE, netip.ParseAddr, func(p *wire.Packet) string { return p.SrcIP.String() }),
	addressField("dst_ip", anyRoCE, netip.ParseAddr, func(p *wire.Packet) string { return p.DstIP.String() }),
	numberField("dscp", anyRoCE, 63, func(p *wire.Packet) wire.DSCP { return p.Class.DSCP() }),
	{"ecn", anyRoCE,
		func(r *scriptReader, n *yaml.Node) string { return ecnNames[r.choice(n, ecnNames...)] },
		func(p *wire.Packet) string { return ecnNames[p.Class.ECN()] }},
	numberField("ttl", anyRoCE, math.MaxUint8, func(p *wire.Packet) uint8 { return p.TTL }),
	numberField("src_port", anyRoCE, math.MaxUint16, func(p *wire.Packet) uint16 { return p.SrcPort }),
	numberField("opcode", anyRoCE, math.MaxUint8, func(p *wire.Packet) wire.Opcode { return p.Opcode }),
	numberField("dest_qp", anyRoCE, most24, func(p *wire.Packet) wire.QPN { return p.DestQP }),
	numberField("psn", anyRoCE, most24, func(p *wire.Packet) wire.PSN { return p.PSN }),
	flagField("becn", anyRoCE, func(p *wire.Packet) bool { return p.BECN }),
	flagField("ack_req", anyRoCE, func(p *wire.Packet) bool { return p.AckReq }),
	numberField("payload", anyRoCE, wire.MaxFrame, func(p *wire.Packet) uint16 { return p.Payload }),
	numberField("syndrome", replies, math.MaxUint8, func(p *wire.Packet) wire.Syndrome { return p.AETH.Syndrome }),
	numberField("msn", replies, most24, func(p *wire.Packet) uint32 { return p.AETH.MSN }),
	{"priorities", pauses,
		func(r *scriptReader, n *yaml.Node) string { return r.priorities(n).String() },
		func(p *wire.Packet) string { return p.Pause.Enable.String() }},
	numberField("quanta", pauses, math.MaxUint16, func(p *wire.Packet) (longest wire.Quanta) {
		for prio, quanta := range p.Pause.Quanta {
			if p.Pause.Enable.Has(wire.Priority(prio)) {
				longest = max(longest, quanta)
			}
		}
		return longest
	}),
}

func fieldNamed(key string) *headerField {
	return &headerFields[slices.IndexFunc(headerFields, func(f headerField) bool { return f.key == key })]
}

func (r *scriptReader) priorities(n *yaml.Node) (set wire.PrioritySet) {
	for _, prio := range r.numbers(n, 0, wire.Priorities-1) {
		set |= wire.Priority(prio).Set()
	}
	return set
}
