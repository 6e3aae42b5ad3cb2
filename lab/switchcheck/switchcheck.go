// Package switchcheck measures how a switch marks and pauses, from both sides of it and knowing
// nothing about it, and holds that against its configuration. docs/check-switch.md describes the method.
package switchcheck

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"rocelab/dataplane/units"
	"rocelab/lab"
	"rocelab/lab/internal/judge/checks"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// Options says what to test. With no Ports, that is our own switch.
type Options struct {
	// Backend is how frames reach our own switch: lab.Sim, which is the default, or
	// lab.XDP, through the kernel in lockstep. The result is the same.
	Backend lab.Backend
	// IPv6 sends IPv6 through a bridge. Through a router, the Gateways decide.
	IPv6 bool

	// Ports are the interfaces that lead to the switch. Frames come back on the last, and go in on the others.
	Ports []string
	// Gateways has, for each of Ports, the address of a router on that link. It is empty for a bridge.
	Gateways []netip.Addr
	// Dilate is how many times slower than the wall clock the switch runs. Zero means 1.
	Dilate float64
	// Wait is how long to wait for a first frame to get through. Zero means a minute.
	Wait time.Duration
	// Force takes interfaces that carry the default route.
	Force bool

	// Skip holds checks to leave out, or groups of them such as watchdog.
	Skip []string
	// Baseline, if set, is an earlier run to compare with.
	Baseline *Report

	// OnReady, if set, is called once the Ports have been taken, with any warnings about them.
	OnReady func(warnings []string)
	// OnProgress, if set, is told what is being measured.
	OnProgress func(doing string)
}

// Run measures the switch. The settings are what the user states of it, and for our own switch also
// what it is set to. If ctx ends first, Run returns what it has so far, with Interrupted set, and no error.
func Run(ctx context.Context, settings *scenario.Scenario, o Options) (*Report, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	if len(o.Ports) > 0 {
		return runOnPorts(ctx, settings, &o)
	}
	b, err := newBench(settings, &o, nil)
	if err != nil {
		return nil, err
	}
	return b.run(ctx, settings, &o)
}

const (
	maxPorts  = 16
	maxDilate = 1_000_000
	maxWait   = 24 * time.Hour
	// leastMTU leaves room for frames of several cells.
	leastMTU = 256
)

func (o *Options) check() error {
	for _, name := range o.Skip {
		if !slices.ContainsFunc(IDs(), func(id string) bool { return matches(id, []string{name}) }) {
			return fmt.Errorf("there is no check %q to skip; use frame, ecn, buffer, pfc, watchdog, or one of %s", name, strings.Join(IDs(), ", "))
		}
	}
	for i, name := range o.Ports {
		if slices.Contains(o.Ports[:i], name) {
			return fmt.Errorf("the interface %q is given twice; each port of the switch needs its own", name)
		}
	}
	switch n := len(o.Ports); {
	case o.Backend != "" && o.Backend != lab.Sim && o.Backend != lab.XDP:
		return fmt.Errorf("there is no backend %q; use %s or %s", o.Backend, lab.Sim, lab.XDP)
	case n == 1 || n > maxPorts:
		return fmt.Errorf("it takes 2 to %d ports, not %d; give --port for each way into the switch, and last for the way out", maxPorts, n)
	case len(o.Gateways) > 0 && len(o.Gateways) != n:
		return fmt.Errorf("the gateways number %d and the ports %d; give the router's address on each link, in the order of the ports", len(o.Gateways), n)
	case slices.ContainsFunc(o.Gateways, func(a netip.Addr) bool { return a.Unmap().Is6() != (o.IPv6 || o.Gateways[0].Unmap().Is6()) }):
		return errors.New("IPv4 and IPv6 are mixed; give gateways of one kind, which then decides what is sent")
	case o.Dilate != 0 && !(o.Dilate >= 1 && o.Dilate <= maxDilate):
		return fmt.Errorf("a dilation of %v is out of range; use 1 to %d", o.Dilate, maxDilate)
	case o.Wait < 0 || o.Wait > maxWait:
		return fmt.Errorf("a wait of %v is out of range; use up to %v", o.Wait, maxWait)
	}
	return nil
}

