package main

import (
	"fmt"
	"net"
	"net/netip"

	"rocelab/dataplane/wire"
	"rocelab/lab/niccheck"
)

// peerFlags are --peer, --peer-mac and --pair.
type peerFlags struct {
	address, mac string
	pairs        []string
}

// read leaves what was not given at zero.
func (f *peerFlags) read(given func(flag string) bool) (address netip.Addr, mac wire.MAC, pairs []niccheck.Pair, err error) {
	if given("peer") {
		if address, err = netip.ParseAddr(f.address); err != nil {
			return address, mac, nil, fmt.Errorf("--peer %q is not an IP address; give the device's, such as 10.0.0.2", f.address)
		}
	}
	if given("peer-mac") {
		bytes, _ := net.ParseMAC(f.mac)
		if len(bytes) != len(mac) || wire.MAC(bytes) == mac {
			return address, mac, nil, fmt.Errorf("--peer-mac %q is not a MAC address; give the device's, such as 02:00:00:00:00:02", f.mac)
		}
		mac = wire.MAC(bytes)
	}
	for _, text := range f.pairs {
		pair, err := niccheck.ParsePair(text)
		if err != nil {
			return address, mac, nil, fmt.Errorf("--pair: %w", err)
		}
		pairs = append(pairs, pair)
	}
	return address, mac, pairs, nil
}
