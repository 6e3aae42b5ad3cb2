package inspect

import (
	"fmt"
	"strings"
	"testing"

	"rocelab/dataplane/units"
	"rocelab/lab/result"
)

func TestDumpsThatOnceMisled(t *testing.T) {
	for _, c := range []struct {
		files    string
		interval units.Time
		verdict  result.Verdict
		summary  string
		codes    string
	}{
		{"two-ports-before two-ports-after", 0, Unanswered, "mlx5_1/1 took 500,000 marks and sent no CNP", "ce-without-cnp no-pause-counters"},
		{"bnxt-before bnxt-after", 0, result.Lossy, "5,000 frames came to nic1 with a bad CRC, and it dropped 5,000", "corrupt-frames discards receiver-not-ready"},
		{"no-loss-counter-before no-loss-counter-after", 0, Unknown, "do not show whether the NIC lost packets", "no-loss-counters"},
		{"nic-before nic-stalled", 60 * units.Second, result.PFCBound, "host has stalled: nic1 paused the switch 68.3% of the time", "pause-storm pauses-slight slow-receiver"},
		{"nic-before nic-two-pauses", 8 * 3600 * units.Second, result.Healthy, "under 0.001% of the time (5 us), which is too slight", "pauses-slight"},
		{"one-dump", 0, result.Lossy, "totals since boot", "loss no-pause-counters since-boot"},
	} {
		var paths []string
		for _, name := range strings.Fields(c.files) {
			paths = append(paths, "testdata/cases/"+name+".txt")
		}
		r, err := Files(t.Context(), paths, Options{Interval: c.interval})
		if err != nil {
			t.Fatal(err)
		}
		if got := r.Counters; got.Verdict != c.verdict || !strings.Contains(got.Summary, c.summary) || codes(got.Findings) != c.codes || got.SinceBoot != (len(paths) == 1) {
			t.Errorf("%s: %s: %s %s", c.files, got.Verdict, got.Summary, codes(got.Findings))
		}
		for _, f := range r.Counters.Findings {
			if strings.Contains(f.Fix, "kmin") {
				t.Errorf("%s advises: %s", c.files, f.Fix)
			}
		}
	}
}

const soundDevice = `NIC statistics:
 rx_prio3_pause: 0
 tx_prio3_pause: 0
link mlx5_0/1 np_ecn_marked_roce_packets %[1]d np_cnp_sent %[1]d out_of_sequence 0 packet_seq_err 0
`

// Each is added to a sound device, and has counters that rise from 100 to 9,000.
func TestOneDeviceDoesNotClearAnother(t *testing.T) {
	const port = "NIC statistics:\n rx_prio3_pause: 0\n"
	for more, want := range map[string]string{
		"":                             "healthy: ",
		"link efa_0/1 send_wrs %[1]d":  "unknown: counter-unknown",
		"link efa_0/1 send_wrs 7":      "healthy: ",
		" rx_new_kind_of_drops: %[1]d": "unknown: counter-unknown",
		" rx_err_lane_0_phy: %[1]d":    "healthy: ",
		port + "link irdma0/1 RxECNMrkd %[1]d cnpSent %[1]d":                                   "unknown: no-loss-counters",
		"link mlx5_1/1 rp_cnp_handled %[1]d packet_seq_err 0":                                  "unknown: no-pause-counters",
		"link mlx5_1/1 local_ack_timeout_err %[1]d rp_cnp_handled 0":                           "lossy: no-response",
		port + "link ionic_0/1 rx_rdma_ecn_pkts %[1]d tx_rdma_cnp_pkts 0 resp_rx_outouf_seq 0": "unanswered: ce-without-cnp",
		"NIC statistics:\n frames_rx_pripause: %[1]d\n rx_pripause_3_1us_count: %[1]d000":      "pfc-bound: pauses",
		"NIC statistics:\n rx_crc_errors.nic: %[1]d":                                           "lossy: corrupt-frames",
	} {
		c, err := compared(fmt.Sprintf(soundDevice+more, 100), fmt.Sprintf(soundDevice+more, 9000))
		if err != nil {
			t.Fatal(err)
		}
		if got := string(c.Verdict) + ": " + codes(c.Findings); got != want {
			t.Errorf("%s: got %q (%s), want %q", more, got, c.Summary, want)
		}
	}
}

