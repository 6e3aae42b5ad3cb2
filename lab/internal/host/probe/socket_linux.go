package probe

import (
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

// socket sends whole frames on one interface, and receives nothing.
type socket struct {
	fd  int
	mac wire.MAC
	// virtual is set for a veth or a tap, which passes any frame on and has no rate.
	virtual bool
	rate    units.Rate
}

func openSocket(ifindex int) (*socket, error) {
	s, err := describe(ifindex)
	if err != nil {
		return nil, err
	}
	if s.fd, err = unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0); err != nil {
		return nil, err
	}
	// Past the qdisc, a frame leaves when it is sent, or is refused.
	if err = unix.SetsockoptInt(s.fd, unix.SOL_PACKET, unix.PACKET_QDISC_BYPASS, 1); err == nil {
		err = unix.Bind(s.fd, &unix.SockaddrLinklayer{Ifindex: ifindex})
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// describe is a socket that is not open yet.
func describe(ifindex int) (*socket, error) {
	link, err := netlink.LinkByIndex(ifindex)
	if err != nil {
		return nil, err
	}
	s := &socket{virtual: link.Type() == "veth" || link.Type() == "tuntap"}
	copy(s.mac[:], link.Attrs().HardwareAddr)
	if !s.virtual {
		s.rate = speedOf(link.Attrs())
	}
	return s, nil
}

// speedOf is zero where the driver does not say, or where /sys is another namespace's.
func speedOf(link *netlink.LinkAttrs) units.Rate {
	read := func(name string) string {
		text, _ := os.ReadFile("/sys/class/net/" + link.Name + "/" + name)
		return strings.TrimSpace(string(text))
	}
	mbps, err := strconv.Atoi(read("speed"))
	if err != nil || mbps <= 0 || read("address") != link.HardwareAddr.String() {
		return 0
	}
	return units.Rate(mbps) * units.Mbps
}

func (s *socket) send(frame []byte) error {
	_, err := unix.Write(s.fd, frame)
	return err
}

func (s *socket) close() error {
	if s == nil {
		return nil
	}
	return unix.Close(s.fd)
}

// monotonic reads the clock that XDP stamps with. Go's own is the same clock,
// and needs no system call, but does not tell its origin.
func monotonic() time.Duration { return origin + time.Since(started) }

var started, origin = alignClocks()

// alignClocks keeps the tightest of several readings, since the host may stall between the two clocks.
func alignClocks() (at time.Time, reading time.Duration) {
	tightest := time.Hour
	for range 8 {
		var ts unix.Timespec
		before := time.Now()
		_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &ts) // this clock always exists
		if took := time.Since(before); took < tightest {
			at, reading, tightest = before.Add(took/2), time.Duration(ts.Nano()), took
		}
	}
	return at, reading
}
