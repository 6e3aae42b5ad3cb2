package niccheck

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/netip"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/internal/host/lockstep"
	"rocelab/lab/internal/host/netdev"
	"rocelab/lab/internal/host/probe"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
	"rocelab/nic"
)

// bench is our own agents round a probe: two senders with two QPs each, into one
// receiver. The suite learns all that from the frames, as it does on real ports.
type bench struct {
	*probe.Model
	hosts []*nic.NIC
	wires *lockstep.Lab // nil on sim
}

const (
	benchSenders, benchQPs = 2, 2
	// Each sender also has a trickle of UDP in another priority, for a pause to leave alone.
	trickleShare, trickleFrame = 200, 128
	// frameOverhead covers the headers and FCS of the longest RoCEv2 frame.
	frameOverhead = 128
)

func newBench(s *scenario.Scenario, throughKernel bool) (_ *bench, err error) {
	world := link.NewWorld(4*(benchSenders+1)*s.Link.Rate, s.Seed)
	b := &bench{Model: probe.NewModel(world)}
	wiring := lockstep.Wiring{Nodes: benchSenders + 2, Largest: s.NIC.MTU + frameOverhead, OnSpoil: func(err error) { b.Fail(spoiled{err}) }}
	config := plan.NIC(&s.NIC, plan.Attachment{Link: s.Link, Largest: wiring.Largest})
	random := rand.New(new(world.Source("check-nic")))
	for i := range benchSenders + 1 {
		c := link.PortConfig{Name: fmt.Sprint("h", i+1), MAC: wire.MAC{2, 0, 0, 0, 0, byte(i + 1)}, Rate: s.Link.Rate, Delay: s.Link.Delay}
		if i == benchSenders {
			c.Rate *= benchSenders + 1 // so that nothing queues on the way to the receiver
		}
		host := nic.New(world, c, wire.QPN(0x100*(i+1)), config)
		near := b.Connect(&host.Port)
		b.hosts = append(b.hosts, host)
		wiring.Links = append(wiring.Links, [2]lockstep.End{
			{ID: scenario.PortID{Node: scenario.NodeID(i + 1)}, Name: c.Name, MAC: c.MAC, Port: &host.Port},
			{ID: scenario.PortID{Port: i}, Name: near.Config().Name, MAC: near.Config().MAC, Port: near},
		})
	}
	if throughKernel {
		if b.wires, err = lockstep.Wire(wiring); err != nil {
			return nil, cmp.Or(netdev.Available(), err)
		}
	}
	class := wire.NewTrafficClass(s.NIC.DataDSCP, wire.ECT0)
	for i, sender := range b.hosts[:benchSenders] {
		for range benchQPs {
			near, far := sender.NewQP(), b.hosts[benchSenders].NewQP()
			psn := wire.PSN(random.Uint32N(1 << 24))
			c := nic.QPConfig{SendPSN: psn, ReceivePSN: psn, MTU: s.NIC.MTU, Message: 64 * units.KiB}
			c.Path, c.Remote = b.path(i, benchSenders, class), far.Number()
			near.Connect(c)
			c.Path, c.Remote = b.path(benchSenders, i, class), near.Number()
			far.Connect(c)
			near.Post(0, nic.Endless)
		}
		other := b.path(i, benchSenders, wire.NewTrafficClass(otherDSCP(&s.NIC), wire.NotECT))
		sender.NewStream(other, trickleFrame, max(s.Link.Rate/trickleShare, 1), 0).Post(0, nic.Endless)
	}
	return b, nil
}

// otherDSCP is the lowest that is not in the data's priority.
func otherDSCP(n *scenario.NIC) wire.DSCP {
	for d, prio := range n.QoS.DSCP {
		if prio != n.QoS.DSCP[n.DataDSCP] {
			return wire.DSCP(d)
		}
	}
	return 0
}

func (b *bench) path(from, to int, class wire.TrafficClass) nic.Path {
	const firstDynamicPort = 49152
	address := func(i int) wire.Addr { return wire.AddrFrom(netip.AddrFrom4([4]byte{10, 0, 0, byte(i + 1)})) }
	return nic.Path{Src: address(from), Dst: address(to), NextHop: b.hosts[to].Config().MAC, SrcPort: firstDynamicPort, Class: class}
}

// finish adds what the host had to do with the run, and takes the bench down.
func (b *bench) finish(e *result.Emulator) (err error) {
	for _, host := range b.hosts {
		c := host.Port.Counters(b.Now())
		e.Frames += c.Tx.Frames + c.Rx.Frames
	}
	if b.wires != nil {
		err = b.wires.Report(e)
		return cmp.Or(err, b.wires.Close())
	}
	return nil
}

// spoiled is a failure of the host that leaves the checks so far standing.
type spoiled struct{ error }
