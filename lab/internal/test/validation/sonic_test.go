package validation

import (
	"fmt"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/google/gopacket/pcapgo"

	"rocelab/dataplane/wire"
	"rocelab/lab"
	"rocelab/lab/result"
)

// sonic is a stock SONiC port set: priorities 3 and 4 lossless, with weights of 15 against 14.
// Flows of UDP stand for the traffic generator, whose frames are 1024 bytes. The
// lossy queues are scaled down with the durations, so that they hide no loss.
const sonic = `
	topology: {star: {hosts: 4}}
	link: {rate: 100Gbps, length: 40m}
	switch:
	  buffer: 32MB
	  ecn: off
	  pfc: {priorities: [3, 4], pause_at: 300KB}
	  lossy: {limit: 100KB}
	  ets: {0: 14%, 1: 14%, 2: 14%, 3: 15%, 4: 15%, 5: 14%, 6: 14%}`

// payload is what a 1024-byte frame carries.
const payload = 978

// generator is a flow at a share of the link, in a priority. More keys may follow.
func generator(name, from, to string, priority int, percent float64, more string) string {
	return fmt.Sprintf("- {name: %s, from: %s, to: %s, op: udp, ecn: ect0, dscp: %d, rate: %vG, %s}\n", name, from, to, 8*priority, percent, more)
}

// loss is the share of a flow that did not arrive, in percent.
func loss(t *testing.T, r *result.Result, flow string) float64 {
	t.Helper()
	return 100 * (1 - number(t, r, "flows."+flow+".delivered_bytes")/number(t, r, "flows."+flow+".sent_bytes"))
}

func want(t *testing.T, what string, got, low, high float64) {
	t.Helper()
	if !(got >= low && got <= high) {
		t.Errorf("%s is %.4g, want %.4g to %.4g", what, got, low, high)
	}
}

// unharmed wants a flow to lose nothing, and to have sent within 5% of its rate for this long.
func unharmed(t *testing.T, r *result.Result, flow string, gbps, ms float64) {
	t.Helper()
	want(t, "the loss of "+flow, loss(t, r, flow), 0, 0)
	want(t, "the rate of "+flow, number(t, r, "flows."+flow+".delivered_bytes")/payload*1044*8/ms/1e6, 0.95*gbps, 1.05*gbps)
}

// watch runs a scenario and shows see each frame that a port sends, as a capture has it.
func watch(t *testing.T, port string, see func(*wire.Packet), texts ...string) *result.Result {
	t.Helper()
	in, out := io.Pipe()
	done := make(chan error)
	go func() {
		reader, err := pcapgo.NewNgReader(in, pcapgo.NgReaderOptions{})
		for err == nil {
			data, info, failure := reader.ZeroCopyReadPacketData()
			if err = failure; err != nil {
				break
			}
			var p wire.Packet
			if from, _ := reader.Interface(info.InterfaceIndex); from.Name == port && p.Decode(data) == nil {
				see(&p)
			}
		}
		in.CloseWithError(err)
		done <- err
	}()
	defer func() {
		if out.Close(); <-done != io.EOF {
			t.Error("the capture did not read to its end")
		}
	}()
	return runWith(t, lab.Options{Capture: out, CapturePorts: []string{port}}, texts...)
}

func marksOf(t *testing.T, texts ...string) (marked []bool) {
	watch(t, "s1:h2", func(p *wire.Packet) { marked = append(marked, p.Class.ECN() == wire.CE) }, texts...)
	return marked
}

func TestSONiCECNAtDequeue(t *testing.T) {
	for frames, curve := range map[int]string{101: "{kmin: 50000, kmax: 51000, pmax: 100%}", 301: "{kmin: 40000, kmax: 168000, pmax: 100%}"} {
		marked := marksOf(t, sonic, fmt.Sprintf("switch.ecn: %s\nswitch.pfc.pause_at: 1MB\nevents: [{at: 0, for: 1us, pause_storm: {from: h2}}]\nflows:\n", curve)+
			generator("test", "h1", "h2", 3, 100, fmt.Sprint("start: 5us, size: ", frames*payload)))
		if len(marked) != frames || !marked[0] || marked[frames-1] {
			t.Errorf("of %d frames, these arrived marked or not: %v", frames, marked)
		}
	}
}

