package netdev

import (
	"bytes"
	"errors"
	"net"
	"net/netip"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// drain reads until every frame sent is received or counted as lost.
func drain(t *testing.T, p *Port, sent uint64) (received uint64, s Stats) {
	t.Helper()
	for range 500 {
		for p.Receive() != nil {
			received++
		}
		if s = stats(t, p); received+s.Lost.Total() >= sent {
			break
		}
		p.Wait(10 * time.Millisecond)
	}
	return received, s
}

func TestEveryLostFrameIsCounted(t *testing.T) {
	for _, size := range []int{100, 4154} {
		a, b := pair(t, 4200)
		const sent = 1000
		for n := range sent {
			a.Send(numbered(n, size))
			check(t, a.Flush())
		}
		lostOnTheWay := stats(t, a).Lost.Total()
		received, s := drain(t, b, sent-lostOnTheWay)
		if received < defaultFrames || s.Lost.Total() == 0 || received+s.Lost.Total()+lostOnTheWay != sent {
			t.Errorf("%d bytes: %d received, and %+v", size, received, s)
		}
		a.Send(numbered(sent, size))
		check(t, a.Flush())
		if !bytes.Equal(await(b), numbered(sent, size)) {
			t.Errorf("%d bytes: the port did not recover", size)
		}
	}
}

func TestSendRefusesWhenFullAndCountsTheImpossible(t *testing.T) {
	a, b := pair(t, 1500)
	for _, size := range []int{0, 13, 1523} {
		a.Send(make([]byte, size))
	}
	// The socket has room for two VLAN tags, and a veth for one.
	a.Send(numbered(0, 1522))
	check(t, a.Flush())
	if lost := stats(t, a).Lost; lost.TxInvalid != 3 || lost.TxDropped != 1 {
		t.Errorf("lost %+v", lost)
	}
	for a.Send(numbered(0, 1514)) {
	}
	if a.Pending() != defaultFrames {
		t.Errorf("%d frames fit", a.Pending())
	}
	check(t, a.Flush())
	if received, _ := drain(t, b, defaultFrames); received != defaultFrames || a.Pending() != 0 {
		t.Errorf("%d received, %d pending", received, a.Pending())
	}
}

func TestNothingIsAllocatedPerFrame(t *testing.T) {
	a, b := pair(t, 4200)
	frames := [][]byte{numbered(0, 1082), numbered(1, 4154)}
	if n := testing.AllocsPerRun(200, func() {
		b.Wait(0)
		for _, frame := range frames {
			if !a.Send(frame) || a.Flush() != nil || await(b) == nil {
				t.Fatal("a frame was lost")
			}
		}
	}); n != 0 {
		t.Errorf("%v allocations a round", n)
	}
}

// udpFrom opens a socket of the kernel's stack, whose neighbour 10.0.0.2 needs no ARP.
func udpFrom(t *testing.T, ns *Namespace, port int) net.Conn {
	var conn net.Conn
	check(t, ns.Do(func() (err error) {
		conn, err = net.DialUDP("udp", nil, &net.UDPAddr{IP: net.IP{10, 0, 0, 2}, Port: port})
		return err
	}))
	t.Cleanup(func() { conn.Close() })
	return conn
}

func TestEveryQueueIsBound(t *testing.T) {
	host, ns := cable(t, Veth{A: End{Host: true}, Queues: 4})
	shell(t, host, `echo 1 >/proc/sys/net/ipv6/conf/a/disable_ipv6
		ip address add 10.0.0.1/24 dev a; ip neighbour add 10.0.0.2 lladdr 02:00:00:00:00:02 dev a`)
	p := open(t, ns, "b", Options{})
	const flows = 100
	for range flows {
		_, err := udpFrom(t, host, 9).Write([]byte("hashed to some queue"))
		check(t, err)
	}
	if received, s := drain(t, p, flows); received < flows || s.Lost.Total() != 0 || p.Mode().Queues != 4 {
		t.Errorf("%d of %d received on %d queues; %+v", received, flows, p.Mode().Queues, s)
	}
	if used := shell(t, ns, "ethtool -S b | grep -c 'xdp_redirect: [1-9]'"); used != "4\n" {
		t.Errorf("the flows fell on %s queues", used)
	}
}

func TestOnlyLeavesTheRestToTheStack(t *testing.T) {
	host, ns := cable(t, Veth{A: End{Host: true}, B: End{Host: true}})
	shell(t, host, "ip address add 10.0.0.1/24 dev a")
	shell(t, ns, "ip address add 10.0.0.2/24 dev b; ip route add default dev b")
	p := take(t, ns, "b", Options{Only: []netip.Addr{netip.MustParseAddr("10.0.0.2")}})
	var server net.PacketConn
	check(t, ns.Do(func() (err error) {
		server, err = net.ListenPacket("udp", ":4792")
		return err
	}))
	defer server.Close()

	message := []byte("sixteen bytes...")
	for _, port := range []int{4791, 4792} {
		_, err := udpFrom(t, host, port).Write(message)
		check(t, err)
	}
	check(t, server.SetDeadline(time.Now().Add(10*time.Second)))
	_, _, err := server.ReadFrom(make([]byte, 100))
	check(t, err)
	if frame := await(p); !bytes.HasSuffix(frame, message) || stats(t, p).Steered != 1 {
		t.Errorf("the port got % x; %+v", frame, stats(t, p))
	}
	if filter := shell(t, ns, "ip -d link show dev b; ip maddress show dev b"); !strings.Contains(filter, "01:80:c2:00:00:01") ||
		!strings.Contains(filter, "promiscuity 0") {
		t.Errorf("wanted PFC's address and no promiscuous mode:\n%s", filter)
	}
}

func TestTap(t *testing.T) {
	ns := namespace(t)
	shell(t, ns, "ip tuntap add name t0 mode tap; ip link set t0 mtu 4200 addrgenmode none")
	p := take(t, ns, "t0", Options{Frames: RealtimeFrames})
	if got := codes(Warnings(p)); len(got) != 1 || got[0] != "no-carrier" {
		t.Errorf("before anyone opens the tap: %v", got)
	}
	var guest *os.File
	check(t, ns.Do(func() error {
		fd, err := unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		request, _ := unix.NewIfreq("t0")
		request.SetUint16(unix.IFF_TAP | unix.IFF_NO_PI)
		err = unix.IoctlIfreq(fd, unix.TUNSETIFF, request)
		guest = os.NewFile(uintptr(fd), "tap")
		return err
	}))
	defer guest.Close()
	check(t, guest.SetDeadline(time.Now().Add(10*time.Second)))
	for _, size := range []int{60, 1082, 4154} {
		frame, got := numbered(size, size), make([]byte, 5000)
		_, err := guest.Write(frame)
		check(t, err)
		if !bytes.Equal(await(p), frame) {
			t.Errorf("%d bytes did not arrive", size)
		}
		p.Send(frame)
		check(t, p.Flush())
		if n, err := guest.Read(got); err != nil || !bytes.Equal(got[:n], frame) {
			t.Errorf("%d bytes did not leave: %v", size, err)
		}
	}
}

func TestBusyPoll(t *testing.T) {
	nsA, nsB := cable(t, Veth{})
	a, b := open(t, nsA, "a", Options{BusyPoll: true}), open(t, nsB, "b", Options{BusyPoll: true})
	if on, err := unix.GetsockoptInt(b.FDs()[0], unix.SOL_SOCKET, unix.SO_PREFER_BUSY_POLL); on != 1 {
		t.Errorf("the option is %d: %v", on, err)
	}
	for n := range 500 {
		a.Send(numbered(n, 100))
		check(t, a.Flush())
		if !bytes.Equal(await(b), numbered(n, 100)) {
			t.Fatalf("frame %d did not arrive", n)
		}
	}
}

func TestTheKernelIsSilent(t *testing.T) {
	t.Parallel()
	silent, _ := cable(t, Veth{})
	talking, _ := cable(t, Veth{A: End{Host: true}})
	// A host's end, made later, shows when the kernel would have spoken: a
	// listener report, an address probe, and a second later a router solicitation.
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		if c, err := ReadCounters(talking, "a"); c.TxFrames >= 3 {
			break
		} else if err != nil || time.Now().After(deadline) {
			t.Fatalf("the host's end sent %d frames: %v", c.TxFrames, err)
		}
	}
	if c, err := ReadCounters(silent, "a"); err != nil || c != (Counters{}) {
		t.Errorf("%+v, %v", c, err)
	}
}

func TestDoLeavesNoThreadBehind(t *testing.T) {
	ns := namespace(t)
	home, err := os.Readlink(threadNamespace)
	check(t, err)
	there, err := os.Readlink(ns.Path())
	check(t, err)
	var running sync.WaitGroup
	for range 50 {
		running.Go(func() {
			var inside string
			if err := ns.Do(func() (err error) {
				runtime.Gosched()
				inside, err = os.Readlink(threadNamespace)
				return errors.Join(err, os.ErrClosed)
			}); !errors.Is(err, os.ErrClosed) || inside != there || inside == home {
				t.Errorf("ran in %s, not %s: %v", inside, there, err)
			}
		})
	}
	running.Wait()
	threads, err := os.ReadDir("/proc/self/task")
	check(t, err)
	for _, thread := range threads {
		if at, _ := os.Readlink("/proc/self/task/" + thread.Name() + "/ns/net"); at == there {
			t.Errorf("thread %s stayed", thread.Name())
		}
	}
}
