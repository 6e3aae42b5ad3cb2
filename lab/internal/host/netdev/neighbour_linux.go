package netdev

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"syscall"
	"time"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"rocelab/dataplane/wire"
)

// OnInterface keeps a socket to one interface.
func OnInterface(name string) func(network, address string, c syscall.RawConn) error {
	return func(_, _ string, c syscall.RawConn) (err error) {
		controlErr := c.Control(func(fd uintptr) { err = unix.BindToDevice(int(fd), name) })
		return errors.Join(controlErr, err)
	}
}

// NextHop is the MAC of a peer, or of the router to it, by the kernel's routes and neighbours. It asks until ctx ends.
func NextHop(ctx context.Context, iface *net.Interface, peer netip.Addr) (wire.MAC, error) {
	routes, err := netlink.RouteGetWithOptions(peer.AsSlice(), &netlink.RouteGetOptions{OifIndex: iface.Index})
	if err != nil || len(routes) == 0 {
		return wire.MAC{}, fmt.Errorf("there is no route to %v on %s; add one with 'ip route'", peer, iface.Name)
	}
	hop := net.IP(peer.AsSlice())
	if via, ok := routes[0].Via.(*netlink.Via); ok {
		hop = via.Addr
	} else if routes[0].Gw != nil {
		hop = routes[0].Gw
	}
	for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		neighbours, err := netlink.NeighList(iface.Index, netlink.FAMILY_ALL)
		if err != nil && !errors.Is(err, netlink.ErrDumpInterrupted) {
			return wire.MAC{}, fmt.Errorf("read the neighbours of %s: %w", iface.Name, err)
		}
		for _, n := range neighbours {
			if n.IP.Equal(hop) && len(n.HardwareAddr) == len(wire.MAC{}) && n.State&(netlink.NUD_FAILED|netlink.NUD_INCOMPLETE) == 0 {
				return wire.MAC(n.HardwareAddr), nil
			}
		}
		// NTF_USE has the kernel ask, as if it had a packet to send.
		if err := netlink.NeighSet(&netlink.Neigh{LinkIndex: iface.Index, IP: hop, Flags: netlink.NTF_USE}); err != nil {
			return wire.MAC{}, fmt.Errorf("look for %v on %s: %w", hop, iface.Name, err)
		}
	}
	return wire.MAC{}, fmt.Errorf("%v %w on %s when asked for its MAC", hop, ErrNoAnswer, iface.Name)
}
