package nic_test

import (
	"fmt"
	"net/netip"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/nic"
)

// Two NICs, back to back, move 1 MB over a link that loses one packet.
func Example() {
	world := link.NewWorld(200*units.Gbps, 1)
	config := nic.Config{QoS: link.DefaultQoS(), AckEvery: 16, Timeout: units.Millisecond, RetryLimit: 7}
	port := link.PortConfig{Rate: 100 * units.Gbps, Delay: units.Microsecond}
	a, b := nic.New(world, port, 0x100, config), nic.New(world, port, 0x200, config)
	link.Connect(&a.Port, &b.Port)
	lost := false
	a.SetTamper(func(f *link.Frame) (keep bool) {
		keep, lost = lost || f.PSN != 500, lost || f.PSN == 500
		return keep
	})

	ipA, ipB := wire.AddrFrom(netip.MustParseAddr("10.0.0.1")), wire.AddrFrom(netip.MustParseAddr("10.0.0.2"))
	sender, receiver := a.NewQP(), b.NewQP()
	receiver.Connect(nic.QPConfig{Path: nic.Path{Src: ipB, Dst: ipA}, Remote: sender.Number(), MTU: units.KiB, Message: 64 * units.KiB})
	sender.Connect(nic.QPConfig{
		Path: nic.Path{Src: ipA, Dst: ipB}, Remote: receiver.Number(), MTU: units.KiB, Message: 64 * units.KiB, Op: nic.Write,
		OnComplete: func(units.Time) { fmt.Println("acknowledged:", receiver.Counters().Delivered) },
	})
	sender.Post(0, units.MB)
	world.Clock.RunUntil(units.Second)
	fmt.Println("NAKs:", b.Counters().NaksSent, "timeouts:", a.Counters().Timeouts)
	// Output:
	// acknowledged: 1MB
	// NAKs: 1 timeouts: 0
}
