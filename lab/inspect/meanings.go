package inspect

import (
	"regexp"
	"strings"
)

// Meaning is what a counter counts, whatever its driver calls it: marks,
// cnps-sent, cnps-handled, cnps-ignored, pauses-received, pauses-sent, paused-us,
// pausing-us, pause-storms, out-of-sequence, naks-received, timeouts, duplicates,
// retries-exceeded, discards, roce-discards, corrupt, link-downs, receiver-not-ready,
// rdma-bytes-sent or bytes-sent; and on a switch also marked, packets-sent and ingress-discards.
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
	roceDiscards   Meaning = "roce-discards"
	corrupt        Meaning = "corrupt"
	linkDowns      Meaning = "link-downs"
	notReady       Meaning = "receiver-not-ready"
	rdmaBytes      Meaning = "rdma-bytes-sent"
	priorityBytes  Meaning = "bytes-sent"

	marked          Meaning = "marked"
	packetsSent     Meaning = "packets-sent"
	ingressDiscards Meaning = "ingress-discards"
)

// driverCounters has each driver's names, from its tables in Linux 6.12. Those of ionic's
// RDMA device come from its firmware, and are as AMD's RCCL tools list them.
//
// # stands for a priority. A leading = marks a count that takes in the others of its
// meaning, and a leading * one of 802.3x pauses.
var driverCounters = map[string]map[Meaning]string{
	"mlx5": {
		marks: "np_ecn_marked_roce_packets =cc_rx_ce_pkts", cnpsSent: "np_cnp_sent =cc_tx_cnp_pkts",
		cnpsHandled: "rp_cnp_handled", cnpsIgnored: "rp_cnp_ignored",
		pausesReceived: "rx_prio#_pause *rx_global_pause =rx_pause_ctrl_phy", pausesSent: "tx_prio#_pause *tx_global_pause =tx_pause_ctrl_phy",
		microsPaused: "rx_prio#_pause_duration rx_global_pause_duration", microsPausing: "tx_prio#_pause_duration tx_global_pause_duration",
		stalls:        "tx_pause_storm_warning_events tx_pause_storm_error_events",
		outOfSequence: "out_of_sequence", naksReceived: "packet_seq_err implied_nak_seq_err", duplicates: "duplicate_request",
		timeouts: "local_ack_timeout_err roce_adp_retrans", givenUp: "req_transport_retries_exceeded",
		discards: "rx_prio#_discards rx_prio#_buf_discard rx_prio#_cong_discard =rx_discards_phy",
		corrupt:  "rx_icrc_encapsulated rx_crc_errors_phy", notReady: "rnr_nak_retry_err out_of_buffer req_rnr_retries_exceeded",
		rdmaBytes: "tx_vport_rdma_unicast_bytes", priorityBytes: "tx_prio#_bytes", linkDowns: "link_down_events_phy",
	},
	"bnxt": {
		marks: "rx_ecn_marked_pkts", cnpsSent: "tx_cnp_pkts np_cnp_pkts", cnpsHandled: "rx_cnp_pkts",
		pausesReceived: "rx_pfc_ena_frames_pri# *rx_pause_frames =rx_pfc_frames", pausesSent: "tx_pfc_ena_frames_pri# *tx_pause_frames =tx_pfc_frames",
		microsPaused: "pfc_pri#_rx_duration_us", microsPausing: "pfc_pri#_tx_duration_us",
		outOfSequence: "oos_drop_count res_oos_drop_count", naksReceived: "seq_err_naks_rcvd missing_resp", duplicates: "dup_req dup_reqs",
		timeouts: "to_retransmits", givenUp: "max_retry_exceeded",
		discards: "rx_discard_packets_cos# rx_discard_packets_pri# =rx_stat_discard", roceDiscards: "rx_roce_discards tx_roce_discards rx_roce_errors",
		corrupt: "rx_fcs_err_frames", notReady: "rnr_naks_rcvd rx_out_of_buffer", linkDowns: "link_down_events",
	},
	"ice": {
		pausesReceived: "rx_priority_#_xoff.nic *link_xoff_rx.nic", pausesSent: "tx_priority_#_xoff.nic *link_xoff_tx.nic",
		discards: "rx_dropped.nic", corrupt: "rx_crc_errors.nic",
	},
	"irdma": {
		marks: "RxECNMrkd", cnpsSent: "cnpSent", cnpsHandled: "cnpHandled", cnpsIgnored: "cnpIgnored",
		roceDiscards: "ip4InDiscards ip6InDiscards ip4InTruncatedPkts ip6InTruncatedPkts",
	},
	"ionic": {
		marks: "rx_rdma_ecn_pkts", cnpsSent: "tx_rdma_cnp_pkts", cnpsHandled: "rx_rdma_cnp_pkts",
		pausesReceived: "frames_rx_pripause *frames_rx_pause", pausesSent: "frames_tx_pripause *frames_tx_pause",
		microsPaused: "rx_pripause_#_1us_count rx_pause_1us_count", microsPausing: "tx_pripause_#_1us_count",
		outOfSequence: "resp_rx_outouf_seq", naksReceived: "req_rx_pkt_seq_err req_rx_impl_nak_seq_err",
		timeouts: "tx_rdma_ack_timeout", givenUp: "req_tx_retry_excd_err",
		discards: "frames_rx_dropped hw_rx_dropped hw_rx_over_errors hw_rx_missed_errors", roceDiscards: "rx_rdma_mtu_discard_pkts",
		corrupt: "frames_rx_bad_fcs frames_rx_stomped_crc =frames_rx_bad_all", notReady: "resp_rx_outof_buf req_rx_rnr_retry_err resp_tx_rnr_retry_err",
	},
	"rxe": {
		outOfSequence: "out_of_seq_request", naksReceived: "rcvd_seq_err", givenUp: "retry_exceeded_err", notReady: "rcvd_rnr_err send_rnr_err",
	},
}

// counter is one name of a meaning.
type counter struct {
	meaning Meaning
	// overall is set where it counts again what others count by priority, and global where it counts 802.3x pauses.
	overall, global bool
}

var counters = func() map[string]counter {
	all := map[string]counter{}
	for _, meanings := range driverCounters {
		for m, names := range meanings {
			for _, name := range strings.Fields(names) {
				c := counter{meaning: m, overall: name[0] == '=', global: name[0] == '*'}
				for _, priority := range "01234567" {
					all[strings.Replace(strings.TrimLeft(name, "=*"), "#", string(priority), 1)] = c
				}
			}
		}
	}
	return all
}()

var (
	troubled = regexp.MustCompile(`(?i)drop|discard|err|crc|fcs|pause|pfc|xoff|timeout|retrans|retx|nak|lost|out_?of_?seq|uncorrect|jabber|fault|link_down|^rx_oversize_pkts|stalled.*events`)
	// Errors that FEC has mended, queue pairs being closed, XDP's verdicts, and what comes with a pause that is counted already.
	harmless = regexp.MustCompile(`^rx_err_lane_|page_fault|_cqe_|xdp|_transitions?$|_pfc_xon|^rx_discard_bytes_`)
)

// ominous reports whether a counter that we do not know sounds like a loss or a pause.
func ominous(name string) bool { return troubled.MatchString(name) && !harmless.MatchString(name) }
