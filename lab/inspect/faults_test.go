package inspect

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"rocelab/lab"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// accusations are the findings that blame a NIC.
var accusations = []string{"ce-without-cnp", "cnp-wrong-qp", "cnp-format", "cnp-class", "cnp-slow", "cnp-ignored", "cnp-without-ce", "pause-ignored", "pause-all"}

// captured runs a scenario, and inspects the links of some ports, or all.
func captured(t *testing.T, text string, ports ...string) (c *Capture, accused []string) {
	t.Helper()
	layer, err := scenario.Parse("test.yaml", []byte(text))
	var s *scenario.Scenario
	if err == nil {
		s, err = scenario.Resolve(layer)
	}
	var file bytes.Buffer
	if err == nil {
		_, err = lab.Run(t.Context(), s, lab.Options{Capture: &file, CapturePorts: ports})
	}
	if err != nil {
		t.Fatal(err)
	}
	c = fromStdin(t, file.Bytes(), 0)
	for _, f := range c.Findings {
		// As a note, it says that the capture is upstream of the marks.
		if slices.Contains(accusations, f.Code) && (f.Code != "cnp-without-ce" || f.Fix != "") {
			accused = append(accused, f.Code)
		}
	}
	return c, accused
}

// Only h4 is at fault, whatever the other receiver's ACKs say.
func TestAReceiverThatEchoesMarksIsNotBlamed(t *testing.T) {
	for _, controller := range []string{"dctcp", "timely", "qcn"} {
		c, _ := captured(t, "{duration: 200us, topology.star: 6, switch.ecn: {kmin: 5KB, kmax: 5KB}, flows: [{from: h1..h2, to: h3}, {from: h5..h6, to: h4}],"+
			"hosts: {h1..h3: {nic.controller: "+controller+"}, h4: {nic.cnp: off}}}", "s1:h3", "s1:h4")
		for code, to := range map[string]string{"ce-echoed": "> 10.0.0.3/", "ce-without-cnp": "> 10.0.0.4/"} {
			if i := slices.IndexFunc(c.Findings, func(f result.Finding) bool { return f.Code == code }); i < 0 || len(c.Findings[i].Where) != 2 || !strings.Contains(c.Findings[i].Where[0], to) {
				t.Errorf("%s: no %s for the right flows in %+v", controller, code, c.Findings)
			}
		}
	}
}

// Upstream of the marks, an echo or a CNM is all that shows that the switch signals.
func TestOtherFeedbackCountsBesidePauses(t *testing.T) {
	for _, controller := range []string{"dctcp", "qcn"} {
		c, _ := captured(t, "{duration: 100us, topology.star: 3, nic.controller: "+controller+", switch: {ecn: {kmin: 5KB, kmax: 5KB}, pfc.pause_at: 10KB}, flows: [{from: h1..h2, to: h3}]}", "s1:h1")
		if got := codes(c.Findings); !strings.Contains(got, "pauses") || strings.Contains(got, "pause-without-ecn") {
			t.Errorf("%s: %s", controller, got)
		}
	}
}

func TestMarksThatOweNoCNP(t *testing.T) {
	for name, port := range map[string]string{"cnp-delay": "s1:h9", "read-requests": "s1:h3"} {
		text, err := os.ReadFile("testdata/cases/" + name + ".yaml")
		if err != nil {
			t.Fatal(err)
		}
		c, accused := captured(t, string(text), port)
		if accused != nil || c.CEPackets == 0 {
			t.Errorf("%s: %v, with %d marks", name, accused, c.CEPackets)
		}
		// The NIC answers at once, so all is the last link's 1 us and a frame.
		for _, f := range c.Flows {
			if f.CNPDelay != nil && f.CNPDelay.Max > 2500 {
				t.Errorf("%s: %s has a delay of %+v", name, f.Name, *f.CNPDelay)
			}
		}
	}
}

