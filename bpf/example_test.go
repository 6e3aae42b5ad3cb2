package bpf_test

import (
	"fmt"
	"log"
	"net"
	"time"

	"rocelab/bpf"
	"rocelab/dataplane/xsk"
)

// This takes the next frame that arrives on p1. It needs root.
func ExampleSteer() {
	p1, err := net.InterfaceByName("p1")
	if err != nil {
		log.Fatal(err)
	}
	steer, err := bpf.NewSteer(bpf.SteerOptions{})
	if err != nil {
		log.Fatal(err)
	}
	defer steer.Close()
	socket, err := xsk.Open(p1.Index, xsk.Options{Copy: true})
	if err != nil {
		log.Fatal(err)
	}
	defer socket.Close()
	if err := steer.SetSocket(0, socket.FD()); err != nil {
		log.Fatal(err)
	}
	attachment, err := steer.Attach(p1.Index)
	if err != nil {
		log.Fatal(err)
	}
	defer attachment.Close()

	frame := socket.Receive()
	for ; frame == nil; frame = socket.Receive() {
		time.Sleep(time.Millisecond)
	}
	fmt.Printf("%d bytes of EtherType %#x\n", len(frame), frame[12:14])
}
