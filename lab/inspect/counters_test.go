package inspect

import (
	"fmt"
	"strings"
	"testing"

	"rocelab/lab/result"
)

func parsed(text string) (*dump, error) {
	d := newDump("dump")
	text, err := readText(d.name, strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	return d, d.parse(1, text)
}

func compared(before, after string) (*Counters, error) {
	b, err := parsed(before)
	if err != nil {
		return nil, err
	}
	a, err := parsed(after)
	if err != nil {
		return nil, err
	}
	return compare(b, a, 0)
}

var layouts = map[string]string{
	"ethtool":       "NIC statistics:\n     rx_packets: 1\n     [0]: rx_ucast_packets: 5\n     np_cnp_sent: %d\n",
	"pasted":        "Fri Dec 25 10:00:00 UTC 2026\r\n\x1b[01;32mroot@a\x1b[0m:~# ethtool -S eth0 | grep np_cnp_sent\r\n     \x1b[01;31m\x1b[Knp_cnp_sent\x1b[m\x1b[K: %d\r\n",
	"rdma":          "link mlx5_0/1 rx_write_requests 4 np_cnp_sent %d rp_cnp_handled 0 \nlink mlx5_1/1 np_cnp_sent 70\n",
	"rdma, wrapped": "link mlx5_0/1 rx_write_requests 4\nrp_cnp_handled 0 np_cnp_sent %d\n",
	"rdma -p":       "link mlx5_0/1 \n    rx_write_requests 4 \n    np_cnp_sent %d \n",
	"rdma -j":       `[{"ifname":"mlx5_0","port":1,"np_cnp_sent":%d},{"ifname":"mlx5_1","port":1,"np_cnp_sent":3}]` + "\nrx_prio3_pause: 1\n",
	"rdma -jp":      "$ rdma -jp stat\n[ {\n  \"ifname\": \"mlx5_0\",\n  \"port\": 1,\n  \"np_cnp_sent\": %d\n} ]\n",
	"grep":          "/sys/class/infiniband/mlx5_0/ports/1/hw_counters/np_cnp_sent:%d\n/sys/class/infiniband/mlx5_1/ports/1/hw_counters/np_cnp_sent:8\n",
	"grep by PCI":   "/sys/bus/pci/devices/0000:3b:00.0/infiniband/mlx5_0/ports/1/hw_counters/np_cnp_sent:%d\n",
	"head":          "==> hw_counters/lifespan <==\n10\n\n==> hw_counters/np_cnp_sent <==\n%d\n",
	"head of dumps": "==> eth0.txt <==\nnp_cnp_sent: %d\nrx_prio3_pause: 1\n",
	"loop":          "lifespan = 10\nnp_cnp_sent = %d",
	"two ports":     "NIC statistics:\n np_cnp_sent: 4\nNIC statistics:\n np_cnp_sent: %d\n",
	"grouped":       "np_cnp_sent: 9,007,199,254,740,%d\n",
}

func TestEveryLayoutGivesTheRise(t *testing.T) {
	for name, layout := range layouts {
		c, err := compared(fmt.Sprintf(layout, 100), fmt.Sprintf(layout, 993))
		if err != nil || c.CNPsSent == nil || *c.CNPsSent != 893 {
			t.Errorf("%s: %v, %+v", name, err, c)
		}
	}
}

// host is a dump in which all is 100, but for the counters given.
func host(changes string) string {
	text := changes
	for _, name := range strings.Fields(`np_ecn_marked_roce_packets np_cnp_sent rp_cnp_handled rp_cnp_ignored rx_prio3_pause tx_prio3_pause
		rx_global_pause rx_pause_ctrl_phy packet_seq_err local_ack_timeout_err tx_prio0_bytes tx_prio3_bytes tx_vport_rdma_unicast_bytes`) {
		if !strings.Contains(changes, name+" ") {
			text += "\n" + name + " 100"
		}
	}
	return text
}

func TestMarksAndPausesAreReadTogether(t *testing.T) {
	const marked = "np_ecn_marked_roce_packets 900 np_cnp_sent 200 "
	for changes, want := range map[string]string{
		"":                                 "unknown: nothing-moved",
		marked:                             "healthy: ",
		"rp_cnp_handled 101":               "healthy: ",
		marked + "rx_prio3_pause 101":      "pfc-bound: pauses",
		"rx_prio3_pause 900":               "pfc-bound: pause-without-ecn pauses",
		marked + "tx_prio3_pause 900":      "pfc-bound: slow-receiver",
		marked + "rx_global_pause 900":     "pfc-bound: global-pause pauses",
		marked + "packet_seq_err 101":      "lossy: loss",
		"local_ack_timeout_err 107":        "lossy: no-response",
		"np_ecn_marked_roce_packets 900":   "unanswered: ce-without-cnp",
		"rp_cnp_ignored 900":               "unanswered: cnp-ignored",
		marked + "rx_prio3_pause 3":        "unknown: counter-reset no-pause-counters",
		marked + "packet_seq_err 3":        "unknown: counter-reset",
		marked + "rx_prio4_pause 3":        "unknown: counter-missing no-pause-counters",
		"tx_prio3_bytes 9000 " + rdmaMoved: "uncongested: ",
		"tx_prio0_bytes 9000 " + rdmaMoved: "uncongested: priority-zero",
	} {
		c, err := compared(host(""), host(changes))
		if err != nil {
			t.Fatal(err)
		}
		if got := string(c.Verdict) + ": " + codes(c.Findings); got != want {
			t.Errorf("%s: got %q, want %q", changes, got, want)
		}
	}
	if c, _ := compared(host(""), host("rx_prio3_pause 150 rx_pause_ctrl_phy 150")); *c.PausesReceived != 50 {
		t.Errorf("counted %d pauses, some of them twice", *c.PausesReceived)
	}
	if c, _ := compared("np_cnp_sent 1", "np_cnp_sent 9"); c.Verdict != "unknown" || c.PausesReceived != nil {
		t.Errorf("without pause counters: %+v", c)
	}
}

const rdmaMoved = "tx_vport_rdma_unicast_bytes 8000"

func TestBadDumpsAreRefused(t *testing.T) {
	for after, want := range map[string]string{
		"np_cnp_sent: 4":                    "give the earlier dump first",
		"\nnp_cnp_sent: 1.2e6":              `dump:2: np_cnp_sent is "1.2e6"`,
		"np_cnp_sent: 1 200":                `dump:1: np_cnp_sent is "1 200"`,
		"np_cnp_sent:":                      "dump:1: np_cnp_sent has no value",
		"link mlx5_0/1 np_cnp_sent":         "np_cnp_sent has no value",
		"node7: np_cnp_sent: 9":             "dump:1: cannot read the value of np_cnp_sent",
		"np_cnp_sent: 6\nnp_cnp_sent: 7":    "dump:2: np_cnp_sent appears twice",
		"link mlx5_0/1 np_cnp_sent 9":       "no RoCE or pause counter in common",
		`[{"ifname":"mlx5_0","np_cnp_sent"`: "dump:1: not the JSON",
	} {
		if _, err := compared("np_cnp_sent: 5", after); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", after, err, want)
		}
	}
}

func FuzzDumps(f *testing.F) {
	for _, layout := range layouts {
		f.Add(fmt.Sprintf(layout, 100), fmt.Sprintf(layout, 200))
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		if c, err := compared(before, after); err == nil && (c.Verdict == "" || len(c.Changes) == 0) {
			t.Fatalf("%+v", c)
		}
	})
}

func TestDropsAtThePortAreNotHealthyUnlessRoCELostNothing(t *testing.T) {
	const layout = "np_cnp_sent: %[1]d\nrx_prio3_pause: 0\nrx_prio3_buf_discard: %[1]d\n"
	for more, want := range map[string]result.Verdict{"": Unknown, "out_of_sequence: 0\n": result.Healthy} {
		c, err := compared(fmt.Sprintf(layout, 1)+more, fmt.Sprintf(layout, 9)+more)
		if err != nil || c.Verdict != want {
			t.Errorf("with %q: %v, %+v, want %s", more, err, c, want)
		}
	}
}
