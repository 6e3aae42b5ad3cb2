// Package control is what a NIC needs of a congestion controller, and three of them: DCTCP, TIMELY and QCN.
// DCQCN is in package dcqcn. To run one of your own, Register it and name it as nic.controller.
package control

import (
	"fmt"
	"slices"

	"rocelab/dataplane/units"
)

// Controller sets the pace of one queue pair. It is part of the model, so that a run repeats: it reads no clock
// and no global random source, and shares nothing with another that changes, as those of different NICs run at once.
// Time never goes back. Embed Base for the methods that you do not need, and for those that a later release adds.
type Controller interface {
	// OnSent is told of each packet or burst that leaves, in bytes on the wire.
	OnSent(now units.Time, bytes units.Bytes)
	// OnAck is told of each ACK that acknowledges more.
	OnAck(now units.Time, ack Ack)
	// OnCNP is told of a receiver's CNP, and OnCNM of a switch's QCN message, with its feedback from 1 to 63.
	OnCNP(now units.Time)
	OnCNM(now units.Time, feedback int)
	// OnLoss is told of a NAK or a timeout.
	OnLoss(now units.Time)

	// Rate is in bits on the wire, and is held between 1 b/s and the link's. Asking must not change what happens later.
	// A cut takes effect at once. After a rise, the next packet may leave as late as the old rate had it, and the time is then made up.
	Rate(now units.Time) units.Rate
	// NextChange is when Rate will next change with no event, or units.Never.
	NextChange() units.Time
	// Window is the payload that may be in flight, rounded up to a packet, or zero for any. It is read after each ACK, notice and loss.
	Window() units.Bytes
}

// Ack is what an ACK tells. Packets are numbered from zero.
type Ack struct {
	// Packets is how many more it acknowledges, and Marked says that those arrived with CE.
	Packets int64
	Marked  bool
	// Acked is the first packet that is not acknowledged, and Next the next to be sent.
	Acked, Next int64
	// RTT is the latest round trip of a packet that asked for an ACK and was sent once, or zero before the first.
	RTT units.Time
}

// Path is what a controller is told as it starts.
type Path struct {
	Line units.Rate
	MTU  units.Bytes
	// RoundTrip is the longest that any flow of the fabric has when nothing queues.
	RoundTrip units.Time
}

// Factory makes the controller of one queue pair.
type Factory func(Path) Controller

// Base ignores every event, and has no timer and no window.
type Base struct{}

// OnSent does nothing.
func (Base) OnSent(units.Time, units.Bytes) {}

// OnAck does nothing.
func (Base) OnAck(units.Time, Ack) {}

// OnCNP does nothing.
func (Base) OnCNP(units.Time) {}

// OnCNM does nothing.
func (Base) OnCNM(units.Time, int) {}

// OnLoss does nothing.
func (Base) OnLoss(units.Time) {}

// NextChange is never.
func (Base) NextChange() units.Time { return units.Never }

// Window is none.
func (Base) Window() units.Bytes { return 0 }

// Round ends once a round trip: when an ACK passes the packet that was next as the last one ended.
type Round struct{ end int64 }

// Ends takes each ACK. The first ends a round.
func (r *Round) Ends(a Ack) bool {
	if a.Acked <= r.end {
		return false
	}
	r.end = a.Next
	return true
}

var registered = map[string]Factory{}

// Register lets scenarios name a controller. Call it before they are read, as from init. It panics if the name is taken.
func Register(name string, c Factory) {
	if c == nil || registered[name] != nil || slices.Contains([]string{"", "dcqcn", "dctcp", "timely", "qcn"}, name) {
		panic(fmt.Sprintf("control: cannot register a controller named %q", name))
	}
	registered[name] = c
}

// Registered is the controller of this name, or nil.
func Registered(name string) Factory { return registered[name] }
