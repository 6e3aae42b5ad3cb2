package niccheck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"time"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/host/live"
	"rocelab/lab/internal/host/netdev"
	"rocelab/lab/internal/host/perftest"
	"rocelab/lab/internal/host/probe"
	"rocelab/lab/scenario"
	"rocelab/nic"
)

const (
	// cableFrames is the most data packets that we send in a second of wall time.
	cableFrames = 20_000
	// cableWindow is the packets in flight over all pairs, which any receive ring holds. Each pair has leastWindow at least.
	cableWindow, leastWindow = 128, 32
)

// cabling is the way from an interface to a peer that is ready to run.
type cabling struct {
	*Options
	iface   *net.Interface
	port    *probe.Interface
	config  probe.PeerConfig
	meeting *perftest.Meeting // nil with fixed pairs
	// warnings are for the report.
	warnings []string
}

func runOnCable(ctx context.Context, settings *scenario.Scenario, o *Options) (r *Report, err error) {
	c := &cabling{Options: o, config: virtualPeer(settings, o)}
	if err := c.address(); err != nil {
		return nil, err
	}
	if c.port, err = probe.OpenInterface(o.Ports[0], o.Force); err != nil {
		return nil, err
	}
	// The port is put back before the capture's reader is waited for.
	defer func() {
		if c.meeting != nil {
			c.meeting.Close()
		}
		err = errors.Join(err, c.port.Close(), o.live.close(r))
	}()
	if err := c.meet(ctx); err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	dilate, st := o.Dilate, statedIn(settings, false, "nic.mtu", "nic.timeout")
	c.pace(cmp.Or(st.line, c.port.Rate, settings.Link.Rate), dilate)
	cable := probe.NewCable(link.NewWorld(0, settings.Seed), c.port, c.config, dilate)
	if o.peer = cable.Peer; o.Capture != nil {
		if o.live, err = recordLive(o.Capture, cable, dilate); err != nil {
			return nil, err
		}
	}
	live.Punctually(func() {
		// The wait for the device is no lateness of ours.
		if err = cable.Run(0, func(*probe.Report) {}); err == nil {
			cable.Late()
			r, err = runOn(ctx, attended{cable, c}, st, o, live.Emulated(c.Wait, dilate))
		}
	})
	if err != nil {
		return nil, err
	}
	r.Backend, r.Emulator.Dilate = OnCable, dilate
	r.Emulator.Warnings = append(r.Emulator.Warnings, c.warnings...)
	return r, nil
}

// address finds ours, and sees that the interface can carry our packets.
func (c *cabling) address() error {
	iface, addresses, err := netdev.Addresses(c.Ports[0])
	if err != nil {
		return err
	}
	c.iface, c.Peer = iface, c.Peer.Unmap().WithZone("")
	ours := netdev.SourceFor(addresses, c.Peer)
	switch {
	case slices.Contains(addresses, c.Peer):
		return fmt.Errorf("%v is the address of %s itself; give --peer the device's", c.Peer, iface.Name)
	case !ours.IsValid():
		return fmt.Errorf("%s has no address of the same kind as %v; give it one, with 'ip address add'", iface.Name, c.Peer)
	}
	c.config.Ours, c.config.TheirMAC = wire.AddrFrom(ours), c.PeerMAC
	if need := netdev.MTUFor(nic.Path{Dst: c.config.Theirs}.Packet(wire.MAC{}), c.config.MTU); need > iface.MTU {
		return fmt.Errorf("a nic.mtu of %d needs an MTU of %d on %s, which has %d; raise that, or lower nic.mtu", c.config.MTU, need, iface.Name, iface.MTU)
	}
	return nil
}

