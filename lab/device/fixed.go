package device

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/host/netdev"
	"rocelab/lab/internal/host/perftest"
	"rocelab/nic"
)

// Fixed is queue pairs whose numbers are agreed beforehand, in place of perftest's exchange.
type Fixed struct {
	Peer netip.Addr
	// PeerMAC is zero for a peer that answers ARP.
	PeerMAC wire.MAC
	Pairs   []Pair
}

// Pair is our queue pair's number, the peer's, and the first PSN that we send. The peer's first is taken as it comes.
type Pair struct {
	Ours, Theirs wire.QPN
	PSN          wire.PSN
}

func (f *Fixed) check() error {
	switch {
	case f == nil:
		return nil
	case !f.Peer.IsValid() || f.Peer.IsUnspecified() || f.Peer.IsMulticast() || f.PeerMAC.IsGroup():
		return errors.New("fixed pairs lead to one peer; give its own addresses, not a group's")
	case len(f.Pairs) < 1 || len(f.Pairs) > maxQPs:
		return fmt.Errorf("--pair is given %d times; use 1 to %d", len(f.Pairs), maxQPs)
	}
	for i, a := range f.Pairs {
		if j := slices.IndexFunc(f.Pairs[:i], func(b Pair) bool { return a.Ours == b.Ours || a.Theirs == b.Theirs }); j >= 0 {
			return fmt.Errorf("the pairs %d:%d and %d:%d share a queue pair; each needs numbers of its own", f.Pairs[j].Ours, f.Pairs[j].Theirs, a.Ours, a.Theirs)
		}
	}
	return nil
}

// openFixed connects the pairs, which receive from then on, and send if there is a transfer.
func (n *NIC) openFixed(ctx context.Context, fixed *Fixed, t *Transfer) error {
	peer, mtu := fixed.Peer.Unmap().WithZone(""), n.settings.Load().MTU
	local := netdev.SourceFor(n.addresses, peer)
	switch {
	case n.has(peer):
		return fmt.Errorf("%v is the address of %s itself; give that of the peer", peer, n.iface.Name)
	case !local.IsValid():
		return fmt.Errorf("%s has no address of the same kind as %v; give it one, with 'ip address add'", n.iface.Name, peer)
	}
	path, err := n.path(ctx, local, wire.AddrFrom(peer), mtu, fixed.PeerMAC)
	if errors.Is(err, netdev.ErrNoAnswer) {
		return fmt.Errorf("%w; check the cable, or give it with --peer-mac", err)
	} else if err != nil {
		return err
	}
	c := &client{Transfer: t, nic: n, open: len(fixed.Pairs), ended: make(chan struct{})}
	n.loop.Do(func(now units.Time) {
		for _, p := range fixed.Pairs {
			f := &flow{nic: n, qp: n.model.NewQPAt(p.Ours), key: perftest.Key{QP: p.Ours, PSN: p.PSN}}
			theirs, config := perftest.Key{GID: path.Dst, QP: p.Theirs}, nic.QPConfig{Path: path, MTU: mtu, Message: mtu, AnyPSN: true}
			if c.flows = append(c.flows, f); t != nil {
				c.send(now, f, theirs, config)
			} else {
				config.OnData = f.heard
				f.connect(now, theirs, config)
			}
		}
	})
	if t != nil {
		n.sessions.Go(c.see)
	}
	return nil
}
