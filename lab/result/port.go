package result

import (
	"rocelab/dataplane/units"
)

// Port is a port of a switch. Its own figures cover the whole run.
type Port struct {
	Link
	Load
	CEMarked uint64     `json:"ce_marked"`
	Steady   PortSteady `json:"steady"`
	// LinkDowns is how often the carrier was lost. It is nil unless the port faces a real host.
	LinkDowns *uint64 `json:"link_downs,omitempty"`
}

// PortSteady is a switch port over the steady window.
type PortSteady struct {
	Load
	Pauses
	CEMarked uint64 `json:"ce_marked"`
	Drops    uint64 `json:"drops"`
}

// NIC is a host's agent. Its own figures cover the whole run.
type NIC struct {
	Link
	// Port is its end of the link, as "h1:s1".
	Port string `json:"port"`

	NICCounters
	Steady NICSteady `json:"steady"`
	// Assist is set where the agent stands in line in front of a real host. The
	// transport's counters are then read off the host's frames.
	Assist *Assist `json:"assist,omitempty"`
}

// Assist is what an agent did for a real host.
type Assist struct {
	// Cuts counts the times that DCQCN lowered a queue pair's rate.
	Cuts uint64 `json:"rate_cuts"`
	// EarlyMarks came before an ACK had shown which queue pair sent them, and were answered late.
	EarlyMarks uint64 `json:"early_marks"`
	// QueueMax is the most of the host's frames that waited for a pacer or a pause.
	QueueMax units.Bytes `json:"queue_max_bytes"`
}

// NICSteady is a NIC over the steady window.
type NICSteady struct {
	Pauses
	Utilization units.Probability `json:"utilization"`
}

// Link is what both ends of a link count. Bytes include the FCS.
type Link struct {
	Name     string      `json:"name"`
	Rate     units.Rate  `json:"rate_bps"`
	TxFrames uint64      `json:"tx_frames"`
	TxBytes  units.Bytes `json:"tx_bytes"`
	RxFrames uint64      `json:"rx_frames"`
	RxBytes  units.Bytes `json:"rx_bytes"`
	Pauses
	ResumeFrames         uint64 `json:"resume_frames"`
	ResumeFramesReceived uint64 `json:"resume_frames_received"`
	// FirstPause is when the port first paused its peer.
	FirstPause *Nanos `json:"first_pause_ns"`
	// GlobalPauses counts 802.3x frames, which are ignored.
	GlobalPauses uint64     `json:"global_pauses_received"`
	Drops        uint64     `json:"drops"`
	RoCEDrops    uint64     `json:"roce_drops"`
	DropReasons  DropCounts `json:"drop_reasons"`
	PortCounters
	// Priorities holds those that are lossless or saw any traffic.
	Priorities []Priority `json:"priorities"`
}

// DropCounts holds the reasons for which a port dropped anything.
type DropCounts map[string]uint64
