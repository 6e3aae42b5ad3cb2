// Package probe sits in a link, forwards its frames, and does three things to
// them on request: it marks, it injects and it reports. Kernel does so in XDP on
// real ports, and Model between agents in emulated time.
//
// A Tester has the same ports, but each is the end of a cable, and nothing is forwarded.
//
// A probe takes every CNP off the link, so that a receiver under test cannot
// slow the sender, and a sender hears only the CNPs that were injected.
//
// A fast NIC sends more frames than can be reported. So a probe counts each
// flow's frames where they pass and reports a sample of them, each with the
// counts so far: the rate between any two reports is exact. CNPs, NAKs, pauses
// and frames that arrive with CE are never sampled out.
package probe

import (
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/judge/trace"
	"rocelab/nic/pairing"
)

// Probe is what the checks are written against. Its times start near zero, and
// are the NIC's own: a dilated clock has been scaled back.
type Probe interface {
	Traits() Traits
	Now() units.Time
	// Order replaces the standing orders.
	Order(Orders) error
	// Inject sends a frame out of a port, and reports it in the next Run.
	Inject(port trace.Port, p wire.Packet) error
	// Run hands over the reports up to a time, and returns when it has come.
	Run(until units.Time, take func(*Report)) error
	// Lost counts the reports, and the frames, that the host has lost so far.
	Lost() (uint64, error)
}

// Traits are what a probe knows of itself.
type Traits struct {
	Ports []Port
	// Spacing is the least time between samples that it can keep up.
	Spacing units.Time
	// Settle is how long traffic that is starting may take to show all its flows.
	Settle units.Time
}

// Port is one of a probe's ports.
type Port struct {
	Name string
	// Rate is zero where the port does not know it.
	Rate units.Rate
	// SendsPauses is set where a PFC frame given to the port is known to leave it.
	SendsPauses bool
}

// MaxMarked is how many flows can be marked at once.
const MaxMarked = 2

// Orders say what to mark and what to report.
type Orders struct {
	// Everything is how many frames to report in a row, ACKs too, before sampling begins.
	Everything uint32
	// Spacing is the least time between two samples of a flow, and FocusSpacing that for Focus.
	Spacing, FocusSpacing units.Time
	Focus                 pairing.Flow
	// The next Marks data frames of each flow in Mark get CE, whether or not they
	// are ECT. The first of each is reported.
	Mark  [MaxMarked]pairing.Flow
	Marks uint32
	// Spare is the kinds of frame that are not to be marked.
	Spare Kinds
	// Recode gives those frames ECN in place of CE, unless they came with CE. They are reported as they leave.
	Recode bool
	ECN    wire.ECN
}

// Kinds is a set of kinds of RC frame: a bit for each opcode, and 32 bits higher for the same with AckReq.
type Kinds uint64

// KindOf is the set of one RC frame's kind.
func KindOf(op wire.Opcode, ackReq bool) Kinds {
	if ackReq {
		return 1 << (32 + op)
	}
	return 1 << op
}

// Report is one frame, and the counts of its flow.
type Report struct {
	trace.Event
	// Counted is set for a data frame. Frames and Bytes are then the totals of its
	// Flow, itself included, and Marks those marked since the last Order. Bytes
	// are as on a link, with FCS, preamble and gap.
	Counted       bool
	Frames, Marks uint64
	Bytes         units.Bytes
	// Slack is how much later than At an injected frame may have left.
	Slack units.Time
	// First is the start of the frame as it arrived, valid during the call.
	First []byte
}

// snap is the most that a report holds of a frame: all of a tagged IPv6 CNP.
const snap = 128

// otherTraffic stands in the place of a QP, beside the DSCP, for IP traffic that is not RC.
const otherTraffic wire.QPN = 1 << 31

// Flow is the flow that a frame is counted under.
func Flow(p *wire.Packet) pairing.Flow {
	f := pairing.FlowOf(p)
	if !isRC(p) {
		f.DestQP = otherTraffic | wire.QPN(p.Class.DSCP())
	}
	return f
}

func isRC(p *wire.Packet) bool { return p.Kind == wire.RoCE && p.Opcode < 0x20 }

// IsCNP takes in all 32 opcodes that InfiniBand keeps for CNPs, so that a wrong one is seen.
func IsCNP(p *wire.Packet) bool { return trace.IsCNP(p) }

// decode fills in the event from the start of a frame.
func (r *Report) decode(first []byte, length int) {
	r.First = first[:min(len(first), snap)]
	_ = r.Decode(r.First, length) // what could be read is still evidence
}
