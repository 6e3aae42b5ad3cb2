package perftest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"time"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/host/netdev"
)

// Terms is what we bring to an exchange with one peer, whichever end it is.
type Terms struct {
	Interface string
	Peer      netip.Addr
	MTU       units.Bytes
	// Key gives our end of the i-th queue pair, of at most MostQPs.
	Key     func(i int) Key
	MostQPs int
}

// Meeting is an exchange that has got as far as the data.
type Meeting struct {
	Mine, Theirs []Key
	MTU          units.Bytes
	// Ended is closed when the peer finishes or leaves.
	Ended <-chan struct{}
	conn  net.Conn
}

// Close hangs up. perftest takes that for an error, which is the only way to end one that runs for ever.
func (m *Meeting) Close() { _ = m.conn.Close() }

// Meet listens for the peer and dials it, until one of the two succeeds or ctx ends.
// It calls listening once a client can connect. A server is offered one queue pair.
func Meet(ctx context.Context, t Terms, listening func()) (*Meeting, error) {
	conn, dialled, err := t.connect(ctx, listening)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	m := &Meeting{conn: conn}
	if dialled {
		err = m.offer(t)
	} else {
		err = m.serve(t)
	}
	if err != nil {
		m.Close()
		return nil, fmt.Errorf("setting up queue pairs with %v: %w", t.Peer, cmp.Or(ctx.Err(), err))
	}
	return m, nil
}

func (t Terms) connect(ctx context.Context, listening func()) (conn net.Conn, dialled bool, err error) {
	network, control := "tcp6", netdev.OnInterface(t.Interface)
	if t.Peer.Is4() {
		network = "tcp4"
	}
	listener, err := (&net.ListenConfig{Control: control}).Listen(ctx, network, fmt.Sprint(":", Port))
	if err != nil {
		return nil, false, fmt.Errorf("%w; stop what listens there, or use fixed pairs", err)
	}
	listening()
	seeking, stop := context.WithCancel(ctx)
	defer stop()
	context.AfterFunc(seeking, func() { _ = listener.Close() })
	var first sync.Once
	found := func(c net.Conn, byDialling bool) {
		if first.Do(func() { conn, dialled = c, byDialling }); conn != c {
			_ = c.Close()
		}
		stop()
	}
	const again = 100 * time.Millisecond
	var seekers sync.WaitGroup
	seekers.Go(func() {
		for seeking.Err() == nil {
			if c, err := listener.Accept(); err != nil {
				time.Sleep(again / 10)
			} else if c.RemoteAddr().(*net.TCPAddr).AddrPort().Addr().Unmap().WithZone("") == t.Peer {
				found(c, false)
			} else {
				_ = c.Close()
			}
		}
	})
	for dialer := (net.Dialer{Control: control}); seeking.Err() == nil; {
		if c, err := dialer.DialContext(seeking, network, netip.AddrPortFrom(t.Peer, Port).String()); err == nil {
			found(c, true)
		}
		select {
		case <-seeking.Done():
		case <-time.After(again):
		}
	}
	if seekers.Wait(); conn == nil {
		return nil, false, ctx.Err()
	}
	return conn, dialled, nil
}

func (m *Meeting) offer(t Terms) (err error) {
	c := Client(m.conn)
	if m.MTU, err = c.Greet(t.MTU); err != nil {
		return err
	}
	m.Mine = []Key{t.Key(0)}
	if m.Theirs, err = c.Offer(m.Mine); errors.Is(err, ErrCount) {
		return errors.New("a server is offered one queue pair, and it has more; leave out its -q, or run it as the client")
	} else if err != nil {
		return err
	}
	ended := make(chan struct{})
	m.Ended = ended
	go func() {
		<-c.Broken()
		close(ended)
	}()
	return nil
}

func (m *Meeting) serve(t Terms) (err error) {
	c := Server(m.conn)
	if m.MTU, err = c.Greet(t.MTU); err != nil {
		return err
	}
	named, ended := make(chan struct{}), make(chan struct{})
	var complete bool
	var failure error
	m.Ended, c.OnRepeat = ended, sync.OnceFunc(func() {
		complete = true
		close(named)
	})
	go func() {
		defer close(ended)
		failure = c.Serve(func(theirs Key) (Key, error) {
			if complete || len(m.Mine) == t.MostQPs {
				return Key{}, fmt.Errorf("it has too many queue pairs; use up to %d", t.MostQPs)
			}
			m.Mine, m.Theirs = append(m.Mine, t.Key(len(m.Mine))), append(m.Theirs, theirs)
			return m.Mine[len(m.Mine)-1], nil
		})
	}()
	select {
	case <-named:
		return nil
	case <-ended:
		return cmp.Or(failure, ErrLeft)
	}
}
