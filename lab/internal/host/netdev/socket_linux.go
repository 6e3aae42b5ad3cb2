package netdev

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"time"

	"golang.org/x/sys/unix"

	"rocelab/dataplane/wire"
)

// socketRoom holds some 50,000 frames of 1 KB, since the kernel doubles it.
const socketRoom = 64 << 20

func (s *Socket) open() (err error) {
	if s.fd, err = unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0); err != nil {
		return fmt.Errorf("open a packet socket: %w", err)
	}
	s.undo = append(s.undo, func() error { return unix.Close(s.fd) })
	// In a user namespace only the system's limit is to be had, and what overflows is counted.
	// Over a veth, a frame that was sent counts against the socket for as long as it waits in a qdisc beyond.
	for forced, limited := range map[int]int{unix.SO_RCVBUFFORCE: unix.SO_RCVBUF, unix.SO_SNDBUFFORCE: unix.SO_SNDBUF} {
		if unix.SetsockoptInt(s.fd, unix.SOL_SOCKET, forced, socketRoom) != nil {
			_ = unix.SetsockoptInt(s.fd, unix.SOL_SOCKET, limited, socketRoom)
		}
	}
	all := binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, unix.ETH_P_ALL))
	if err := errors.Join(
		unix.SetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_TIMESTAMPNS_NEW, 1),
		unix.SetsockoptInt(s.fd, unix.SOL_PACKET, unix.PACKET_AUXDATA, 1),
		unix.SetsockoptInt(s.fd, unix.SOL_PACKET, unix.PACKET_IGNORE_OUTGOING, 1),
		// Past the qdisc, a frame leaves when it is sent, or is refused.
		unix.SetsockoptInt(s.fd, unix.SOL_PACKET, unix.PACKET_QDISC_BYPASS, 1),
		// A frame for the wrong MAC is evidence.
		unix.SetsockoptPacketMreq(s.fd, unix.SOL_PACKET, unix.PACKET_ADD_MEMBERSHIP, &unix.PacketMreq{Ifindex: int32(s.index), Type: unix.PACKET_MR_PROMISC}),
		unix.Bind(s.fd, &unix.SockaddrLinklayer{Ifindex: s.index, Protocol: all}),
	); err != nil {
		return fmt.Errorf("set up a packet socket: %w", err)
	}
	// With nothing on RoCEv2's port, the stack would answer with ICMP. If that fails, the port is taken or the IP version is off.
	for _, network := range []string{"udp4", "udp6"} {
		config := net.ListenConfig{Control: OnInterface(s.name)}
		if sink, err := config.ListenPacket(context.Background(), network, fmt.Sprint(":", wire.RoCEPort)); err == nil {
			s.undo = append(s.undo, sink.Close)
		}
	}
	return nil
}

// Send sends a frame, without FCS, or counts it as lost.
func (s *Socket) Send(frame []byte) {
	if _, err := unix.Write(s.fd, frame); err != nil {
		s.unsent++
	}
}

// Receive returns the next frame and when it came, or nil if none waits. Its bytes are valid until the next call.
func (s *Socket) Receive() (frame []byte, at time.Time) {
	n, controls, _, _, err := unix.Recvmsg(s.fd, s.buffer[vlanTag:], s.control[:], 0)
	if err != nil {
		return nil, at // Lost tells of a link that is down
	}
	const macs = 12
	frame, native := s.buffer[vlanTag:][:n], binary.NativeEndian
	if n < macs+2 || frame[macs] != 0x08 && frame[macs] != 0x86 { // neither IPv4, ARP nor IPv6
		s.others++
	}
	for rest := s.control[:controls]; len(rest) > 0; {
		var header unix.Cmsghdr
		var data []byte
		switch header, data, rest, _ = unix.ParseOneSocketControlMessage(rest); {
		case header.Level == unix.SOL_SOCKET && header.Type == unix.SO_TIMESTAMPNS_NEW:
			at = time.Unix(int64(native.Uint64(data)), int64(native.Uint64(data[8:])))
		case header.Level == unix.SOL_PACKET && header.Type == unix.PACKET_AUXDATA && native.Uint32(data)&unix.TP_STATUS_VLAN_VALID != 0:
			// The kernel takes a tag off, and gives it in struct tpacket_auxdata.
			const tci, tpid = 16, 18
			frame = s.buffer[:vlanTag+n]
			copy(frame, frame[vlanTag:][:macs])
			binary.BigEndian.PutUint16(frame[macs:], native.Uint16(data[tpid:]))
			binary.BigEndian.PutUint16(frame[macs+2:], native.Uint16(data[tci:]))
		}
	}
	return frame, at
}

// Wait sleeps until a frame may be waiting or the timeout has passed.
func (s *Socket) Wait(timeout time.Duration) {
	PollerOf(s).Wait(timeout)
}

// PollerOf watches these sockets.
func PollerOf(sockets ...*Socket) *Poller {
	w := new(Poller)
	for _, s := range sockets {
		w.fds = append(w.fds, unix.PollFd{Fd: int32(s.fd), Events: unix.POLLIN})
	}
	return w
}

// overflowed counts the frames that found the socket full since the last call.
func (s *Socket) overflowed() (frames uint64, _ error) {
	stats, err := unix.GetsockoptTpacketStats(s.fd, unix.SOL_PACKET, unix.PACKET_STATISTICS)
	if err != nil {
		return 0, fmt.Errorf("%s: read its socket's losses: %w", s.name, err)
	}
	return uint64(stats.Drops), nil
}
