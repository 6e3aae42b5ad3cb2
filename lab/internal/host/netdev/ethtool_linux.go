package netdev

import (
	"bytes"
	"errors"
	"fmt"
	"sync"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// Offloads and queues are read through ethtool's netlink interface (Linux 5.7).
// The ioctl would need unsafe, and github.com/safchain/ethtool hands the kernel
// stack addresses as integers, which go stale when a goroutine's stack grows.

var ethtoolFamily = sync.OnceValues(func() (*netlink.GenlFamily, error) {
	return netlink.GenlFamilyGet(unix.ETHTOOL_GENL_NAME)
})

// attributes are the payloads of a netlink message's attributes, by type.
type attributes map[uint16][][]byte

func parseAttributes(data []byte) attributes {
	// What the kernel wrote parses; a missing nest is an empty one.
	list, _ := nl.ParseRouteAttr(data)
	found := attributes{}
	for _, a := range list {
		kind := a.Attr.Type & nl.NLA_TYPE_MASK
		found[kind] = append(found[kind], a.Value)
	}
	return found
}

func (a attributes) first(kind uint16) []byte {
	if len(a[kind]) == 0 {
		return nil
	}
	return a[kind][0]
}

// number is a 32-bit attribute, or zero if it is absent.
func (a attributes) number(kind uint16) uint32 {
	if value := a.first(kind); len(value) >= 4 {
		return nl.NativeEndian().Uint32(value)
	}
	return 0
}

func nest(kind int) *nl.RtAttr { return nl.NewRtAttr(kind|unix.NLA_F_NESTED, nil) }

// askEthtool sends one command about an interface of the calling thread's namespace.
func askEthtool(command uint8, index int, more ...*nl.RtAttr) (attributes, error) {
	family, err := ethtoolFamily()
	if err != nil {
		return nil, fmt.Errorf("this kernel lacks CONFIG_ETHTOOL_NETLINK: %w", errors.ErrUnsupported)
	}
	// The header is the first attribute of every command but one.
	header := nest(unix.ETHTOOL_A_FEATURES_HEADER)
	if command == unix.ETHTOOL_MSG_STATS_GET {
		header = nest(statsHeader)
	}
	header.AddRtAttr(unix.ETHTOOL_A_HEADER_DEV_INDEX, nl.Uint32Attr(uint32(index)))
	return askGeneric(family, command, append([]*nl.RtAttr{header}, more...)...)
}

func askGeneric(family *netlink.GenlFamily, command uint8, attrs ...*nl.RtAttr) (attributes, error) {
	request := nl.NewNetlinkRequest(int(family.ID), unix.NLM_F_ACK)
	request.AddRawData([]byte{command, uint8(family.Version), 0, 0})
	for _, a := range attrs {
		request.AddRawData(a.Serialize())
	}
	replies, err := request.Execute(unix.NETLINK_GENERIC, 0)
	if err != nil || len(replies) == 0 {
		return nil, err
	}
	return parseAttributes(replies[0][nl.SizeofGenlmsg:]), nil
}

// countQueues is the number of receive queues in use; one if the driver does not say.
func countQueues(index int) int {
	queues, _ := readQueues(index)
	return queues
}

// readQueues is countQueues, and the most that the interface can be given.
func readQueues(index int) (queues, most int) {
	reply, _ := askEthtool(unix.ETHTOOL_MSG_CHANNELS_GET, index)
	queues = max(int(reply.number(unix.ETHTOOL_A_CHANNELS_RX_COUNT)+reply.number(unix.ETHTOOL_A_CHANNELS_COMBINED_COUNT)), 1)
	return queues, max(int(reply.number(unix.ETHTOOL_A_CHANNELS_RX_MAX)), int(reply.number(unix.ETHTOOL_A_CHANNELS_COMBINED_MAX)), queues)
}

// From linux/ethtool_netlink.h (Linux 5.13).
const (
	statsHeader, statsGroups, statsGroup = 2, 3, 4
	statsGroupStat                       = 4
	framesTransmittedOK                  = 0
)

// askMAC asks for the counters of IEEE 802.3's MAC, as 'ethtool -S IF --groups eth-mac' does.
func askMAC(index int) (attributes, error) {
	groups := nest(statsGroups)
	groups.AddRtAttr(unix.ETHTOOL_A_BITSET_NOMASK, nil)
	bits, bit := nest(unix.ETHTOOL_A_BITSET_BITS), nest(unix.ETHTOOL_A_BITSET_BITS_BIT)
	bit.AddRtAttr(unix.ETHTOOL_A_BITSET_BIT_NAME, nl.ZeroTerminated("eth-mac"))
	bits.AddChild(bit)
	groups.AddChild(bits)
	return askEthtool(unix.ETHTOOL_MSG_STATS_GET, index, groups)
}

// sentByMAC is zero where the driver does not say.
func sentByMAC(reply attributes) uint64 {
	for _, stat := range parseAttributes(reply.first(statsGroup))[statsGroupStat] {
		if value := parseAttributes(stat).first(framesTransmittedOK); len(value) == 8 {
			return nl.NativeEndian().Uint64(value)
		}
	}
	return 0
}

// activeFeatures is the set of offloads that are on, under the kernel's names.
func activeFeatures(index int) (map[string]bool, error) {
	reply, err := askEthtool(unix.ETHTOOL_MSG_FEATURES_GET, index)
	if err != nil {
		return nil, fmt.Errorf("read the offloads: %w", err)
	}
	active := map[string]bool{}
	// This bit set has no mask, so it lists just the bits that are set.
	bits := parseAttributes(reply.first(unix.ETHTOOL_A_FEATURES_ACTIVE)).first(unix.ETHTOOL_A_BITSET_BITS)
	for _, bit := range parseAttributes(bits)[unix.ETHTOOL_A_BITSET_BITS_BIT] {
		name := parseAttributes(bit).first(unix.ETHTOOL_A_BITSET_BIT_NAME)
		active[string(bytes.TrimRight(name, "\x00"))] = true
	}
	return active, nil
}

// setFeatures asks for offloads to be on or off. A driver may silently keep its own way.
func setFeatures(index int, features map[string]bool) error {
	wanted := nest(unix.ETHTOOL_A_FEATURES_WANTED)
	bits := nest(unix.ETHTOOL_A_BITSET_BITS)
	wanted.AddChild(bits)
	for name, on := range features {
		bit := nest(unix.ETHTOOL_A_BITSET_BITS_BIT)
		bit.AddRtAttr(unix.ETHTOOL_A_BITSET_BIT_NAME, nl.ZeroTerminated(name))
		if on {
			bit.AddRtAttr(unix.ETHTOOL_A_BITSET_BIT_VALUE, nil)
		}
		bits.AddChild(bit)
	}
	if _, err := askEthtool(unix.ETHTOOL_MSG_FEATURES_SET, index, wanted); err != nil {
		return fmt.Errorf("set the offloads: %w", err)
	}
	return nil
}
