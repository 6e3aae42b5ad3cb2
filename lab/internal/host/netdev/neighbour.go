package netdev

import (
	"errors"
	"fmt"
	"net"
	"net/netip"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

// ErrNoAnswer is wrapped by NextHop for a neighbour that stayed silent.
var ErrNoAnswer = errors.New("did not answer")

// Addresses finds an interface, which must have some.
func Addresses(name string) (iface *net.Interface, addresses []netip.Addr, err error) {
	if iface, err = net.InterfaceByName(name); err != nil {
		return nil, nil, fmt.Errorf("there is no interface %q; 'ip link' lists them", name)
	}
	assigned, err := iface.Addrs()
	if err != nil {
		return nil, nil, fmt.Errorf("read the addresses of %s: %w", name, err)
	}
	for _, a := range assigned {
		if prefix, err := netip.ParsePrefix(a.String()); err == nil {
			addresses = append(addresses, prefix.Addr().Unmap())
		}
	}
	if len(addresses) == 0 {
		return nil, nil, fmt.Errorf("%s has no address; give it one, as with 'ip address add 10.0.0.1/24 dev %[1]s'", name)
	}
	return iface, addresses, nil
}

// MTUFor is what an interface needs to carry WRITEs with these headers, at a RoCE MTU.
func MTUFor(headers wire.Packet, mtu units.Bytes) int {
	const ethernetHeader = 14
	headers.Opcode, headers.Payload = wire.WriteFirst, uint16(mtu)
	return int(headers.Size()) - ethernetHeader
}

// SourceFor is the one of an interface's addresses from which to reach a peer: of
// its kind, and with the longest prefix in common. It is not valid if there is none.
func SourceFor(addresses []netip.Addr, peer netip.Addr) netip.Addr {
	for bits := peer.BitLen(); bits >= 0; bits-- {
		for _, a := range addresses {
			if netip.PrefixFrom(peer, bits).Contains(a) && a.IsLinkLocalUnicast() == peer.IsLinkLocalUnicast() {
				return a
			}
		}
	}
	return netip.Addr{}
}
