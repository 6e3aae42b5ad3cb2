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

// The lists, from which the manual's tables are made.
var HostChecks, PortChecks, Warnings, HostDrops, Malformed, Variables List

// The checks of doctor: of the host, of an interface, and the warnings that the live verbs give too.
var (
	Kernel       = HostChecks.add("kernel", "the release of Linux")
	Capabilities = HostChecks.add("capabilities", "whether the process may load XDP programs and open raw sockets")
	Memlock      = HostChecks.add("memlock", "whether sockets may lock the memory that they need")
	Namespaces   = HostChecks.add("namespaces", "whether a namespace and a veth pair can be made")
	AFXDP        = HostChecks.add("af-xdp", "whether a frame crosses a veth pair through AF_XDP")
	MultiBuffer  = HostChecks.add("multi-buffer", "whether a frame for RoCE MTU 4096 crosses it")
	NIC          = HostChecks.add("nic", "whether that verb's XDP program loads")
	Mark         = HostChecks.add("mark", "whether that verb's XDP program loads")
	CheckNIC     = HostChecks.add("check-nic", "whether that verb's XDP program loads")
	Timers       = HostChecks.add("timers", "how late the host wakes a thread")
	CPUs         = HostChecks.add("cpus", "whether there are several processors, with no cgroup quota")

	Driver   = PortChecks.add("driver", "an interface's driver and its queues")
	Free     = PortChecks.add("free", "whether it is free of a default route and other XDP programs. Otherwise the verbs need `--force`, which cannot take off a `bpf_link`")
	XDPMode  = PortChecks.add("xdp-mode", "whether XDP runs in its driver")
	ZeroCopy = PortChecks.add("zero-copy", "whether its driver hands frames over without a copy")
	MTU      = PortChecks.add("mtu", "the RoCE MTU that it carries")
	Offloads = PortChecks.add("offloads", "whether VLAN stripping and merging can be turned off")
	Peer     = PortChecks.add("peer", "whether its veth peer suits XDP")

	GenericMode  = Warnings.add("generic-mode", "XDP runs outside the driver, and more slowly")
	OffloadFixed = Warnings.add("offload-fixed", "the driver will not turn off VLAN stripping, LRO or hardware GRO")
	NoCarrier    = Warnings.add("no-carrier", "the interface has no carrier")
	HasAddress   = Warnings.add("has-address", "it has an address, at which the host will hear nothing")
	HasMaster    = Warnings.add("has-master", "it belongs to a bridge or a bond, which will hear nothing")
	PFCFiltered  = Warnings.add("pfc-filtered", "the card drops PFC frames in one direction")
	HardwareRoCE = Warnings.add("hardware-roce", "its RoCE engine may take UDP port 4791 before XDP")
	Loop         = Warnings.add("loop", "two ports are the ends of one veth pair")
	MTUMismatch  = Warnings.add("mtu-mismatch", "the ports differ in MTU")
	Unrecorded   = Warnings.add("unrecorded", "`/run/rocelab` cannot be written, so `down` could not put it back")
	PeerUnseen   = Warnings.add("peer-unseen", "its veth peer cannot be looked at")
	PeerChecksum = Warnings.add("peer-checksum", "its veth peer offloads checksums, so ping passes but TCP and UDP do not")
	PeerGRO      = Warnings.add("peer-gro", "its veth peer has GRO off, so `mark` uses generic XDP")
	PeerVLAN     = Warnings.add("peer-vlan", "its veth peer keeps VLAN tags out of the frame")
	PeerMTU      = Warnings.add("peer-mtu", "its veth peer has another MTU")
)

// The reasons for which the host lost a frame, and then for which one is malformed.
var (
	RxNoBuffer    = HostDrops.add("rx_no_buffer", "frames came faster than they were read, or were longer than the MTU")
	RxRingFull    = HostDrops.add("rx_ring_full", "frames came faster than they were read, or were longer than the MTU")
	RxNoSocket    = HostDrops.add("rx_no_socket", "its receive queue was added after the start")
	RxDriver      = HostDrops.add("rx_driver", "the NIC dropped it before XDP")
	TxRingFull    = HostDrops.add("tx_ring_full", "the driver fell behind")
	TxDropped     = HostDrops.add("tx_dropped", "the driver refused it")
	TxLinkDown    = HostDrops.add("tx_link_down", "the interface was down, or had no carrier")
	TxInvalid     = HostDrops.add("tx_invalid", "it was longer than the port's MTU")
	TxUnconfirmed = HostDrops.add("tx_unconfirmed", "the kernel took it, and 3 s later the interface had not counted it as sent")

	Runt      = Malformed.add("runt", "it is shorter than an Ethernet header")
	TooLong   = Malformed.add("too_long", "it is longer than a frame can be")
	Truncated = Malformed.add("truncated", "it is shorter than its headers say")
	IPHeader  = Malformed.add("ip_header", "its IP header is unsound")
	UDPLength = Malformed.add("udp_length", "its UDP length is wrong")
	BTH       = Malformed.add("bth", "its base transport header is unsound")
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