func TestPausesAreWeighedByTime(t *testing.T) {
	const minute = 60 * units.Second
	for _, c := range []struct {
		after    string
		interval units.Time
		want     string
	}{
		{"rx_prio3_pause 9000000 rx_prio3_pause_duration 59000", minute, "uncongested: pauses-slight"},
		{"rx_prio3_pause 1 rx_prio3_pause_duration 61000", minute, "pfc-bound: pause-without-ecn pauses"},
		{"rx_prio3_pause 17", minute, "uncongested: pauses-slight"}, // each lasts 3.4 ms at most
		{"rx_prio3_pause 18", minute, "pfc-bound: pause-without-ecn pauses"},
		{"tx_prio3_pause 9 tx_prio3_pause_duration 29000000", minute, "pfc-bound: slow-receiver"},
		{"tx_prio3_pause 9 tx_prio3_pause_duration 31000000", minute, "pfc-bound: pause-storm slow-receiver"},
		{"rx_prio3_pause 9 rx_prio3_pause_duration 5000", 0, "pfc-bound: pause-without-ecn pauses"},
	} {
		d, err := parsed(c.after + "\nnp_ecn_marked_roce_packets 0\nout_of_sequence 0")
		if err != nil {
			t.Fatal(err)
		}
		r, err := compare(d.atBoot(), d, c.interval)
		if err != nil {
			t.Fatal(err)
		}
		if got := string(r.Verdict) + ": " + codes(r.Findings); got != c.want {
			t.Errorf("%s: got %q, want %q", c.after, got, c.want)
		}
	}
}

func TestTroubleIsNeitherMissedNorInvented(t *testing.T) {
	const (
		minute = 60 * units.Second
		sound  = "\nnp_ecn_marked_roce_packets 90\nnp_cnp_sent 90\nout_of_sequence 0\ntx_prio0_pause 0"
		paused = "rx_prio3_pause 40 rx_prio3_pause_duration "
	)
	for _, c := range []struct {
		rises    string
		oneDump  bool
		interval units.Time
		want     string
	}{
		{"link_down_events_phy 12", false, minute, "unknown: link-down"},
		{"link_down_events_phy 1", true, 0, "healthy: since-boot"},
		{"rx_fec_uncorrectable_blocks 5000", false, minute, "unknown: counter-unknown"},
		{"rx_oversize_pkts_buffer 5000", false, minute, "unknown: counter-unknown"},
		{"rx_roce_discards 5000", false, minute, "lossy: roce-discards"},
		{"rx_roce_errors 5", false, minute, "lossy: roce-discards"},
		{paused + "2000", true, 0, "unknown: since-boot"},
		{"tx_prio3_pause 40", true, 0, "unknown: since-boot"},
		{paused + "2000", true, 60 * minute, "healthy: pauses-slight since-boot"},
		{paused + "9000000", true, 60 * minute, "pfc-bound: pauses since-boot"},
		{paused + "900", false, 100 * units.Millisecond, "pfc-bound: pauses"},
		{paused + "60100000", false, minute, "pfc-bound: pause-storm"},
		{paused + "9000000", false, units.Second, "the NIC counts 9 s of pauses, which cannot fit in an --interval of 1 s"},
	} {
		after, err := parsed(c.rises + sound)
		if err != nil {
			t.Fatal(err)
		}
		before := after.atBoot()
		if c.oneDump {
			before = nil
		}
		if r, err := compare(before, after, c.interval); err != nil {
			if !strings.HasPrefix(err.Error(), c.want) {
				t.Errorf("%s: got %q, want %q", c.rises, err, c.want)
			}
		} else if got := string(r.Verdict) + ": " + codes(r.Findings); got != c.want {
			t.Errorf("%s: got %q (%s), want %q", c.rises, got, r.Summary, c.want)
		}
	}
	if r, err := compared(sound, sound); err != nil || r.Verdict != Unknown {
		t.Errorf("a port at which nothing moved: %+v, %v", r, err)
	}
}
