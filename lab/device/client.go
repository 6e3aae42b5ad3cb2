package device

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"syscall"
	"time"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/host/netdev"
	"rocelab/lab/internal/host/perftest"
	"rocelab/lab/watch"
	"rocelab/nic"
)

// Transfer is what a client writes to its server.
type Transfer struct {
	// Server is a name or an address.
	Server string
	// Size is that of one message.
	Size units.Bytes
	// Iters is how many messages each queue pair sends; zero is until Stop.
	Iters int64
	QPs   int
	// Depth is how many messages a queue pair may have unacknowledged.
	Depth int
	// Rate caps each queue pair, counting all bytes on the wire. Zero is no cap.
	Rate units.Rate
}

const (
	maxMessage = 2 * units.GiB
	maxDepth   = 1 << 15
	// grace is how long a client that is stopped waits for its last ACKs, and then for the server's last words.
	grace = 3 * time.Second
	// dialTime allows for three lost SYNs.
	dialTime = 10 * time.Second
)

func (t *Transfer) check(fixed bool) error {
	switch {
	case t == nil:
	case t.Size < 1 || t.Size > maxMessage:
		return fmt.Errorf("--size %v: a message holds 1 byte to %v", t.Size, maxMessage)
	case !fixed && (t.QPs < 1 || t.QPs > maxQPs):
		return fmt.Errorf("--qp %d: use 1 to %d", t.QPs, maxQPs)
	case t.Depth < 1 || t.Depth > maxDepth:
		return fmt.Errorf("--tx-depth %d: use 1 to %d", t.Depth, maxDepth)
	case t.Rate < 0:
		return fmt.Errorf("--rate-limit %v: use a rate above zero", t.Rate)
	case t.Iters < 0 || t.Iters > int64(nic.Endless/t.Size):
		return fmt.Errorf("--iters %d: use 1 to %d, or 0 to send until stopped", t.Iters, int64(nic.Endless/t.Size))
	default:
		if host, port, err := net.SplitHostPort(t.Server); err == nil {
			return fmt.Errorf("%q has a port; give the address alone, as in '-p %s %s'", t.Server, port, host)
		}
	}
	return nil
}

func (n *NIC) has(a netip.Addr) bool { return slices.Contains(n.addresses, a) }

// client is one transfer.
type client struct {
	*Transfer
	nic *NIC
	// conn and exchange are nil with fixed pairs.
	conn     net.Conn
	exchange *perftest.Conn
	// flows and open belong to the loop, which closes ended when none is open.
	flows []*flow
	open  int
	ended chan struct{}
}

