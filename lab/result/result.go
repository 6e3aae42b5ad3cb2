// Package result is what a run measured. Everything downstream reads only
// this. docs/result.md describes each key.
package result

import (
	"rocelab/dataplane/units"
	"rocelab/lab/scenario"
)

// Schema is the version of the format that this build writes.
const Schema = 1

// Result is one run. For one seed, every backend gives the same, apart from
// Backend, Clock and Emulator.
type Result struct {
	Schema int    `json:"schema"`
	Name   string `json:"name"`
	Seed   uint64 `json:"seed"`
	// Backend is sim or xdp, and Clock virtual (on sim), lockstep or realtime.
	Backend  string             `json:"backend"`
	Clock    string             `json:"clock"`
	Scenario *scenario.Scenario `json:"scenario"`

	Verdict Verdict `json:"verdict"`
	// Summary is the verdict as a sentence.
	Summary string `json:"summary"`
	// Doubts holds the codes of the findings that put the verdict in doubt.
	Doubts []string `json:"doubts"`
	// Bottleneck is empty in a fabric with no switch.
	Bottleneck string `json:"bottleneck"`
	// Duration is the emulated time that the run covered, and Warmup where its steady window began.
	Duration Nanos  `json:"duration_ns"`
	Warmup   Nanos  `json:"warmup_ns"`
	Ended    Ending `json:"ended"`

	Steady   Window    `json:"steady"`
	Total    Window    `json:"total"`
	Flows    []Flow    `json:"flows"`
	Groups   []Group   `json:"groups"`
	Ports    []Port    `json:"ports"`
	NICs     []NIC     `json:"nics"`
	Deadlock *Deadlock `json:"deadlock"`
	// PauseTrees has the tree with the most pauses first.
	PauseTrees []PauseTree `json:"pause_trees"`

	// Command is what 'up' ran, if anything.
	Command *Command `json:"command,omitempty"`
	// Actions is what was done while a lab was up, in order of time.
	Actions []Action `json:"actions,omitempty"`

	Findings []Finding `json:"findings"`
	Expect   []Check   `json:"expect"`
	Emulator Emulator  `json:"emulator"`

	// Series is kept beside the JSON, as CSV.
	Series *Series `json:"-"`
}

// Command is a program that ran while a lab was up.
type Command struct {
	// ExitStatus is 128 and the number of the signal, if one ended it.
	ExitStatus int `json:"exit_status"`
}

// Nanos is a time as results give it, in whole nanoseconds.
type Nanos int64

// NanosOf rounds an emulated time.
func NanosOf(t units.Time) Nanos { return Nanos((t + units.Nanosecond/2) / units.Nanosecond) }

// Time converts back.
func (n Nanos) Time() units.Time { return units.Time(n) * units.Nanosecond }

// Verdict is a run in a word.
type Verdict string

// The verdicts. A run gets the first that applies.
const (
	Deadlocked    Verdict = "deadlock"
	Lossy         Verdict = "lossy"
	PFCBound      Verdict = "pfc-bound"
	OverThrottled Verdict = "over-throttled"
	Healthy       Verdict = "healthy"
	Uncongested   Verdict = "uncongested"
)

// The clocks of a run.
const (
	Virtual  = "virtual"  // on sim
	Lockstep = "lockstep" // on xdp, where time jumps from event to event
	Realtime = "realtime" // the wall clock
)

// Ending is why a run stopped.
type Ending string

// The endings.
const (
	AtDuration  Ending = "duration"    // its time was up
	Finished    Ending = "finished"    // every flow had finished or failed, or the command of a lab had
	Stalled     Ending = "stalled"     // nothing could ever move again
	TimeLimit   Ending = "time-limit"  // it was still going at the longest time that a run can last
	Interrupted Ending = "interrupted" // the user stopped it
	Stopped     Ending = "stopped"     // a lab that stays up was taken down
	Spoiled     Ending = "spoiled"     // the host lost a frame
)

// Window is the fabric over a stretch of time.
type Window struct {
	// Load is that of the bottleneck.
	Load
	// Goodput is RoCE payload delivered in order, and Background the same for UDP.
	Goodput    units.Rate `json:"goodput_bps"`
	Background units.Rate `json:"background_bps"`
	// Fairness is Jain's index over the bottleneck's RoCE flows, or nil if it has none.
	Fairness *float64 `json:"fairness"`
	// DataPackets and CEPackets are as received by NICs.
	DataPackets uint64 `json:"data_packets"`
	CEPackets   uint64 `json:"ce_packets"`
	CNPs        uint64 `json:"cnps"`
	// PauseFrames are those sent by switches. Neither count includes resumes.
	PauseFrames    uint64 `json:"pause_frames"`
	NICPauseFrames uint64 `json:"nic_pause_frames"`
	// Drops counts every frame that the model dropped, and RoCEDrops the RoCEv2 among them.
	Drops       uint64 `json:"drops"`
	RoCEDrops   uint64 `json:"roce_drops"`
	Retransmits uint64 `json:"retransmits"`
}

// Load is how busy a switch port was and how long its queue, weighted by time.
type Load struct {
	Utilization units.Probability `json:"utilization"`
	QueueMean   units.Bytes       `json:"queue_mean_bytes"`
	QueueP99    units.Bytes       `json:"queue_p99_bytes"`
	QueueMax    units.Bytes       `json:"queue_max_bytes"`
	// Throttled is the time in which DCQCN held back a flow that crosses the
	// port and had data waiting, and ThrottledUtilization covers that time alone.
	Throttled            Nanos              `json:"throttled_ns"`
	ThrottledUtilization *units.Probability `json:"throttled_utilization"`
}

// Deadlock is a ring of queues, each paused by the switch of the next.
type Deadlock struct {
	// Cycle names the egress ports, in the direction of the data.
	Cycle    []string `json:"cycle"`
	Priority int      `json:"priority"`
	Since    Nanos    `json:"since_ns"`
	// Broken is set where a watchdog or an event had freed it by the end.
	Broken bool `json:"broken"`
}

// Emulator is all that depends on the host.
type Emulator struct {
	// Release is the version of the rocelab command that ran. It is empty unless the caller sets it.
	Release string `json:"release"`
	// Wall is the time that the run took, without setting up the lab.
	Wall Nanos `json:"wall_ns"`
	// Frames counts link crossings.
	Frames uint64 `json:"frames"`
	// KernelFrames is how many the interfaces' own counters saw, and XDPFrames the XDP program.
	KernelFrames uint64 `json:"kernel_frames"`
	XDPFrames    uint64 `json:"xdp_frames"`
	// XDPMode is "native" or "generic"; it is empty on sim.
	XDPMode string `json:"xdp_mode"`
	// MeanBatch is how many frames went to the kernel in one call.
	MeanBatch float64 `json:"mean_batch"`
	HostDrops uint64  `json:"host_drops"`
	// Dilate, LateP99 and Pace belong to the realtime clock. LateP99 is in
	// wall time, and Pace is the share of the speed asked for that was kept.
	Dilate  float64           `json:"dilate,omitempty"`
	LateP99 Nanos             `json:"late_p99_ns"`
	Pace    units.Probability `json:"pace,omitempty"`
	// Inconclusive is set where the host spoiled the run; Warnings says how.
	Inconclusive bool     `json:"inconclusive"`
	Warnings     []string `json:"warnings"`
}
