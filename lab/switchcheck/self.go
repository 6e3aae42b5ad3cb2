package switchcheck

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"rocelab/dataplane"
	"rocelab/dataplane/link"
	"rocelab/dataplane/wire"
	"rocelab/lab"
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/internal/host/lockstep"
	"rocelab/lab/internal/host/netdev"
	"rocelab/lab/internal/host/probe"
	"rocelab/lab/scenario"
)

// bench is our own switch with a tester on every port. The suite learns about it only from frames.
type bench struct {
	tester *probe.Model
	sw     *dataplane.Switch
	ends   []end
	wires  *lockstep.Lab // nil on sim
}

// benchPorts has four ways in, which together fill a queue beyond the pause line of one.
const benchPorts = 5

// newBench makes a bridge, unless it is given another forwarder.
func newBench(s *scenario.Scenario, o *Options, forwarder dataplane.Forwarder) (_ *bench, err error) {
	if s.Switch.PFC.Forward {
		return nil, errors.New("a switch that relays pauses has no lines of its own to measure; leave out switch.pfc.forward")
	}
	if forwarder == nil {
		forwarder = new(dataplane.Bridge)
	}
	world := link.NewWorld(0, s.Seed)
	b := &bench{tester: probe.NewModel(world), ends: bridged(benchPorts, o.IPv6)}
	b.sw = dataplane.New(world, plan.Switch(&s.Switch, forwarder))
	cable := attachment(s, b.ends)
	config := plan.SwitchPort(&s.Switch, cable)
	wiring := lockstep.Wiring{Nodes: 2, Largest: cable.Largest, OnSpoil: func(err error) { b.tester.Fail(spoiled{err}) }}
	for i := range benchPorts {
		c := link.PortConfig{Name: fmt.Sprint("p", i+1), MAC: wire.MAC{2, 0, 0, 0, 1, byte(i + 1)}, Rate: s.Link.Rate, Delay: s.Link.Delay}
		far := &b.sw.AddPort(c, &config).Port
		near := b.tester.Connect(far)
		wiring.Links = append(wiring.Links, [2]lockstep.End{
			{ID: scenario.PortID{Node: 1, Port: i}, Name: c.Name, MAC: c.MAC, Port: far},
			{ID: scenario.PortID{Port: i}, Name: near.Config().Name, MAC: near.Config().MAC, Port: near},
		})
	}
	if o.Backend == lab.XDP {
		if b.wires, err = lockstep.Wire(wiring); err != nil {
			return nil, cmp.Or(netdev.Available(), err)
		}
	}
	return b, nil
}

// run measures the switch, and takes the bench down.
func (b *bench) run(ctx context.Context, s *scenario.Scenario, o *Options) (r *Report, err error) {
	if b.wires != nil {
		defer func() { err = cmp.Or(err, b.wires.Close()) }()
	}
	if r, err = measure(&rig{Tester: b.tester, ctx: ctx, ends: b.ends}, s, o, b.tester.Traits().Settle); err != nil {
		return nil, err
	}
	r.Backend = cmp.Or(o.Backend, lab.Sim)
	for _, port := range b.sw.Ports() {
		c := port.Port.Counters(b.tester.Now())
		r.Emulator.Frames += c.Tx.Frames + c.Rx.Frames
	}
	if b.wires != nil {
		err = b.wires.Report(&r.Emulator)
	}
	r.conclude()
	return r, err
}

// spoiled is a failure of the host that leaves the checks so far standing.
type spoiled struct{ error }
