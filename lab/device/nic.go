package device

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/internal/host/live"
	"rocelab/lab/internal/host/netdev"
	"rocelab/lab/internal/host/perftest"
	"rocelab/lab/scenario"
	"rocelab/lab/watch"
	"rocelab/nic"
)

// ErrTransfer is wrapped by the error of a client whose data did not all arrive.
var ErrTransfer = errors.New("the transfer failed")

// NICOptions says what a NIC does. With Send it is a client, and without it a server.
type NICOptions struct {
	Realtime  Realtime
	Interface string
	// TCPPort is where queue pairs are set up; zero means perftest's 18515.
	TCPPort uint16
	// Class is that of data and ACKs; nil means nic.data_dscp with ECT(0).
	Class *wire.TrafficClass
	Send  *Transfer
	// Fixed, if set, takes the place of the exchange, and of Send's Server and QPs.
	Fixed *Fixed
	// OnNote, if set, is told of connections as they come and go, from any goroutine.
	OnNote func(string)
}

// NIC is the agent on an interface whose other traffic stays with the host's
// stack. It sets queue pairs up as ib_write_bw does. It is a watch.Source.
type NIC struct {
	base
	options   NICOptions
	iface     *net.Interface
	addresses []netip.Addr
	settings  atomic.Pointer[scenario.NIC]

	// These belong to the loop.
	model *nic.NIC
	flows []*flow
	made  int

	// closing ends the exchanges, which sessions counts.
	closing  context.Context
	hangUp   context.CancelFunc
	sessions sync.WaitGroup
	done     chan struct{}
	stop     sync.Once
	// failure is the client's, to be read once sessions is done.
	failure, err error
}

// StartNIC takes the interface, and listens or connects. The context covers only that.
func StartNIC(ctx context.Context, s *scenario.Scenario, o NICOptions) (_ *NIC, err error) {
	n := &NIC{options: o, done: make(chan struct{})}
	n.options.TCPPort = cmp.Or(o.TCPPort, perftest.Port)
	if err := cmp.Or(o.Fixed.check(), o.Send.check(o.Fixed != nil)); err != nil {
		return nil, err
	}
	n.iface, n.addresses, err = netdev.Addresses(o.Interface)
	if err := errors.Join(err, checkMTU(s.NIC.MTU)); err != nil {
		return nil, err
	}
	if err := n.open("nic", "", s, o.Realtime, []string{o.Interface}, func(o *netdev.Options) { o.Only = n.addresses }); err != nil {
		return nil, err
	}
	device := n.ports[0]
	n.settings.Store(&s.NIC)
	n.advise(s)
	// Numbers differ from run to run, so that a frame for an earlier process finds no queue pair.
	n.model = nic.New(n.world, n.linkConfig(device), wire.QPN(1+rand.N(1<<14))<<8, plan.NIC(&s.NIC, n.attachment(device)))
	n.loop.Attach(&n.model.Port, device, live.WireOptions{Host: true, SetUp: n.model.SetUp})
	if err := n.loop.Start(); err != nil {
		return nil, errors.Join(err, n.release())
	}
	n.closing, n.hangUp = context.WithCancel(context.Background())
	context.AfterFunc(n.closing, func() { close(n.done) })
	go func() {
		<-n.loop.Done()
		n.hangUp()
	}()
	switch {
	case o.Fixed != nil:
		err = n.openFixed(ctx, o.Fixed, o.Send)
	case o.Send != nil:
		err = n.dial(ctx, o.Send)
	default:
		err = n.listen(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, n.Close())
	}
	return n, nil
}

func checkMTU(mtu units.Bytes) error {
	if !slices.Contains([]units.Bytes{256, 512, 1024, 2048, 4096}, mtu) {
		return fmt.Errorf("nic.mtu is %d, but verbs has only 256, 512, 1024, 2048 and 4096", mtu)
	}
	return nil
}

