package inspect

import "strings"

// Meaning is what a counter counts, whatever its driver calls it: marks,
// cnps-sent, cnps-handled, cnps-ignored, pauses-received, pauses-sent, paused-us,
// pausing-us, pause-storms, out-of-sequence, naks-received, timeouts, duplicates,
// retries-exceeded, discards, corrupt, receiver-not-ready, rdma-bytes-sent or bytes-sent.
type Meaning string

const (
	marks          Meaning = "marks"
	cnpsSent       Meaning = "cnps-sent"
	cnpsHandled    Meaning = "cnps-handled"
	cnpsIgnored    Meaning = "cnps-ignored"
	pausesReceived Meaning = "pauses-received"
	pausesSent     Meaning = "pauses-sent"
	microsPaused   Meaning = "paused-us"
	microsPausing  Meaning = "pausing-us"
	stalls         Meaning = "pause-storms"
	outOfSequence  Meaning = "out-of-sequence"
	naksReceived   Meaning = "naks-received"
	timeouts       Meaning = "timeouts"
	duplicates     Meaning = "duplicates"
	givenUp        Meaning = "retries-exceeded"
	discards       Meaning = "discards"
	corrupt        Meaning = "corrupt"
	notReady       Meaning = "receiver-not-ready"
	rdmaBytes      Meaning = "rdma-bytes-sent"
	priorityBytes  Meaning = "bytes-sent"
)

// counter is one name of a meaning.
type counter struct {
	meaning Meaning
	// overall is set where it counts again what others count by priority.
	overall bool
}

// counters has the names of mlx5 first in each row, then those of bnxt, ice,
// irdma and rxe. # stands for a priority, and a leading = marks an overall count.
var counters = func() map[string]counter {
	all := map[string]counter{}
	for m, names := range map[Meaning]string{
		marks:          "np_ecn_marked_roce_packets rx_ecn_marked_pkts RxECNMrkd",
		cnpsSent:       "np_cnp_sent tx_cnp_pkts np_cnp_pkts cnpSent",
		cnpsHandled:    "rp_cnp_handled rx_cnp_pkts cnpHandled",
		cnpsIgnored:    "rp_cnp_ignored cnpIgnored",
		pausesReceived: "rx_prio#_pause rx_global_pause =rx_pause_ctrl_phy rx_pfc_ena_frames_pri# rx_pause_frames =rx_pfc_frames rx_priority_#_xoff.nic link_xoff_rx.nic",
		pausesSent:     "tx_prio#_pause tx_global_pause =tx_pause_ctrl_phy tx_pfc_ena_frames_pri# tx_pause_frames =tx_pfc_frames tx_priority_#_xoff.nic link_xoff_tx.nic",
		microsPaused:   "rx_prio#_pause_duration rx_global_pause_duration",
		microsPausing:  "tx_prio#_pause_duration tx_global_pause_duration",
		stalls:         "tx_pause_storm_warning_events tx_pause_storm_error_events",
		outOfSequence:  "out_of_sequence oos_drop_count res_oos_drop_count out_of_seq_request",
		naksReceived:   "packet_seq_err implied_nak_seq_err seq_err_naks_rcvd rcvd_seq_err",
		timeouts:       "local_ack_timeout_err roce_adp_retrans to_retransmits",
		duplicates:     "duplicate_request dup_req dup_reqs",
		givenUp:        "req_transport_retries_exceeded max_retry_exceeded retry_exceeded_err",
		discards:       "rx_prio#_discards rx_prio#_buf_discard rx_prio#_cong_discard =rx_discards_phy",
		corrupt:        "rx_icrc_encapsulated rx_crc_errors_phy",
		notReady:       "rnr_nak_retry_err out_of_buffer rnr_naks_rcvd rcvd_rnr_err send_rnr_err",
		rdmaBytes:      "tx_vport_rdma_unicast_bytes",
		priorityBytes:  "tx_prio#_bytes",
	} {
		for _, name := range strings.Fields(names) {
			name, overall := strings.CutPrefix(name, "=")
			for _, priority := range "01234567" {
				all[strings.Replace(name, "#", string(priority), 1)] = counter{m, overall}
			}
		}
	}
	return all
}()
