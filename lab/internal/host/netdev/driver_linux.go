package netdev

import (
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"rocelab/lab/internal/host/words"
)

// From linux/netdev.h (Linux 6.3).
const (
	netdevGet         = 1
	netdevIfindex     = 1
	netdevXDPFeatures = 3
)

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
	if c.warned(words.PeerGRO) {
		return false
	}
	e := egress{name: c.name, mtu: c.mtu, cpus: countCPUs()}
	e.features, e.featuresKnown = xdpFeatures(c.index)
	e.queues, e.maxQueues = readQueues(c.index)
	problem, fix := c.driver.redirectFault(e)
	if problem != "" {
		c.warn(words.GenericMode, problem+", so mark and check-nic use the slower generic XDP on both ports", fix)
	}
	return problem == ""
}

// countCPUs is one more than the highest number of a CPU that can receive a frame.
func countCPUs() int {
	online, _ := os.ReadFile("/sys/devices/system/cpu/online") // as 0-3,8-11
	list := strings.TrimSpace(string(online))
	highest, _ := strconv.Atoi(list[strings.LastIndexAny(list, ",-")+1:])
	return max(highest+1, runtime.NumCPU())
}

// driverOf asks the interface itself, since /sys may show another namespace.
func driverOf(link netlink.Link) driver {
	name := link.Type()
	if fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0); err == nil {
		defer unix.Close(fd)
		if info, err := unix.IoctlGetEthtoolDrvinfo(fd, link.Attrs().Name); err == nil {
			name = unix.ByteSliceToString(info.Driver[:])
		}
	}
	if link.Type() == "tuntap" {
		name = "tap"
	}
	return driverNamed(name)
}