// The plan sets no tolerance, so each tenth of the ramp gets a 99.9% interval.
func TestSONiCREDAccuracy(t *testing.T) {
	const frames, rounds, kmin, kmax = 2010, 200, 500e3, 2000e3
	marked := marksOf(t, sonic, `
		switch.ecn: {kmin: 500KB, kmax: 2000KB, pmax: 5%}
		switch.pfc.pause_at: 3MB
		events: [{at: 0, pause_storm: {from: h2, every: 1ms}}]
		flows:
		`+generator("test", "h1", "h2", 3, 100, fmt.Sprintf("start: 5us, size: %d, every: 1ms, count: %d", frames*payload, rounds)))
	if len(marked) != frames*rounds {
		t.Fatalf("%d frames arrived", len(marked))
	}
	var got, mean, variance [12]float64
	for i, ce := range marked {
		ramp := (float64(frames-1-i%frames)*1024 - kmin) / (kmax - kmin)
		bin, chance := int(min(max(math.Ceil(10*ramp), 0), 11)), max(0.05*ramp, 0)
		if ramp > 1 {
			chance = 1
		}
		if mean[bin], variance[bin] = mean[bin]+chance, variance[bin]+chance*(1-chance); ce {
			got[bin]++
		}
	}
	for bin := range got {
		margin := 3.29 * math.Sqrt(variance[bin])
		want(t, fmt.Sprint("the marks in bin ", bin), got[bin], mean[bin]-margin, mean[bin]+margin)
	}
}

func TestSONiCECNAgainstQuanta(t *testing.T) {
	before := -1.0
	for step := range 15 {
		quanta := 500 + step*64500/14
		marks := number(t, run(t, sonic, fmt.Sprintf(`
			duration: 1ms
			switch.ecn: {kmin: 5KB, kmax: 10KB, pmax: 100%%}
			switch.pfc.pause_at: 3MB
			events: [{at: 10us, for: 1us, pause_storm: {from: h2, quanta: %d}}]
			flows:
			`, quanta)+generator("test", "h1", "h2", 3, 50, "")), "ports.s1:h2.ce_marked")
		if marks <= max(before, 0) {
			t.Errorf("%d quanta gave %v marks, after %v", quanta, marks, before)
		}
		before = marks
	}
}

var testAndBackground = "duration: 6ms\nflows:\n" +
	generator("test", "h1", "h2", 3, 45, "start: 10us, duration: 5ms") + generator("background", "h1", "h2", 0, 45, "start: 10us, duration: 5ms")

// This is also the row for all pause tests, and that for the validity of frames.
func TestSONiCPauseLossless(t *testing.T) {
	var pauses float64
	r := watch(t, "s1:h1", func(p *wire.Packet) {
		pauses++
		// The switch's own MACs begin 02:01, so one from h2 would have been forwarded.
		if p.Kind != wire.PFC || p.DstMAC != (wire.MAC{1, 0x80, 0xc2, 0, 0, 1}) || p.SrcMAC[1] != 1 ||
			p.Pause != (wire.Pause{Enable: 1 << 3, Quanta: [8]wire.Quanta{3: 0xffff}}) {
			t.Errorf("the switch sent %+v", p)
		}
	}, sonic, testAndBackground, `
		events: [{at: 0, pause_storm: {from: h2}}]
		expect:
		  flows.test.delivered_bytes: 0
		  flows.test.sent_bytes: {min: 1, max: 32MB}
		  ports.s1:h2.priorities.3.tx_frames: {max: 10}
		  ports.s1:h2.rx_prio3_pause: {min: 1}
		  ports.s1:h3.tx_frames: 0
		  total.drops: {max: 5}`)
	unharmed(t, r, "background", 45, 5)
	want(t, "tx_prio3_pause", number(t, r, "ports.s1:h1.tx_prio3_pause"), max(pauses, 1), pauses)
	want(t, "the egress port's frames", number(t, r, "ports.s1:h2.tx_frames")*payload/number(t, r, "flows.background.delivered_bytes"), 0.95, 1.05)
}

