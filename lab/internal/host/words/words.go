// Package words declares the names that scripts match in what the verbs on real
// interfaces print: doctor's checks, the reasons of a live port, and the variables of up.
package words

// Word is one name, and what it stands for in a clause.
type Word struct{ Name, Says string }

// List is the words of one kind, in the order of their declarations.
type List []Word

func (l *List) add(name, says string) string {
	*l = append(*l, Word{name, says})
	return name
}

// The lists.
var Checks, Reasons, Variables List

// The checks of doctor: of the host, of an interface, and the warnings that the live verbs give too.
var (
	Kernel       = Checks.add("kernel", "the release of Linux")
	Capabilities = Checks.add("capabilities", "whether the process may load XDP programs and open raw sockets")
	Memlock      = Checks.add("memlock", "whether sockets may lock the memory that they need")
	Namespaces   = Checks.add("namespaces", "whether a namespace and a veth pair can be made")
	AFXDP        = Checks.add("af-xdp", "whether a frame crosses a veth pair through AF_XDP")
	MultiBuffer  = Checks.add("multi-buffer", "whether a jumbo frame does")
	NIC          = Checks.add("nic", "whether the XDP program of nic loads")
	Mark         = Checks.add("mark", "whether that of mark does")
	CheckNIC     = Checks.add("check-nic", "whether that of check-nic does")
	Timers       = Checks.add("timers", "how late the host wakes a thread")
	CPUs         = Checks.add("cpus", "how many processors there are to use")

	Driver   = Checks.add("driver", "an interface's driver and its queues")
	Free     = Checks.add("free", "whether it is free of a default route and of other XDP programs")
	XDPMode  = Checks.add("xdp-mode", "whether XDP runs in its driver")
	ZeroCopy = Checks.add("zero-copy", "whether its driver hands frames over without a copy")
	MTU      = Checks.add("mtu", "the RoCE MTU that it carries")
	Offloads = Checks.add("offloads", "whether VLAN stripping and merging can be turned off")
	Peer     = Checks.add("peer", "whether its veth peer suits XDP")

	GenericMode  = Checks.add("generic-mode", "XDP runs after the driver, and more slowly")
	OffloadFixed = Checks.add("offload-fixed", "an offload that changes frames cannot be turned off")
	NoCarrier    = Checks.add("no-carrier", "the interface has no carrier")
	HasAddress   = Checks.add("has-address", "it has an address of the host's")
	HasMaster    = Checks.add("has-master", "it belongs to a bridge or a bond")
	PFCFiltered  = Checks.add("pfc-filtered", "its NIC may keep PFC frames to itself")
	HardwareRoCE = Checks.add("hardware-roce", "its RoCE engine may take frames before XDP")
	Loop         = Checks.add("loop", "two ports are the ends of one veth pair")
	MTUMismatch  = Checks.add("mtu-mismatch", "the ports differ in MTU")
	Unrecorded   = Checks.add("unrecorded", "its settings cannot be recorded for down")
	PeerUnseen   = Checks.add("peer-unseen", "its veth peer cannot be looked at")
	PeerChecksum = Checks.add("peer-checksum", "its veth peer leaves checksums undone")
	PeerGRO      = Checks.add("peer-gro", "its veth peer cannot take frames from native XDP")
	PeerVLAN     = Checks.add("peer-vlan", "its veth peer keeps VLAN tags out of the frame")
	PeerMTU      = Checks.add("peer-mtu", "its veth peer has another MTU")
)

// The reasons for which the host lost a frame, and then for which one is malformed.
var (
	RxNoBuffer    = Reasons.add("rx_no_buffer", "the socket had no free buffer")
	RxRingFull    = Reasons.add("rx_ring_full", "the receive ring was full")
	RxNoSocket    = Reasons.add("rx_no_socket", "its receive queue was added after the start")
	RxDriver      = Reasons.add("rx_driver", "the NIC dropped it before XDP")
	TxRingFull    = Reasons.add("tx_ring_full", "the transmit ring was full")
	TxDropped     = Reasons.add("tx_dropped", "the driver refused it")
	TxLinkDown    = Reasons.add("tx_link_down", "the interface was down, or had no carrier")
	TxInvalid     = Reasons.add("tx_invalid", "it was longer than the port's MTU")
	TxUnconfirmed = Reasons.add("tx_unconfirmed", "the kernel took it, and the interface never counted it as sent")

	Runt      = Reasons.add("runt", "it is shorter than an Ethernet header")
	TooLong   = Reasons.add("too_long", "it is longer than a frame can be")
	Truncated = Reasons.add("truncated", "it is shorter than its headers say")
	IPHeader  = Reasons.add("ip_header", "its IP header is unsound")
	UDPLength = Reasons.add("udp_length", "its UDP length is wrong")
	BTH       = Reasons.add("bth", "its base transport header is unsound")
)

// The variables of up's command, each as far as its value. Those of a host are HostPrefix, its name, an underscore and an ending.
var (
	LabVariable     = Variables.add("ROCELAB_LAB=", "the lab's name")
	HostsVariable   = Variables.add("ROCELAB_HOSTS=", "the names of its hosts")
	HostPrefix      = Variables.add("ROCELAB_", "begins each variable of a host")
	IPv4Ending      = Variables.add("IPV4=", "a host's IPv4 address")
	IPv6Ending      = Variables.add("IPV6=", "its IPv6 address")
	NetnsEnding     = Variables.add("NETNS=", "its namespace")
	InterfaceEnding = Variables.add("INTERFACE=", "the interface that leads to it")
)
