package xsk_test

import (
	"fmt"
	"log"
	"net"

	"rocelab/dataplane/xsk"
)

// This sends two frames. It needs root, and the interface p1. To receive, a socket
// also needs an XDP program that steers frames to it, as that of package bpf does.
func Example() {
	p1, err := net.InterfaceByName("p1")
	if err != nil {
		log.Fatal(err)
	}
	socket, err := xsk.Open(p1.Index, xsk.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer socket.Close()

	frame := make([]byte, 60)
	copy(frame, []byte{0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 2, 0, 0, 0, 0, 1, 0x88, 0xb5})
	socket.Send(frame)
	socket.Send(frame[:10])
	if err := socket.Flush(); err != nil {
		log.Print(err)
	}
	lost, _ := socket.Losses()
	fmt.Println(lost.TxDropped, "dropped,", lost.TxInvalid, "too short or long")
}
