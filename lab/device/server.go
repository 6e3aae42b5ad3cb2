package device

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/host/netdev"
	"rocelab/lab/internal/host/perftest"
	"rocelab/lab/watch"
	"rocelab/nic"
)

const (
	maxClients = 256
	// maxMade keeps a server's numbers, which are not used twice, within 24 bits.
	maxMade = 1 << 23
	// setUpTime is how long a peer may take to name its first queue pair.
	setUpTime = 30 * time.Second
)

// listen has a socket for each IP version. Given only "tcp", package net looks
// for IPv6 on loopback, which is down in a new namespace.
func (n *NIC) listen(ctx context.Context) error {
	networks := []string{"tcp4"}
	if slices.ContainsFunc(n.addresses, netip.Addr.Is6) {
		networks = append(networks, "tcp6")
	}
	config, slots := net.ListenConfig{Control: netdev.OnInterface(n.iface.Name)}, make(chan struct{}, maxClients)
	for _, network := range networks {
		listener, err := config.Listen(ctx, network, fmt.Sprintf(":%d", n.options.TCPPort))
		if err != nil {
			return fmt.Errorf("%w; choose another port with --tcp-port", err)
		}
		context.AfterFunc(n.closing, func() { listener.Close() })
		n.sessions.Go(func() { n.accept(listener, slots) })
	}
	return nil
}

// accept serves as many clients as there are slots. The rest wait in the kernel's backlog.
func (n *NIC) accept(listener net.Listener, slots chan struct{}) {
	for n.closing.Err() == nil {
		conn, err := listener.Accept()
		if err != nil {
			time.Sleep(10 * time.Millisecond) // it may be out of descriptors
			continue
		}
		slots <- struct{}{}
		n.sessions.Go(func() {
			n.serve(conn)
			<-slots
		})
	}
}

func addressOf(a net.Addr) netip.Addr { return a.(*net.TCPAddr).AddrPort().Addr().Unmap().WithZone("") }

// session is one client of the server.
type session struct {
	nic  *NIC
	conn net.Conn
	mtu  units.Bytes
	// path is that of the client's last queue pair.
	path nic.Path
	// flows belongs to the loop.
	flows []*flow
}

func (n *NIC) serve(conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(n.closing, func() { conn.Close() })()
	s := &session{nic: n, conn: conn}
	_ = conn.SetDeadline(time.Now().Add(setUpTime)) // a dead connection fails the read too
	exchange := perftest.Server(conn)
	var err error
	if s.mtu, err = exchange.Greet(n.settings.Load().MTU); err == nil {
		err = exchange.Serve(s.connect)
	}
	if err != nil && n.closing.Err() != nil {
		return // its queue pairs are still running as we stop
	}
	n.loop.Do(func(now units.Time) { s.end(now, err == nil) })
	if peer := addressOf(conn.RemoteAddr()); err != nil {
		n.note("the client at %v did not finish: %v", peer, err)
	} else {
		n.note("the client at %v has finished", peer)
	}
}

// connect gives the client a queue pair.
func (s *session) connect(theirs perftest.Key) (mine perftest.Key, err error) {
	n := s.nic
	if len(s.flows) == 0 || s.path.Dst != theirs.GID {
		if s.path, err = n.path(n.closing, s.localFor(theirs.GID), theirs.GID, s.mtu, wire.MAC{}); err != nil {
			return mine, err
		}
	}
	if len(s.flows) == 0 {
		// A test lasts as long as it likes; TCP's keep-alive finds a host that has gone.
		_ = s.conn.SetDeadline(time.Time{})
		n.note("a client at %v has connected, with an MTU of %d", theirs.GID, s.mtu)
	}
	n.loop.Do(func(now units.Time) {
		switch {
		case len(n.flows) >= maxQPs && n.running() >= maxQPs:
			err = fmt.Errorf("the server has %d queue pairs open, which is its limit", maxQPs)
			return
		case n.made == maxMade:
			err = errors.New("the server has used up its queue pair numbers; start it again")
			return
		}
		f := n.newFlow(s.path.Src.IP())
		f.connect(now, theirs, nic.QPConfig{Path: s.path, MTU: s.mtu, Message: s.mtu, OnData: f.heard})
		s.flows, mine = append(s.flows, f), f.key
	})
	return mine, err
}

// localFor is the address that was dialled, unless the client's GID is of another kind and we have one like it.
func (s *session) localFor(gid wire.Addr) netip.Addr {
	dialled, peer := addressOf(s.conn.LocalAddr()), gid.IP()
	for _, a := range append([]netip.Addr{dialled}, s.nic.addresses...) {
		if s.nic.has(a) && a.Is4() == peer.Is4() && a.IsLinkLocalUnicast() == peer.IsLinkLocalUnicast() {
			return a
		}
	}
	return s.nic.addresses[0]
}

func (s *session) end(now units.Time, finished bool) {
	state := watch.Abandoned
	if finished {
		state = watch.Finished
	}
	for _, f := range s.flows {
		f.end(now, state)
	}
	s.nic.forgetEnded()
}
