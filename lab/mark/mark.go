// Package mark joins two existing interfaces inside XDP, and marks CE there as
// a switch port would. It queues nothing, so it runs at the kernel's speed.
package mark

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"rocelab/bpf"
	"rocelab/dataplane"
	"rocelab/dataplane/link"
	"rocelab/lab/internal/host/netdev"
	"rocelab/lab/internal/host/roster"
	"rocelab/lab/internal/host/steer"
	"rocelab/lab/scenario"
)

const (
	// The kernel may announce a lost carrier a second late, so links are polled.
	linkInterval   = 50 * time.Millisecond
	adviceInterval = time.Second
)

// Options says how to take the interfaces.
type Options struct {
	// Force takes an interface that carries the default route or another XDP program.
	Force bool
	// Name is what up.Down knows it by if it is killed; empty means "mark".
	Name string
}

// Marker is the program at work between two interfaces. It is a watch.Steerable.
type Marker struct {
	program *bpf.Marker
	ports   *roster.Pair
	native  bool
	began   time.Time
	names   []string
	helm    *steer.Helm
	// rearm tells the goroutine below that the next action may be due at another time.
	rearm chan struct{}
	// stop asks the goroutine that tends the links to end, and done says that it has.
	stop, done chan struct{}
	stopOnce   sync.Once

	mu       sync.Mutex
	settings *scenario.Scenario
	// clock times the actions, and cuts counts the link_down events in force.
	clock *link.Clock
	cuts  [2]int
	// counts is the last reading, with the peaks since the last Snapshot.
	counts   [2]bpf.MarkCounts
	links    [2]netdev.Link
	ledgers  [2]netdev.Ledger
	lost     [2]netdev.Losses
	advisers [2]adviser
	warnings []string
	ended    time.Time
	err      error
}

// Start takes two interfaces, and forwards between them until Stop or Close.
func Start(s *scenario.Scenario, interfaces []string, o Options) (*Marker, error) {
	if len(interfaces) != 2 {
		return nil, fmt.Errorf("mark joins 2 ports, not %d; give --port IF twice, or use 'rocelab switch' for more", len(interfaces))
	}
	s, err := s.OnPorts(interfaces)
	if err != nil {
		return nil, err
	}
	settings, err := settingsOf(s)
	if err != nil {
		return nil, err
	}
	m := &Marker{settings: s, names: slices.Clone(interfaces), stop: make(chan struct{}), done: make(chan struct{})}
	if m.ports, err = roster.ClaimPair(cmp.Or(o.Name, "mark"), [2]string(interfaces), o.Force); err != nil {
		return nil, err
	}
	if err := m.attach(settings); err != nil {
		if m.program != nil {
			defer m.program.Close()
		}
		return nil, errors.Join(err, m.ports.Release())
	}
	m.warn(m.ports.Warnings()...)
	m.takeHelm(s)
	go m.tend()
	return m, nil
}

func (m *Marker) attach(settings bpf.MarkSettings) (err error) {
	var ports [2]bpf.MarkPort
	for i, claim := range m.ports.Claims {
		ports[i] = bpf.MarkPort{Ifindex: claim.Index(), MaxFrame: claim.MaxFrame()}
		m.links[i].Up = true
	}
	if m.program, err = bpf.NewMarker(ports, settings); err != nil {
		return netdev.ExplainLoad(err)
	}
	m.began = time.Now()
	if m.native, err = netdev.Splice(m.ports.Claims, m.program); err != nil {
		return err
	}
	return m.readLinks()
}

// tend does the little that is left to userspace.
func (m *Marker) tend() {
	defer close(m.done)
	links, advice := time.NewTicker(linkInterval), time.NewTicker(adviceInterval)
	defer links.Stop()
	defer advice.Stop()
	due := time.NewTimer(time.Hour)
	defer due.Stop()
	for {
		step := m.readLinks
		select {
		case <-m.stop:
			return
		case <-links.C:
		case <-advice.C:
			step = m.advise
		case <-due.C:
		case <-m.rearm:
		}
		m.mu.Lock()
		m.catchUp()
		err := cmp.Or(m.err, step())
		m.err = err
		due.Reset(m.untilDue())
		m.mu.Unlock()
		if err != nil {
			return
		}
	}
}

func (m *Marker) readLinks() error {
	for i, claim := range m.ports.Claims {
		link, err := claim.Link()
		if err != nil {
			return err
		}
		changed := link.Up != m.links[i].Up
		if m.links[i] = link; changed {
			if err := m.showLinks(); err != nil {
				return err
			}
		}
		if link.Gone {
			m.warn(netdev.GoneWarning(claim.Name()))
		}
	}
	if err := m.readCounts(); err != nil {
		return err
	}
	for i, link := range m.links {
		known := netdev.Losses{RxDriver: link.Overruns(0)}
		known.TxDropped = link.Unsent
		m.lost[i] = m.ledgers[i].Enter(time.Now(), link, known, forwarded(&m.counts[i]))
	}
	return nil
}

// forwarded is the frames that the program has handed to the kernel for a port.
func forwarded(c *bpf.MarkCounts) uint64 {
	frames := c.Pauses + c.Resumes
	for _, q := range c.Queues {
		frames += q.SentFrames
	}
	return frames
}

// settle ends the forwarding, and waits until each frame has left or is counted as lost.
func (m *Marker) settle() error {
	// Taking the program off would reset many NICs, with frames still in their rings.
	err := cmp.Or(m.program.SetHalted(true), m.readCounts())
	m.ended = time.Now()
	netdev.Settle(func() bool {
		err = cmp.Or(err, m.readLinks())
		return err != nil || m.ledgers[0].Balanced() && m.ledgers[1].Balanced()
	})
	return err
}

func (m *Marker) readCounts() error {
	counts, err := m.program.Counts()
	if err != nil {
		return err
	}
	for i := range counts {
		counts[i].PeakBytes = max(counts[i].PeakBytes, m.counts[i].PeakBytes)
		if m.ended.IsZero() {
			continue
		}
		// The virtual queues drain on while the interfaces are put back, which is after the end.
		for prio := range counts[i].Queues {
			counts[i].Queues[prio].DepthBytes = m.counts[i].Queues[prio].DepthBytes
		}
	}
	m.counts = counts
	return nil
}

func (m *Marker) advise() error {
	err := m.readCounts()
	for i, claim := range m.ports.Claims {
		m.warn(m.advisers[i].advise(claim.Name(), &m.counts[i])...)
	}
	return err
}

func (m *Marker) warn(warnings ...string) {
	for _, w := range warnings {
		if !slices.Contains(m.warnings, w) {
			m.warnings = append(m.warnings, w)
		}
	}
}

// ECN is the marking that both ports do, in bytes.
func (m *Marker) ECN() dataplane.ECN {
	m.mu.Lock()
	defer m.mu.Unlock()
	return portOf(m.settings).ECN
}

// Done implements watch.Source.
func (m *Marker) Done() <-chan struct{} { return m.done }

// Stop implements watch.Source. It puts the interfaces back as they were.
func (m *Marker) Stop() error {
	m.stopOnce.Do(func() {
		close(m.stop)
		<-m.done
		m.mu.Lock()
		defer m.mu.Unlock()
		m.catchUp()
		// The links are read first, since putting them back may take them down.
		m.err = cmp.Or(m.err, m.settle(), m.ports.Release(), m.advise())
	})
	return m.err
}

// Close stops the marker and unloads its program.
func (m *Marker) Close() error {
	_ = m.Stop() // that error is Stop's to tell
	return m.program.Close()
}
