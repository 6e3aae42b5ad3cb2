package e2e

import (
	"bytes"
	"cmp"
	"net"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"golang.org/x/sys/unix"
)

// Traffic classes of DSCP 26.
const (
	markNotECT = 26 << 2
	markECT0   = markNotECT | 2
	markCE     = markNotECT | 3
)

// markFrame is a UDP frame to port 4791 as gopacket builds it. A VLAN of zero leaves it untagged.
func markFrame(t testing.TB, to string, vlan uint16, class uint8, size int) []byte {
	address := net.ParseIP(to)
	kind, headers := layers.EthernetTypeIPv6, 14+40+8
	var ip interface {
		gopacket.NetworkLayer
		gopacket.SerializableLayer
	} = &layers.IPv6{Version: 6, TrafficClass: class, NextHeader: layers.IPProtocolUDP, HopLimit: 64, SrcIP: net.ParseIP("fd00::1"), DstIP: address}
	if address.To4() != nil {
		kind, headers = layers.EthernetTypeIPv4, 14+20+8
		ip = &layers.IPv4{Version: 4, TOS: class, Id: 77, TTL: 64, Protocol: layers.IPProtocolUDP, SrcIP: net.IP{10, 0, 0, 1}, DstIP: address}
	}
	eth := &layers.Ethernet{SrcMAC: net.HardwareAddr{2, 0, 0, 0, 0, 1}, DstMAC: net.HardwareAddr{2, 0, 0, 0, 0, 2}, EthernetType: kind}
	stack := []gopacket.SerializableLayer{eth}
	if vlan != 0 {
		eth.EthernetType, headers = layers.EthernetTypeDot1Q, headers+4
		stack = append(stack, &layers.Dot1Q{Priority: 3, VLANIdentifier: vlan, Type: kind})
	}
	udp := &layers.UDP{SrcPort: 49152, DstPort: 4791}
	Check(t, udp.SetNetworkLayerForChecksum(ip))
	out := gopacket.NewSerializeBuffer()
	Check(t, gopacket.SerializeLayers(out, gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true},
		append(stack, ip, udp, gopacket.Payload(bytes.Repeat([]byte{4, 5, 6}, size)[:size-headers]))...))
	return out.Bytes()
}

// markRig is two hosts, 10.0.0.1 and 10.0.0.2, behind ports p1 and p2 of a third node.
type markRig struct {
	t            *testing.T
	middle, a, b *Node
}

func newMarkRig(t *testing.T, mtu int) markRig {
	t.Parallel()
	n := NewNode(t)
	r := markRig{t, n, n.Host("p1", mtu, "10.0.0.1/24"), n.Host("p2", mtu, "10.0.0.2/24")}
	for _, host := range []*Node{r.a, r.b} {
		host.Shell("echo 1 >/proc/sys/net/ipv6/conf/eth0/disable_ipv6")
	}
	return r
}

func (r markRig) start(args ...string) *Process {
	r.t.Helper()
	return r.middle.Start(append([]string{"mark", "--port", "p1", "--port", "p2", "--json"}, args...)...)
}

// markSocket is a raw socket on a host's eth0.
type markSocket struct {
	t  *testing.T
	fd int
}

func (r markRig) socket(host *Node) markSocket {
	s := markSocket{t: r.t}
	Check(r.t, host.Do(func() error {
		eth0, err := net.InterfaceByName("eth0")
		if err != nil {
			return err
		}
		if s.fd, err = unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_CLOEXEC, 0); err != nil {
			return err
		}
		r.t.Cleanup(func() { unix.Close(s.fd) })
		return cmp.Or(
			unix.Bind(s.fd, &unix.SockaddrLinklayer{Protocol: unix.ETH_P_ALL << 8, Ifindex: eth0.Index}),
			unix.SetsockoptInt(s.fd, unix.SOL_PACKET, unix.PACKET_AUXDATA, 1))
	}))
	return s
}

func (s markSocket) send(frame []byte) {
	s.t.Helper()
	_, err := unix.Write(s.fd, frame)
	Check(s.t, err)
}

// receive returns the next frame, with the VLAN tag that the kernel took out put back.
func (s markSocket) receive() []byte {
	s.t.Helper()
	frame, control := make([]byte, 10_000), make([]byte, 100)
	for deadline := time.Now().Add(Patience); time.Now().Before(deadline); {
		n, controlLen, _, _, err := unix.Recvmsg(s.fd, frame, control, unix.MSG_DONTWAIT)
		if err != nil {
			_, _ = unix.Poll([]unix.PollFd{{Fd: int32(s.fd), Events: unix.POLLIN}}, 100)
			continue
		}
		messages, err := unix.ParseSocketControlMessage(control[:controlLen])
		Check(s.t, err)
		// struct tpacket_auxdata, little-endian: the status comes first, and the tag at byte 16.
		if aux := messages[0].Data; aux[0]&unix.TP_STATUS_VLAN_VALID != 0 {
			return slices.Concat(frame[:12], []byte{aux[19], aux[18], aux[17], aux[16]}, frame[12:n])
		}
		return frame[:n]
	}
	s.t.Fatal("no frame came")
	return nil
}

// openTap takes the place of a guest on a tap of the middle node.
func (r markRig) openTap(name string) (tap *os.File) {
	Check(r.t, r.middle.Do(func() error {
		fd, err := unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		request, _ := unix.NewIfreq(name)
		request.SetUint16(unix.IFF_TAP | unix.IFF_NO_PI)
		err = unix.IoctlIfreq(fd, unix.TUNSETIFF, request)
		tap = os.NewFile(uintptr(fd), name)
		return err
	}))
	r.t.Cleanup(func() { tap.Close() })
	Check(r.t, tap.SetDeadline(time.Now().Add(Patience)))
	return tap
}
