// Package watch follows a device or a lab that runs in real time: it takes
// snapshots of its counters, works out rates, and serves them as metrics.
package watch

import (
	"slices"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/result"
)

// Snapshot is every counter at one instant. Counters run from the start. Rates,
// means and peaks cover Interval, and are in emulated time, as link.rate is.
//
// A Source leaves out the fields marked as derived, and Run fills them in.
// A field with a metric tag, here or in a row, is served under that name.
type Snapshot struct {
	// Schema is 1. Derived.
	Schema int `json:"schema"`
	// Final marks the last snapshot, whose Interval is the whole run. Derived.
	Final bool `json:"final"`
	// Wall is the wall time since the start.
	Wall result.Nanos `json:"wall_ns"`
	// Interval is the wall time since the snapshot before. Derived.
	Interval result.Nanos `json:"interval_ns"`
	// Dilate is how many times slower emulated time runs; zero means 1.
	Dilate float64 `json:"dilate" metric:"dilation" doc:"How many times slower emulated time runs."`
	Ports  []Port  `json:"ports"`
	NICs   []NIC   `json:"nics,omitempty"`
	// QPs has one that has ended in the interval in which it did, and again in the final snapshot.
	QPs []QP `json:"qps,omitempty"`
	// Actions is what was done to a Steerable. Only the final snapshot and a status have it. Derived.
	Actions  []result.Action `json:"actions,omitempty"`
	Emulator Emulator        `json:"emulator"`
}

// Counts holds the reasons that have a count.
type Counts map[string]uint64

// Mode is how an interface's frames get past the kernel.
type Mode string

// The modes. Native XDP runs in the driver, and generic XDP, more slowly, after it.
const (
	// NativeZeroCopy, NativeCopy and GenericCopy take frames to the model through AF_XDP.
	NativeZeroCopy Mode = "native XDP, zero-copy"
	NativeCopy     Mode = "native XDP, copy"
	GenericCopy    Mode = "generic XDP, copy"
	// NativeInKernel and GenericInKernel are a marker's, whose frames never leave the kernel.
	NativeInKernel  Mode = "native XDP"
	GenericInKernel Mode = "generic XDP"
)

// Port is one port of a switch, a marker or a NIC. Bytes include the FCS.
type Port struct {
	Name string `json:"name"`
	// Mode is empty for a port inside a lab.
	Mode      Mode       `json:"mode,omitempty"`
	Up        bool       `json:"up" metric:"up" doc:"Whether the link is up."`
	LinkDowns uint64     `json:"link_downs" metric:"link_downs_total" doc:"Times that the carrier was lost."`
	Rate      units.Rate `json:"rate_bps" metric:"speed_bytes_per_second" doc:"The link's rate, in emulated time."`

	TxFrames uint64      `json:"tx_frames" metric:"tx_frames_total" doc:"Frames sent."`
	TxBytes  units.Bytes `json:"tx_bytes" metric:"tx_bytes_total" doc:"Bytes sent, with FCS."`
	RxFrames uint64      `json:"rx_frames" metric:"rx_frames_total" doc:"Frames received."`
	RxBytes  units.Bytes `json:"rx_bytes" metric:"rx_bytes_total" doc:"Bytes received, with FCS."`
	// TxRate and RxRate count preamble and gap too, so that a full link shows Rate. Derived.
	TxRate units.Rate `json:"tx_bps"`
	RxRate units.Rate `json:"rx_bps"`

	Queue units.Bytes `json:"queue_bytes" metric:"queue_bytes" doc:"Bytes queued to be sent."`
	// QueueMax is, from a Source, the greatest depth since it was last asked.
	QueueMax units.Bytes `json:"queue_max_bytes"`
	// QueueArea is the depth summed over emulated time, in byte-seconds, or nil where it is not known.
	QueueArea *float64 `json:"-" metric:"queue_byte_seconds_total" doc:"The depth summed over emulated time."`
	// QueueMean is nil where QueueArea is. Derived.
	QueueMean *units.Bytes `json:"queue_mean_bytes"`
	CEMarked  uint64       `json:"ce_marked" metric:"ce_marked_total" doc:"Frames changed to CE."`

	result.Pauses
	ResumeFrames uint64 `json:"resume_frames"`
	// GlobalPauses counts 802.3x frames, which are ignored.
	GlobalPauses uint64 `json:"global_pauses_received"`
	result.PortCounters

	// Drops is what the model dropped, HostDrops what the host lost, and
	// Malformed what arrived with unsound headers, whether or not it went on.
	// These three are derived from their reasons. Each is a metric from the start, so that increase() sees the first drop.
	Drops            uint64 `json:"drops" metric:"drops_total" doc:"Frames that the model dropped."`
	DropReasons      Counts `json:"drop_reasons" metric:"drops_by_reason_total" doc:"Frames that the model dropped, by reason."`
	HostDrops        uint64 `json:"host_drops" metric:"host_drops_total" doc:"Frames that the host lost."`
	HostDropReasons  Counts `json:"host_drop_reasons" metric:"host_drops_by_reason_total" doc:"Frames that the host lost, by reason."`
	Malformed        uint64 `json:"malformed" metric:"malformed_total" doc:"Frames received with unsound headers."`
	MalformedReasons Counts `json:"malformed_reasons" metric:"malformed_by_reason_total" doc:"Frames received with unsound headers, by reason."`

	// Priorities holds those that have counted anything; Run removes the rest.
	Priorities []Priority `json:"priorities"`
}

