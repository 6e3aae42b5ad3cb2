package netdev

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// noLinkLocal is IN6_ADDR_GEN_MODE_NONE. Without an address the kernel sends
// no neighbour, router or multicast listener messages.
const noLinkLocal = 1

// AddVeth makes the pair, with each end up in its namespace.
func AddVeth(v Veth) error {
	if err := addVeth(v); err != nil {
		err = fmt.Errorf("make the veth pair %q and %q: %w", v.A.Name, v.B.Name, err)
		if errors.Is(err, unix.EOPNOTSUPP) {
			return unsupported(err, "this kernel has no veth driver; try 'modprobe veth'")
		}
		return explain(err, capNetAdmin)
	}
	return nil
}

func addVeth(v Veth) error {
	attrs := netlink.NewLinkAttrs()
	attrs.Name, attrs.MTU, attrs.HardwareAddr = v.A.Name, v.MTU, v.A.hardwareAddr()
	attrs.NumRxQueues, attrs.NumTxQueues = max(v.Queues, 1), max(v.Queues, 1)
	veth := netlink.NewVeth(attrs)
	veth.PeerName, veth.PeerHardwareAddr = v.B.Name, v.B.hardwareAddr()
	peer := v.B.Namespace
	if peer == nil {
		// The main thread, which a process id names, may be visiting another namespace.
		own, err := OpenNamespace(threadNamespace)
		if err != nil {
			return err
		}
		defer own.Close()
		peer = own
	}
	// A new interface cannot be given an alias. So B is made beside A, marked, and then moved.
	if v.Mark == "" {
		veth.PeerNamespace = netlink.NsFd(peer.file.Fd())
	} else {
		veth.PeerName = "rocelab" + rand.Text()[:8]
	}

	if err := v.A.Namespace.Do(func() error { return netlink.LinkAdd(veth) }); err != nil {
		return err
	}
	var err error
	if v.Mark != "" {
		err = v.moveB(veth.PeerName, peer)
	}
	if err == nil {
		err = errors.Join(v.A.Namespace.Do(v.A.bringUp), v.B.Namespace.Do(v.B.bringUp))
	}
	if err != nil {
		_ = v.A.Namespace.Do(func() error { return netlink.LinkDel(veth) })
	}
	return err
}

// moveB marks the interface of this passing name, and makes it B.
func (v Veth) moveB(name string, to *Namespace) error {
	err := v.A.Namespace.Do(func() error {
		link, err := netlink.LinkByName(name)
		if err == nil {
			err = netlink.LinkSetAlias(link, string(v.Mark))
		}
		if err != nil {
			return err
		}
		return netlink.LinkSetNsFd(link, int(to.file.Fd()))
	})
	if err != nil {
		return err
	}
	return to.Do(func() error {
		link, err := netlink.LinkByName(name)
		if err != nil {
			return err
		}
		return netlink.LinkSetName(link, v.B.Name)
	})
}

func (e End) hardwareAddr() net.HardwareAddr {
	if e.MAC == [6]byte{} {
		return nil
	}
	return e.MAC[:]
}

func (e End) bringUp() error {
	link, err := netlink.LinkByName(e.Name)
	if err != nil {
		return err
	}
	if e.Host {
		err = setFeatures(link.Attrs().Index, hostFeatures)
	} else if err = netlink.LinkSetIP6AddrGenMode(link, noLinkLocal); errors.Is(err, unix.EAFNOSUPPORT) {
		// A kernel without IPv6 is silent already.
		err = nil
	}
	if err != nil {
		return err
	}
	return netlink.LinkSetUp(link)
}

// hostFeatures suit a veth whose peer has an XDP program: checksums and VLAN
// tags must be in the frame's bytes, and XDP_REDIRECT delivers only through GRO.
var hostFeatures = map[string]bool{
	"tx-checksum-ip-generic": false,
	"tx-checksum-sctp":       false,
	"tx-vlan-hw-insert":      false,
	"tx-vlan-stag-hw-insert": false,
	"rx-gro":                 true,
}

// ReadCounters reads an interface's own counters.
func ReadCounters(ns *Namespace, name string) (c Counters, err error) {
	err = ns.Do(func() error {
		link, err := findLink(name)
		if err != nil {
			return err
		}
		if s := link.Attrs().Statistics; s != nil {
			c = Counters{
				RxFrames: s.RxPackets, RxBytes: s.RxBytes, RxDropped: s.RxDropped + s.RxMissedErrors,
				TxFrames: s.TxPackets, TxBytes: s.TxBytes, TxDropped: s.TxDropped,
			}
		}
		return nil
	})
	return c, err
}

// findLink looks in the calling thread's namespace.
func findLink(name string) (netlink.Link, error) {
	link, err := netlink.LinkByName(name)
	if errors.As(err, &netlink.LinkNotFoundError{}) || errors.Is(err, unix.ERANGE) || errors.Is(err, unix.EINVAL) {
		return nil, fmt.Errorf("there is no interface %q; 'ip link' lists them", name)
	}
	return link, err
}