func (n *NIC) advise(s *scenario.Scenario) {
	n.advice = append(live.Advice(s, n.options.Realtime.Dilate, nil), n.passedOver(s, live.NICKeys...)...)
	if from := s.Origin(scenario.PortID{Node: -1}, "nic.data_dscp"); from.Stated && n.Class().DSCP() != s.NIC.DataDSCP {
		n.advice = append(n.advice, fmt.Sprintf("nic ignores nic.data_dscp (%s), since --tclass is given", from.Place))
	}
	if class := n.Class(); class.ECN() == wire.NotECT && n.options.Send != nil {
		n.advice = append(n.advice, fmt.Sprintf("--tclass %d is Not-ECT, which no switch marks; %d is the same DSCP with ECT(0)", class, class+2))
	}
}

func (n *NIC) note(format string, args ...any) {
	if n.options.OnNote != nil {
		n.options.OnNote(fmt.Sprintf(format, args...))
	}
}

// Class is the traffic class of the data and ACKs of a new queue pair.
func (n *NIC) Class() wire.TrafficClass {
	if n.options.Class != nil {
		return *n.options.Class
	}
	return wire.NewTrafficClass(n.settings.Load().DataDSCP, wire.ECT0)
}

// path is the way from one of our addresses to a peer's, for packets of this MTU. A MAC of zero is asked for.
func (n *NIC) path(ctx context.Context, local netip.Addr, peer wire.Addr, mtu units.Bytes, mac wire.MAC) (path nic.Path, err error) {
	if ip := peer.IP(); ip.Is4() != local.Is4() || ip.IsUnspecified() || ip.IsMulticast() {
		return path, fmt.Errorf("its GID is %v and ours %v; give ib_write_bw -x with the index of a GID of that kind, which 'ibv_devinfo -v' lists", peer, local)
	}
	path = nic.Path{Src: wire.AddrFrom(local), Dst: peer, NextHop: mac, Class: n.Class()}
	if need := netdev.MTUFor(path.Packet(wire.MAC{}), mtu); need > n.iface.MTU {
		return path, fmt.Errorf("a RoCE MTU of %d needs an MTU of %d on %s, which has %d; raise that, or lower --mtu", mtu, need, n.iface.Name, n.iface.MTU)
	}
	if mac != (wire.MAC{}) {
		return path, nil
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	path.NextHop, err = netdev.NextHop(ctx, n.iface, peer.IP())
	return path, err
}

// Snapshot implements watch.Source.
func (n *NIC) Snapshot() (*watch.Snapshot, error) {
	return n.snapshot(func(now units.Time, s *watch.Snapshot) {
		s.Ports = []watch.Port{live.LinkRow(now, &n.model.Port)}
		s.NICs = []watch.NIC{live.NICRow(now, n.iface.Name, n.model)}
		s.QPs = slices.Grow(s.QPs, len(n.flows))
		for _, f := range n.flows {
			s.QPs = append(s.QPs, f.read(now))
		}
	})
}

// Reload implements watch.Source. The link, the controller and the recovery cannot change, and queue pairs keep their MTU and class.
func (n *NIC) Reload(s *scenario.Scenario) error {
	if err := errors.Join(n.sameLink(s), checkMTU(s.NIC.MTU)); err != nil {
		return err
	}
	if keys := s.NIC.FixedDifference(n.settings.Load()); keys != "" {
		return fmt.Errorf("its %s cannot change while it runs; start again to change that", keys)
	}
	old := n.settings.Swap(&s.NIC)
	n.loop.Do(func(now units.Time) {
		n.model.Configure(now, plan.NIC(&s.NIC, n.attachment(n.ports[0])))
		if n.advise(s); len(n.flows) > 0 && (old.MTU != s.NIC.MTU || old.DataDSCP != s.NIC.DataDSCP) {
			n.advice = append(n.advice, "the queue pairs that are open keep their nic.mtu and nic.data_dscp; connect again to change those")
		}
	})
	return nil
}

// Done implements watch.Source. A client ends with its transfer.
func (n *NIC) Done() <-chan struct{} { return n.done }

// Stop implements watch.Source. A client first ends the messages that it has begun.
func (n *NIC) Stop() error {
	n.stop.Do(func() {
		n.hangUp()
		n.sessions.Wait()
		n.err = cmp.Or(n.loop.Stop(), n.failure)
	})
	return n.err
}

// Close stops the NIC, and puts the interface back as it was.
func (n *NIC) Close() error {
	_ = n.Stop() // that error is Stop's to tell
	return n.release()
}
