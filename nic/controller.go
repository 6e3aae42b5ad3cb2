package nic

import (
	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/nic/control"
)

// Feedback is how a queue pair answers the marks on what it receives.
type Feedback uint8

// The kinds of feedback. Zero is the NIC's own.
const (
	// CNPs answers as the NIC's CNP settings say.
	CNPs Feedback = 1 << iota
	// Echo sets BECN in the ACKs of marked packets, and sends one wherever the marking changes.
	Echo
	// Flag sets BECN in an ACK if any of its packets was marked, and sends no ACK of its own.
	Flag
)

// steering is a controller other than DCQCN, with what it takes to keep it informed.
type steering struct {
	control.Controller
	// polled is the last time for which it gave a rate.
	polled units.Time
	// asked has the packets in flight that asked for an ACK, from first on.
	asked []sentAt
	first int
	rtt   units.Time
}

type sentAt struct {
	packet int64
	at     units.Time
}

// peerID tells a queue pair by the frames that it sends, which is all that a switch knows of it.
type peerID struct {
	ip     wire.Addr
	remote wire.QPN
}

func (qp *QP) steer() {
	n := qp.nic
	path := control.Path{Line: n.line, MTU: qp.terms.mtu, RoundTrip: n.config.RoundTrip}
	qp.out.pacer.controller = &steering{Controller: n.config.Controller(path), polled: -1}
	if n.steered == nil {
		n.steered = map[peerID]*QP{}
	}
	n.steered[peerID{qp.peerIP, qp.remote}] = qp
}

func (s *steering) Rate(now units.Time) units.Rate {
	s.polled = now
	return max(s.Controller.Rate(now), 1)
}

// NextChange passes over a time that is past, which would hold the clock still.
func (s *steering) NextChange() units.Time {
	if t := s.Controller.NextChange(); t > s.polled {
		return t
	}
	return units.Never
}

// sent notes a packet that asks for an ACK. After a repeat, no ACK in flight can be timed.
func (s *steering) sent(now units.Time, packet int64, again bool) {
	if again {
		s.first = len(s.asked)
	}
	if 2*s.first > len(s.asked) {
		s.asked, s.first = s.asked[:copy(s.asked, s.asked[s.first:])], 0
	}
	if !again {
		s.asked = append(s.asked, sentAt{packet, now})
	}
}

// tellAck comes before the requester takes the packets below n for done.
func (r *requester) tellAck(now units.Time, n int64, marked bool) {
	p := &r.qp.out.pacer
	s := p.controller
	for ; s.first < len(s.asked) && s.asked[s.first].packet < n; s.first++ {
		if sent := s.asked[s.first]; sent.packet == n-1 {
			s.rtt = now - sent.at
		}
	}
	p.earn(now)
	s.OnAck(now, control.Ack{Packets: n - r.acked, Marked: marked, Acked: n, Next: max(r.next, n), RTT: s.rtt})
	p.heed(now)
	r.fitWindow()
}

// fitWindow takes the least of the bounds on the packets in flight.
func (r *requester) fitWindow() {
	r.window = r.qp.terms.window
	if s := r.qp.out.pacer.controller; s != nil && r.qp.terms.op != Read {
		if bytes := s.Window(); bytes > 0 {
			r.window = min(r.window, packetsIn(min(bytes, Endless), r.qp.terms.mtu))
		}
	}
}

// processCNM hands a switch's message to the queue pair whose frame it quotes.
func (n *NIC) processCNM(now units.Time, f *link.Frame) {
	qp := n.steered[peerID{f.DstIP, f.DestQP}]
	if qp == nil || f.DstMAC != n.Config().MAC {
		n.counters.CNMIgnored++
		return
	}
	n.counters.CNMHandled++
	p := &qp.out.pacer
	p.earn(now)
	p.controller.OnCNM(now, int(f.CNM.Feedback))
	p.heed(now)
	qp.out.requester.fitWindow()
	p.wake(now)
}

// echo takes the marking of the next packet in order. Under Echo it acknowledges what came before a change, as DCTCP's receiver does.
func (qp *QP) echo(now units.Time, marked bool) {
	switch r := &qp.responder; {
	case qp.terms.feedback&Echo != 0:
		if marked != r.echoes && r.unacknowledged {
			qp.reply(now, r.expected.Add(-1), wire.Ack)
		}
		r.echoes = marked
	case qp.terms.feedback&Flag != 0:
		r.echoes = marked || r.echoes && r.unacknowledged
	}
}
