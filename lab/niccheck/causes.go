package niccheck

import (
	"fmt"
	"math/bits"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/host/probe"
)

// These experiments find out which packets draw a CNP: every marked one must, and no other.

// confirmations is how often in a row a receiver must get something wrong. Once may be a stall of its host.
const confirmations = 3

// lone marks one frame of f, of a kind that is not spared, and waits until all that follows from it is over.
// It returns no kind if no such frame came, and no delay if no CNP did.
func (s *suite) lone(f *flow, spare probe.Kinds, quiet units.Time) (kind probe.Kinds, delay units.Time) {
	began, frames := s.now(), f.last().frames
	s.give(probe.Orders{Marks: 1, Spare: spare}, f)
	s.await(s.window(f)/16, max(8*s.window(f), s.longestStall()), func() bool { return len(s.log.marked) > 0 || f.last().frames-frames > longestMessage })
	s.order(s.orders)
	if s.wait(0); len(s.log.marked) == 0 {
		return 0, 0
	}
	mark := s.log.marked[0]
	s.await(quiet/8, max(2*quiet, s.traits.Settle/4), func() bool { return len(s.fromReceiver(began)) > 0 })
	s.drain(quiet)
	if cnps := s.fromReceiver(mark.at); len(cnps) > 0 {
		delay = max(cnps[0].at-mark.at, 1)
	}
	return mark.kind, delay
}

// longestMessage is how many frames are watched for a kind of packet: a message of 1 MiB at an MTU of 1024.
const longestMessage = 1024

func kindName(k probe.Kinds) string {
	bit := bits.TrailingZeros64(uint64(k))
	if bit >= 32 {
		return wire.Opcode(bit-32).String() + " with AckReq"
	}
	return wire.Opcode(bit).String()
}

// checkPosition marks one packet of each kind that the flow has. It returns the kinds that drew no CNP.
func (s *suite) checkPosition(f *flow, quiet units.Time) (deaf probe.Kinds) {
	var tried, heard probe.Kinds
	var missed []string
	for s.err == nil {
		naks := s.log.naks
		kind, delay := s.lone(f, tried, quiet)
		if kind == 0 {
			break
		}
		// A packet that was lost draws no CNP, and a NAK may bring one of its own.
		misses := 0
		for try := 1; ; try++ {
			clean := s.log.naks == naks
			if clean && delay > 0 {
				heard |= kind
				break
			} else if clean {
				misses++
			}
			if misses == confirmations {
				deaf, missed = deaf|kind, append(missed, kindName(kind))
				break
			}
			var again probe.Kinds
			naks = s.log.naks
			if again, delay = s.lone(f, ^kind, quiet); again == 0 || try == 2*confirmations {
				s.open("packets were lost or stopped coming, so a missing CNP proves nothing", "receiver.position")
				return deaf
			}
		}
		tried |= kind
	}
	switch n := bits.OnesCount64(uint64(tried)); {
	case n == 0:
		s.open(trafficStopped, "receiver.position")
	case deaf == 0 && n == 1:
		s.skip("the data is all "+kindName(tried), "receiver.position")
	case deaf == 0:
		s.judge(Check{ID: "receiver.position", Got: fmt.Sprintf("CNPs for all %d kinds of packet", n)}, true, "")
	case !s.stillAnswers(f, heard, quiet):
		s.open("it answered a run of marks, and then no lone mark on any kind of packet", "receiver.position")
	default:
		s.judge(Check{ID: "receiver.position", Got: "none for " + strings.Join(missed, ", ")}, false,
			"it sees CE on some packets of a message only, and a switch marks any, so most congestion goes unreported")
	}
	return deaf
}

// stillAnswers tells a receiver that passes over some packets from one that has stopped.
func (s *suite) stillAnswers(f *flow, heard probe.Kinds, quiet units.Time) bool {
	if heard == 0 {
		return false
	}
	_, delay := s.lone(f, ^heard, quiet)
	return delay > 0
}

// checkCodepoints gives the data each codepoint that is no mark.
func (s *suite) checkCodepoints(f *flow, quiet units.Time) {
	const id = "receiver.ect"
	var packets uint64
	for _, code := range []struct {
		ecn  wire.ECN
		name string
	}{{wire.ECT0, "ECT(0)"}, {wire.ECT1, "ECT(1)"}, {wire.NotECT, "Not-ECT"}} {
		for try := 1; ; try++ {
			began, naks := s.now(), s.log.naks
			s.give(probe.Orders{Marks: maxMarks, Recode: true, ECN: code.ecn}, f)
			s.await(s.window(f)/4, max(8*s.window(f), s.longestStall()), func() bool { return f.marks >= 2*fewestFrames })
			sent := f.marks
			s.order(s.orders)
			if sent < fewestFrames {
				s.open(trafficStopped, id)
				return
			}
			// A busy host may be slow to answer, and its silence must not pass.
			s.await(quiet/4, max(quiet, s.traits.Settle/8), func() bool { return len(s.fromReceiver(began)) > 0 })
			if len(s.fromReceiver(began)) == 0 {
				packets += sent
				break
			}
			s.drain(max(quiet, s.traits.Settle/8))
			if try < confirmations {
				continue
			}
			cnps := len(s.fromReceiver(began))
			c := Check{ID: id, Got: fmt.Sprintf("%d CNPs for %d packets with %s", cnps, sent, code.name)}
			if s.log.foreignCE > 0 || cnps <= s.log.naks-naks {
				s.doubt(c, otherCauses)
			} else {
				s.judge(c, false, "it takes "+code.name+" for a mark, and so slows a sender that meets no congestion; CE is both bits set")
			}
			return
		}
	}
	s.judge(Check{ID: id, Got: fmt.Sprintf("0 CNPs for %d packets", packets)}, true, "")
}