func (n *NIC) dial(ctx context.Context, t *Transfer) error {
	if a, err := netip.ParseAddr(t.Server); err == nil && n.has(a.Unmap().WithZone("")) {
		return fmt.Errorf("%s is the address of %s itself; give that of the server, or none to be one", t.Server, n.iface.Name)
	}
	dialer := net.Dialer{Control: netdev.OnInterface(n.iface.Name), Timeout: dialTime}
	server, deadline := net.JoinHostPort(t.Server, strconv.Itoa(int(n.options.TCPPort))), time.Now().Add(dialTime)
	conn, err := dialer.DialContext(ctx, "tcp", server)
	// ARP gives up after three seconds, and a link may take longer to come back once XDP is attached.
	for errors.Is(err, syscall.EHOSTUNREACH) && time.Now().Before(deadline) {
		time.Sleep(100 * time.Millisecond)
		conn, err = dialer.DialContext(ctx, "tcp", server)
	}
	var failure net.Error
	switch {
	case err == nil:
	case ctx.Err() != nil:
		return fmt.Errorf("%s had not answered yet: %w", t.Server, ctx.Err())
	case errors.Is(err, syscall.ECONNREFUSED):
		return fmt.Errorf("%w; start 'rocelab nic --port IF' there first", err)
	case errors.As(err, &failure) && failure.Timeout():
		return fmt.Errorf("%s did not answer on %s in %v; check that ping reaches it, and if it does, run 'rocelab doctor' on the switch's ports", t.Server, n.iface.Name, dialTime)
	default:
		return fmt.Errorf("%w; the server must be within reach of %s", err, n.iface.Name)
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	c := &client{Transfer: t, nic: n, conn: conn, exchange: perftest.Client(conn), open: t.QPs, ended: make(chan struct{})}
	if err := c.start(ctx); err != nil {
		conn.Close()
		return fmt.Errorf("setting up with the server at %s: %w", t.Server, cmp.Or(ctx.Err(), err))
	}
	n.sessions.Go(c.see)
	return nil
}

func (c *client) start(ctx context.Context) error {
	n, local := c.nic, addressOf(c.conn.LocalAddr())
	if !n.has(local) {
		return fmt.Errorf("the route there starts from %v, which is not on %s", local, n.iface.Name)
	}
	// Each queue pair takes two round trips.
	_ = c.conn.SetDeadline(time.Now().Add(setUpTime + time.Duration(c.QPs)*10*time.Millisecond))
	defer c.conn.SetDeadline(time.Time{})
	mtu, err := c.exchange.Greet(n.settings.Load().MTU)
	if err != nil {
		return err
	}
	var mine []perftest.Key
	n.loop.Do(func(units.Time) {
		for i := range c.QPs {
			c.flows = append(c.flows, n.newFlow(local))
			mine = append(mine, c.flows[i].key)
		}
	})
	theirs, err := c.exchange.Offer(mine)
	if errors.Is(err, perftest.ErrLeft) {
		return fmt.Errorf("%w; its own messages say why", err)
	} else if err != nil {
		return err
	}
	path, err := n.path(ctx, local, theirs[0].GID, mtu, wire.MAC{})
	if err != nil {
		return err
	}
	n.note("connected to %v, with an MTU of %d", theirs[0].GID, mtu)
	n.loop.Do(func(now units.Time) {
		for i, f := range c.flows {
			c.send(now, f, theirs[i], nic.QPConfig{Path: path, MTU: mtu})
		}
	})
	return nil
}

// send connects a flow, for which config has the path and the MTU, and starts its share of the transfer.
func (c *client) send(now units.Time, f *flow, theirs perftest.Key, config nic.QPConfig) {
	config.Op, config.Message, config.Rate = nic.Write, c.Size, c.Rate
	config.Window = int64(c.Depth) * int64((c.Size+config.MTU-1)/config.MTU)
	config.OnComplete = func(now units.Time) { c.end(now, f, watch.Finished) }
	config.OnFail = func(now units.Time) { c.end(now, f, watch.Failed) }
	f.connect(now, theirs, config)
	// An endless transfer is whole messages too.
	f.qp.Post(now, c.Size*cmp.Or(units.Bytes(c.Iters), nic.Endless/c.Size))
}

// see sees the transfer to its end, which is the NIC's too.
func (c *client) see() {
	if err := c.finish(); err != nil {
		c.nic.failure = fmt.Errorf("%w: %w", ErrTransfer, err)
	}
	if c.conn != nil {
		c.conn.Close()
	}
	c.nic.hangUp()
}

func (c *client) end(now units.Time, f *flow, state watch.QPState) {
	if f.qp == nil {
		return
	}
	f.end(now, state)
	if c.open--; c.open == 0 {
		close(c.ended)
	}
}

// finish waits for the end of the transfer, and tells the server.
func (c *client) finish() error {
	var lost error
	var broken <-chan error
	if c.exchange != nil {
		broken = c.exchange.Broken()
	}
	select {
	case <-c.ended:
	case err := <-broken:
		lost = fmt.Errorf("the server at %s did not stay to the end: %w", c.Server, cmp.Or(err, errors.New("it spoke out of turn")))
	case <-c.nic.closing.Done():
		c.drain()
	}
	var sent units.Bytes
	var took time.Duration
	states := map[watch.QPState]int{}
	c.nic.loop.Do(func(now units.Time) {
		for _, f := range c.flows {
			c.end(now, f, watch.Abandoned)
			states[f.row.State]++
			sent, took = sent+f.row.Bytes, max(took, time.Duration(*f.row.Ended-f.row.Began))
		}
	})
	switch {
	case lost != nil:
		return lost
	case states[watch.Failed] > 0:
		return fmt.Errorf("%d of %d queue pairs passed nic.retry_limit or were refused by the server", states[watch.Failed], len(c.flows))
	case states[watch.Abandoned] > 0:
		c.nic.note("warning: %d of %d queue pairs were abandoned with data that had not been acknowledged %v after the stop", states[watch.Abandoned], len(c.flows), grace)
		return nil // being stopped is no error
	case c.exchange == nil:
		return nil
	}
	_ = c.conn.SetDeadline(time.Now().Add(grace))
	if err := c.exchange.Report(c.Size, int64(sent/c.Size), took); err != nil {
		c.nic.note("warning: all data was acknowledged, but the server did not take the report: %v", err)
	}
	return nil
}

// drain sends no more than the messages that have been begun, and waits for their ACKs.
func (c *client) drain() {
	c.nic.loop.Do(func(now units.Time) {
		for _, f := range c.flows {
			if f.qp != nil {
				f.qp.Finish(now)
			}
		}
	})
	select {
	case <-c.ended:
	case <-c.nic.loop.Done():
	case <-time.After(grace):
	}
}
