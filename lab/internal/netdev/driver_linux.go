package netdev

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
)

// From linux/netdev.h (Linux 6.3).
const (
	netdevGet         = 1
	netdevIfindex     = 1
	netdevXDPFeatures = 3

	xdpRedirect    = 1 << 1
	xdpTransmit    = 1 << 2
	xdpZeroCopy    = 1 << 3
	xdpTransmitsSG = 1 << 6
)

// oneBufferMTU is the largest MTU whose frames fit a 4 KiB page beside XDP's own data.
const oneBufferMTU = 3498

var netdevFamily = sync.OnceValues(func() (*netlink.GenlFamily, error) { return netlink.GenlFamilyGet("netdev") })

// xdpFeatures is what the driver says that it can do, if the kernel tells.
func xdpFeatures(index int) (features uint64, known bool) {
	family, err := netdevFamily()
	if err != nil {
		return 0, false
	}
	reply, _ := askGeneric(family, netdevGet, nl.NewRtAttr(netdevIfindex, nl.Uint32Attr(uint32(index))))
	if value := reply.first(netdevXDPFeatures); len(value) == 8 {
		return nl.NativeEndian().Uint64(value), true
	}
	return 0, false
}

// takesRedirects reports whether native XDP can send on the interface, and warns
// if not. Many drivers say that they can only once they have a program.
func (c *Claim) takesRedirects() bool {
	if c.warned("peer-gro") {
		return false
	}
	needed := uint64(xdpTransmit | xdpRedirect)
	if c.mtu > oneBufferMTU {
		needed |= xdpTransmitsSG
	}
	switch features, known := xdpFeatures(c.index); {
	case !known && c.mtu > oneBufferMTU:
		c.warn("generic-mode", fmt.Sprintf("this kernel cannot redirect frames of MTU %d in native XDP, so both ports use the slower generic XDP", c.mtu),
			fmt.Sprintf("for native XDP, lower the MTU to %d, or use Linux 6.6 or later", oneBufferMTU))
	case !known || features&needed == needed:
		return true
	case ^features&needed == xdpTransmitsSG:
		c.warn("generic-mode", fmt.Sprintf("its driver cannot send frames of MTU %d from XDP, so both ports use the slower generic XDP", c.mtu),
			fmt.Sprintf("for native XDP, lower the MTU to %d", oneBufferMTU))
	default:
		c.warn("generic-mode", "its driver cannot send frames from XDP, so both ports use the slower generic XDP",
			"on a veth, bring the peer up first, with GRO on and as many queues")
	}
	return false
}

func driverOf(link netlink.Link) string {
	if module, err := os.Readlink(filepath.Join(deviceFolder(link), "driver")); err == nil {
		return filepath.Base(module)
	}
	if link.Type() == "tuntap" {
		return "tap"
	}
	return link.Type()
}
