package e2e

import (
	"errors"
	"net"
	"os"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"rocelab/dataplane/units"
)

// Transfer is what a TCP stream achieved.
type Transfer struct {
	// Goodput holds the payload rate that the receiver saw in each 100 ms.
	Goodput []units.Rate
	// CE is the packets that reached the receiver's node marked, by its kernel's count.
	CE uint64
	// Retransmits is the sender's count of segments sent again.
	Retransmits uint32
}

// TCP streams from n to an address of another node for a while, with the
// kernel's cubic and ECN. (BBR, the default of some kernels, ignores CE.)
func (n *Node) TCP(to *Node, address string, duration time.Duration) (transfer Transfer) {
	n.t.Helper()
	n.Shell("echo 1 >/proc/sys/net/ipv4/tcp_ecn")
	marksBefore := to.receivedCE()

	var listener net.Listener
	Check(n.t, to.Do(func() (err error) {
		listener, err = net.Listen("tcp", net.JoinHostPort(address, "0"))
		return err
	}))
	defer listener.Close()
	dialer := net.Dialer{Timeout: Patience, Control: func(_, _ string, c syscall.RawConn) (err error) {
		return errors.Join(c.Control(func(fd uintptr) {
			err = unix.SetsockoptString(int(fd), unix.IPPROTO_TCP, unix.TCP_CONGESTION, "cubic")
		}), err)
	}}
	var sender net.Conn
	// With one literal address, Dial opens its socket on the calling goroutine.
	Check(n.t, n.Do(func() (err error) {
		sender, err = dialer.Dial("tcp", listener.Addr().String())
		return err
	}))
	defer sender.Close()
	receiver, err := listener.Accept()
	Check(n.t, err)
	defer receiver.Close()

	go func() {
		for block := make([]byte, 128<<10); ; {
			if _, err := sender.Write(block); err != nil {
				return
			}
		}
	}()
	block := make([]byte, 256<<10)
	for end := time.Now().Add(duration); time.Now().Before(end); {
		start, received := time.Now(), 0
		Check(n.t, receiver.SetReadDeadline(start.Add(100*time.Millisecond)))
		for err = nil; err == nil; {
			var size int
			size, err = receiver.Read(block)
			received += size
		}
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			n.t.Fatal(err)
		}
		transfer.Goodput = append(transfer.Goodput, units.Bytes(received).Per(units.FromDuration(time.Since(start))))
	}

	raw, err := sender.(*net.TCPConn).SyscallConn()
	Check(n.t, err)
	Check(n.t, raw.Control(func(fd uintptr) {
		if info, err := unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO); err == nil {
			transfer.Retransmits = info.Total_retrans
		}
	}))
	// A reset, so that nothing is still on its way when the caller reads counters.
	Check(n.t, sender.(*net.TCPConn).SetLinger(0))
	sender.Close()
	transfer.CE = to.receivedCE() - marksBefore
	return transfer
}

func (n *Node) receivedCE() uint64 {
	n.t.Helper()
	out := n.Shell("nstat -asz IpExtInCEPkts Ip6InCEPkts | awk '/CEPkts/ {n += $2} END {printf \"%d\", n}'")
	count, err := strconv.ParseUint(out, 10, 64)
	Check(n.t, err)
	return count
}
