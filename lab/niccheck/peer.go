package niccheck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab"
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/internal/host/probe"
	"rocelab/lab/internal/host/simulator"
	"rocelab/lab/scenario"
	"rocelab/nic"
)

// Pair is a fixed pair of queue pairs: rocelab's number, the device's, and the first PSN that rocelab sends.
type Pair struct {
	Ours, Theirs wire.QPN
	PSN          wire.PSN
}

// ParsePair reads OURS:THEIRS or OURS:THEIRS:PSN, each in decimal or as 0x1f.
func ParsePair(text string) (Pair, error) {
	var numbers [3]uint32
	parts := strings.Split(text, ":")
	sound := len(parts) == 2 || len(parts) == 3
	for i := 0; sound && i < len(parts); i++ {
		n, err := parseWhole(parts[i], 24)
		numbers[i], sound = uint32(n), err == nil
	}
	if !sound {
		return Pair{}, fmt.Errorf("the pair %q is not OURS:THEIRS or OURS:THEIRS:PSN; use numbers of 24 bits, as in 17:0x1a3", text)
	}
	return Pair{wire.QPN(numbers[0]), wire.QPN(numbers[1]), wire.PSN(numbers[2])}, nil
}

const maxPairs = 64

func (o *Options) checkPeer() error {
	switch {
	case o.Simulator != "" && len(o.Ports) > 0:
		return errors.New("a device is either in a simulator or on a port; leave one of them out")
	case len(o.Ports) == 1 && !o.Peer.IsValid():
		return errors.New("with one port rocelab is the device's peer; give the device's address with --peer, or a second --port to sit between two hosts")
	case len(o.Ports) == 2 && len(o.Scripts) > 0:
		return errors.New("a script sends packets of its own, so rocelab must be the device's peer; use one --port with --peer, --simulator or --self")
	case o.Simulator == "" && len(o.Ports) != 1 && (o.Peer.IsValid() || len(o.Pairs) > 0 || o.PeerMAC != wire.MAC{}):
		return errors.New("--peer, --pair and --peer-mac describe a device that rocelab is the peer of; use them with one --port, or with --simulator")
	case o.Peer.IsMulticast() || o.Peer.IsUnspecified() || o.PeerMAC.IsGroup():
		return errors.New("--peer and --peer-mac name one device; give its own addresses, not a group's")
	case len(o.Pairs) > maxPairs:
		return fmt.Errorf("%d pairs are too many; use up to %d", len(o.Pairs), maxPairs)
	}
	for i, a := range o.Pairs {
		for _, b := range o.Pairs[:i] {
			if a.Ours == b.Ours || a.Theirs == b.Theirs {
				return fmt.Errorf("the pairs %d:%d and %d:%d share a queue pair; each needs numbers of its own", b.Ours, b.Theirs, a.Ours, a.Theirs)
			}
		}
	}
	return nil
}

// virtualPeer is how we meet a device in virtual time. Our address is the device's with its
// last byte set to 1, or to 2 if that is taken.
func virtualPeer(s *scenario.Scenario, o *Options) probe.PeerConfig {
	c := probe.PeerConfig{
		Link:     link.PortConfig{Name: "device", MAC: wire.MAC{2, 0, 0, 0, 0, 1}, Rate: s.Link.Rate, Delay: s.Link.Delay},
		Theirs:   wire.AddrFrom(cmp.Or(o.Peer, netip.AddrFrom4([4]byte{10, 0, 0, 2}))),
		TheirMAC: cmp.Or(o.PeerMAC, wire.MAC{2, 0, 0, 0, 0, 2}),
		Pairs:    []probe.Pair{{Ours: 1, Theirs: 1}},
		Class:    wire.NewTrafficClass(s.NIC.DataDSCP, wire.ECT0), MTU: s.NIC.MTU, Message: 64 * units.KiB,
		// The rest of the link is for our ACKs, CNPs and pauses.
		Rate: s.Link.Rate * 4 / 5, Timeout: units.Second,
	}
	c.Ours = c.Theirs
	if c.Ours[15] = 1; c.Ours == c.Theirs {
		c.Ours[15] = 2
	}
	if c.Link.MAC == c.TheirMAC {
		c.Link.MAC[5] = 2
	}
	if len(o.Pairs) > 0 {
		c.Pairs = fixedPairs(o.Pairs)
	}
	return c
}

func fixedPairs(pairs []Pair) (fixed []probe.Pair) {
	for _, p := range pairs {
		fixed = append(fixed, probe.Pair{Ours: p.Ours, Theirs: p.Theirs, PSN: p.PSN})
	}
	return fixed
}

func runInSimulator(ctx context.Context, settings *scenario.Scenario, o *Options) (*Report, error) {
	o.peer = probe.NewPeer(link.NewWorld(0, settings.Seed), virtualPeer(settings, o))
	sim, err := simulator.Accept(ctx, o.peer, simulator.Options{Path: o.Simulator, Patience: o.Wait, OnListening: func() {
		if o.OnReady != nil {
			o.OnReady(nil)
		}
	}})
	if err != nil {
		return nil, err
	}
	defer sim.Close()
	st := statedIn(settings, false, "nic.mtu", "nic.timeout", "seed")
	st.line, st.cable = settings.Link.Rate, settings.Link.Delay
	r, err := runOn(ctx, sim, st, o, 32*sim.Traits().Settle)
	if r != nil {
		r.Backend = InSimulator
	}
	return r, err
}

// playToSelf has the emulated NIC, with two busy queue pairs, for the device.
func playToSelf(ctx context.Context, s *scenario.Scenario, o *Options) (*Report, error) {
	world, c := link.NewWorld(0, s.Seed), virtualPeer(s, o)
	c.Pairs = []probe.Pair{{Ours: 0x100, Theirs: 0x200}, {Ours: 0x101, Theirs: 0x201}}
	o.peer = probe.NewPeer(world, c)
	port := link.PortConfig{Name: "agent", MAC: c.TheirMAC, Rate: c.Link.Rate, Delay: c.Link.Delay}
	device := nic.New(world, port, 0, plan.NIC(&s.NIC, plan.Attachment{Link: s.Link, Largest: s.NIC.MTU + frameOverhead}))
	link.Connect(&device.Port, o.peer.Device)
	for i, pair := range c.Pairs {
		qp := device.NewQPAt(pair.Theirs)
		path := nic.Path{Src: c.Theirs, Dst: c.Ours, NextHop: c.Link.MAC, SrcPort: 0xc000 + uint16(i), Class: c.Class}
		qp.Connect(nic.QPConfig{Path: path, Remote: pair.Ours, MTU: c.MTU, Message: c.Message})
		qp.Post(0, nic.Endless)
	}
	r, err := runOn(ctx, o.peer, statedIn(s, true), o, o.peer.Traits().Settle)
	if r != nil {
		r.Backend = lab.Sim
	}
	return r, err
}
