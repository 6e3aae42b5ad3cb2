// Package niccheck tests how a RoCEv2 NIC handles CE marks, CNPs and PFC, and
// measures its DCQCN settings, from a place on its link. docs/check-nic.md
// describes each check.
package niccheck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"strings"
	"time"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab"
	"rocelab/lab/internal/files/capture"
	"rocelab/lab/internal/host/live"
	"rocelab/lab/internal/host/probe"
	"rocelab/lab/internal/judge/trace"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
	"rocelab/nic/pairing"
)

// Options says what to test. With no Ports, that is rocelab's emulated NIC.
type Options struct {
	// Backend is how the emulated NIC's frames travel: lab.Sim, which is the default, or
	// lab.XDP, through the kernel in lockstep. The result is the same.
	Backend lab.Backend

	// Ports are the two interfaces between which the hosts' traffic is to pass, or the one that leads to Peer.
	Ports []string
	// Simulator is the path of a socket to listen on, for a device in a simulator.
	Simulator string
	// Peer and PeerMAC are the device's addresses, where rocelab is the other end of its Pairs.
	Peer    netip.Addr
	PeerMAC wire.MAC
	Pairs   []Pair
	// Scripts, if there are any, run in place of the built-in checks.
	Scripts []*Script
	// Host is the one to test in both roles. Otherwise the busiest sender and receiver are.
	Host netip.Addr
	// Dilate is how many times slower than the wall clock the hosts run. Zero means 1.
	Dilate float64
	// Wait is how long to wait for traffic. Zero means a minute.
	Wait time.Duration
	// PausesLeave vouches that PFC frames sent on these ports reach the sender.
	PausesLeave bool
	// Force takes interfaces that carry the default route or another XDP program.
	Force bool

	// Skip holds checks to leave out, or groups of them such as pfc.
	Skip []string
	// Max and Min bound measurements, each as KEY=VALUE, such as nic.cnp.delay=200us.
	Max, Min []string
	// Baseline, if set, is an earlier run to compare with.
	Baseline *Report
	// Capture, if set, gets the frames that the probe reported, as pcapng. On Ports it is written
	// from another goroutine, and if that fails, Run returns the report as well as the error.
	Capture io.Writer

	// OnReady, if set, is called once frames pass between Ports, with any warnings about them.
	OnReady func(warnings []string)
	// OnProgress, if set, is told what the suite is doing.
	OnProgress func(doing string)

	// live is what writes to Capture on Ports.
	live *liveEvidence
	// peer is nil unless rocelab is the device's peer.
	peer *probe.Peer
}

// Run runs the suite. The settings are what the user states of the NIC, and for
// the emulated NIC also what it is set to. If ctx ends first, Run returns the checks
// so far, with Interrupted set, and no error.
func Run(ctx context.Context, settings *scenario.Scenario, o Options) (*Report, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	o.Dilate, o.Wait = cmp.Or(o.Dilate, 1), cmp.Or(o.Wait, time.Minute)
	switch {
	case o.Simulator != "":
		return runInSimulator(ctx, settings, &o)
	case len(o.Ports) == 1:
		return runOnCable(ctx, settings, &o)
	case len(o.Ports) > 0:
		return runOnPorts(ctx, settings, &o)
	case len(o.Scripts) > 0:
		return playToSelf(ctx, settings, &o)
	}
	b, err := newBench(settings, o.Backend == lab.XDP)
	if err != nil {
		return nil, err
	}
	r, err := runOn(ctx, b, statedIn(settings, true), &o, 32*b.Traits().Settle)
	if err != nil {
		return nil, errors.Join(err, b.finish(new(result.Emulator)))
	}
	r.Backend, err = cmp.Or(o.Backend, lab.Sim), b.finish(&r.Emulator)
	r.conclude() // the host may have spoiled the run
	return r, err
}

func runOnPorts(ctx context.Context, settings *scenario.Scenario, o *Options) (r *Report, err error) {
	dilate := o.Dilate
	k, err := probe.OpenKernel(probe.KernelOptions{Ports: [2]string(o.Ports), Dilate: dilate, Force: o.Force})
	if err != nil {
		return nil, err
	}
	// The ports are put back before the capture's reader is waited for.
	defer func() { err = errors.Join(err, k.Close(), o.live.close(r)) }()
	if o.Capture != nil {
		if o.live, err = recordLive(o.Capture, k, dilate); err != nil {
			return nil, err
		}
	}
	if o.OnReady != nil {
		o.OnReady(k.Warnings())
	}
	r, err = runOn(ctx, k, statedIn(settings, false), o, live.Emulated(o.Wait, dilate))
	if err != nil {
		return nil, err
	}
	r.Backend, r.Emulator.Dilate, r.Emulator.XDPMode = OnPorts, dilate, k.Mode()
	unconfirmed, err := k.Settle()
	if e := &r.Emulator; unconfirmed > 0 {
		e.HostDrops, e.Inconclusive = e.HostDrops+unconfirmed, true
		e.Warnings = append(e.Warnings, fmt.Sprintf("the ports never counted %d frames as sent, and any check may have missed them; run 'rocelab doctor' on both, or use a slower link", unconfirmed))
		r.conclude()
	}
	return r, err
}

