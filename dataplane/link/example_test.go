package link_test

import (
	"fmt"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

// station sends its frames in priority 3, and prints those that it receives.
type station struct {
	link.Port
	pool *link.Pool
	left int
}

func (s *station) Next(now units.Time, paused wire.PrioritySet) (*link.Frame, units.Time) {
	if s.left == 0 || paused.Has(3) {
		return nil, units.Never
	}
	s.left--
	f := s.pool.Get()
	f.Packet = wire.Packet{Length: 1250 - wire.FCS - wire.Gap}
	return f, now
}

func (s *station) Receive(now units.Time, f *link.Frame) {
	fmt.Println("a frame at", now.Approx())
	s.pool.Put(f)
}

// A device of your own obeys PFC through its port. Each frame here lasts 1 us.
func Example() {
	world := link.NewWorld(20*units.Gbps, 1)
	sender, receiver := &station{pool: world.Pool, left: 3}, &station{pool: world.Pool}
	for _, s := range []*station{sender, receiver} {
		s.Init(world.Device(nil), s, link.PortConfig{Rate: 10 * units.Gbps, Delay: units.Microsecond})
		s.SetPFC(0, link.PFC{Obey: wire.Priority(3).Set()})
	}
	link.Connect(&sender.Port, &receiver.Port)

	sender.Wake(0)
	receiver.SendPause(0, wire.Priority(3).Set(), 1000, false)
	world.Clock.RunUntil(units.Millisecond)
	fmt.Println("paused for", sender.Counters(world.Clock.Now()).Paused[3])
	// Output:
	// a frame at 2 us
	// a frame at 3 us
	// a frame at 54.3 us
	// paused for 51.2us
}

func ExampleHeadroom() {
	const cable = 300 * 5 * units.Nanosecond // 300 m
	fmt.Println(link.Headroom(100*units.Gbps, 2*cable, 4174, 1).Approx())
	// Output: 50.2 KB
}
