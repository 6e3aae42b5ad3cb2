package lab_test

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab"
	"rocelab/lab/importer"
	"rocelab/lab/internal/test/tooltest"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
	"rocelab/nic/control"
)

const mixed = `
	duration: 600us
	topology.star: 6
	link.rate: 25G
	switch: {ecn: {kmin: 20KB, kmax: 40KB, pmax: 50%}}
	hosts:
	  h1: {nic.controller: dctcp}
	  h2: {nic: {controller: timely, timely.low: 5us}}
	  h3..h4: {nic.controller: qcn}
	flows:
	- {from: [h1, h2, h3, h5], to: h6}
	- {from: h4, to: h6, ip: 6, vlan: 7}`

func TestEachControllerGetsItsOwnFeedbackInRealFrames(t *testing.T) {
	r, file := capture(t, load(t, mixed), lab.Options{})
	count := func(filter string) uint64 {
		return uint64(strings.Count(tooltest.On(t, file, "tshark", "-n", "-o", "udp.ignore_ipv6_zero_checksum:TRUE", "-Y", filter, "-r"), "\n"))
	}
	// tshark has no name for BECN, the second bit of the BTH's fifth byte, nor for a CNM's fields.
	const toH1, toH3 = `frame.interface_name == "s1:h1" && `, `frame.interface_name == "s1:h3" && `
	if echoes, cnps := count(toH1+"infiniband.bth.opcode == 17 && udp.payload[4] & 0x40"), count("infiniband.bth.opcode == 129 && ip.dst != 10.0.0.5"); echoes == 0 || cnps > 0 {
		t.Errorf("%d ACKs echo a mark to h1, and %d CNPs go to hosts without DCQCN", echoes, cnps)
	}
	// The quoted frame begins 24 bytes in, with IPv4's EtherType.
	if got, want := count(toH3+"eth.type == 0x22e7 && frame[38:2] == 08:00 && frame[52:4] == 0a:00:00:03"), r.NICs[2].CNMHandled; got < want || got > want+1 || want == 0 || r.NICs[3].CNMHandled == 0 {
		t.Errorf("tshark finds %d CNMs for h3, which handled %d; h4 handled %d", got, want, r.NICs[3].CNMHandled)
	}
	if n := count("_ws.malformed || _ws.expert.severity == error"); n > 0 {
		t.Errorf("%d frames are malformed", n)
	}
	if i := slices.IndexFunc(frames(t, file), func(f captured) bool {
		return f.Kind == wire.CNM && f.CNM.Feedback > 0 && f.CNM.IPVersion == 6 && f.Tag.PCP() == 6
	}); i < 0 {
		t.Error("no CNM quotes h4's IPv6")
	}
	agree(t, r)
}

// wild answers what no controller should.
type wild struct{ control.Base }

func (wild) Rate(now units.Time) units.Rate { return units.Rate(now%3-1) << 62 }
func (wild) NextChange() units.Time         { return 5 }
func (wild) Window() units.Bytes            { return 1<<63 - 1 }

func init() { control.Register("wild", func(control.Path) control.Controller { return wild{} }) }

func TestAWildControllerCannotHangARunOrOutrunItsLink(t *testing.T) {
	r := runWith(t, builtin(t, "incast", "nic.controller=wild", "duration=1ms", "warmup=0"), lab.Options{})
	if checkFigures(t, r); r.Ended != result.AtDuration {
		t.Errorf("it ended as %s", r.Ended)
	}
}

