package scenario

import (
	"math"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/nic/dcqcn"
)

// Threshold is a depth of buffer, given in one of three ways.
type Threshold struct {
	Bytes units.Bytes
	// Drain is the time that the port takes to send that much.
	Drain units.Time
	// Share is a part of the shared pool.
	Share units.Probability
}

// Resolve is the depth on a port of this rate, in a pool of this size.
func (t Threshold) Resolve(rate units.Rate, pool units.Bytes) units.Bytes {
	return t.Bytes + rate.BytesIn(t.Drain) + units.Bytes(math.Round(float64(t.Share)*float64(pool)))
}

// Switch holds the keys under switch, as they apply to one port. Buffer and
// Cell are the same on all ports of a switch.
type Switch struct {
	Buffer units.Bytes // buffer
	Cell   units.Bytes // cell: 1 counts bytes
	QoS    link.QoS    // trust, dscp, pcp, ets
	ECN    ECN
	PFC    PFC
	Lossy  Lossy
}

// Curve is a marking or dropping curve.
type Curve struct {
	Kmin, Kmax Threshold
	Pmax       units.Probability
}

// ECN holds the keys under switch.ecn.
type ECN struct {
	// Curves is nil for a priority that is not marked.
	Curves     [wire.Priorities]*Curve // kmin, kmax, pmax, priorities, per_priority
	AtEnqueue  bool                    // at: dequeue or enqueue
	DropNotECT bool                    // not_ect: pass or drop
}

// PFC holds the keys under switch.pfc. With pfc off, Priorities is empty.
type PFC struct {
	Priorities wire.PrioritySet
	// PauseAt is nil where DynamicAlpha sets the pause line.
	PauseAt      *Threshold
	DynamicAlpha float64
	// ResumeAt is nil for two frames below the pause line.
	ResumeAt *Threshold
	// Headroom is nil where it is computed from the link.
	Headroom *Threshold
	Quanta   wire.Quanta
	// Refresh is the share of the pause time after which a pause is sent again.
	Refresh units.Probability
	// Response is how long this port takes to obey a pause or a resume.
	Response units.Time
	Forward  bool
	// Watchdog is nil when off.
	Watchdog *Watchdog
}

// Watchdog holds the keys under switch.pfc.watchdog.
type Watchdog struct {
	Detect, Restore units.Time
	Action          string // drop, forward or alert
}

// Lossy holds the keys under switch.lossy, for the priorities without PFC.
type Lossy struct {
	// Limit is nil where DynamicAlpha limits each queue.
	Limit        *Threshold
	DynamicAlpha float64
	// WRED is nil for a priority with tail drop alone.
	WRED [wire.Priorities]*Curve // wred: kmin, kmax, pmax, priorities, per_priority
}

// NIC holds the keys under nic. Where trust, dscp, pcp, ets or pfc.priorities
// is auto, it holds that of the switch port that the NIC is cabled to.
type NIC struct {
	Profile    string // paper, hpcc or connectx
	MTU        units.Bytes
	AckEvery   int
	Timeout    units.Time
	RetryLimit int
	DataDSCP   wire.DSCP
	QoS        link.QoS // trust, dscp, pcp, ets
	// Lossless and Response hold pfc.priorities and pfc.response.
	Lossless wire.PrioritySet
	Response units.Time
	// Rx, DCQCN and CNP are nil when off.
	Rx     *Rx
	DCQCN  *dcqcn.Config
	CNP    *CNP
	Faults []string
}

// Rx holds the keys under nic.rx: a receiver slower than its link.
type Rx struct {
	Rate    units.Rate
	PauseAt units.Bytes
}

// CNP holds the keys under nic.cnp.
type CNP struct {
	Interval units.Time
	Scope    string // qp, peer or port
	DSCP     wire.DSCP
	PCP      wire.Priority
	Delay    units.Time
	Defer    bool // pending: defer or discard
	WithNAK  bool // with_nak: a NAK brings a CNP with it
}