const maxWait = 24 * time.Hour

func (o *Options) check() error {
	if _, err := o.bounds(); err != nil {
		return err
	}
	for _, name := range o.Skip {
		if !slices.ContainsFunc(IDs(), func(id string) bool { return matches(id, []string{name}) }) {
			return fmt.Errorf("there is no check %q to skip; use receiver, cnp, sender, pfc, recovery, or one of %s", name, strings.Join(IDs(), ", "))
		}
	}
	switch {
	case o.Backend != "" && o.Backend != lab.Sim && o.Backend != lab.XDP:
		return fmt.Errorf("there is no backend %q; use %s or %s", o.Backend, lab.Sim, lab.XDP)
	case len(o.Ports) > 2:
		return fmt.Errorf("the probe sits between two ports, not %d; give one that leads to each host, or one alone that leads to the device", len(o.Ports))
	case len(o.Ports) == 2 && o.Ports[0] == o.Ports[1]:
		return fmt.Errorf("the interface %q is given twice; each host needs its own", o.Ports[0])
	case o.Dilate != 0 && !(o.Dilate >= 1 && o.Dilate <= live.MaxDilate):
		return fmt.Errorf("a dilation of %v is out of range; use 1 to %.0f", o.Dilate, live.MaxDilate)
	case o.Wait < 0 || o.Wait > maxWait:
		return fmt.Errorf("a wait of %v is out of range; use up to %v", o.Wait, maxWait)
	}
	return cmp.Or(o.checkPeer(), o.checkScripts())
}

func runOn(ctx context.Context, p probe.Probe, st stated, o *Options, wait units.Time) (_ *Report, err error) {
	s := &suite{
		ctx: ctx, probe: p, traits: p.Traits(), options: o, stated: st, analyzer: trace.New(trace.Options{}),
		// Traffic that is already flowing is reported before the first look.
		tracks: map[pairing.Flow]*track{}, homes: map[wire.Addr]trace.Port{},
		findings: newFindings(),
	}
	if s.bounds, err = o.bounds(); err != nil {
		return nil, err
	}
	// Emulated time waits for the file, which so holds every frame and is the same on each run.
	var whole *capture.Writer
	if o.live != nil {
		s.capture = o.live
	} else if o.Capture != nil {
		if whole, err = capture.NewWriter(o.Capture, interfacesOf(p)); err != nil {
			return nil, err
		}
		s.capture = whole
	}
	began := time.Now()
	var r *Report
	if len(o.Scripts) > 0 {
		r = s.playScripts(wait)
	} else {
		if o.peer != nil {
			o.Host = o.peer.Theirs.IP()
			o.peer.Stream()
		}
		s.run(wait)
		r = s.report()
	}
	r.Emulator.Wall = result.Nanos(time.Since(began))
	switch {
	case s.err == nil:
	case s.err == ctx.Err():
		r.Interrupted = true
	case !errors.As(s.err, new(spoiled)):
		return nil, s.err
	}
	if o.Baseline != nil {
		r.Checks = append(r.Checks, against(o.Baseline, r, o.Skip)...)
	}
	r.conclude()
	if whole != nil {
		err = whole.Flush()
	}
	return r, err
}

func (s *suite) report() *Report {
	r := &Report{Schema: schema, Flows: []Flow{}, Measured: s.measured, AfterCNP: []Point{}}
	if s.measured.ObeysCNPs != nil {
		r.AfterCNP = append(r.AfterCNP, s.afterCNP...)
	}
	for _, e := range catalogue {
		r.Checks = append(r.Checks, s.verdict(e))
	}
	r.Fingerprint = fingerprint(&s.measured, &s.stated, r.Checks)
	for _, f := range s.flows {
		r.Flows = append(r.Flows, Flow{f.id.Src.IP(), f.id.Dst.IP(), f.srcQP, f.id.DestQP, f.packet.Class.DSCP(), units.Rate(f.usual)})
	}
	if len(s.sending) > 0 {
		r.Sender = s.sending[0].id.Src.IP()
	}
	if len(s.received) > 0 {
		r.Receiver = s.received[0].id.Dst.IP()
	}
	r.Emulator = result.Emulator{HostDrops: s.lost, Inconclusive: s.lost > 0, Warnings: append([]string{}, s.stated.passedOver...)}
	if s.lost > 0 {
		r.Emulator.Warnings = append(r.Emulator.Warnings, fmt.Sprintf("the host lost %d frames or reports; the checks of those moments are inconclusive", s.lost))
	}
	return r
}
