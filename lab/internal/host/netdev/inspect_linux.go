package netdev

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vishvananda/netlink"

	"rocelab/lab/internal/host/words"
)

// inspect warns of what is outside our reach. It changes nothing.
func (c *Claim) inspect(link netlink.Link) {
	if !c.options.Shared {
		if address := firstAddress(link); address != "" {
			c.warn(words.HasAddress,
				fmt.Sprintf("it has the address %s, but this host's stack receives nothing on it while it is a port", address),
				"put the address on a host behind the port")
		}
		if master, err := netlink.LinkByIndex(link.Attrs().MasterIndex); link.Attrs().MasterIndex != 0 && err == nil {
			c.warn(words.HasMaster,
				fmt.Sprintf("it belongs to %s, which receives nothing from it while it is a port", master.Attrs().Name),
				fmt.Sprintf("run 'ip link set dev %s nomaster'", c.name))
		}
	}
	if link.Type() == "veth" {
		c.inspectPeer(link)
	}
	if problem := c.driver.pauseFault(); problem != "" {
		c.warn(words.PFCFiltered, problem, "test ECN alone with --set switch.pfc=off, or use a NIC that passes them")
	}
	// A RoCE device has a table of GIDs, which is empty where RoCE is turned off.
	if gids, _ := filepath.Glob(deviceFolder(link) + "/infiniband/*/ports/*/gids/0"); len(gids) > 0 {
		c.warn(words.HardwareRoCE, "this NIC has a RoCE engine, which may take UDP port 4791 before XDP sees it",
			"turn RoCE off on it; on mlx5, set the devlink parameter enable_roce to false and reload")
	}
}

// deviceFolder is the hardware's place in sysfs. That shows the namespace that
// mounted it, where the same name may be another interface.
func deviceFolder(link netlink.Link) string {
	folder := filepath.Join("/sys/class/net", link.Attrs().Name)
	address, _ := os.ReadFile(filepath.Join(folder, "address"))
	if strings.TrimSpace(string(address)) != link.Attrs().HardwareAddr.String() {
		return os.DevNull
	}
	return filepath.Join(folder, "device")
}

// firstAddress is an address that someone gave the interface, or "".
func firstAddress(link netlink.Link) string {
	addresses, _ := netlink.AddrList(link, netlink.FAMILY_ALL)
	for _, a := range addresses {
		if a.IP.IsGlobalUnicast() {
			return a.IP.String()
		}
	}
	return ""
}

func (c *Claim) inspectPeer(link netlink.Link) {
	if link.Attrs().NetNsID < 0 {
		c.peer = link.Attrs().ParentIndex
	}
	ns, prefix, found := findNamespace(link.Attrs().NetNsID)
	defer ns.Close()
	look := func() error {
		peer, err := netlink.LinkByIndex(link.Attrs().ParentIndex)
		if err != nil {
			return err
		}
		features, err := activeFeatures(peer.Attrs().Index)
		if err == nil {
			c.judgePeer(peer, features, prefix)
		}
		return err
	}
	if !found || ns.Do(look) != nil {
		c.warn(words.PeerUnseen, "its veth peer is in a namespace that this process cannot look into",
			"if ping passes and TCP does not, run 'ethtool -K PEER tx off gro on' there")
	}
}

// judgePeer runs in the peer's namespace. prefix takes a command there.
func (c *Claim) judgePeer(peer netlink.Link, features map[string]bool, prefix string) {
	name := peer.Attrs().Name
	ethtool := func(change string) string { return fmt.Sprintf("run '%sethtool -K %s %s'", prefix, name, change) }

	links, _ := netlink.LinkList()
	// Only the kernel's stack leaves checksums undone, and it is not in use on a bare XDP port. A bare peer
	// of a switch's port is a host that has no address yet; that of a host's own interface is such a port to be.
	carries := slices.ContainsFunc(links, func(l netlink.Link) bool { return isAbove(l, peer) })
	stackSends := firstAddress(peer) != "" || !hasProgram(peer) && (carries || !c.options.Shared)
	if features["tx-checksum-ip-generic"] && stackSends {
		c.warn(words.PeerChecksum,
			fmt.Sprintf("its veth peer %s offloads checksums and segmentation, so its ping will pass but its TCP and UDP will not", name),
			ethtool("tx off"))
	}
	if c.options.Redirect && !features["rx-gro"] && !hasProgram(peer) {
		c.warn(words.PeerGRO,
			fmt.Sprintf("its veth peer %s has neither GRO nor an XDP program, so 'rocelab mark' must use the slower generic XDP", name),
			ethtool("gro on"))
	}
	tags := func(l netlink.Link) bool { return l.Type() == "vlan" && isAbove(l, peer) }
	if features["tx-vlan-hw-insert"] && slices.ContainsFunc(links, tags) {
		c.warn(words.PeerVLAN, fmt.Sprintf("its veth peer %s keeps VLAN tags out of the frame, where XDP cannot see them", name),
			ethtool("txvlan off"))
	}
	if mtu := peer.Attrs().MTU; mtu != c.mtu {
		fix := fmt.Sprintf("run 'ip link set dev %s mtu %d'", c.name, mtu)
		if mtu < c.mtu {
			fix = fmt.Sprintf("run '%sip link set dev %s mtu %d'", prefix, name, c.mtu)
		}
		c.warn(words.PeerMTU, fmt.Sprintf("its MTU is %d and that of its veth peer %s is %d, so the longer frames are lost", c.mtu, name, mtu), fix)
	}
}

// findNamespace opens the namespace that the calling thread's knows by this id,
// if it has a name or a process. prefix is how a user runs a command in it.
func findNamespace(id int) (ns *Namespace, prefix string, found bool) {
	if id < 0 {
		return nil, "", true
	}
	ns, path := searchNamespaces(func(_ string, file *os.File) bool {
		got, err := netlink.GetNetNsIdByFd(int(file.Fd()))
		return err == nil && got == id
	})
	if name, ok := strings.CutPrefix(path, namedDir+"/"); ok {
		return ns, "ip netns exec " + name + " ", true
	}
	return ns, "nsenter --net=" + path + " ", ns != nil
}
