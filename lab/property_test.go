package lab_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// dice writes random scenarios.
type dice struct{ *rand.Rand }

func (d dice) of(choices ...string) string { return choices[d.IntN(len(choices))] }
func (d dice) in(low, high int) int        { return low + d.IntN(high-low+1) }
func (d dice) rate() string                { return d.of("10G", "25G", "40G", "56G", "100G") }

// fabric returns the keys of a topology, and its number of hosts.
func (d dice) fabric() (string, int) {
	link := fmt.Sprintf("link: {rate: %s, delay: %s}\n", d.rate(), d.of("0", "100ns", "1us", "5us"))
	switch d.IntN(4) {
	case 0:
		hosts := d.in(3, 7)
		return link + fmt.Sprintf("topology: {star: {hosts: %d}}\nlinks: [{between: [s1, h1], rate: %s, length: 1km}]\n", hosts, d.rate()), hosts
	case 1:
		leaves, each := d.in(2, 3), d.in(2, 3)
		return link + fmt.Sprintf("topology: {leaf_spine: {leaves: %d, spines: %d, hosts_per_leaf: %d, uplink: {rate: %s, count: %d}}}\n",
			leaves, d.in(1, 2), each, d.rate(), d.in(1, 2)), leaves * each
	case 2:
		return link + "topology: {fat_tree: {k: 4}}\n", 16
	}
	// A random tree of switches with a host on each, and perhaps a link that closes a loop.
	n := d.in(3, 6)
	text := link + "links:\n- {between: [s1, h1]}\n"
	for i := 2; i <= n; i++ {
		parent := d.in(1, i-1)
		text += fmt.Sprintf("- {between: [s%d, s%d], rate: %s, length: %dm}\n- {between: [s%d, h%d]}\n", parent, i, d.rate(), d.in(1, 900), i, i)
		if parent > 1 && d.IntN(2) == 0 {
			text += fmt.Sprintf("- {between: [s1, s%d]}\n", i)
		}
	}
	return text, n
}

func (d dice) settings() string {
	return fmt.Sprintf(`switch:
  buffer: %s
  cell: %s
  ets: %s
  ecn: %s
  pfc: {priorities: [3, 4], %s, response: %s, quanta: %s}
  lossy: %s
nic: {profile: %s, mtu: %s, ack_every: %s, timeout: 100us, pfc: {response: %s}, dcqcn: %s, cnp: {dscp: 32, delay: %s}}
hosts: {h2: {nic: {profile: %s, rx: %s}}}
`, d.of("30KB", "200KB", "2MB"), d.of("1", "1", "96", "256"), d.of("{6: strict}", "{3: 20%, 4: 70%, 0: 10%}", "{0: strict}"),
		d.of("off", "{kmin: 3KB, kmax: 20KB, pmax: 20%}", "{kmin: 1KB, kmax: 9KB, pmax: 5%, at: enqueue}"),
		d.of("pause_at: 10KB", "pause_at: 20KB, resume_at: 1KB", "dynamic_alpha: 0.03", "dynamic_alpha: 4"), d.of("0", "2us"), d.of("2000", "65535"),
		d.of("{limit: 20KB}", "{dynamic_alpha: 8}", "{wred: {kmin: 2KB, kmax: 20KB, pmax: 50%}}"),
		d.of("paper", "hpcc", "connectx"), d.of("256", "1024", "4096"), d.of("1", "16"), d.of("0", "1500ns"), d.of("on", "on", "off"), d.of("0", "7us"),
		d.of("paper", "hpcc", "connectx"), d.of("off", "{rate: 5G, pause_at: 20KB}"))
}

func (d dice) flows(hosts int) string {
	among := fmt.Sprintf("among: h1..h%d", min(hosts, 5))
	text := "flows:\n"
	for range d.in(1, 4) {
		text += fmt.Sprintf("- {%s, op: %s, dscp: %s, ip: %s, qps: %d, psn: %s%s}\n", d.of(
			fmt.Sprintf("from: h1..h%d, to: h%d", min(hosts-1, 6), hosts), "from: h3, to: h2, duration: 100us, rate: 7G",
			"from: [h1, h3], to: h2, size: 30001, every: 70us", "pattern: all-to-all, size: 40KB, message: 3000, "+among,
			"pattern: permutation, start: 20us, "+among, "pattern: ring-allreduce, size: 100KB, "+among,
			"pattern: poisson, load: 60%, sizes: [[1, 0%], [2KB, 60%], [90KB, 100%]], "+among,
		), d.of("write", "send", "read"), d.of("26", "32"), d.of("4", "6"), d.in(1, 3), d.of("0", "16777210"), d.of("", ", vlan: 9"))
	}
	return text + d.of("", fmt.Sprintf("- {from: h1..h2, to: h%d, op: udp, message: %s}\n", hosts, d.of("200", "1500", "9000")))
}

