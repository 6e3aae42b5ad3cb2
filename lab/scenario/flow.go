package scenario

import (
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

var (
	flowKey = object("", "", "",
		field("name", aName, "", "The name in results; by default flow1, flow2...").into("Name"),
		field("pattern", oneOf(string(Permutation), string(AllToAll), string(RingAllReduce), string(Poisson)), "", "Instead of `from` and `to`, how the hosts of `among` are paired.").into("Pattern"),
		field("collective", oneOf(string(AllReduce), string(AllGather), string(ReduceScatter), string(AllToAllCollective), string(Gather)), "", "Instead of `pattern`, one of NCCL's operations.").into("Collective"),
		field("algorithm", oneOf("ring", "tree"), "ring", "Or `tree`, for `all-reduce`.").into("Algorithm").leftOutAtDefault(),
		field("channels", whole(1, 64), "auto", "For a collective: its rings or trees, or its connections to each peer.").orAuto().into("Channels").leftOutAtDefault(),
		field("pxn", aSwitchWord, "true", "For `all-to-all` and `gather`: cross to the receiver's rail inside the server.").into("PXN").leftOutAtDefault(),
		field("from", someNames, "", "The senders."),
		field("to", someNames, "", "The receivers. Each sender sends to each."),
		field("among", someNames, "", "The hosts of a pattern or a collective."),
		field("op", oneOf(string(Write), string(Send), string(Read), string(UDP)), "write", "Or `send`; `read`, where `to` asks and data still moves from `from`; or `udp`, background traffic that is not RoCE.").into("Op"),
		field("size", aSize, "", "What each pair moves, or a collective's size as in nccl-tests. Without it, the flow is endless.").into("Size"),
		field("start", aTime, "0", "When the flow starts.").into("Start"),
		field("duration", aSpan, "", "Ends a flow with no size, or Poisson arrivals.").into("Duration"),
		field("every", aPeriod, "", "Repeats a sized flow.").into("Every"),
		field("count", whole(1, 1_000_000_000), "", "How many times in all; by default, without end.").into("Count"),
		field("rate", aRate, "", "A cap on each pair, counting all bytes on the wire.").into("Rate"),
		field("qps", whole(1, 65536), "1", "Queue pairs for each pair of hosts.").into("QPs"),
		field("outstanding", whole(1, 1<<20), "off", "Messages that a queue pair may have unacknowledged, as perftest's `-t`.").orOff().into("Outstanding").leftOutAtDefault(),
		field("message", sizeFrom(1, 2*units.GiB), "64KiB", "One RDMA message. For `udp` it is one frame, of 1024 bytes by default.").into("Message"),
		field("dscp", aDSCP, "auto", "`auto` is the sender's `data_dscp`. For `udp` the default is 0.").orAuto().into("DSCP"),
		field("ecn", oneOf("ect0", "ect1"), "ect0", "Or `ect1`, or `off`, which is the default for `udp`.").orOff(),
		field("ip", oneOf("4", "6"), "4", "Or `6`.").into("IP"),
		field("vlan", whole(0, 4094), "", "Tags the traffic with this VLAN, which is 0 if only `pcp` is given."),
		field("pcp", aPriority, "", "Tags the traffic with this PCP; by default DSCP / 8."),
		field("psn", aPSN, "0", "The first PSN; each further queue pair starts 1,000,000 later.").into("PSN"),
		field("via", someNames, "", "Switches that the path must cross, in order."),
		field("stand_in", aSwitchWord, "", "If true, `run` plays this flow, and `up` leaves it to programs on real hosts.").into("StandIn"),
		field("load", aPart, "", "For `poisson`: the share of each sender's link that is offered as payload.").into("Load"),
		&key{name: "sizes", shape: isRows, rows: (*reader).distribution, doc: "For `poisson`: the distribution of sizes."},
		&key{name: "list", shape: isRows, rows: (*reader).transfers, doc: "Instead of hosts and a size, single flows: a file, or rows such as `[[h1, h2, 1MB, 10us]]`."},
	)
	flowsKey = listOf("flows", mostFlows, flowKey, "The traffic.")
)

// Pattern is the way in which a flow entry picks senders and receivers.
type Pattern string

// The patterns. Pairs joins every host of From to every other host of To.
const (
	Pairs         Pattern = ""
	Permutation   Pattern = "permutation"
	AllToAll      Pattern = "all-to-all"
	RingAllReduce Pattern = "ring-allreduce"
	Poisson       Pattern = "poisson"
	// Listed is that of an entry with a list.
	Listed Pattern = "list"
)

// Collective is one of NCCL's operations.
type Collective string

// The collectives. A gather's root is the first host of Among.
const (
	AllReduce          Collective = "all-reduce"
	AllGather          Collective = "all-gather"
	ReduceScatter      Collective = "reduce-scatter"
	AllToAllCollective Collective = "all-to-all"
	Gather             Collective = "gather"
)

// Op is what a flow sends.
type Op string

// The operations. Data always moves from From to To, so with Read it is To that asks.
const (
	Write Op = "write"
	Send  Op = "send"
	Read  Op = "read"
	UDP   Op = "udp" // background traffic: not RoCE, never slowed or sent again
)

// Flow is one entry of flows, which may stand for many transfers.
type Flow struct {
	Name     string
	Pattern  Pattern
	From, To []NodeID // with Pairs
	Among    []NodeID // with the other patterns, in the order written
	Op       Op

	// Collective, if set, stands in place of Pattern, and Size is then nccl-tests'.
	Collective Collective
	Algorithm  string // ring or tree
	Channels   int    // zero is NCCL's own choice
	PXN        bool

	// Size is what each pair moves, over all its queue pairs; for a ring it is
	// the size of the reduced buffer. Zero sends until Duration is over.
	Size  units.Bytes
	Start units.Time
	// Duration ends a flow with no size, or a Poisson entry's arrivals. Zero is endless.
	Duration units.Time
	// Every repeats a sized entry, Count times in all; a zero Count is endless.
	Every units.Time
	Count int
	// Rate caps each pair, counting all bytes on the wire. Zero is no cap.
	Rate units.Rate
	QPs  int
	// Outstanding bounds the messages that each queue pair has unacknowledged. Zero is no bound.
	Outstanding int
	// Message is the size of one RDMA message, or of one frame (with FCS) for UDP.
	Message units.Bytes

	// DSCP is nil where each sender uses its NIC's DataDSCP.
	DSCP *wire.DSCP
	ECN  wire.ECN
	IP   int
	// VLAN is nil for untagged traffic.
	VLAN *wire.Tag
	// PSN is the first that the first queue pair sends.
	PSN wire.PSN
	// Via lists switches that the path must cross, in order.
	Via []NodeID
	// StandIn marks traffic that programs on real hosts send under up.
	StandIn bool

	// Load and Sizes belong to Poisson. Load is a share of each sender's link.
	Load  units.Probability
	Sizes []SizePoint
	// Transfers belongs to Listed.
	Transfers []Transfer
}

// SizePoint is a point of a cumulative distribution of flow sizes.
type SizePoint struct {
	Size  units.Bytes
	Share units.Probability
}
