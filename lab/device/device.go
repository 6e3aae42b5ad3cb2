// Package device runs one switch or one NIC on existing interfaces, in real time.
package device

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/internal/host/live"
	"rocelab/lab/internal/host/netdev"
	"rocelab/lab/internal/host/roster"
	"rocelab/lab/scenario"
	"rocelab/lab/watch"
)

// Realtime says how a model is kept to the wall clock on real interfaces.
type Realtime struct {
	// Dilate slows the clock this many times; zero means 1.
	Dilate float64
	// CPU, if set, is the one that the forwarding thread keeps to.
	CPU *int
	// BusyPoll spins, and runs the driver from the same thread, instead of sleeping.
	BusyPoll bool
	// Force takes an interface that carries the default route or another XDP program.
	Force bool
	// Capture, if set, takes a pcapng file with emulated times.
	Capture io.Writer
}

// base is a model on interfaces.
type base struct {
	world   *link.World
	loop    *live.Loop
	ports   []*netdev.Port
	loan    *roster.Loan
	verb    string
	link    scenario.Link
	seed    uint64
	options live.Options
	// warnings are about the interfaces. advice is about the settings, and belongs to the loop.
	warnings, advice []string
}

// open takes the interfaces, under a name if it has one, and leaves the loop for the caller to start.
func (b *base) open(verb, name string, s *scenario.Scenario, o Realtime, names []string, adjust func(*netdev.Options)) (err error) {
	b.verb, b.link, b.seed, b.options = verb, s.Link, s.Seed, live.Options(o)
	b.world = link.NewWorld(s.Link.Rate*units.Rate(len(names)), s.Seed)
	if b.loop, err = live.New(b.world, live.Endless{Clock: b.world.Clock}, b.options); err != nil {
		return err
	}
	var interfaces []netdev.Interface
	for _, name := range names {
		interfaces = append(interfaces, netdev.Interface{Name: name})
	}
	options := b.options.PortOptions()
	if adjust != nil {
		adjust(&options)
	}
	if b.loan, err = roster.Borrow(cmp.Or(name, verb), names...); err != nil {
		return err
	}
	if b.ports, err = netdev.TakeAll(interfaces, options); err != nil {
		return errors.Join(err, b.release())
	}
	b.warnings = append(netdev.Warnings(b.ports...), b.loan.Warnings...).Lines()
	return nil
}

// release puts the interfaces back as they were.
func (b *base) release() error { return b.loan.End(netdev.CloseAll(b.ports)) }

// snapshot adds the warnings to what fill reads.
func (b *base) snapshot(fill func(now units.Time, s *watch.Snapshot)) (*watch.Snapshot, error) {
	return b.loop.Snapshot(func(now units.Time, s *watch.Snapshot) {
		fill(now, s)
		s.Emulator.Warnings = slices.Concat(b.advice, b.warnings, s.Emulator.Warnings)
	})
}

func (b *base) linkConfig(port *netdev.Port) link.PortConfig {
	return link.PortConfig{Name: port.Name(), MAC: port.MAC(), Rate: b.link.Rate, Delay: b.link.Delay}
}

func (b *base) attachment(port *netdev.Port) plan.Attachment {
	return plan.Attachment{Link: b.link, PeerResponse: live.Reaction(b.options.Dilate), Largest: live.Largest(port)}
}

func (b *base) sameLink(s *scenario.Scenario) error {
	if s.Link != b.link {
		return fmt.Errorf("link.rate and link.delay are %v and %v for as long as it runs; start again to change them", b.link.Rate, b.link.Delay)
	}
	return nil
}

// passedOver names the keys that have no effect: all but these and the seed, and that too if a reload has changed it.
func (b *base) passedOver(s *scenario.Scenario, used ...string) []string {
	warnings := live.PassedOver(s, b.verb, slices.Concat(used, []string{"seed", "duration"})...) // Advice speaks of duration
	if s.Seed != b.seed {
		warnings = append(warnings, fmt.Sprintf("seed is %d for as long as it runs; start again to change it", b.seed))
	}
	return warnings
}
