package netdev

import (
	"cmp"
	"errors"
	"sync"
	"syscall"
)

// Link is the state of an interface. The counts are since we began to use it.
type Link struct {
	// Up is true if frames can pass, and Gone if the interface was deleted or moved.
	Up, Gone bool
	// Downs is how often it lost its carrier.
	Downs uint64
	// Missed is the frames that a NIC dropped for want of receive buffers.
	Missed uint64
	// Refused is more of the same, where the driver counts them together with
	// the frames that the host's stack had no use for.
	Refused uint64
	// Sent is the frames that it sent, and Unsent those that the driver dropped on their way out.
	Sent, Unsent uint64
}

// reading is an interface's counters as the kernel gives them.
type reading struct {
	up                              bool
	downs, missed, rxDropped        uint64
	txPackets, txFromMAC, txDropped uint64
}

// gauge follows one interface. Its counts outlive the interface, and a driver's reset.
type gauge struct {
	ns     *Namespace
	index  int
	driver driver

	mu          sync.Mutex
	last, total reading
	gone        bool
}

// start sets the counts to zero. Call it inside the namespace.
func (g *gauge) start() (up bool, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.last, err = readInterface(g.index, g.driver)
	g.total = reading{}
	return g.last.up, err
}

// Link reads the interface's state. It may be called from any goroutine.
func (g *gauge) Link() (Link, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	var now reading
	var err error
	if !g.gone {
		err = g.ns.Do(func() (err error) {
			now, err = readInterface(g.index, g.driver)
			return err
		})
	}
	switch {
	case errors.Is(err, syscall.ENODEV):
		if g.last.up {
			g.total.downs++
		}
		g.last.up, g.gone, err = false, true, nil
	case err == nil && !g.gone:
		g.advance(now)
	}
	return g.link(), err
}

func (g *gauge) advance(now reading) {
	add := func(total *uint64, was, is uint64) {
		if is < was {
			was = 0 // some drivers zero their counters on a reset
		}
		*total += is - was
	}
	t, was := &g.total, g.last
	// A MAC that does not answer, as while the link is down, has not been reset.
	now.txFromMAC = cmp.Or(now.txFromMAC, was.txFromMAC)
	add(&t.downs, was.downs, now.downs)
	add(&t.missed, was.missed, now.missed)
	add(&t.rxDropped, was.rxDropped, now.rxDropped)
	add(&t.txPackets, was.txPackets, now.txPackets)
	add(&t.txFromMAC, was.txFromMAC, now.txFromMAC)
	add(&t.txDropped, was.txDropped, now.txDropped)
	g.last = now
}

func (g *gauge) link() Link {
	t := g.total
	link := Link{Up: g.last.up, Gone: g.gone, Downs: t.downs, Missed: t.missed, Sent: max(t.txPackets, t.txFromMAC), Unsent: t.txDropped}
	if g.driver.overrunsInDropped {
		link.Refused = t.rxDropped
	}
	return link
}

// CountsInjected reports whether Sent has every frame that a packet socket sends beside native redirects.
func (g *gauge) CountsInjected() bool { return !g.driver.injectedUncounted }

// Overruns is the frames that the NIC lost on their way in, given how many went on to the host's stack.
func (l Link) Overruns(passed uint64) uint64 { return l.Missed + l.Refused - min(passed, l.Refused) }