func TestSONiCPausesThatMustDoNothing(t *testing.T) {
	for storm, counted := range map[string]string{
		"priorities: [0, 1, 2, 5, 6]": "ports.s1:h2.rx_prio0_pause: {min: 1}",
		"global: true":                "ports.s1:h2.pause_frames_received: 0, ports.s1:h2.global_pauses_received: {min: 1}",
		"priorities: []":              "ports.s1:h2.pause_frames_received: 0, ports.s1:h2.rx_frames: {min: 1}",
	} {
		r := run(t, sonic, testAndBackground, fmt.Sprintf("events: [{at: 0, pause_storm: {from: h2, %s}}]\nexpect: {%s, ports.s1:h1.tx_frames: 0}", storm, counted))
		unharmed(t, r, "test", 45, 5)
		unharmed(t, r, "background", 45, 5)
	}
}

// 1023 quanta are 5.24 us, or 65 KB, at 100G.
func TestSONiCHeadroom(t *testing.T) {
	for _, c := range []struct{ response, headroom, drops string }{{"0", "40KB", "0"}, {"5237760ps", "40KB", "{min: 1}"}, {"5237760ps", "auto", "0"}} {
		run(t, sonic, fmt.Sprintf(`
			duration: 1ms
			switch.pfc.headroom: %s
			nic.pfc.response: %s
			events: [{at: 0, pause_storm: {from: h2}}]
			expect: {total.drops: %s, total.pause_frames: {min: 1}}
			flows:
			`, c.headroom, c.response, c.drops)+generator("test", "h1", "h2", 3, 100, "start: 5us"))
	}
}

// twoToOne sends lossless flows from h1 and h2 in priorities 3 and 4, and lossy ones in turn in the rest.
func twoToOne(t *testing.T, lossless, lossy []float64, losslessStart string) (r *result.Result, lost []float64) {
	var flows strings.Builder
	for i, percent := range lossless {
		flows.WriteString(generator(fmt.Sprint("lossless", i), fmt.Sprint("h", 1+i), "h3", 3+i, percent, "duration: 10ms, start: "+losslessStart))
	}
	for i, percent := range lossy {
		flows.WriteString(generator(fmt.Sprint("lossy", i), fmt.Sprint("h", 1+i%2), "h3", []int{0, 1, 2, 5}[i], percent, "duration: 10ms"))
	}
	r = run(t, sonic, "duration: 16ms\nflows:\n"+flows.String())
	for i := range lossless {
		want(t, "lossless loss", loss(t, r, fmt.Sprint("lossless", i)), 0, 0)
	}
	for i := range lossy {
		lost = append(lost, loss(t, r, fmt.Sprint("lossy", i)))
	}
	return r, lost
}

func TestSONiCTwoToOne(t *testing.T) {
	t.Run("lossless over", func(t *testing.T) {
		r, lost := twoToOne(t, []float64{35, 35}, []float64{22.5, 22.5}, "0")
		want(t, "lossy loss", lost[0]+lost[1], 0, 0)
		want(t, "pauses", float64(r.Total.PauseFrames), 1, math.Inf(1))
	})
	t.Run("lossy over", func(t *testing.T) {
		_, lost := twoToOne(t, []float64{25, 25}, []float64{30, 30}, "0")
		want(t, "lossy loss", math.Trunc(lost[0]), 16, 16)
		want(t, "lossy loss", math.Trunc(lost[1]), 16, 16)
	})
	t.Run("both over", func(t *testing.T) {
		// As in the plan, the lossless flows begin when the lossy ones are half done.
		r, lost := twoToOne(t, []float64{40, 20}, []float64{20, 40}, "5ms")
		want(t, "the small lossy flow's loss", lost[0], 0, 0)
		want(t, "the large one's", lost[1], 10, 100)
		want(t, "all loss", 100*float64(r.Total.Drops)/(number(t, r, "ports.s1:h1.rx_frames")+number(t, r, "ports.s1:h2.rx_frames")), 4, 6)
	})
	t.Run("fluctuating", func(t *testing.T) {
		_, lost := twoToOne(t, []float64{20, 10}, []float64{20, 20, 20, 20}, "0")
		due := 100 * (1 - 90.0*14/(15+4*14)/20)
		for _, got := range lost {
			want(t, "lossy loss", got, due-1, due+1)
		}
	})
}

