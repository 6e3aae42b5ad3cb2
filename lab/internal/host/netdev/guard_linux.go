package netdev

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cilium/ebpf"
	bpflink "github.com/cilium/ebpf/link"
	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// guard refuses an interface that the host, or another program, depends on.
func (c *Claim) guard(link netlink.Link) error {
	if hasProgram(link) {
		return c.refuseProgram(link)
	}
	if c.options.Shared {
		return nil
	}
	via, err := defaultRouteOver(link)
	switch {
	case err != nil:
		return c.explain(fmt.Errorf("read the routes: %w", err))
	case via == "":
		return nil
	case via == link.Attrs().Name:
		via = ""
	default:
		via = " (through " + via + ")"
	}
	return fmt.Errorf("%s carries this host's default route%s, and taking it would cut the host off; use another interface, or pass --force", c.name, via)
}

// firm is a refusal that Force would not lift.
type firm struct{ error }

func (c *Claim) refuseProgram(link netlink.Link) error {
	name := programName(link)
	has := fmt.Sprintf("%s already has an XDP program (%s)", c.name, name)
	switch _, movable := attachFlags[link.Attrs().Xdp.AttachMode]; {
	case strings.HasPrefix(name, "rocelab_"):
		return firm{fmt.Errorf("%s is in use by another rocelab process; stop that first", c.name)}
	case !movable:
		return firm{fmt.Errorf("%s, which runs in the NIC itself; remove it first", has)}
	case !capSysAdmin.held():
		return firm{fmt.Errorf("%s; remove it first, since this process lacks the CAP_SYS_ADMIN to put it aside", has)}
	case heldByLink(link):
		return firm{fmt.Errorf("%s, held by a process or a pinned link; end that first ('bpftool link' shows which)", has)}
	}
	return fmt.Errorf("%s; remove it, or pass --force to put it aside until exit", has)
}

// attachFlags has the modes from which a program can be put aside.
var attachFlags = map[uint32]int{
	nl.XDP_ATTACHED_DRV: unix.XDP_FLAGS_DRV_MODE,
	nl.XDP_ATTACHED_SKB: unix.XDP_FLAGS_SKB_MODE,
}

// heldByLink reports whether the interface's program was attached through a bpf_link.
func heldByLink(link netlink.Link) bool {
	var all bpflink.Iterator
	defer all.Close()
	for all.Next() {
		info, err := all.Link.Info()
		if err == nil && info.XDP() != nil && uint32(info.Program) == link.Attrs().Xdp.ProgId && int(info.XDP().Ifindex) == link.Attrs().Index {
			return true
		}
	}
	return false
}

func hasProgram(link netlink.Link) bool {
	return link.Attrs().Xdp != nil && link.Attrs().Xdp.Attached
}

// programName is the attached program's name, or its id for a process that may not look.
func programName(link netlink.Link) string {
	id := link.Attrs().Xdp.ProgId
	if program, err := ebpf.NewProgramFromID(ebpf.ProgramID(id)); err == nil {
		defer program.Close()
		if info, err := program.Info(); err == nil && info.Name != "" {
			return info.Name
		}
	}
	return fmt.Sprint("id ", id)
}

// putProgramAside takes off another XDP program until Release. The kernel
// allows that unless the program is held by a bpf_link.
func (c *Claim) putProgramAside(link netlink.Link) error {
	if !hasProgram(link) {
		return nil
	}
	xdp := link.Attrs().Xdp
	mode, known := attachFlags[xdp.AttachMode]
	if !known {
		return errors.New("its XDP program runs in the NIC itself and cannot be put aside; remove it first")
	}
	program, err := ebpf.NewProgramFromID(ebpf.ProgramID(xdp.ProgId))
	if err != nil {
		return explain(fmt.Errorf("%s: hold its XDP program: %w", c.name, err), capSysAdmin)
	}
	c.undo = append(c.undo, program.Close)
	if err := netlink.LinkSetXdpFdWithFlags(link, -1, mode); errors.Is(err, unix.EBUSY) {
		return fmt.Errorf("its XDP program (%s) is held by a process or a pinned link, which --force cannot undo; 'bpftool link' shows which", programName(link))
	} else if err != nil {
		return fmt.Errorf("take off its XDP program: %w", err)
	}
	c.undo = append(c.undo, func() error { return netlink.LinkSetXdpFdWithFlags(link, program.FD(), mode) })
	return nil
}

// defaultRouteOver names the interface of a default route, in any table, whose
// frames cross link: link itself, or a bond, bridge or VLAN above it.
func defaultRouteOver(link netlink.Link) (string, error) {
	links, err := netlink.LinkList()
	if complete(err) != nil {
		return "", err
	}
	stack := []netlink.Link{link}
	for i := 0; i < len(stack); i++ {
		for _, other := range links {
			if isAbove(other, stack[i]) && !slices.Contains(stack, other) {
				stack = append(stack, other)
			}
		}
	}
	routes, err := netlink.RouteListFiltered(netlink.FAMILY_ALL, &netlink.Route{Table: unix.RT_TABLE_UNSPEC}, netlink.RT_FILTER_TABLE)
	if complete(err) != nil {
		return "", err
	}
	for _, route := range routes {
		if route.Dst != nil {
			if length, _ := route.Dst.Mask.Size(); length != 0 {
				continue
			}
		}
		for _, l := range stack {
			crosses := func(hop *netlink.NexthopInfo) bool { return hop.LinkIndex == l.Attrs().Index }
			if route.LinkIndex == l.Attrs().Index || slices.ContainsFunc(route.MultiPath, crosses) {
				return l.Attrs().Name, nil
			}
		}
	}
	return "", nil
}

func isAbove(upper, lower netlink.Link) bool {
	// A veth's "parent" is its peer, and a parent in another namespace has that namespace's index.
	stacked := upper.Type() != "veth" && upper.Attrs().NetNsID < 0 && upper.Attrs().ParentIndex == lower.Attrs().Index
	return stacked || lower.Attrs().MasterIndex == upper.Attrs().Index
}