// matches reports whether a check is among names, by itself or by its group.
func matches(id string, names []string) bool {
	group, _, _ := strings.Cut(id, ".")
	return slices.Contains(names, id) || slices.Contains(names, group)
}

// suite is one run: the rig, and what has been learned with it.
type suite struct {
	*rig
	options *Options
	stated  stated

	measured Measured
	// why says, by a figure's key or a check's id, why there is none.
	why map[string]string
	// found has the checks that the experiments judge themselves.
	found    map[string]checks.Check
	warnings []string

	// holds is set where a pause stops the egress, and unheld says why not.
	holds  bool
	unheld obstacle
	buffer buffer
	cells  cells
	marks  marks
}

// obstacle is what keeps a measurement from being made, in words for the user. The run goes on.
type obstacle string

func (o obstacle) Error() string { return string(o) }

// stages run in order. Each says why it could not give those of its figures and checks that it left open.
var stages = []struct {
	doing string
	run   func(*suite) error
	gives []string
}{
	{"finding the lossless DSCPs", (*suite).findLossless, []string{keyLossless}},
	{"finding the pause line", (*suite).findPauseLine, []string{pauseAt.key}},
	{"filling the buffer", (*suite).findCapacity, []string{headroom.key, "pfc.lossless"}},
	{"finding the cell", (*suite).findCell, []string{cell.key}},
	{"finding the resume line", (*suite).findResumeLine, []string{resumeAt.key}},
	{"moving the pause line", (*suite).findAlpha, []string{alpha.key}},
	{"finding the marks", (*suite).findCurve, []string{kmin.key, kmax.key, pmax.key, keyMarksAt}},
	{"trying each codepoint", (*suite).tryCodepoints, []string{"ecn.ect0", "ecn.ect1", "ecn.not-ect", "ecn.ce"}},
	{"marking below the pause line", (*suite).markBeforePause, []string{"ecn.before-pause"}},
	{"waking the watchdog", (*suite).findWatchdog, []string{keyWatchdog, detect.key, restore.key}},
}

// measure runs every stage on a rig.
func measure(r *rig, settings *scenario.Scenario, o *Options, wait units.Time) (*Report, error) {
	if settings.NIC.MTU < leastMTU {
		return nil, fmt.Errorf("nic.mtu is %d, and the frames that fill the queue need %d at least; raise it", settings.NIC.MTU, leastMTU)
	}
	began := time.Now()
	s := &suite{rig: r, options: o, why: map[string]string{}, found: map[string]checks.Check{}}
	s.measured.Uncertainty = map[string]float64{}
	s.stated = statedIn(settings, r)
	s.cells = assumedCells(s.stated.cell)
	r.begin(settings, s.stated.rate)
	err := r.connect(wait)
	for _, stage := range stages {
		if err == nil {
			if o.OnProgress != nil {
				o.OnProgress(stage.doing)
			}
			err = stage.run(s)
		}
		why, isObstacle := errors.AsType[obstacle](err)
		if isObstacle {
			err = nil
		} else if err != nil {
			why = "the run ended first"
		}
		for _, key := range stage.gives {
			if s.why[key] == "" {
				s.why[key] = string(why)
			}
		}
	}
	interrupted := err != nil && err == r.ctx.Err()
	if err != nil && !interrupted && !errors.As(err, new(spoiled)) {
		return nil, err
	}
	report := s.report()
	report.Interrupted, report.Emulator.Wall = interrupted, result.Nanos(time.Since(began))
	if old := o.Baseline; old != nil {
		report.Checks = append(report.Checks, against(&old.Measured, &report.Measured, o.Skip)...)
		if old.DSCP != report.DSCP || old.Method != report.Method {
			report.Emulator.Warnings = append(report.Emulator.Warnings, fmt.Sprintf("the baseline measured DSCP %d by %.10q, and this run DSCP %d by %q, so they may be of different queues",
				old.DSCP, old.Method, report.DSCP, report.Method))
		}
	}
	return report, nil
}

// leftOut reports whether all of these checks are to be skipped.
func (s *suite) leftOut(ids ...string) bool {
	return !slices.ContainsFunc(ids, func(id string) bool { return !matches(id, s.options.Skip) })
}