func TestSONiCThrottlingAndExternalStorm(t *testing.T) {
	flows := "duration: 12ms\nflows:\n" + generator("a", "h1", "h3", 3, 25, "duration: 10ms") + generator("b", "h2", "h3", 4, 25, "duration: 10ms") +
		generator("c", "h1", "h3", 0, 25, "duration: 10ms") + generator("d", "h2", "h3", 1, 25, "duration: 10ms")
	for _, storm := range []string{"", ", quanta: 60000, every: 340us"} {
		// The port is exactly full, so the paused flow's backlog moves into the lossy queues: they need their real size.
		r := run(t, sonic, "switch.lossy.dynamic_alpha: 1", flows, fmt.Sprintf("events: [{at: 2ms, for: 5ms, pause_storm: {from: h3%s}}]\nexpect: {total.drops: 0, ports.s1:h1.pause_frames: {min: 1}}", storm))
		want(t, "the paused flow's loss", loss(t, r, "a"), 0, 0)
		for _, flow := range []string{"b", "c", "d"} {
			unharmed(t, r, flow, 25, 10)
		}
	}
}

func TestSONiCMixedSpeedAndPortCongestion(t *testing.T) {
	for _, c := range []struct {
		links, senders string
		each           float64
	}{{"[{between: [s1, h1], rate: 400G}]", "h1", 100}, {"[]", "h1..h2", 50}} {
		r := run(t, sonic, fmt.Sprintf("duration: 4ms\nlinks: %s\nflows: [{from: %s, to: h3, op: udp, dscp: 24}]\nexpect: {total.drops: 0, verdict: pfc-bound}", c.links, c.senders))
		for _, f := range r.Flows {
			want(t, "the rate from "+f.From, float64(*f.Goodput)/payload*1044/1e9, 0.9*c.each, 1.1*c.each)
		}
	}
}

func TestSONiCRoCEIncast(t *testing.T) {
	t.Run("on PFC", func(t *testing.T) {
		r := run(t, sonic, `
			duration: 10ms
			nic.dcqcn: off
			flows: [{name: a, from: h1, to: h4, dscp: 24}, {name: b, from: h2, to: h4, dscp: 32}, {name: lossy, from: h3, to: h4, dscp: 8, op: udp}]
			expect: {total.roce_drops: 0, nics.*.packet_seq_err: 0, total.ce_packets: 0, total.cnps: 0, total.drops: {min: 1},
			  ports.s1:h1.tx_prio3_pause: {min: 1}, ports.s1:h2.tx_prio4_pause: {min: 1}, ports.s1:h3.pause_frames: 0}`)
		for priority, weight := range map[string]float64{"3": 15, "4": 15, "1": 14} {
			want(t, "the share of priority "+priority, number(t, r, "ports.s1:h4.priorities."+priority+".share"), 0.95*weight/44, 1.05*weight/44)
		}
	})
	t.Run("on DCQCN", func(t *testing.T) {
		r := run(t, sonic, `
			duration: 30ms
			switch: {ecn: {kmin: 131072, kmax: 262144, pmax: 5%}, pfc: {dynamic_alpha: 1}}
			nic.profile: connectx
			flows: [{from: h1..h3, to: h4, dscp: 24}]
			expect: {total.drops: 0, nics.*.packet_seq_err: 0, total.ce_packets: {min: 1}, total.cnps: {min: 1}, total.pause_frames: {max: 100}}`)
		var cnps, acks float64
		for _, port := range []string{"s1:h1", "s1:h2", "s1:h3"} {
			cnps, acks = cnps+number(t, r, "ports."+port+".priorities.6.tx_frames"), acks+number(t, r, "ports."+port+".priorities.3.tx_frames")
		}
		want(t, "CNPs against the queue's counter", number(t, r, "nics.h4.np_cnp_sent")/cnps, 0.98, 1.02)
		want(t, "ACKs against the queue's counter", number(t, r, "nics.h4.acks_sent")/acks, 0.98, 1.02)
	})
}