// Priority is one of a port's eight.
type Priority struct {
	Priority int         `json:"priority"`
	Queue    units.Bytes `json:"queue_bytes" metric:"queue_bytes" doc:"Bytes queued to be sent."`
	TxFrames uint64      `json:"tx_frames"`
	TxBytes  units.Bytes `json:"tx_bytes" metric:"tx_bytes_total" doc:"Bytes sent from the queue, with FCS."`
	CEMarked uint64      `json:"ce_marked" metric:"ce_marked_total" doc:"Frames changed to CE."`
	result.Pauses
	// Stopped is set while the peer pauses us, and Holding while we pause the peer.
	Stopped            bool        `json:"stopped"`
	Holding            bool        `json:"holding"`
	HeadroomPeak       units.Bytes `json:"headroom_peak_bytes"`
	WatchdogDetections uint64      `json:"watchdog_detections" metric:"watchdog_detections_total" doc:"Storms that the PFC watchdog found."`
	result.QueueCounters
}

// NIC is an agent's counters, under NVIDIA's names where it has one.
type NIC struct {
	Name string `json:"name"`
	result.NICCounters
}

// QPState is how a queue pair stands.
type QPState string

// The states.
const (
	Running QPState = "running"
	// Finished moved all that it was asked to, and both ends agree.
	Finished QPState = "finished"
	// Failed passed its retry limit, or was refused by its peer.
	Failed QPState = "failed"
	// Abandoned lost its peer before the end.
	Abandoned QPState = "abandoned"
)

// QP is one queue pair of `rocelab nic`.
type QP struct {
	Number wire.QPN `json:"qp"`
	Peer   string   `json:"peer"`
	Remote wire.QPN `json:"remote_qp"`
	State  QPState  `json:"state"`
	// Sends is set at the end that the data comes from.
	Sends bool        `json:"sends"`
	MTU   units.Bytes `json:"mtu_bytes"`
	// Bytes is the payload that was acknowledged, or that arrived in order.
	Bytes units.Bytes `json:"payload_bytes" metric:"payload_bytes_total" doc:"Payload acknowledged, or received in order."`
	// Began and Ended are its span on the clock of Snapshot.Wall. Ended is nil while it runs.
	Began result.Nanos  `json:"began_ns"`
	Ended *result.Nanos `json:"ended_ns"`
	// Goodput covers the part of the Interval that lies within that span. Derived.
	Goodput units.Rate `json:"goodput_bps"`
	// Rate is what DCQCN allows now, and nil at the end that receives.
	Rate        *units.Rate `json:"rate_bps" metric:"speed_bytes_per_second" doc:"What DCQCN allows, in emulated time."`
	Marked      uint64      `json:"ce_packets"`
	Retransmits uint64      `json:"retransmits"`
	Timeouts    uint64      `json:"timeouts"`
}

// Emulator is all that depends on the host. Its times are wall times.
type Emulator struct {
	// HostDrops is the sum over the ports. Derived.
	HostDrops uint64 `json:"host_drops"`
	// LateP50, LateP99 and LateMax are how long after their time frames have
	// left, since the start. They are nil until one has, and where nothing is delayed.
	LateP50 *result.Nanos `json:"late_p50_ns" metric:"late_p50_seconds" doc:"Wall time by which frames have left late, at the median."`
	LateP99 *result.Nanos `json:"late_p99_ns" metric:"late_p99_seconds" doc:"Wall time by which frames have left late, at the 99th percentile."`
	LateMax *result.Nanos `json:"late_max_ns" metric:"late_max_seconds" doc:"Wall time by which frames have left late, at most."`
	// Skipped is the time that the host stalled for and that was not made up.
	Skipped result.Nanos `json:"skipped_ns" metric:"skipped_seconds_total" doc:"Wall time lost to stalls and not made up."`
	// CaptureMissed counts the frames that passed and are not in the capture.
	CaptureMissed uint64 `json:"capture_missed" metric:"capture_missed_frames_total" doc:"Frames left out of the capture."`
	// ReportsDropped counts the intervals whose snapshot found no room with its reader. Derived.
	ReportsDropped uint64 `json:"reports_dropped" metric:"reports_dropped_total" doc:"Reports of an interval that were not read in time."`
	// Reloads and ReloadsRefused count the new settings offered. Derived.
	Reloads        uint64 `json:"reloads" metric:"reloads_total" doc:"New settings applied."`
	ReloadsRefused uint64 `json:"reloads_refused" metric:"reloads_refused_total" doc:"New settings refused."`
	// Warnings are about the settings, the interfaces and the host. They hold no running figures, so that each can be shown once.
	Warnings []string `json:"warnings"`
}

// Port finds a port by its name, or returns nil.
func (s *Snapshot) Port(name string) *Port {
	if i := slices.IndexFunc(s.Ports, func(p Port) bool { return p.Name == name }); i >= 0 {
		return &s.Ports[i]
	}
	return nil
}