func TestSoundNICsAreNotAccused(t *testing.T) {
	for seed := range uint64(40) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			r := rand.New(rand.NewPCG(seed, 0))
			of := func(choices ...string) string { return choices[r.IntN(len(choices))] }
			fabric, places := "{star: {hosts: 6}}", []string{"s1:h6", "s1:h1"}
			if r.IntN(2) == 0 {
				fabric, places = "{leaf_spine: {leaves: 2, spines: 2, hosts_per_leaf: 3}}", []string{"leaf2:h6", "leaf1:h1", "spine1:leaf2"}
			}
			text := fmt.Sprintf(`{seed: %d, duration: 1200us, topology: %s, link: {rate: %s, length: %s},
				switch: {ecn: {kmin: %s, kmax: 100KB, pmax: %s}, pfc: %s, buffer: 2MB},
				nic: {profile: %s, mtu: %s, cnp: {interval: %s, scope: %s, pending: %s, with_nak: %s}},
				flows: [{from: h1..h%d, to: h6, op: %s, qps: %s%s}, {from: h6, to: h2, op: %s, message: 4KiB, rate: 5G}, {from: h1, to: h3, op: udp, rate: 2G}]}`,
				seed, fabric, of("25G", "40G", "100G"), of("3m", "200m", "5km"), of("5KB", "50KB"), of("1%", "20%", "100%"), of("off", "{pause_at: 40KB}", "{pause_at: 300KB}"),
				of("paper", "hpcc", "connectx"), of("1024", "4096"), of("0", "4us", "50us"), of("qp", "peer", "port"), of("defer", "discard"), of("true", "false"),
				2+r.IntN(4), of("write", "send", "read"), of("1", "3"), of("", "", ", rate: 25G", ", size: 400KB"), of("read", "write"))
			for _, ports := range [][]string{nil, {of(places...)}} {
				if c, accused := captured(t, text, ports...); accused != nil || c.RoCEFrames == 0 && ports == nil {
					t.Errorf("%s\nat %v: %+v", text, ports, c.Findings)
				}
			}
		})
	}
}

func TestEachFaultThatACaptureCanShowIsFound(t *testing.T) {
	const (
		incast  = "switch: {ecn: {kmin: 20KB, kmax: 100KB, pmax: 20%}}\nflows: [{from: h1..h3, to: h4}]"
		oneMark = "flows: [{name: f, from: h1, to: h4}]\nevents: [{at: 0, mark: {flow: f, psn: 9}}, {at: 0, mark: {flow: f, psn: 900}}, {at: 0, mark: {flow: f, psn: 2000}}]"
		paused  = "switch: {ecn: off, pfc: {pause_at: 200KB, resume_at: 100KB}}\nflows: [{from: h1..h3, to: h4, rate: 20G}, {from: h1, to: h2, op: udp, rate: 4G}]"
	)
	for fault, c := range map[string]struct{ traffic, port, want string }{
		"no-cnp":         {incast, "s1:h4", "ce-without-cnp"},
		"cnp-wrong-qp":   {incast, "s1:h4", "cnp-wrong-qp"},
		"cnp-wrong-dscp": {incast, "s1:h4", "cnp-class"},
		"cnp-bad-icrc":   {incast, "s1:h4", "cnp-format"},
		"extra-cnps":     {oneMark, "s1:h4", "cnp-without-ce"},
		"ignore-cnp":     {incast, "s1:h1", "cnp-ignored"},
		"ignore-pfc":     {paused, "s1:h1", "pause-ignored"},
		"pause-all":      {paused, "s1:h1", "pause-all"},
	} {
		for _, profile := range []string{"paper", "hpcc", "connectx"} {
			t.Run(fault+" "+profile, func(t *testing.T) {
				t.Parallel()
				text := "duration: 3ms\ntopology: {star: {hosts: 4}}\nlink: {rate: 25G}\n" + c.traffic + "\nnic.profile: " + profile
				if _, accused := captured(t, text, c.port); accused != nil {
					t.Errorf("sound: %v", accused)
				}
				if got, accused := captured(t, text+"\nnic.faults: ["+fault+"]", c.port); !slices.Equal(accused, []string{c.want}) {
					t.Errorf("got %+v", got.Findings)
				}
			})
		}
	}
}

func TestQueuePairsOfTwoHostsMayUseTwoVLANs(t *testing.T) {
	c, accused := captured(t, `{topology: {star: 3}, duration: 100us, switch.ecn: {kmin: 0, kmax: 1KB, pmax: 100%}, nic.ack_every: 64,
  flows: [{from: h3, to: h1, size: 1KB}, {from: h1..h2, to: h3, vlan: 100}]}`)
	if len(accused) > 0 || c.CNPs == 0 {
		t.Errorf("%d CNPs, and %v", c.CNPs, accused)
	}
}
