package netdev

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"rocelab/dataplane/wire"
	"rocelab/lab/internal/host/words"
)

// carrierWait covers a NIC's reset and autonegotiation.
const carrierWait = 10 * time.Second

// harmfulFeatures hide VLAN tags from XDP, filter on them, or merge frames
// before it runs. Software GRO comes after XDP, and may stay.
var harmfulFeatures = []string{
	"rx-vlan-hw-parse", "rx-vlan-stag-hw-parse", "rx-vlan-filter", "rx-vlan-stag-filter", "rx-lro", "rx-gro-hw",
}

func (c *Claim) explain(err error) error {
	if err == nil {
		return nil
	}
	return explain(fmt.Errorf("%s: %w", c.name, err), capNetAdmin, capNetRaw, capBPF)
}

func (c *Claim) take() error {
	link, err := c.find()
	if err != nil {
		return err
	}
	// Every refusal comes before the first change.
	if !c.options.Force {
		if err := c.guard(link); err != nil {
			return err
		}
	}
	if err := c.listen(); err != nil {
		return c.explain(err)
	}
	if err := c.putProgramAside(link); err != nil {
		return c.explain(err)
	}
	if err := c.turnOffOffloads(); err != nil {
		return c.explain(err)
	}
	if link.Attrs().Flags&net.FlagUp == 0 {
		if err := netlink.LinkSetUp(link); err != nil {
			return c.explain(fmt.Errorf("bring it up: %w", err))
		}
		c.undo = append(c.undo, func() error { return netlink.LinkSetDown(link) })
	}
	c.inspect(link)
	return nil
}

func (c *Claim) find() (netlink.Link, error) {
	link, err := findLink(c.name)
	if err != nil {
		return nil, err
	}
	if kind := link.Attrs().EncapType; kind != "ether" {
		return nil, fmt.Errorf("%s is not an Ethernet interface (its type is %s); use a veth, a tap or a NIC", c.name, kind)
	}
	c.index, c.mtu, c.driver = link.Attrs().Index, link.Attrs().MTU, driverOf(link)
	return link, nil
}

// listen has the interface accept the frames that we need. The kernel counts
// such a membership and drops it with its socket, so even SIGKILL undoes it.
func (c *Claim) listen() error {
	// With protocol 0 the socket itself receives nothing.
	fd, err := unix.Socket(unix.AF_PACKET, unix.SOCK_RAW|unix.SOCK_CLOEXEC, 0)
	if err == nil {
		c.undo = append(c.undo, func() error { return unix.Close(fd) })
		membership := unix.PacketMreq{Ifindex: int32(c.index), Type: unix.PACKET_MR_PROMISC}
		if c.options.Shared {
			membership.Type = unix.PACKET_MR_MULTICAST
			membership.Alen = uint16(copy(membership.Address[:], wire.PauseMAC[:]))
		}
		err = unix.SetsockoptPacketMreq(fd, unix.SOL_PACKET, unix.PACKET_ADD_MEMBERSHIP, &membership)
	}
	if err != nil {
		return fmt.Errorf("set its receive filter: %w", err)
	}
	return nil
}

func (c *Claim) turnOffOffloads() error {
	active, err := activeFeatures(c.index)
	if err != nil {
		return err
	}
	off, on := map[string]bool{}, map[string]bool{}
	for _, name := range harmfulFeatures {
		if active[name] {
			off[name], on[name] = false, true
		}
	}
	if len(off) == 0 {
		return nil
	}
	// A driver that refuses is treated like one that ignores the request.
	if err := setFeatures(c.index, off); errors.Is(err, unix.EPERM) {
		return err
	}
	c.undo = append(c.undo, func() error { return setFeatures(c.index, on) })
	if active, err = activeFeatures(c.index); err != nil {
		return err
	}
	// A VLAN filter that stays on is harmless: a promiscuous port passes every tag, and a shared one the host's own.
	maps.DeleteFunc(off, func(name string, _ bool) bool { return !active[name] || strings.HasSuffix(name, "-filter") })
	if len(off) > 0 {
		c.warn(words.OffloadFixed,
			"its driver keeps "+strings.Join(slices.Sorted(maps.Keys(off)), ", ")+" on, so VLAN-tagged frames may be changed or lost",
			"send untagged frames and trust DSCP, or use another NIC")
	}
	return nil
}

// settle runs once the program is attached. generic is the driver's refusal of it, if any.
func (c *Claim) settle(generic error) error {
	if generic != nil {
		fix := "it works, at a lower rate; for native XDP use a veth, a tap, or a NIC whose driver has it, such as " + GoodDriver
		if !errors.Is(generic, unix.EOPNOTSUPP) {
			fix = fmt.Sprintf("it works, at a lower rate; the driver may take the program with an MTU below %d, or fewer queues", c.mtu)
		}
		c.warn(words.GenericMode, fmt.Sprintf("XDP runs in generic mode, since the driver refused it (%v)", generic), fix)
	}
	deadline := time.Now().Add(carrierWait)
	for {
		if up, err := c.start(); up || err != nil {
			return c.explain(err)
		}
		if c.driver.virtual || time.Now().After(deadline) {
			c.warnNoCarrier()
			return nil
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func (c *Claim) warnNoCarrier() {
	fix := "check the cable and the port at its other end"
	if c.driver.virtual {
		fix = "bring its veth peer up, or start the program that opens the tap"
	}
	c.warn(words.NoCarrier, "it has no carrier, and passes no frames until it has", fix)
}
