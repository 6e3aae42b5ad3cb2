package pairing_test

import (
	"fmt"
	"net/netip"

	"rocelab/dataplane/wire"
	"rocelab/nic/pairing"
)

// A WRITE names only the queue pair that it goes to. Its ACK shows which one it came from.
func Example() {
	a, b := wire.AddrFrom(netip.MustParseAddr("10.0.0.1")), wire.AddrFrom(netip.MustParseAddr("10.0.0.2"))
	write := wire.Packet{Kind: wire.RoCE, SrcIP: a, DstIP: b, Opcode: wire.WriteOnly, DestQP: 34, PSN: 1000}
	ack := wire.Packet{Kind: wire.RoCE, SrcIP: b, DstIP: a, Opcode: wire.Acknowledge, DestQP: 17, PSN: 1000, AETH: wire.AETH{Syndrome: wire.Ack}}

	table := pairing.New(pairing.Options{Complete: true})
	fmt.Println("known from the WRITE:", table.Observe(&write, nil).Known)
	table.Observe(&ack, nil)
	fmt.Printf("a CNP about it must name queue pair %d\n", table.Lookup(pairing.FlowOf(&write)).SrcQP)
	// Output:
	// known from the WRITE: false
	// a CNP about it must name queue pair 17
}
