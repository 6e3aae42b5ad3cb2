package wire

// CNMHeader is what a congestion notification message of 802.1Qau says of a queue.
// The Packet's addresses, ports and transport fields are those of the RoCEv2 frame that it quotes,
// but its IPVersion and Class are zero, as it is not IP itself.
type CNMHeader struct {
	// Feedback is from 1 to 63.
	Feedback uint8
	Priority Priority
	// Offset is how far the queue is above its set point, and Delta how much it has grown, in units of 64 bytes.
	Offset, Delta int16
	// These three are the quoted frame's.
	IPVersion uint8
	Class     TrafficClass
	DstMAC    MAC
}

const (
	etherCNM = 0x22e7
	// The message has a header, and the start of the quoted frame from its EtherType on.
	cnmLen, cnmQuote = 24, 64
)

// encodeCNM names the congestion point by the port's MAC and the priority.
func (p *Packet) encodeCNM(h []byte) {
	c, quoted := &p.CNM, *p
	h[1] = c.Feedback & 63
	copy(h[2:8], p.SrcMAC[:])
	h[9] = byte(c.Priority)
	be.PutUint16(h[10:], uint16(c.Offset))
	be.PutUint16(h[12:], uint16(c.Delta))
	be.PutUint16(h[14:], uint16(NewTag(0, c.Priority)))
	copy(h[16:22], c.DstMAC[:])
	be.PutUint16(h[22:], cnmQuote)
	quoted.Kind, quoted.Tagged, quoted.IPVersion, quoted.Class = RoCE, false, c.IPVersion, c.Class
	var whole [MaxFrame]byte
	quoted.Encode(whole[:])
	copy(h[cnmLen:], whole[ethernetLen-2:][:cnmQuote])
}

// cnm leaves the Kind as Other unless the message quotes the headers of RoCEv2.
func (d *decoder) cnm() {
	d.payload(d.Network, d.length)
	h := d.b[min(d.Network, len(d.b)):]
	if len(h) < cnmLen+cnmQuote || h[0]>>4 != 0 {
		return
	}
	ip := h[cnmLen+2:][:cnmQuote-2]
	length := int(be.Uint16(ip[2:]))
	if ip[0]>>4 == 6 {
		length = ipv6Len + int(be.Uint16(ip[4:]))
	}
	var q Packet
	if _, _ = q.DecodeIP(ip, length); q.Kind != RoCE { // it may end within a later header
		return
	}
	p := d.p
	q.CNM = CNMHeader{h[1] & 63, Tag(be.Uint16(h[14:])).PCP(), int16(be.Uint16(h[10:])), int16(be.Uint16(h[12:])), q.IPVersion, q.Class, MAC(h[16:22])}
	q.Kind, q.IPVersion, q.Class = CNM, 0, 0
	q.Length, q.DstMAC, q.SrcMAC, q.Tagged, q.Tag = p.Length, p.DstMAC, p.SrcMAC, p.Tagged, p.Tag
	*p = q
}
