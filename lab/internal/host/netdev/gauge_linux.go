package netdev

import (
	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// readInterface asks by hand, as package netlink leaves out the carrier's counter.
func readInterface(index int, d driver) (reading, error) {
	request := nl.NewNetlinkRequest(unix.RTM_GETLINK, unix.NLM_F_ACK)
	message := nl.NewIfInfomsg(unix.AF_UNSPEC)
	message.Index = int32(index)
	request.AddData(message)
	replies, err := request.Execute(unix.NETLINK_ROUTE, unix.RTM_NEWLINK)
	if err != nil {
		return reading{}, err
	}
	if len(replies) == 0 {
		return reading{}, unix.ENODEV
	}
	parsed, err := netlink.LinkDeserialize(nil, replies[0])
	if err != nil {
		return reading{}, err
	}
	r := reading{
		up:    parsed.Attrs().RawFlags&unix.IFF_LOWER_UP != 0,
		downs: uint64(parseAttributes(replies[0][unix.SizeofIfInfomsg:]).number(unix.IFLA_CARRIER_DOWN_COUNT)),
	}
	if s := parsed.Attrs().Statistics; s != nil {
		r.missed, r.rxDropped, r.txPackets, r.txDropped = s.RxMissedErrors, s.RxDropped, s.TxPackets, s.TxDropped
	}
	if d.xdpUncounted {
		reply, _ := askMAC(index) // without it, the frames show as unconfirmed
		r.txFromMAC = sentByMAC(reply)
	}
	return r, nil
}