// scenario is 300 us of traffic in lossless priorities, with UDP in a lossy one.
func (d dice) scenario() string {
	fabric, hosts := d.fabric()
	return fmt.Sprintf("seed: %d\nduration: 400us\n", d.Uint32()) + fabric + d.settings() + d.flows(hosts)
}

// upset adds events, and then cuts every link, so that each queued frame must show itself as a drop.
func (d dice) upset(s *scenario.Scenario) string {
	var ports []string
	for _, n := range s.Nodes {
		for _, p := range n.Ports {
			ports = append(ports, p.Name)
		}
	}
	text := fmt.Sprintf(`events:
- {at: %dus, for: 60us, link_down: %q}
- {at: %dus, for: 90us, loss: {port: %q, probability: 5%%}}
- {at: %dus, for: 80us, pause_storm: {from: h2, quanta: 3000}}
- {at: %dus, for: 99us, set: {switch.pfc.watchdog: {detect: 20us, restore: 10us, action: %s}, nic.dcqcn: %s}}
`, d.in(0, 200), d.of(ports...), d.in(0, 200), d.of(ports...), d.in(0, 200), d.in(0, 200), d.of("drop", "forward", "alert"), d.of("off", "{ai: 1G}"))
	for _, port := range ports {
		text += fmt.Sprintf("- {at: 350us, link_down: %q}\n", port)
	}
	return text
}

// newer sets the keys that the scenarios of the pinned digests leave alone.
func (d dice) newer() []string {
	// A chip's own headroom is not meant for peers as slow as these.
	chip, headroom := d.of("off", "off", "tomahawk5", "spectrum4"), "auto"
	if chip != "off" {
		headroom = "2MB"
	}
	return []string{
		"nic.profile=" + d.of("paper", "connectx7"), "nic.recovery=" + d.of("go-back-n", "selective", "selective"),
		"nic.recovery_window=" + d.of("1", "7", "512"), "nic.window=" + d.of("off", "1", "30KB"), "nic.burst=" + d.of("off", "3KB", "20KB"),
		"nic.adaptive_timeout=" + d.of("off", "30us"), "flows.flow1.outstanding=" + d.of("off", "1", "5"), "hosts.h3.nic.recovery=" + d.of("go-back-n", "selective"),
		"switch.chip=" + chip, "switch.partitions=" + d.of("1", "2", "3"), "switch.pfc.reserved=" + d.of("0", "700B", "19456B"),
		"switch.shared_headroom=" + d.of("off", "100MB"), "switch.threshold_cells=" + d.of("off", "64"), "switch.pfc.headroom=" + headroom,
		"switch.balance=" + d.of("ecmp", "flowlet", "spray", "adaptive"), "switch.flowlet_gap=3us", "nic.controller=" + d.of("dcqcn", "dcqcn", "dctcp", "timely", "qcn"), "hosts.h1.nic.controller=" + d.of("dcqcn", "dctcp", "qcn"),
		"nic.reorder=" + d.of("true", "false"),
	}
}

// newerUpsets are events for those keys, which may cost frames.
func (d dice) newerUpsets() string {
	return fmt.Sprintf(`- {at: %dus, for: 120us, set: {switch.shared_headroom: %s, switch.pfc.reserved: %s}}
- {at: 0, for: 340us, set: {switch.pfc.watchdog: {detect: 15us, restore: 30us, poll: %s}}}
- {at: %dus, for: 150us, pause_storm: {from: h2, quanta: 0, every: 12us}}
`, d.in(0, 200), d.of("3KB", "30KB"), d.of("0", "5KB"), d.of("off", "4us", "25us"), d.in(50, 250))
}

