package result

import "rocelab/dataplane/units"

// The counters here are in a run's result and in a live snapshot alike. A field is the whole
// declaration of one. Its tags give its JSON key, its metric if it has one, and its description.
//
// A new counter's key has omitzero, so that a result stored before it gains no zero that nobody counted.

// NICCounters is what an agent counts, under NVIDIA's names where it has one.
// Each takes the value of its namesake in nic.Counters.
type NICCounters struct {
	Marked           uint64 `json:"np_ecn_marked_roce_packets" metric:"np_ecn_marked_roce_packets_total" doc:"RoCE packets received with CE."`
	CNPSent          uint64 `json:"np_cnp_sent" metric:"np_cnp_sent_total" doc:"CNPs sent."`
	CNPHandled       uint64 `json:"rp_cnp_handled" metric:"rp_cnp_handled_total" doc:"CNPs acted on."`
	CNPIgnored       uint64 `json:"rp_cnp_ignored" metric:"rp_cnp_ignored_total" doc:"CNPs received and ignored."`
	OutOfSequence    uint64 `json:"out_of_sequence" metric:"out_of_sequence_total" doc:"Packets received after a gap."`
	Duplicates       uint64 `json:"duplicate_request" metric:"duplicate_request_total" doc:"Packets received again."`
	NaksReceived     uint64 `json:"packet_seq_err" metric:"packet_seq_err_total" doc:"NAKs received."`
	ICRCErrors       uint64 `json:"rx_icrc_encapsulated" metric:"rx_icrc_encapsulated_total" doc:"Packets received with a wrong ICRC."`
	AdaptiveTimeouts uint64 `json:"roce_adp_retrans,omitzero" metric:"roce_adp_retrans_total" doc:"The timeouts that were adaptive."`
	Reordered        uint64 `json:"reordered,omitzero" metric:"reordered_total" doc:"Packets that came early, and were placed."`
	CNMHandled       uint64 `json:"cnm_handled,omitzero" metric:"cnm_handled_total" doc:"QCN messages given to a controller."`
	CNMIgnored       uint64 `json:"cnm_ignored,omitzero" metric:"cnm_ignored_total" doc:"QCN messages received and ignored."`
	// Timeouts is nil for an assist, since the timers are its host's.
	Timeouts *uint64 `json:"local_ack_timeout_err" metric:"local_ack_timeout_err_total" doc:"Retransmission timeouts, adaptive ones too, which NVIDIA leaves out."`

	DataSent     uint64      `json:"tx_data_packets" doc:"RoCE packets sent with a payload, repeats included."`
	DataReceived uint64      `json:"rx_data_packets" doc:"RoCE packets received with a payload, repeats included."`
	AcksSent     uint64      `json:"acks_sent" doc:"ACKs sent."`
	NaksSent     uint64      `json:"naks_sent" doc:"NAKs sent."`
	Retransmits  uint64      `json:"retransmits" metric:"retransmits_total" doc:"Data packets sent again."`
	Delivered    units.Bytes `json:"delivered_bytes" metric:"delivered_bytes_total" doc:"Payload received in order."`
}

// PortCounters is for what either end of a link counts, beyond the fields of Link.
// Each takes the value of its namesake in link.Counters.
type PortCounters struct{}

// QueueCounters is for what one priority of a switch port counts, beyond the fields of Queue.
// Each takes the value of its namesake in dataplane.QueueCounters.
type QueueCounters struct {
	CNMSent               uint64 `json:"cnm_sent,omitzero" metric:"cnm_sent_total" doc:"QCN messages sent about this queue."`
	SharedHeadroomDrops   uint64 `json:"shared_headroom_drops,omitzero" metric:"shared_headroom_drops_total" doc:"Frames dropped because the shared headroom was full."`
	WatchdogHeldByResumes uint64 `json:"watchdog_held_by_resumes,omitzero" metric:"watchdog_held_by_resumes_total" doc:"Resume frames that kept the watchdog from restoring the queue."`
}

// Pauses is the PFC at one port, or in one of its priorities.
type Pauses struct {
	PauseFrames         uint64 `json:"pause_frames" metric:"pause_frames_sent_total" doc:"PFC frames sent, resumes not counted."`
	PauseFramesReceived uint64 `json:"pause_frames_received" metric:"pause_frames_received_total" doc:"PFC frames received, resumes not counted."`
	Paused              Nanos  `json:"paused_ns" metric:"paused_seconds_total" doc:"Emulated time for which the peer has stopped the priority; for a port, the one that it stopped longest."`
}