// Each flow is pinned to the spine that ns-3 hashed it to, since one collision of two large flows moves the tail by more than the bound.
func TestWebSearchFromNS3sOwnFiles(t *testing.T) {
	shared(t, "../peers/web30.yaml")
	const peers = sharedScenarios + "../peers/"
	for controller, want := range map[string][3][2]float64{
		"timely": {{1.43, 13.4}, {1.99, 6.40}, {3.05, 9.61}},
		"dctcp":  {{1.54, 4.20}, {2.56, 7.71}, {2.75, 6.60}},
	} {
		t.Run(controller, func(t *testing.T) {
			t.Parallel()
			layers, _, err := importer.Layers([]string{peers + "leafspine32.topo.txt"})
			if err != nil {
				t.Fatal(err)
			}
			rest, err := scenario.Parse(peers+"web.yaml", fmt.Appendf(nil,
				"switch: {buffer: 32MiB, ecn: {kmin: 300KB, kmax: 300KB}}\nnic: {controller: %s, ack_every: 1}\nflows: [{list: web30.flows.txt}]", controller))
			if err != nil {
				t.Fatal(err)
			}
			s, err := scenario.Resolve(append(layers, rest)...)
			if err != nil {
				t.Fatal(err)
			}
			outcomes, err := os.ReadFile(peers + "web30.ns3-fct.csv")
			if err != nil {
				t.Fatal(err)
			}
			pinned := "flows:\n"
			for i, row := range strings.Fields(string(outcomes))[1:] {
				f, via := s.Flows[0].Transfers[i], ""
				if spine, err := strconv.Atoi(strings.Split(row, ",")[4]); err == nil {
					via = fmt.Sprint(", via: s", 36+spine)
				}
				pinned += fmt.Sprintf("- {from: %s, to: %s, size: %v, start: %v%s}\n", s.Nodes[f.From].Name, s.Nodes[f.To].Name, f.Size, f.Start, via)
			}
			if rest, err = scenario.Parse("pinned", []byte(pinned)); err == nil {
				s, err = s.With(rest)
			}
			if err != nil {
				t.Fatal(err)
			}
			var buckets [3][]float64
			for _, f := range runWith(t, s, lab.Options{}).Flows {
				i, _ := slices.BinarySearch([]units.Bytes{100*units.KB - 1, units.MB - 1}, *f.Size)
				buckets[i] = append(buckets[i], *f.Slowdown)
			}
			for i, all := range buckets {
				slices.Sort(all)
				for k, percent := range []int{50, 95} {
					got := all[(len(all)*percent+99)/100-1]
					if t.Logf("bucket %d, p%d: %.2f for %.2f", i+1, percent, got, want[i][k]); got < 0.75*want[i][k] || got > 1.25*want[i][k] {
						t.Errorf("bucket %d, p%d: %.2f, want %.2f within 25%%", i+1, percent, got, want[i][k])
					}
				}
			}
		})
	}
}

func TestAConnectionMatrixIsThePermutationWrittenOut(t *testing.T) {
	written := shared(t, "../peers/perm128-pfc.yaml")
	layer, err := scenario.Parse(sharedScenarios+"../peers/listed.yaml", []byte("topology.fat_tree: 8\nflows: [{list: perm128.cm}]"))
	listed := resolve(t, layer, err, nil).Flows[0].Transfers
	if !slices.EqualFunc(listed, written.Flows, func(a scenario.Transfer, b scenario.Flow) bool {
		return a == scenario.Transfer{From: b.From[0], To: b.To[0], Size: b.Size}
	}) {
		t.Errorf("got %v", listed)
	}
}

// counting adds up what the ACKs of one queue pair tell it.
type counting struct {
	control.Base
	packets, marked int64
}

func (*counting) Rate(units.Time) units.Rate { return 400 * units.Gbps }

func (c *counting) OnAck(_ units.Time, a control.Ack) {
	if c.packets += a.Packets; a.Marked {
		c.marked += a.Packets
	}
}

var counted counting

func init() { control.Register("counting", func(control.Path) control.Controller { return &counted }) }

func TestAControllerHearsOfEveryPacketAndMark(t *testing.T) {
	const fabric = `
		topology.leaf_spine: {leaves: 2, spines: 2, hosts_per_leaf: 1}
		links: [{between: [leaf1, spine1], delay: 3us}, {between: [leaf2, h2], rate: 90G}]
		switch.ecn: {kmin: 0, kmax: 200KB, pmax: 100%}
		nic.controller: counting
		flows: [{name: f, from: h1, to: h2, size: 1024KB}]`
	for _, sets := range [][]string{
		{"switches.leaf1.balance=spray", "nic.reorder=true"}, // which leaves the ACKs in order
		{"nic.recovery=selective", "events=[{at: 0, drop: {flow: f, psn: 70}}, {at: 0, drop: {flow: f, psn: 530}}]"},
	} {
		counted = counting{}
		r := pass(t, load(t, fabric, sets...))
		if h2 := r.NICs[1]; counted.packets != 1000 || counted.marked != int64(h2.Marked) || h2.Marked < 100 || h2.Reordered+h2.OutOfSequence == 0 {
			t.Errorf("%s: it heard of %d packets and %d marks, and the receiver counted %+v", sets, counted.packets, counted.marked, h2.NICCounters)
		}
	}
}

func TestMarksDoNotMoveTIMELY(t *testing.T) {
	run := func(ecn string) result.Window {
		return pass(t, builtin(t, "incast", "duration=3ms", "warmup=0", "nic.controller=timely", "switch.ecn="+ecn)).Total
	}
	marked, plain := run("{kmin: 0, kmax: 1MB, pmax: 50%}"), run("off")
	if marked.CEPackets < 100 || marked.Goodput != plain.Goodput || marked.QueueMean != plain.QueueMean {
		t.Errorf("with marks %+v, without %+v", marked, plain)
	}
}
