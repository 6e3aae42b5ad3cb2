// Package lab turns a scenario into a running fabric, and then into a result.
package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"time"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/engine/fabric"
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/internal/host/live"
	"rocelab/lab/internal/host/lockstep"
	"rocelab/lab/internal/host/netdev"
	"rocelab/lab/internal/judge/diagnose"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// Backend is how frames travel.
type Backend string

// The backends.
const (
	// Sim keeps frames in memory, and needs no privileges.
	Sim Backend = "sim"
	// XDP sends each through AF_XDP and a veth, with a namespace for each node.
	XDP Backend = "xdp"
)

// CheckXDP tries what the XDP backend needs. Its error says what is missing,
// and wraps errors.ErrUnsupported.
func CheckXDP() error { return netdev.Available() }

// CheckXDPFor is CheckXDP, and also tries the scenario's largest frame: Linux before 6.6 takes no jumbo frame.
func CheckXDPFor(s *scenario.Scenario) error {
	if err := CheckXDP(); err != nil {
		return err
	}
	// Settings alone, as check-nic has, stand for hosts that send full packets.
	const headers = 128
	largest := s.NIC.MTU + headers
	if len(s.Nodes) > 0 {
		p, err := plan.New(s)
		if err != nil {
			return err
		}
		largest = p.Largest
	}
	if largest <= 1500 {
		return nil
	}
	return netdev.TryLink(int(largest))
}

// Options says how to run. The zero value runs in memory.
type Options struct {
	Backend Backend
	// Realtime makes the XDP backend keep to the wall clock, slowed Dilate
	// times. Otherwise time jumps from event to event.
	Realtime bool
	Dilate   float64

	// Capture, if set, gets the frames as pcapng: those on the links of
	// CapturePorts in both directions, or with none named, on every link.
	Capture      io.Writer
	CapturePorts []string

	// OnProgress, if set, is called several times a second.
	OnProgress func(Progress)

	// Jobs is how many cores the Sim backend may use, up to 256. The result does not
	// depend on it. Zero takes as many as the fabric is large enough to keep busy.
	Jobs int

	strict bool // keep to the order of time, for tests
}

// Progress is a run so far.
type Progress struct {
	Now units.Time
	// Queue is the longest at any port now.
	Queue                units.Bytes
	Marks, Pauses, Drops uint64
	// Unfinished counts the pairs of hosts that still have data to move.
	Unfinished int
}

// Run runs a scenario. If ctx ends first, it returns what was measured so far,
// with Ended set to result.Interrupted, and no error.
func Run(ctx context.Context, s *scenario.Scenario, o Options) (_ *result.Result, err error) {
	if err := cmp.Or(s.Verify(), o.check(s)); err != nil {
		return nil, err
	}
	if err := checkMemory(s); err != nil {
		return nil, err
	}
	p, err := plan.New(s)
	if err != nil {
		return nil, err
	}
	d := driver{fabric: fabric.New(p), options: o}
	shards := o.shards(d.fabric)
	if d.recorder, err = record(d.fabric, shards, o.Capture, o.CapturePorts); err != nil {
		return nil, err
	}
	if o.Backend == XDP {
		if d.wires, err = lockstep.Open(d.fabric); err != nil {
			return nil, cmp.Or(CheckXDP(), err)
		}
		defer func() { err = errors.Join(err, d.wires.Close()) }()
	}

	if shards > 0 {
		crew := newCrew(shards)
		defer crew.dismiss()
		d.fabric.Split(shards, crew.each)
	}

	started := time.Now()
	pace, err := d.run(ctx)
	wall := time.Since(started)
	if err := errors.Join(err, d.recorder.close()); err != nil {
		return nil, err
	}

	r := d.fabric.Result()
	r.Backend, r.Clock = string(Sim), result.Virtual
	r.Emulator.Wall, r.Emulator.Warnings = result.Nanos(wall), []string{}
	if slices.ContainsFunc(s.Nodes, func(n scenario.Node) bool { return n.Host.IsReal() }) {
		r.Emulator.Warnings = append(r.Emulator.Warnings, "emulated NICs stood in for the real hosts, with no limit on their windows; 'rocelab up' connects the hosts themselves")
	}
	if d.wires != nil {
		r.Backend, r.Clock = string(XDP), result.Lockstep
		if err := d.wires.Report(&r.Emulator); err != nil {
			return nil, err
		}
	}
	if pace != nil {
		r.Clock = result.Realtime
		pace.report(&r.Emulator, r.Duration.Time())
	}
	diagnose.Conclude(p, r, d.fabric.Caught())
	return r, nil
}

func (o *Options) check(s *scenario.Scenario) error {
	rehearsal := slices.ContainsFunc(s.Flows, func(f scenario.Flow) bool { return f.StandIn })
	for _, n := range s.Nodes {
		switch {
		case !n.Host.IsReal():
		case !rehearsal:
			return fmt.Errorf("host %s is a namespace or an interface, which only 'rocelab up' connects; use that, or remove its netns or interface key", n.Name)
		case !n.Host.Assist:
			return fmt.Errorf("an emulated NIC cannot stand in for host %s, which has no assist and so its own congestion control or none; use 'rocelab up', or remove its netns or interface key and describe it under nic", n.Name)
		}
	}
	switch {
	case o.Backend != "" && o.Backend != Sim && o.Backend != XDP:
		return fmt.Errorf("there is no backend %q; use sim or xdp", o.Backend)
	case o.Realtime && o.Backend != XDP:
		return errors.New("the realtime clock needs the xdp backend, since sim has no wire to keep time on")
	case o.Dilate != 0 && !o.Realtime:
		return errors.New("dilation slows the wall clock, so it needs the realtime clock")
	case o.Dilate != 0 && !(o.Dilate >= 1 && o.Dilate <= live.MaxDilate):
		return fmt.Errorf("a dilation of %v is out of range; use 1 to %d", o.Dilate, int(live.MaxDilate))
	case o.Jobs < 0 || o.Jobs > maxJobs:
		return fmt.Errorf("%d jobs are out of range; use 1 to %d", o.Jobs, maxJobs)
	case o.Jobs > 1 && o.Backend == XDP:
		return errors.New("the xdp backend runs on one core; use --backend sim for more jobs")
	case s.Duration == 0 && len(s.Flows) == 0:
		return errors.New("the scenario has neither flows nor a duration; add one of them")
	}
	return nil
}

// shards is how many to split a fabric into, or zero for strict order of time.
func (o *Options) shards(f *fabric.Fabric) int {
	switch {
	case o.Backend == XDP || o.strict:
		return 0
	case o.Jobs > 1:
		return min(o.Jobs, len(f.Plan.Nodes))
	}
	return min(f.UsefulShards(), cmp.Or(o.Jobs, runtime.GOMAXPROCS(0)), maxJobs)
}

const maxJobs = 256
