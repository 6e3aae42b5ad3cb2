package rocelayers_test

import (
	"fmt"
	"log"
	"net"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"

	"rocelab/dataplane/wire"
	"rocelab/dataplane/wire/rocelayers"
)

// Build a CNP with gopacket, and read it back.
func Example() {
	buffer := gopacket.NewSerializeBuffer()
	err := gopacket.SerializeLayers(buffer, gopacket.SerializeOptions{FixLengths: true},
		&layers.Ethernet{SrcMAC: net.HardwareAddr{2, 0, 0, 0, 0, 2}, DstMAC: net.HardwareAddr{2, 0, 0, 0, 0, 1}, EthernetType: layers.EthernetTypeIPv4},
		&layers.IPv4{Version: 4, TTL: 64, Protocol: layers.IPProtocolUDP, SrcIP: net.IP{10, 0, 0, 2}, DstIP: net.IP{10, 0, 0, 1}},
		&layers.UDP{DstPort: wire.RoCEPort},
		&rocelayers.BTH{Opcode: wire.CNP, PKey: 0xffff, BECN: true, DestQP: 0x100},
		&rocelayers.CNP{},
	)
	if err == nil {
		err = rocelayers.SetICRC(buffer.Bytes())
	}
	if err != nil {
		log.Fatal(err)
	}

	packet := rocelayers.NewPacket(buffer.Bytes(), layers.LayerTypeEthernet, gopacket.Default)
	bth := packet.Layer(rocelayers.LayerTypeBTH).(*rocelayers.BTH)
	fmt.Printf("%v of %d bytes for QP %#x; the ICRC holds: %t\n", bth.Opcode, len(packet.Data()), bth.DestQP, wire.CheckICRC(packet.Data()))
	// Output: CNP of 74 bytes for QP 0x100; the ICRC holds: true
}
