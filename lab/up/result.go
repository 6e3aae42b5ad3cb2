package up

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/engine/fabric"
	"rocelab/lab/internal/host/live"
	"rocelab/lab/internal/host/netdev"
	"rocelab/lab/internal/judge/diagnose"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
	"rocelab/lab/watch"
)

// Outcome is why a lab was stopped.
type Outcome struct {
	Ended result.Ending
	// Command is nil unless one was run.
	Command *result.Command
}

// Result stops the lab, measures it and judges the scenario's expectations. Call it once, before Close.
func (l *Lab) Result(o Outcome) (*result.Result, error) {
	_ = l.Stop() // that error is Stop's to tell
	last, err := l.Snapshot()
	if err != nil {
		return nil, err
	}
	l.fabric.Stop(o.Ended)
	r := l.fabric.Result()
	r.Backend, r.Clock, r.Command = "xdp", result.Realtime, o.Command
	r.Emulator.Warnings = append([]string{}, last.Emulator.Warnings...)
	if err := l.countFrames(&r.Emulator); err != nil {
		return nil, err
	}
	judgePace(&r.Emulator, last)
	if err := l.judgeLinks(r); err != nil {
		return nil, err
	}
	l.judgeLosses(&r.Emulator, last)
	r.Actions = l.Actions()
	if again := r.Total.Retransmits; again > 0 && r.Total.Drops == 0 && r.Emulator.HostDrops == 0 && len(r.Flows) > len(l.plan.Connections) {
		r.Emulator.Warnings = append(r.Emulator.Warnings, fmt.Sprintf(
			"%d packets were sent again though none was lost; real hosts' timeouts run on the wall clock, so lengthen them (perftest: -u 20)", again))
	}
	l.conclude(r)
	const key = "command.exit_status"
	if o.Command != nil && !slices.ContainsFunc(r.Expect, func(c result.Check) bool { return c.Key == key }) {
		r.Expect = append(r.Expect, r.Judge(scenario.Expectation{Key: key, Wanted: "0", Min: new(0.0), Max: new(0.0)}))
	}
	return r, nil
}

// conclude judges the lab by all that was done to it. The result keeps the scenario as it began.
func (l *Lab) conclude(r *result.Result) {
	p, began := *l.plan, r.Scenario
	p.Scenario = new(*began)
	var caught []int
	if p.Events, caught = l.fabric.Player.Events(); slices.ContainsFunc(r.Actions, func(a result.Action) bool { return a.By != result.ByScenario }) {
		p.Changes = l.fabric.Player.Changes()
	}
	r.Scenario = p.Scenario
	diagnose.Conclude(&p, r, caught)
	r.Scenario = began
}

// countFrames adds what crossed the real hosts' interfaces; all other links are in memory.
func (l *Lab) countFrames(e *result.Emulator) error {
	for _, h := range l.real {
		stats, err := h.port.Stats()
		if err != nil {
			return fmt.Errorf("host %s: %w", h.Name, err)
		}
		e.XDPFrames += stats.Steered
		e.KernelFrames += max(l.kernelFrames(h), h.framesBefore) - h.framesBefore
		if e.XDPMode = cmp.Or(e.XDPMode, "native"); !h.port.Mode().Native {
			e.XDPMode = "generic"
		}
	}
	return nil
}

// kernelFrames is the count, both ways, of our interface towards a host. One that is gone has none.
func (l *Lab) kernelFrames(h *realHost) uint64 {
	ns := l.inside
	if h.Kind == Interface {
		ns = nil
	}
	c, _ := netdev.ReadCounters(ns, h.port.Name())
	return c.RxFrames + c.TxFrames
}

func judgePace(e *result.Emulator, last *watch.Snapshot) {
	e.Wall, e.Dilate, e.Pace = last.Wall, last.Dilate, 1
	if last.Wall > 0 {
		e.Pace -= units.Probability(last.Emulator.Skipped) / units.Probability(last.Wall)
	}
	var median result.Nanos
	if late := &last.Emulator; late.LateP50 != nil {
		median, e.LateP99 = *late.LateP50, *late.LateP99
	}
	switch {
	case e.Pace < fabric.LeastPace:
		e.Warnings = append(e.Warnings, fmt.Sprintf("this machine kept only %.2g%% of the pace asked for; raise --dilate, or lower link.rate", 100*float64(e.Pace)))
	case time.Duration(median) > live.TooLate:
		e.Warnings = append(e.Warnings, fmt.Sprintf("half the frames left over %s late; raise --dilate, or lower link.rate", median.Time().Approx()))
	default:
		return
	}
	e.Inconclusive = true
}
