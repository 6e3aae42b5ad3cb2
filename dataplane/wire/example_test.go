package wire_test

import (
	"fmt"
	"log"
	"net/netip"

	"rocelab/dataplane/wire"
)

// A switch may mark a frame without touching its ICRC, and may change nothing else.
func Example() {
	sent := wire.Packet{
		Kind: wire.RoCE, IPVersion: 4, TTL: 64, Class: wire.NewTrafficClass(26, wire.ECT0),
		SrcIP: wire.AddrFrom(netip.MustParseAddr("10.0.0.1")), DstIP: wire.AddrFrom(netip.MustParseAddr("10.0.0.2")),
		SrcPort: 49152, DstPort: wire.RoCEPort, Opcode: wire.WriteMiddle, DestQP: 0x200, PSN: 7, Payload: 1024,
	}
	frame := make([]byte, sent.Size())
	sent.Encode(frame)

	var p wire.Packet
	if err := p.Decode(frame); err != nil {
		log.Fatal(err)
	}
	fmt.Println(p.Length, "bytes to", p.DstIP, "with PSN", p.PSN)

	p.Class = wire.NewTrafficClass(p.Class.DSCP(), wire.CE)
	p.Patch(frame)
	fmt.Println("marked, the ICRC holds:", wire.CheckICRC(frame))
	frame[100]++
	fmt.Println("damaged, the ICRC holds:", wire.CheckICRC(frame))
	// Output:
	// 1082 bytes to 10.0.0.2 with PSN 7
	// marked, the ICRC holds: true
	// damaged, the ICRC holds: false
}

func ExampleQuanta_Time() {
	fmt.Println(wire.Quanta(65535).Time(100e9).Approx())
	// Output: 336 us
}
