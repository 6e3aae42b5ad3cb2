package dataplane_test

import (
	"fmt"

	"rocelab/dataplane"
	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

// sink is a host that counts the marked frames that reach it.
type sink struct {
	link.Port
	pool   *link.Pool
	marked int
}

func (*sink) Next(units.Time, wire.PrioritySet) (*link.Frame, units.Time) { return nil, units.Never }

func (s *sink) Receive(_ units.Time, f *link.Frame) {
	if f.Class.ECN() == wire.CE {
		s.marked++
	}
	s.pool.Put(f)
}

// A burst of 100 frames of 1 KB meets a step at 20 KB. The first leaves at once, and
// the last 21 leave no more than the step behind them.
func Example() {
	world := link.NewWorld(200*units.Gbps, 1)
	config := &dataplane.PortConfig{QoS: link.DefaultQoS(), Lossy: dataplane.Lossy{Limit: dataplane.Limit{Alpha: 1}}}
	config.ECN.Curves[3] = dataplane.Curve{On: true, Kmin: 20 * units.KB, Kmax: 20 * units.KB}
	sw := dataplane.New(world, dataplane.Config{Buffer: units.MB, Forwarder: new(dataplane.Bridge)})
	in := sw.AddPort(link.PortConfig{Name: "in", Rate: 100 * units.Gbps}, config)
	out := sw.AddPort(link.PortConfig{Name: "out", Rate: 100 * units.Gbps}, config)
	host := &sink{pool: world.Pool}
	host.Init(world.Device(nil), host, out.Config())
	link.Connect(&out.Port, &host.Port)

	for range 100 {
		f := world.Pool.Get()
		f.Packet = wire.Packet{Length: 1000 - wire.FCS, IPVersion: 4, Class: wire.NewTrafficClass(26, wire.ECT0), DstMAC: wire.MAC{2}}
		in.Receive(0, f)
	}
	fmt.Println("queued:", out.Depth())
	world.Clock.RunUntil(units.Millisecond)
	fmt.Println("marked:", host.marked)
	// Output:
	// queued: 99KB
	// marked: 78
}

func ExampleCurve_At() {
	curve := dataplane.Curve{On: true, Kmin: 100 * units.KB, Kmax: 400 * units.KB, Pmax: 0.2}
	fmt.Println(curve.At(100*units.KB), curve.At(250*units.KB), curve.At(401*units.KB))
	// Output: 0% 10% 100%
}
