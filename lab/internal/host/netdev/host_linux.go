package netdev

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// AddHost cables a namespace to a lab, and gives it addresses and routes
// that outlast 'ip link set down' and 'up'.
func AddHost(h Host) (*JoinedHost, error) {
	joined := &JoinedHost{namespace: h.Namespace}
	err := h.Namespace.Do(func() (err error) {
		if h.Ours {
			err = h.prepare()
		} else {
			err = h.checkRoutes()
		}
		for n := 0; joined.Interface == ""; n++ {
			if _, err := findLink("eth" + strconv.Itoa(n)); err != nil {
				joined.Interface = "eth" + strconv.Itoa(n)
			}
		}
		return err
	})
	if err == nil {
		veth := Veth{A: h.Port, B: End{Namespace: h.Namespace, Name: joined.Interface, MAC: h.MAC, Host: true}, MTU: h.MTU}
		// In a namespace of the lab's own, the veth goes with the namespace's name.
		if !h.Ours {
			veth.Mark = h.Mark
		}
		err = AddVeth(veth)
	}
	if err == nil {
		err = h.Namespace.Do(func() error { return h.address(joined) })
	}
	if err == nil {
		err = joined.follow()
	}
	if err != nil {
		return nil, explain(err, capNetAdmin)
	}
	return joined, nil
}

func sysctl(name string) (string, error) {
	text, err := os.ReadFile("/proc/sys/net/" + name)
	return strings.TrimSpace(string(text)), err
}

func setSysctl(name, value string) error {
	return os.WriteFile("/proc/sys/net/"+name, []byte(value), 0)
}

func (h *Host) prepare() error {
	if err := setSysctl("ipv4/tcp_ecn", "1"); err != nil {
		return unsupported(fmt.Errorf("turn on ECN for TCP: %w", err), "run on the host, or in a privileged container")
	}
	// These fail only without IPv6, which address finds out.
	_ = setSysctl("ipv6/conf/default/disable_ipv6", "0")
	_ = setSysctl("ipv6/conf/default/accept_dad", "0")
	_ = setSysctl("ipv6/conf/default/router_solicitations", "0")
	return netlink.LinkSetUp(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: loopbackIndex}})
}

func (h *Host) checkRoutes() error {
	routes, err := netlink.RouteListFiltered(netlink.FAMILY_ALL, &netlink.Route{Table: unix.RT_TABLE_UNSPEC}, netlink.RT_FILTER_TABLE)
	for _, route := range routes {
		to, err := netip.ParsePrefix(route.Dst.String())
		if err != nil || to.Bits() == 0 {
			continue
		}
		if i := slices.IndexFunc(h.Addresses, to.Overlaps); i >= 0 {
			return fmt.Errorf("it already has a route to %v, which overlaps the lab's %v; remove that, or name another namespace", to, h.Addresses[i].Masked())
		}
	}
	return complete(err)
}

func (h *Host) address(joined *JoinedHost) error {
	link, err := findLink(joined.Interface)
	if err != nil {
		return err
	}
	if ecn, _ := sysctl("ipv4/tcp_ecn"); ecn == "0" || ecn == "2" {
		joined.Warnings = append(joined.Warnings, "its TCP does not ask for ECN; set net.ipv4.tcp_ecn=1 there")
	}
	joined.index = link.Attrs().Index
	for _, prefix := range h.Addresses {
		// The kernel adds the network's route, and does so again whenever the interface comes up.
		err := netlink.AddrAdd(link, &netlink.Addr{IPNet: ipNet(prefix), Flags: unix.IFA_F_NODAD})
		if prefix.Addr().Is6() && (errors.Is(err, unix.EOPNOTSUPP) || errors.Is(err, unix.EAFNOSUPPORT) || errors.Is(err, unix.EACCES)) {
			joined.Warnings = append(joined.Warnings, "IPv6 is off there, so it has only an IPv4 address")
			continue
		} else if err != nil {
			return fmt.Errorf("add the address %v: %w", prefix, err)
		}
		if prefix.Addr().Is6() && setSysctl("ipv6/conf/"+joined.Interface+"/keep_addr_on_down", "1") != nil {
			joined.Warnings = append(joined.Warnings, fmt.Sprintf("its IPv6 address will go if %s is set down; set net.ipv6.conf.%[1]s.keep_addr_on_down=1 there", joined.Interface))
		}
		joined.Addresses = append(joined.Addresses, prefix.Addr())
	}
	// BBR ignores CE. A namespace may not make cubic its default unless the host
	// allows that to everyone, but a route may name it.
	if current, _ := sysctl("ipv4/tcp_congestion_control"); current != "bbr" {
		return nil
	}
	for _, prefix := range h.Addresses {
		joined.cubic = append(joined.cubic, prefix.Masked())
	}
	if err = joined.selectCubic(); errors.Is(err, unix.EINVAL) {
		joined.Warnings = append(joined.Warnings, "its TCP uses BBR, which ignores CE; try 'modprobe tcp_cubic'")
		joined.cubic, err = nil, nil
	}
	return err
}

// selectCubic replaces the kernel's own routes to the lab's networks, in the calling thread's namespace.
func (j *JoinedHost) selectCubic() error {
	kernels := &netlink.Route{LinkIndex: j.index, Protocol: unix.RTPROT_KERNEL}
	routes, err := netlink.RouteListFiltered(netlink.FAMILY_ALL, kernels, netlink.RT_FILTER_OIF|netlink.RT_FILTER_PROTOCOL)
	for _, route := range routes {
		if to, _ := netip.ParsePrefix(route.Dst.String()); slices.Contains(j.cubic, to) {
			route.Protocol, route.Flags, route.Congctl = unix.RTPROT_BOOT, 0, "cubic"
			if err := netlink.RouteReplace(&route); err != nil {
				return fmt.Errorf("select cubic on the route to %v: %w", to, err)
			}
		}
	}
	return complete(err)
}

func ipNet(p netip.Prefix) *net.IPNet {
	return &net.IPNet{IP: p.Addr().AsSlice(), Mask: net.CIDRMask(p.Bits(), p.Addr().BitLen())}
}
