package validation

import (
	"fmt"
	"testing"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/engine/fabric"
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// The plans' times of 200 ms, for detection, restoration and the poll, are 2 ms here.
const watchdog = "switch.pfc.watchdog: {detect: 2ms, restore: 2ms}"

func TestSONiCWatchdogFires(t *testing.T) {
	r := run(t, sonic, watchdog, "duration: 12ms\nevents: [{at: 0, for: 5ms, pause_storm: {from: h2}}]\nflows:\n"+
		generator("first", "h1", "h2", 3, 100, "start: 1ms, duration: 4ms")+generator("after", "h1", "h2", 3, 100, "start: 9ms, duration: 2ms"))
	want(t, "the first flow's loss", loss(t, r, "first"), 70, 100)
	unharmed(t, r, "after", 100, 2)
}

func TestSONiCWatchdogDoesNotFire(t *testing.T) {
	bursts := "events:\n"
	for i := range 15 {
		bursts += fmt.Sprintf("- {at: %dms, for: 1ms, pause_storm: {from: h2}}\n", 2*i)
	}
	for _, events := range []string{"events: [{at: 0, for: 1ms, pause_storm: {from: h2}}]", bursts} {
		r := run(t, sonic, watchdog, events, "duration: 32ms\nexpect: {ports.s1:h2.priorities.3.watchdog_detections: 0, total.pause_frames: {min: 1}}\nflows:\n"+
			generator("test", "h1", "h2", 3, 20, "duration: 30ms"))
		want(t, "loss", loss(t, r, "test"), 0, 0)
	}
}

func TestSONiCWatchdogActions(t *testing.T) {
	for action, c := range map[string]struct{ sent, delivered float64 }{"drop": {50, 0}, "forward": {50, 50}, "alert": {0, 0}} {
		r := run(t, sonic, watchdog, "switch.pfc.watchdog.action: "+action+`
			duration: 6ms
			events: [{at: 0, pause_storm: {from: h2}}]
			expect: {ports.s1:h2.priorities.3.watchdog_detections: 1}
			flows:
			`+generator("test", "h1", "h2", 3, 50, "start: 3ms"))
		gbps := func(key string) float64 { return number(t, r, "flows.test."+key) / payload * 1044 * 8 / 3e6 }
		want(t, action+": the rate sent", gbps("sent_bytes"), 0.9*c.sent, 1.1*c.sent+1) // alert still fills the buffer
		want(t, action+": the rate delivered", gbps("delivered_bytes"), 0.9*c.delivered, 1.1*c.delivered)
	}
}

// All to all holds the many-to-one pattern as well. The drop action discards in both directions.
func TestSONiCWatchdogSparesOtherFlows(t *testing.T) {
	hosts, flows := []string{"h1", "h2", "h3"}, "flows:\n"
	for _, from := range hosts {
		for _, to := range hosts {
			for _, priority := range []int{0, 3} {
				if from != to {
					flows += generator(fmt.Sprint(from, to, "p", priority), from, to, priority, 20, "start: 3ms, duration: 3ms")
				}
			}
		}
	}
	r := run(t, sonic, watchdog, flows, "duration: 7ms\nevents: [{at: 0, pause_storm: {from: h3}}]")
	for _, f := range r.Flows {
		if f.Priority == 3 && (f.From == "h3" || f.To == "h3") {
			want(t, "the loss of "+f.Name, loss(t, r, f.Name), 100, 100)
		} else {
			unharmed(t, r, f.Name, 20, 3)
		}
	}
}

// Our watchdog has timers and no poll, so it must be within a frame's flight of its settings.
func TestSONiCWatchdogTimers(t *testing.T) {
	for round := range 20 {
		begin, length := float64(100+37*round), float64(3000+91*round)
		r := run(t, sonic, watchdog, fmt.Sprintf("duration: 10ms\nevents: [{at: %vus, for: %vus, pause_storm: {from: h2, every: 10us}}]\nflows:\n", begin, length)+
			generator("test", "h1", "h2", 3, 1, ""))
		want(t, "detection, in us", number(t, r, "ports.s1:h2.priorities.3.watchdog_first_detection_ns")/1e3-begin, 2000, 2001)
		want(t, "restoration, in us", number(t, r, "ports.s1:h2.priorities.3.watchdog_last_restoration_ns")/1e3-begin-length, 1990, 2001)
	}
}

func TestSONiCResumesHoldOffRestoration(t *testing.T) {
	run(t, sonic, watchdog, `
		duration: 10ms
		events: [{at: 0, for: 3ms, pause_storm: {from: h2}}, {at: 3ms, pause_storm: {from: h2, quanta: 0, every: 1ms}}]
		expect: {ports.s1:h2.priorities.3.watchdog_detections: 1, ports.s1:h2.priorities.3.watchdog_restorations: 0}
		flows:
		`+generator("test", "h1", "h2", 3, 1, ""))
}

func TestSONiCZeroSourceMAC(t *testing.T) {
	p, err := plan.New(load(t, sonic, "duration: 1ms\nflows:\n"+generator("test", "h1", "h2", 3, 1, "")))
	if err != nil {
		t.Fatal(err)
	}
	f := fabric.New(p)
	pause := f.World.Pool.Get()
	pause.Packet = wire.Packet{Kind: wire.PFC, Length: 60, DstMAC: wire.PauseMAC, Pause: wire.Pause{Enable: 1 << 3, Quanta: [8]wire.Quanta{3: 1000}}}
	f.Port(scenario.PortID{Node: 1}).Inject(0, pause)
	f.Advance(units.Second)
	if got, want := f.Result().Ports[1].Pauses, (result.Pauses{PauseFramesReceived: 1, Paused: 5120}); got != want {
		t.Errorf("%+v, want %+v", got, want)
	}
}

func TestETSSharesAndLending(t *testing.T) {
	const ets = `
		duration: 4ms
		topology: {star: {hosts: 5}}
		switch: {ets: {0: 10%, 1: 25%, 3: 65%, 6: strict}, ecn: off, pfc: {pause_at: 100KB}, lossy: {limit: 100KB}}
		flows:
		- {name: small, from: h1, to: h5, op: udp, dscp: 0, message: 200}
		- {name: jumbo, from: h2, to: h5, op: udp, dscp: 8, message: 9000}
		- {name: roce, from: h3, to: h5}
		- {name: strict, from: h4, to: h5, op: udp, dscp: 48, rate: 1Mbps}`
	for change, shares := range map[string][4]float64{
		"seed: 1":                {10, 25, 65, 0},
		"flows.strict.rate: 40G": {6, 15, 39, 40},
		"flows.roce.rate: 30G":   {20, 50, 30, 0},
		"flows.jumbo.rate: 1M":   {100 * 10.0 / 75, 0, 100 * 65.0 / 75, 0},
	} {
		r := run(t, ets, change)
		for i, priority := range []string{"0", "1", "3", "6"} {
			want(t, change+": the share of priority "+priority, 100*number(t, r, "ports.s1:h5.priorities."+priority+".share"), shares[i]-1, shares[i]+1)
		}
	}
}
