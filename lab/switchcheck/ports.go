package switchcheck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"

	"rocelab/dataplane/wire"
	"rocelab/lab"
	"rocelab/lab/internal/host/live"
	"rocelab/lab/internal/host/netdev"
	"rocelab/lab/internal/host/probe"
	"rocelab/lab/scenario"
)

// end is the host that the tester plays on one port.
type end struct {
	mac wire.MAC
	ip  wire.Addr
	// gateway is zero on a bridge.
	gateway wire.MAC
}

// bridged makes up hosts in the networks that RFC 2544 and RFC 5180 keep for benchmarks. Their MACs
// are not the interfaces' own, so that a host which forwards IP does not send our frames on.
func bridged(ports int, ipv6 bool) (ends []end) {
	ip := netip.MustParseAddr("198.18.0.0")
	if ipv6 {
		ip = netip.MustParseAddr("2001:2::")
	}
	for i := range ports {
		ip = ip.Next()
		ends = append(ends, end{mac: wire.MAC{2, 'r', 'l', 0, 0, byte(i + 1)}, ip: wire.AddrFrom(ip)})
	}
	return ends
}

// routed has each interface play itself, so that the kernel answers the router's ARP and neighbour discovery.
func routed(ctx context.Context, o *Options, wait time.Duration) (ends []end, _ error) {
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	for i, name := range o.Ports {
		gateway := o.Gateways[i].Unmap().WithZone("")
		iface, addresses, err := netdev.Addresses(name)
		if err != nil {
			return nil, err
		}
		ours := netdev.SourceFor(addresses, gateway)
		switch {
		case slices.Contains(addresses, gateway):
			return nil, fmt.Errorf("%v is the address of %s itself; give --gateway the router's", gateway, name)
		case gateway.IsLinkLocalUnicast():
			return nil, fmt.Errorf("the gateway %v is link-local; give the router's address in the subnet of %s", gateway, name)
		case !ours.IsValid():
			return nil, fmt.Errorf("%s has no address of the same kind as %v; give it one, with 'ip address add'", name, gateway)
		}
		e := end{ip: wire.AddrFrom(ours)}
		copy(e.mac[:], iface.HardwareAddr)
		if e.gateway, err = netdev.NextHop(ctx, iface, gateway); errors.Is(err, netdev.ErrNoAnswer) {
			return nil, fmt.Errorf("%w, for %v; check the cable, and that the gateways are in the order of the ports", err, wait)
		} else if err != nil {
			return nil, err
		}
		ends = append(ends, e)
	}
	return ends, nil
}

func runOnPorts(ctx context.Context, settings *scenario.Scenario, o *Options) (r *Report, err error) {
	dilate, wait := cmp.Or(o.Dilate, 1), cmp.Or(o.Wait, time.Minute)
	cables, err := probe.OpenCables("check-switch", o.Ports, dilate, o.Force)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, cables.Close()) }()
	ends := bridged(len(o.Ports), o.IPv6)
	if len(o.Gateways) > 0 {
		if ends, err = routed(ctx, o, wait); err != nil {
			return nil, cmp.Or(ctx.Err(), err)
		}
	}
	var warnings []string
	for _, i := range cables.Interfaces {
		iface, err := net.InterfaceByName(i.Name)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", i.Name, err)
		}
		if need := ipLength(dataPacket(ends[0], ends[1], settings.NIC.MTU)); need > iface.MTU {
			return nil, fmt.Errorf("a nic.mtu of %d needs an MTU of %d on %s, which has %d; raise that, or lower nic.mtu", settings.NIC.MTU, need, i.Name, iface.MTU)
		}
		warnings = append(warnings, i.Warnings...)
	}
	if o.OnReady != nil {
		o.OnReady(warnings)
	}
	rig := &rig{Tester: cables, ctx: ctx, ends: ends, tick: live.Emulated(time.Millisecond, dilate)}
	live.Punctually(func() { r, err = measure(rig, settings, o, live.Emulated(wait, dilate)) })
	if err != nil {
		return nil, err
	}
	r.Backend, r.Emulator.Dilate, r.Emulator.Frames = onPorts, dilate, uint64(rig.spent)
	r.conclude()
	return r, nil
}

const onPorts lab.Backend = "ports"

func ipLength(p wire.Packet) int {
	const ethernetHeader = 14
	return int(p.Length) - ethernetHeader
}
