package up

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"slices"
	"strconv"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/internal/host/live"
	"rocelab/lab/internal/host/netdev"
	"rocelab/lab/scenario"
)

// Kind is what stands for a host.
type Kind string

// The kinds.
const (
	// Agent is the model's own NIC.
	Agent Kind = "agent"
	// Namespace is the stack of a network namespace.
	Namespace Kind = "netns"
	// Interface is whatever is behind an existing interface.
	Interface Kind = "interface"
)

// Host is how to reach one host of a lab.
type Host struct {
	Name string `json:"name"`
	Kind Kind   `json:"kind"`
	// A namespace has its addresses already. Whatever is behind an interface must take them itself.
	IPv4  netip.Addr `json:"ipv4"`
	IPv6  netip.Addr `json:"ipv6,omitzero"`
	Netns string     `json:"netns,omitempty"`
	// Interface is the one that the lab took, or the one that it made in Netns.
	Interface string `json:"interface,omitempty"`
	MTU       int    `json:"mtu_bytes,omitempty"`
	Assist    bool   `json:"assist"`
}

// realHost is a namespace or an interface, and our hold on it.
type realHost struct {
	*Host
	id        scenario.NodeID
	namespace *netdev.Namespace
	// ours is set where the lab makes the namespace.
	ours   bool
	joined *netdev.JoinedHost
	port   *netdev.Port
	cable  *cable
	// gateway is nil in a lab that bridges.
	gateway  *gateway
	warnings []string
	// framesBefore is what its interface had counted when the lab came up.
	framesBefore uint64
}

func (l *Lab) listHosts() error {
	for n, node := range l.plan.Nodes {
		if h, id := node.Host, scenario.NodeID(n); h != nil {
			l.hosts = append(l.hosts, Host{
				Name: node.Name, Kind: Agent, IPv4: plan.Addr(id, 4).IP(), IPv6: plan.Addr(id, 6).IP(),
				Netns: h.Netns, Interface: h.Interface, Assist: h.Assist,
			})
		}
	}
	for n := range l.hosts {
		const longestFileName = 255
		switch h := &l.hosts[n]; {
		case h.Netns == "." || len(h.Netns) > longestFileName:
			return fmt.Errorf("host %s: %q cannot be the name of a namespace, which is that of a file; choose another", h.Name, h.Netns)
		case h.Netns != "":
			h.Kind = Namespace
		case h.Interface != "":
			h.Kind = Interface
		default:
			continue
		}
		l.real = append(l.real, &realHost{Host: &l.hosts[n], id: scenario.NodeID(n)})
	}
	if len(l.real) > maxRealHosts {
		return fmt.Errorf("%d hosts are namespaces or interfaces, and a lab takes %d; leave both keys out for the rest, which are then emulated", len(l.real), maxRealHosts)
	}
	return nil
}

// namesOf lists the hosts' namespaces, or the interfaces that they are behind.
func (l *Lab) namesOf(kind Kind) (names []string) {
	for _, h := range l.real {
		if h.Kind == kind {
			names = append(names, cmp.Or(h.Netns, h.Interface))
		}
	}
	return names
}

// connect gives every real host a port, and the plan its largest frame.
func (l *Lab) connect(options netdev.Options) (err error) {
	if l.inside, err = netdev.NewNamespace(); err != nil {
		return err
	}
	each := func(step func(*realHost) error) error {
		return netdev.Each(len(l.real), func(i int) error {
			if err := step(l.real[i]); err != nil {
				return fmt.Errorf("host %s: %w", l.real[i].Name, err)
			}
			return nil
		})
	}
	if err := each((*realHost).findNamespace); err != nil {
		return err
	}
	mtu := l.namespaceMTU()
	err = each(func(h *realHost) (err error) {
		if h.Netns != "" {
			return l.join(h, mtu, options)
		}
		h.port, err = netdev.Take(nil, h.Interface, options)
		return err
	})
	if err != nil {
		return err
	}
	var taken []*netdev.Port
	for _, h := range l.real {
		// The names come last, so that one that can be seen is ready for use.
		if h.ours {
			if err := h.namespace.Publish(h.Netns, l.entry.Mark()); err != nil {
				return fmt.Errorf("host %s: %w", h.Name, err)
			}
		}
		h.MTU, h.framesBefore, taken = h.port.MTU(), l.kernelFrames(h), append(taken, h.port)
		l.plan.Largest = max(l.plan.Largest, min(live.Largest(h.port), wire.MaxFrame+wire.FCS))
		if h.MTU < mtu {
			h.warnings = append(h.warnings, fmt.Sprintf("its MTU is %d, and other hosts may send up to %d; run 'ip link set dev %s mtu %[2]d', and set the same behind it", h.MTU, mtu, h.Interface))
		}
		for _, warning := range h.warnings {
			l.warnings = append(l.warnings, "host "+h.Name+": "+warning)
		}
	}
	l.warnings = append(l.warnings, append(netdev.Warnings(taken...), l.loan.Warnings...).Lines()...)
	return nil
}

// namespaceMTU is Ethernet's own, or what the real hosts' largest nic.mtu needs with its headers.
func (l *Lab) namespaceMTU() int {
	const ethernet, headers = 1500, 104
	var roce units.Bytes
	for _, h := range l.real {
		roce = max(roce, l.plan.Nodes[h.id].Host.NIC.MTU)
	}
	return max(int(roce)+headers, ethernet)
}

// findNamespace holds the host's namespace: the one of that name, or a new one that has no name yet.
func (h *realHost) findNamespace() error {
	if h.Netns == "" {
		return nil
	}
	var mark netdev.Mark
	var err error
	h.namespace, mark, err = netdev.OpenNamed(h.Netns)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		h.namespace, err = netdev.NewNamespace()
		h.ours = true
	case err != nil:
	case mark != "":
		err = fmt.Errorf("the namespace %s belongs to the lab %q; take that down with 'rocelab down', or name another namespace", h.Netns, mark.Lab())
	case h.namespace == nil:
		err = fmt.Errorf("the name %s is taken, but leads to no namespace; remove it with 'ip netns delete', or choose another", h.Netns)
	}
	return err
}

func (l *Lab) join(h *realHost, mtu int, options netdev.Options) error {
	ours := netdev.End{Namespace: l.inside, Name: "h" + strconv.Itoa(int(h.id)+1)}
	joined, err := netdev.AddHost(netdev.Host{
		Port: ours, Namespace: h.namespace, Ours: h.ours, Mark: l.entry.Mark(),
		MAC: l.plan.MAC(scenario.PortID{Node: h.id}), MTU: mtu,
		Addresses: []netip.Prefix{netip.PrefixFrom(h.IPv4, plan.Network4.Bits()), netip.PrefixFrom(h.IPv6, plan.Network6.Bits())},
	})
	if err != nil {
		return fmt.Errorf("the namespace %s: %w", h.Netns, err)
	}
	h.joined = joined
	if h.Interface, h.warnings = joined.Interface, joined.Warnings; !slices.Contains(joined.Addresses, h.IPv6) {
		h.IPv6 = netip.Addr{}
	}
	h.port, err = netdev.Open(l.inside, ours.Name, options)
	return err
}
