package result

import (
	"rocelab/dataplane/units"
	"rocelab/lab/scenario"
)

// Flow is one transfer from one host to another, over all its queue pairs. An
// entry that repeats has one for each time.
type Flow struct {
	Name     string      `json:"name"`
	From     string      `json:"from"`
	To       string      `json:"to"`
	Op       scenario.Op `json:"op"`
	Priority int         `json:"priority"`
	QPs      int         `json:"qps"`
	State    FlowState   `json:"state"`
	Start    Nanos       `json:"start_ns"`
	// Size is nil for a flow that is timed or endless.
	Size      *units.Bytes `json:"size_bytes"`
	Delivered units.Bytes  `json:"delivered_bytes"`
	// Sent is given for UDP, where what was not delivered is lost or still on its way.
	Sent *units.Bytes `json:"sent_bytes,omitempty"`
	// Goodput covers the part of the steady window in which the flow ran, and is nil if that is too short to tell.
	Goodput *units.Rate `json:"goodput_bps"`
	// FCT runs from the start until the requester knows that all has arrived.
	FCT *Nanos `json:"fct_ns"`
	// Slowdown is FCT over what the flow would take alone on its path.
	Slowdown    *float64 `json:"slowdown"`
	CEPackets   uint64   `json:"ce_packets"`
	Retransmits uint64   `json:"retransmits"`
	// Timeouts is nil between real hosts, whose timers cannot be seen.
	Timeouts *uint64 `json:"timeouts"`
	// Path names the ports that sent its data, in order; those of further
	// queue pairs and later routes follow.
	Path []string `json:"path"`
}

// FlowState is how far a flow got.
type FlowState string

// The states.
const (
	FlowWaiting  FlowState = "waiting" // the run ended before its start
	FlowRunning  FlowState = "running"
	FlowFinished FlowState = "finished"
	FlowFailed   FlowState = "failed"   // it passed its retry limit
	FlowSent     FlowState = "sent"     // UDP that was all sent, but not all delivered
	FlowObserved FlowState = "observed" // real hosts sent it, and only they know its end
)

// Group sums up the flows of one entry in the scenario.
type Group struct {
	Name     string `json:"name"`
	Flows    int    `json:"flows"`
	Finished int    `json:"finished"`
	Failed   int    `json:"failed"`
	// Goodput is that of all its flows over the whole steady window.
	Goodput units.Rate `json:"goodput_bps"`
	// Finish is the time from a round's start until its last flow finished, as
	// for a collective: the mean over whole rounds, and overdue ones as far as the end. It is nil if none was whole.
	Finish *Nanos `json:"finish_ns"`
	// Rounds counts the whole rounds, and Overdue those that had outlasted their mean when the run ended.
	Rounds  int `json:"rounds"`
	Overdue int `json:"overdue_rounds,omitzero"`
	// IdealFinish is the least that Finish could be with the fabric to itself, and
	// Slowdown is Finish over that. They are nil for flows that are capped or UDP.
	IdealFinish *Nanos   `json:"ideal_finish_ns"`
	Slowdown    *float64 `json:"slowdown"`
	// The percentiles, by nearest rank, cover the finished flows that began in
	// the steady window, or if there are none, all that finished.
	FCTP50      *Nanos   `json:"fct_p50_ns"`
	FCTP95      *Nanos   `json:"fct_p95_ns"`
	FCTP99      *Nanos   `json:"fct_p99_ns"`
	FCTMax      *Nanos   `json:"fct_max_ns"`
	SlowdownP50 *float64 `json:"slowdown_p50"`
	SlowdownP95 *float64 `json:"slowdown_p95"`
	SlowdownP99 *float64 `json:"slowdown_p99"`
	SlowdownMax *float64 `json:"slowdown_max"`

	// The rest is for a collective.
	Collective scenario.Collective `json:"collective,omitzero"`
	Ranks      int                 `json:"ranks,omitzero"`
	// AlgBW and BusBW are nccl-tests', and nil unless a round has finished.
	AlgBW *units.Rate `json:"algbw_bps,omitzero"`
	BusBW *units.Rate `json:"busbw_bps,omitzero"`
	// IdealBusBW is the most that this fabric's links could give, and LineBusBW the most that its NICs could, were none slower than their median.
	IdealBusBW units.Rate `json:"ideal_busbw_bps,omitzero"`
	LineBusBW  units.Rate `json:"line_busbw_bps,omitzero"`
	// Shortfall says why BusBW is below LineBusBW, the largest part first.
	Shortfall []Shortfall `json:"shortfall,omitempty"`
}

// Shortfall is a part of a collective's time that it would not take at its NICs' line rate.
type Shortfall struct {
	Cause Cause `json:"cause"`
	// Share is of the whole time, and so also of LineBusBW.
	Share units.Probability `json:"share"`
	// Where is the port, host or switch at which it is worst.
	Where string `json:"where,omitzero"`
}

// Cause is a reason for a Shortfall.
type Cause string

// The causes.
const (
	CauseOverdueRounds    Cause = "overdue-rounds"
	CauseEarlierRounds    Cause = "earlier-rounds"
	CauseNVLink           Cause = "nvlink"
	CauseSlowRank         Cause = "slow-rank"
	CauseOversubscription Cause = "oversubscription"
	CauseSlowLink         Cause = "slow-link"
	CauseCollisions       Cause = "collisions"
	CauseOtherTraffic     Cause = "other-traffic"
	CauseThrottling       Cause = "throttling"
	CausePauses           Cause = "pauses"
	CauseRepeats          Cause = "repeats"
	CauseLinkDown         Cause = "link-down"
	CauseLatency          Cause = "latency"
)
