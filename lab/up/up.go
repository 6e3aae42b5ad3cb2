// Package up keeps a scenario's fabric running in real time, with network
// namespaces and existing interfaces among its hosts.
package up

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"rocelab/dataplane/units"
	"rocelab/lab/device"
	"rocelab/lab/internal/engine/fabric"
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/internal/host/live"
	"rocelab/lab/internal/host/netdev"
	"rocelab/lab/internal/host/observe"
	"rocelab/lab/internal/host/roster"
	"rocelab/lab/internal/host/steer"
	"rocelab/lab/scenario"
)

// maxRealHosts bounds the memory of the rings, and the work of a turn.
const maxRealHosts = 64

// idle is the wall time for which a real host's queue pair is silent before it is taken to have ended.
const idle = 30 * time.Second

// Options says how to bring a lab up.
type Options struct {
	Realtime device.Realtime
	// Rename lets the lab be NAME-2, NAME-3... while another has the scenario's name.
	Rename bool
}

// Lab is a fabric that is up. It is a watch.Steerable.
type Lab struct {
	name     string
	plan     *plan.Plan
	fabric   *fabric.Fabric
	loop     *live.Loop
	entry    *roster.Entry
	loan     *roster.Loan
	hosts    []Host
	real     []*realHost
	warnings []string
	helm     *steer.Helm
	began    time.Time
	// duration is the scenario's, which the plan does not keep.
	duration units.Time
	// inside holds our ends of the veths, and goes with the process.
	inside *netdev.Namespace
	close  sync.Once
}

// Start builds the lab and passes frames until Stop or Close. After an error nothing is left.
func Start(s *scenario.Scenario, o Options) (_ *Lab, err error) {
	options := live.Options(o.Realtime)
	if err := cmp.Or(s.Verify(), options.Check()); err != nil {
		return nil, err
	}
	l := &Lab{duration: s.Duration}
	if l.plan, err = plan.NewLive(s, plan.Live{Reaction: live.Reaction(options.Dilate), Idle: live.Emulated(idle, options.Dilate)}); err != nil {
		return nil, err
	}
	if err := l.listHosts(); err != nil {
		return nil, err
	}
	if err := netdev.Available(); err != nil {
		return nil, err
	}
	if err := l.enter(s.Name, o.Rename); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			l.loop = nil
			err = errors.Join(err, l.Close())
		}
	}()
	if l.loan, err = roster.Borrow(l.name, l.namesOf(Interface)...); err != nil {
		return nil, err
	}
	if err := l.connect(options.PortOptions()); err != nil {
		return nil, err
	}
	l.fabric = fabric.New(l.plan)
	observe.Attach(l.fabric)
	if l.loop, err = live.New(l.fabric.World, l.fabric, options); err != nil {
		return nil, err
	}
	l.attach()
	l.fabric.Player.Receive = l.loop.Receive
	l.helm = steer.New(steer.Target{Scenario: s, Player: l.fabric.Player, Do: l.loop.Do, Done: l.loop.Done()})
	l.began = time.Now()
	if err := l.loop.Start(); err != nil {
		return nil, err
	}
	return l, nil
}

func (l *Lab) enter(name string, rename bool) (err error) {
	l.name = name
	for n := 2; ; n++ {
		if err = roster.ErrTaken; !roster.Listens(l.name) {
			l.entry, err = roster.Enter(l.name, l.namesOf(Namespace))
		}
		switch {
		case !errors.Is(err, roster.ErrTaken):
			return err
		case !rename:
			return fmt.Errorf("a lab named %s is up already, or a switch or mark has that name; take a lab down with 'rocelab down', or call this one something else with --set name=NAME", name)
		}
		l.name = fmt.Sprintf("%s-%d", name, n)
	}
}

// attach cables each real host to its socket, and has the capture see every other port.
func (l *Lab) attach() {
	for id := range l.plan.Ports {
		port := l.fabric.Port(id)
		if port != nil && !slices.ContainsFunc(l.real, func(h *realHost) bool { return l.fabric.Socket(h.id) == port }) {
			l.loop.Tap(port)
		}
	}
	for _, h := range l.real {
		h.cable = &cable{Device: h.port, name: h.Interface, far: h.joined}
		if h.Kind == Namespace {
			h.cable.name += " of the namespace " + h.Netns
		}
		var device live.Device = h.cable
		if l.plan.Routed {
			h.gateway = newGateway(h.cable, l.plan, h.id)
			device = h.gateway
		}
		l.loop.Attach(l.fabric.Socket(h.id), device, live.WireOptions{
			SetUp: func(now units.Time, up bool) { l.fabric.SetCarrier(now, h.id, up) },
		})
	}
}

// Name is what Down knows the lab by.
func (l *Lab) Name() string { return l.name }

// Log makes a file for what a process without a terminal has to say. Down hands
// its lines over and removes it. So that it misses none, the lab then keeps its
// name until the process ends, and not only until Close, unless the file is removed first.
func (l *Lab) Log() (*os.File, error) { return l.entry.Log() }

// Hosts lists the hosts, agents included, in the scenario's order.
func (l *Lab) Hosts() []Host { return slices.Clone(l.hosts) }

// Done implements watch.Source.
func (l *Lab) Done() <-chan struct{} { return l.loop.Done() }

// Stop implements watch.Source.
func (l *Lab) Stop() error {
	err := l.loop.Stop()
	for _, h := range l.real {
		if h.cable.end(); h.gateway != nil {
			l.loop.Do(func(units.Time) { h.gateway.giveUp() })
		}
	}
	return err
}

// Close stops the lab, removes what it made and puts back what it took. It may be repeated.
func (l *Lab) Close() (err error) {
	l.close.Do(func() {
		if l.loop != nil {
			_ = l.Stop() // that error is Stop's to tell
		}
		err = netdev.Each(len(l.real), func(i int) error {
			h := l.real[i]
			h.joined.Close()
			return errors.Join(h.port.Close(), h.namespace.Close())
		})
		err = errors.Join(l.loan.End(err), l.inside.Close(), l.entry.Leave())
	})
	return err
}
