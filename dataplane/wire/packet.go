// Package wire reads and writes RoCEv2, CNP and PFC frames without allocating.
package wire

import (
	"net"
	"net/netip"
	"strconv"
	"strings"

	"rocelab/dataplane/units"
)

// Packet is what the headers of one Ethernet frame say. The fields that every
// switch reads come first, so that they share a cache line.
type Packet struct {
	// Length counts from the destination MAC to the end of the frame, without the FCS.
	Length uint16
	Kind   Kind
	// IPVersion is 4 or 6, or 0 where the frame holds no sound IP header.
	IPVersion uint8
	Class     TrafficClass
	TTL       uint8
	// Protocol is the IP protocol, past any IPv6 extension headers.
	Protocol uint8
	Tagged   bool
	Tag      Tag
	// SrcPort and DstPort are those of UDP or TCP, and zero in a fragment.
	SrcPort, DstPort uint16
	IPID             uint16
	DstMAC, SrcMAC   MAC

	// The base transport header, where Kind is RoCE.
	Opcode Opcode
	AckReq bool
	BECN   bool
	// BadICRC is set where the ICRC was checked and is wrong. A packet that
	// has it set is encoded with a wrong ICRC.
	BadICRC      bool
	DstIP, SrcIP Addr
	DestQP       QPN
	PSN          PSN

	// Payload counts the bytes after the last header, without pad or ICRC.
	Payload uint16
	// Pause is the body of a PFC frame. An 802.3x frame has its time in Quanta[0].
	Pause Pause
	// AETH and RETH are meaningful where the opcode carries them.
	AETH AETH
	RETH RETH
	CNM  CNMHeader
}

// Kind is the innermost protocol recognised in a frame.
type Kind uint8

// The kinds of frame.
const (
	Other       Kind = iota // Ethernet that is none of the below, such as ARP
	IP                      // IPv4 or IPv6 that is not UDP, or a fragment
	UDP                     // UDP that is not RoCEv2
	RoCE                    // RoCEv2, CNPs included
	PFC                     // 802.1Qbb
	GlobalPause             // 802.3x
	CNM                     // 802.1Qau, about a RoCEv2 frame
)

// MAC is an Ethernet address.
type MAC [6]byte

// IsGroup reports whether m is a multicast or broadcast address.
func (m MAC) IsGroup() bool { return m[0]&1 != 0 }

func (m MAC) String() string { return net.HardwareAddr(m[:]).String() }

// Addr is an IP address, IPv4 in its IPv6-mapped form, as in a RoCEv2 GID.
// Unlike netip.Addr it holds no pointer.
type Addr [16]byte

// AddrFrom converts a standard address.
func AddrFrom(a netip.Addr) Addr { return a.As16() }

// IP converts to a standard address.
func (a Addr) IP() netip.Addr { return netip.AddrFrom16(a).Unmap() }

func (a Addr) String() string { return a.IP().String() }

// Priority is one of the eight of 802.1Q.
type Priority uint8

// Priorities is how many there are.
const Priorities = 8

// PrioritySet has bit n set for priority n, as a PFC frame does.
type PrioritySet uint8

// Set is the set that holds p alone.
func (p Priority) Set() PrioritySet { return 1 << (p % Priorities) }

// Has reports whether p is in the set.
func (s PrioritySet) Has(p Priority) bool { return s&p.Set() != 0 }

// String lists the priorities, as in "3,4", or is "none".
func (s PrioritySet) String() string {
	if s == 0 {
		return "none"
	}
	var list []string
	for p := range Priority(Priorities) {
		if s.Has(p) {
			list = append(list, strconv.Itoa(int(p)))
		}
	}
	return strings.Join(list, ",")
}

// Tag is the control field of an 802.1Q tag.
type Tag uint16

// NewTag builds a tag.
func NewTag(vlan uint16, pcp Priority) Tag { return Tag(pcp)<<13 | Tag(vlan&0xfff) }

// PCP is the tag's priority code point.
func (t Tag) PCP() Priority { return Priority(t >> 13) }

// VLAN is the tag's VLAN id.
func (t Tag) VLAN() uint16 { return uint16(t & 0xfff) }

// DSCP is a differentiated services code point, 0 to 63.
type DSCP uint8

// ECN is the two-bit field of RFC 3168.
type ECN uint8

// The ECN code points.
const (
	NotECT ECN = iota
	ECT1
	ECT0
	CE
)

// TrafficClass is the IPv4 TOS byte or the IPv6 traffic class.
type TrafficClass uint8

// NewTrafficClass joins the two fields.
func NewTrafficClass(d DSCP, e ECN) TrafficClass { return TrafficClass(d)<<2 | TrafficClass(e&3) }

// DSCP is the upper six bits.
func (c TrafficClass) DSCP() DSCP { return DSCP(c >> 2) }

// ECN is the lower two bits.
func (c TrafficClass) ECN() ECN { return ECN(c & 3) }

// QPN is a 24-bit queue pair number.
type QPN uint32

// PSN is a 24-bit packet sequence number.
type PSN uint32

const psnMask = 1<<24 - 1

// Add is the PSN n packets on; it wraps at 2^24.
func (p PSN) Add(n int64) PSN { return PSN((int64(p) + n) & psnMask) }

// Sub is how far p is ahead of q, between -2^23 and 2^23-1.
func (p PSN) Sub(q PSN) int64 { return int64(int32(p-q) << 8 >> 8) }

// RETH is the RDMA extended transport header.
type RETH struct {
	Address uint64
	RKey    uint32
	Length  uint32
}

// AETH is the acknowledgement extended transport header.
type AETH struct {
	Syndrome Syndrome
	MSN      uint32
}

// Syndrome is the first byte of an AETH.
type Syndrome uint8

// The syndromes that the agent sends.
const (
	Ack         Syndrome = 0x1f // with no credit count
	NakSequence Syndrome = 0x60
)

// IsAck reports whether s is an ACK, with whatever credit count.
func (s Syndrome) IsAck() bool { return s&0x60 == 0 }

// IsNak reports whether s is a NAK: a sequence error, or a fatal one.
func (s Syndrome) IsNak() bool { return s&0x60 == 0x60 }

// IsRNR reports whether s says that the receiver was not ready, with whatever timer.
func (s Syndrome) IsRNR() bool { return s&0x60 == 0x20 }

// Quanta is a pause time, in units of 512 bit times. Zero resumes.
type Quanta uint16

// Time is how long the pause lasts on a link of this rate.
func (q Quanta) Time(rate units.Rate) units.Time { return rate.TimeFor(units.Bytes(q) * 512 / 8) }

// Pause is the body of a PFC frame.
type Pause struct {
	Enable PrioritySet
	Quanta [Priorities]Quanta
}