func TestRandomFabrics(t *testing.T) {
	cases, alsoInLockstep := uint64(60), uint64(6)
	if *whole {
		cases, alsoInLockstep = 600, 60
	}
	for seed := range cases {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			d := dice{rand.New(rand.NewPCG(seed, 0))}
			text := d.scenario()
			var sets []string
			if seed%2 == 1 {
				sets = d.newer()
			}
			defer func() {
				if t.Failed() {
					t.Log(text, sets)
				}
			}()
			calm, file := capture(t, load(t, text, sets...), lab.Options{})
			// UDP in a strict priority can take a link before the first packet of a small window, or the first answer to a READ.
			mayStarve := calm.Total.Background > 0 && (sets != nil || strings.Contains(text, "{0: strict}") && strings.Contains(text, "op: read"))
			if calm.Total.RoCEDrops != 0 || calm.Total.Goodput == 0 && !mayStarve {
				t.Errorf("lossless traffic: %+v", calm.Total)
			}
			checkRates(t, calm, frames(t, file))

			if text += d.upset(calm.Scenario); sets != nil {
				text += d.newerUpsets()
			}
			upset := runWith(t, load(t, text, sets...), lab.Options{})
			checkLedger(t, upset)
			checkFigures(t, calm)
			checkFigures(t, upset)
			sharded := lab.Options{Jobs: 2 + int(seed)%3}
			again, fileAgain := capture(t, calm.Scenario, sharded)
			if same(t, calm, again); !bytes.Equal(file, fileAgain) {
				t.Errorf("the capture differs on %d cores", sharded.Jobs)
			}
			same(t, upset, runWith(t, upset.Scenario, sharded))
			same(t, upset, runWith(t, upset.Scenario, lab.Strict))
			if seed < alsoInLockstep {
				agree(t, calm)
				agree(t, upset)
			}
		})
	}
}

// checkRates wants each frame to start only after the one before it has ended.
func checkRates(t *testing.T, r *result.Result, list []captured) {
	rates, free := map[string]units.Rate{}, map[string]float64{}
	for _, n := range r.Scenario.Nodes {
		for _, p := range n.Ports {
			rates[p.Name] = p.Link.Rate
		}
	}
	for _, f := range list {
		// Captured times are whole nanoseconds; free keeps the fractions, so errors cannot add up.
		if float64(f.ns+1) <= free[f.port] {
			t.Fatalf("%s starts a frame at %d ns, but is busy until %.1f", f.port, f.ns, free[f.port])
		}
		free[f.port] = max(free[f.port], float64(f.ns)) + float64(f.Length+wire.FCS+wire.Gap)*8e9/float64(rates[f.port]) - 1e-6
	}
}

// checkLedger wants every frame accounted for, on each link, in each switch and in each flow.
func checkLedger(t *testing.T, r *result.Result) {
	links, balance := map[string]result.Link{}, map[string]int64{}
	var delivered units.Bytes
	for _, n := range r.NICs {
		links[n.Port], delivered = n.Link, delivered+n.Delivered
	}
	for _, p := range r.Ports {
		links[p.Name] = p.Link
		node, _, _ := strings.Cut(p.Name, ":")
		for _, q := range p.Priorities {
			if q.Queue != nil {
				balance[node] += int64(q.CNMSent)
			}
		}
		// A frame that an event loses on the link has been sent.
		balance[node] += int64(p.RxFrames+p.PauseFrames+p.ResumeFrames+p.DropReasons["injected"]) - int64(p.TxFrames+p.Drops+p.PauseFramesReceived+p.ResumeFramesReceived)
	}
	for node, n := range balance {
		if n != 0 {
			t.Errorf("%d frames went into %s and were neither sent nor counted as dropped", n, node)
		}
	}
	for _, n := range r.Scenario.Nodes {
		for _, p := range n.Ports {
			here, there := links[p.Name], links[r.Scenario.Nodes[p.Peer.Node].Ports[p.Peer.Port].Name]
			if lost := here.DropReasons["injected"]; here.TxFrames-lost != there.RxFrames || lost == 0 && here.TxBytes != there.RxBytes {
				t.Errorf("%s sent %d frames, and its peer received %d", p.Name, here.TxFrames, there.RxFrames)
			}
			var reasons uint64
			for _, count := range here.DropReasons {
				reasons += count
			}
			if reasons != here.Drops {
				t.Errorf("%s dropped %d frames, and has reasons for %d", p.Name, here.Drops, reasons)
			}
		}
	}
	for _, f := range r.Flows {
		if f.Op != "udp" {
			delivered -= f.Delivered
		}
		if f.Size != nil && (f.Delivered > *f.Size || f.State == result.FlowFinished && f.Delivered != *f.Size) {
			t.Errorf("%s from %s is %s with %d of %d bytes", f.Name, f.From, f.State, f.Delivered, *f.Size)
		}
	}
	if delivered != 0 {
		t.Errorf("the NICs delivered %d bytes more than the flows", delivered)
	}
}
