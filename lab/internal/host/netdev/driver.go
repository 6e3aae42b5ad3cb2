package netdev

import (
	"fmt"
	"slices"
)

// driver is what we know of one network driver and cannot ask it.
type driver struct {
	name string
	// source is the part of Linux that the facts were read in.
	source string
	// virtual is set for a veth or tap, whose carrier depends on other software.
	virtual bool
	// redirects is set if native XDP can send on it. Linux before 6.3 does not tell.
	redirects bool
	// queuePerCPU drops, and does not count, a redirect from a CPU whose number it has no queue for.
	queuePerCPU bool
	// spareQueues sends redirects on queues that are not in use, if it has one for
	// each CPU. It then counts a frame only when a later one follows it.
	spareQueues bool
	// firstBufferOnly claims to take multi-buffer redirects, and sends the first buffer.
	firstBufferOnly bool
	// xdpUncounted leaves the frames that XDP sends out of tx_packets.
	xdpUncounted bool
	// injectedUncounted leaves a socket's frame out of tx_packets if a native redirect frees its buffer.
	injectedUncounted bool
	// overrunsInDropped counts receive overruns in rx_dropped, beside or in place of rx_missed_errors.
	overrunsInDropped bool
	// dropsSentPFC and dropsReceivedPFC filter pause frames in the card.
	dropsSentPFC, dropsReceivedPFC bool
}

// drivers is the table in docs/kernels.md, and a test holds the two together.
var drivers = []driver{
	{name: "veth", source: "veth.c", virtual: true, redirects: true},
	{name: "tap", source: "tun.c", virtual: true, redirects: true},
	{name: "virtio_net", source: "virtio_net.c", redirects: true, spareQueues: true, injectedUncounted: true},
	{name: "e1000", source: "e1000_main.c"},
	{name: "mlx5_core", source: "en/xdp.c, en_main.c", redirects: true, queuePerCPU: true, xdpUncounted: true, overrunsInDropped: true},
	{name: "bnxt_en", source: "bnxt_xdp.c, bnxt.c", redirects: true, firstBufferOnly: true, overrunsInDropped: true},
	{name: "ice", source: "ice_lib.c, ice_main.c", redirects: true, overrunsInDropped: true, dropsSentPFC: true},
	{name: "i40e", source: "i40e_txrx.c, i40e_main.c", redirects: true, queuePerCPU: true, overrunsInDropped: true, dropsSentPFC: true},
	{name: "ixgbe", source: "ixgbe_main.c", redirects: true, dropsReceivedPFC: true},
}

// GoodDriver has native XDP and zero-copy, and is not known to filter PFC frames.
const GoodDriver = "mlx5_core"

// driverNamed expects of a driver that we do not know whatever keeps a loss from going unseen.
func driverNamed(name string) driver {
	if i := slices.IndexFunc(drivers, func(d driver) bool { return d.name == name }); i >= 0 {
		return drivers[i]
	}
	return driver{name: name, xdpUncounted: true, overrunsInDropped: true}
}

// The features that a driver claims, from linux/netdev.h (Linux 6.3).
const (
	xdpRedirect    = 1 << 1
	xdpTransmit    = 1 << 2
	xdpZeroCopy    = 1 << 3
	xdpTransmitsSG = 1 << 6
)

// oneBufferMTU is the largest MTU whose frames fit a 4 KiB page beside XDP's own data.
const oneBufferMTU = 3498

// egress is an interface that native XDP is to send on, and its host.
type egress struct {
	name                    string
	mtu                     int
	queues, maxQueues, cpus int
	features                uint64
	featuresKnown           bool
}

// redirectFault says why a native redirect could lose frames unseen. It is empty if none would be.
func (d driver) redirectFault(e egress) (problem, fix string) {
	const sends = xdpRedirect | xdpTransmit
	jumbo, lowerMTU := e.mtu > oneBufferMTU, fmt.Sprintf("for native XDP, lower the MTU to %d", oneBufferMTU)
	switch {
	case e.featuresKnown && e.features&sends != sends && d.name == "veth":
		return "it cannot send frames from XDP", "bring its peer up first, with GRO on and as many queues"
	case e.featuresKnown && e.features&sends != sends:
		return "its driver cannot send frames from XDP", "for native XDP, use a NIC with a driver such as " + GoodDriver
	case !e.featuresKnown && !d.redirects:
		return "this kernel does not say whether " + d.name + " can send frames from XDP", "for native XDP, use Linux 6.3 or later"
	case jumbo && !e.featuresKnown:
		return fmt.Sprintf("this kernel cannot redirect frames of MTU %d in the driver", e.mtu), lowerMTU + ", or use Linux 6.6 or later"
	case jumbo && (e.features&xdpTransmitsSG == 0 || d.firstBufferOnly):
		return fmt.Sprintf("its driver cannot send frames of MTU %d from XDP", e.mtu), lowerMTU
	case d.queuePerCPU && e.queues < e.cpus:
		fix = fmt.Sprintf("for native XDP, run 'ethtool -L %s combined %d'", e.name, e.cpus)
		if e.maxQueues < e.cpus {
			fix = fmt.Sprintf("it works, at a lower rate; native XDP needs a host of at most %d CPUs", e.maxQueues)
		}
		return fmt.Sprintf("%s drops what XDP sends from a CPU that it has no queue for, and it has %d queues for %d CPUs", d.name, e.queues, e.cpus), fix
	case d.spareQueues && e.maxQueues > e.cpus:
		return d.name + " would not count the last frames that XDP sends on its spare queues",
			fmt.Sprintf("for native XDP, give the virtual NIC at most %d queues", e.cpus)
	}
	return "", ""
}

// pauseFault says which PFC frames the card filters, if any.
func (d driver) pauseFault() string {
	switch {
	case d.dropsSentPFC:
		return d.name + " drops the PFC frames that this host sends, so no sender behind it will be paused"
	case d.dropsReceivedPFC:
		return d.name + " discards the PFC frames that it receives, so rocelab will not see them"
	}
	return ""
}
