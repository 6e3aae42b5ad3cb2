// Package lockstep carries a fabric's links over veth pairs and AF_XDP, with a
// namespace for each node.
//
// A frame is erased as it leaves: only its arrival time stays in the model, and
// the receiver acts on the bytes that the kernel delivers. The kernel is called
// when a frame is due and has not come out yet, which batches all the frames
// then on that link. The order of events is fixed when a frame is sent, so the
// result is that of a run in memory.
package lockstep

import (
	"errors"
	"fmt"
	"strconv"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/engine/fabric"
	"rocelab/lab/internal/host/netdev"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// Lab is the namespaces and sockets under one fabric.
type Lab struct {
	onSpoil    func(error)
	namespaces []*netdev.Namespace
	interfaces []netdev.Interface // two for each link
	ports      []*netdev.Port
	cables     []*cable
	dirty      []*cable // those that have sent since the last Flush
	scratch    [wire.MaxFrame]byte
	missing    uint64 // frames that were waited for in vain
	batches    uint64
	failure    error
}

// Wiring is the links to carry, between ports that have not run yet.
type Wiring struct {
	Nodes int
	Links [][2]End
	// Largest is the longest frame, with FCS.
	Largest units.Bytes
	// OnSpoil is called once, if the host loses or damages a frame. It must stop the clock.
	OnSpoil func(error)
}

// End is one end of a link.
type End struct {
	ID   scenario.PortID
	Name string
	MAC  wire.MAC
	Port *link.Port
}

// Open cables every link that has a device at both ends, before the fabric has run.
func Open(f *fabric.Fabric) (*Lab, error) {
	w := Wiring{Nodes: len(f.Plan.Nodes), Largest: f.Plan.Largest, OnSpoil: func(error) { f.Stop(result.Spoiled) }}
	end := func(id scenario.PortID) End { return End{id, f.Plan.Port(id).Name, f.Plan.MAC(id), f.Port(id)} }
	for id, port := range f.Plan.Ports {
		if id.Node < port.Peer.Node && f.Port(id) != nil && f.Port(port.Peer) != nil {
			w.Links = append(w.Links, [2]End{end(id), end(port.Peer)})
		}
	}
	return Wire(w)
}

// Wire makes the namespaces and veths, and sends the ports' frames through them.
func Wire(w Wiring) (_ *Lab, err error) {
	l := &Lab{onSpoil: w.OnSpoil, namespaces: make([]*netdev.Namespace, w.Nodes)}
	defer func() {
		if err != nil {
			err = errors.Join(err, l.Close())
		}
	}()
	err = netdev.Each(len(l.namespaces), func(i int) (err error) {
		l.namespaces[i], err = netdev.NewNamespace()
		return err
	})
	if err != nil {
		return nil, err
	}
	var ends []End
	for _, pair := range w.Links {
		ends = append(ends, pair[:]...)
	}
	for _, e := range ends {
		l.interfaces = append(l.interfaces, netdev.Interface{Namespace: l.namespaces[e.ID.Node], Name: InterfaceName(e.ID)})
	}
	err = netdev.Each(len(ends)/2, func(i int) error {
		return netdev.AddVeth(netdev.Veth{A: l.end(ends[2*i]), B: l.end(ends[2*i+1]), MTU: max(int(w.Largest), 1500)})
	})
	if err != nil {
		return nil, err
	}
	if l.ports, err = netdev.OpenAll(l.interfaces, netdev.Options{Frames: netdev.LockstepFrames}); err != nil {
		return nil, err
	}
	for i, e := range ends {
		c := &cable{lab: l, name: e.Name, tx: l.ports[i], rx: l.ports[i^1], to: ends[i^1].Port}
		l.cables = append(l.cables, c)
		e.Port.SetCable(c)
	}
	return l, nil
}

// InterfaceName is that of a port in its node's namespace.
func InterfaceName(id scenario.PortID) string { return "p" + strconv.Itoa(id.Port+1) }

func (l *Lab) end(e End) netdev.End {
	return netdev.End{Namespace: l.namespaces[e.ID.Node], Name: InterfaceName(e.ID), MAC: e.MAC}
}

// Flush takes every frame that has been sent through the kernel.
func (l *Lab) Flush() {
	for _, c := range l.dirty {
		c.listed = false
		c.cross()
	}
	l.dirty = l.dirty[:0]
}

func (l *Lab) spoil(err error) {
	if l.failure == nil {
		l.failure = err
		l.onSpoil(err)
	}
}

// Report adds the kernel's side of a run that is over, and holds it against
// the frames that the model sent.
func (l *Lab) Report(e *result.Emulator) error {
	l.Flush()
	counters := make([]netdev.Counters, len(l.ports))
	stats := make([]netdev.Stats, len(l.ports))
	err := netdev.Each(len(l.ports), func(i int) (err error) {
		if counters[i], err = netdev.ReadCounters(l.interfaces[i].Namespace, l.interfaces[i].Name); err == nil {
			stats[i], err = l.ports[i].Stats()
		}
		return err
	})
	if err != nil {
		return err
	}
	var sent, lost uint64
	e.XDPMode = "native"
	for i, c := range l.cables {
		sent += c.sent
		e.KernelFrames += counters[i].TxFrames
		e.XDPFrames += stats[i].Steered
		lost += stats[i].Lost.Total()
		if !l.ports[i].Mode().Native {
			e.XDPMode = "generic"
		}
	}
	e.HostDrops += max(lost, l.missing)
	if e.XDPMode == "generic" {
		e.Warnings = append(e.Warnings, "this kernel's veth has no native XDP, so the slower generic mode was used; the results are the same")
	}
	if l.batches > 0 {
		e.MeanBatch = float64(sent) / float64(l.batches)
	}
	if l.failure == nil && (e.KernelFrames != sent || e.XDPFrames != sent) {
		l.failure = fmt.Errorf("the model sent %d frames, but the interfaces counted %d and XDP %d; something else is using the lab's interfaces", sent, e.KernelFrames, e.XDPFrames)
	}
	if l.failure != nil {
		e.Inconclusive, e.Warnings = true, append(e.Warnings, l.failure.Error())
	}
	return nil
}

// Close removes the lab. The kernel does the same if the process dies.
func (l *Lab) Close() error {
	err := netdev.CloseAll(l.ports)
	for _, ns := range l.namespaces {
		if ns != nil {
			err = errors.Join(err, ns.Close())
		}
	}
	return err
}