// meet waits for the device, and settles the pairs.
func (c *cabling) meet(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, c.Wait)
	defer cancel()
	ready := func() {
		if c.OnReady != nil {
			c.OnReady(c.port.Warnings)
		}
		if c.OnProgress != nil {
			c.OnProgress("waiting for the device")
		}
	}
	if len(c.Pairs) > 0 {
		ready()
	} else if err := c.exchange(ctx, ready); err != nil {
		return err
	}
	if c.PeerMAC == (wire.MAC{}) {
		if c.config.TheirMAC, err = netdev.NextHop(ctx, c.iface, c.Peer); errors.Is(err, netdev.ErrNoAnswer) {
			return fmt.Errorf("%w, for %v; check the cable, or give it with --peer-mac", err, c.Wait)
		} else if err != nil {
			return fmt.Errorf("%w, or give --peer-mac", err)
		}
	}
	if c.meeting != nil {
		return nil
	}
	expected, err := c.port.Hail(ctx, c.config)
	if err != nil {
		return fmt.Errorf("no RoCEv2 came from %v on %s within %v; start the device once rocelab is ready, see that it has %v for its peer and that each --pair has our number first, or raise --wait",
			c.Peer, c.iface.Name, c.Wait, c.config.Ours)
	}
	for i, psn := range expected {
		if pair := &c.config.Pairs[i]; pair.PSN != psn {
			c.warnings = append(c.warnings, fmt.Sprintf("the device's QP %d expected PSN %d and not %d, so rocelab went on from there; reset the device before each run, as the first cut depends on what a QP has been through", pair.Theirs, psn, pair.PSN))
			pair.PSN = psn
		}
	}
	return nil
}

// exchange gets the pairs from an ib_write_bw, which may be the server or the client.
func (c *cabling) exchange(ctx context.Context, ready func()) (err error) {
	if !slices.Contains([]units.Bytes{256, 512, 1024, 2048, 4096}, c.config.MTU) {
		return fmt.Errorf("nic.mtu is %d, but perftest's exchange has only 256, 512, 1024, 2048 and 4096", c.config.MTU)
	}
	// Numbers differ from run to run, so that a frame for an earlier process finds no queue pair.
	first := wire.QPN(1+rand.N(1<<14)) << 8
	c.meeting, err = perftest.Meet(ctx, perftest.Terms{Interface: c.iface.Name, Peer: c.Peer, MTU: c.config.MTU, MostQPs: maxPairs, Key: func(i int) perftest.Key {
		// No memory stands behind the key, so any address will do.
		return perftest.Key{GID: c.config.Ours, QP: first + wire.QPN(i), PSN: rand.N[wire.PSN](1 << 24), RKey: 1, Address: 1 << 32}
	}}, ready)
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("%v set up no queue pairs on TCP port %d within %v; start 'ib_write_bw --run_infinitely %v' there once rocelab is ready, or name fixed pairs with --pair",
			c.Peer, perftest.Port, c.Wait, c.config.Ours)
	} else if err != nil {
		return err
	}
	c.config.MTU, c.config.Pairs = c.meeting.MTU, nil
	for i, theirs := range c.meeting.Theirs {
		if theirs.GID != c.config.Theirs {
			return fmt.Errorf("the device's GID is %v and not %v; give ib_write_bw -x with the index of that address's RoCEv2 GID, which 'ibv_devinfo -v' lists", theirs.GID, c.Peer)
		}
		mine := c.meeting.Mine[i]
		c.config.Pairs = append(c.config.Pairs, probe.Pair{Ours: mine.QP, Theirs: theirs.QP, PSN: mine.PSN, Address: theirs.Address, RKey: theirs.RKey})
	}
	return nil
}

// pace keeps our data within what a device in software takes, and leaves half the link for catching up after a stall.
func (c *cabling) pace(line units.Rate, dilate float64) {
	c.config.Link = link.PortConfig{Name: c.iface.Name, MAC: c.port.MAC, Rate: line}
	c.config.Rate = units.Rate(min(float64(line/2), cableFrames*dilate*8*float64(c.config.MTU)))
	c.config.Window = max(cableWindow/int64(len(c.config.Pairs)), leastWindow)
	c.config.Timeout = live.Emulated(time.Second, dilate)
}

// attended is a cable whose run is cut short if the device's perftest ends, since its silence would then be taken for a defect.
type attended struct {
	*probe.Cable
	cabling *cabling
}

func (a attended) Run(until units.Time, take func(*probe.Report)) error {
	err := a.Cable.Run(until, take)
	if c := a.cabling; err == nil && c.meeting != nil {
		select {
		case <-c.meeting.Ended:
			err = spoiled{fmt.Errorf("the perftest at %v ended before the checks did; keep it running, as ib_write_bw --run_infinitely does", c.Peer)}
			c.warnings = append(c.warnings, err.Error())
		default:
		}
	}
	return err
}
