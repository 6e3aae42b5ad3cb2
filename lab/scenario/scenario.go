// Package scenario reads scenario files, lays partial scenarios over them and
// fills in every default. docs/scenario.md describes each key.
package scenario

import (
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

// Scenario is a checked scenario with every default filled in, its topology
// expanded and its overrides applied. It is read-only: change it with With.
type Scenario struct {
	Name string
	Seed uint64
	// Duration is zero for a run that lasts until every flow has finished.
	Duration units.Time
	Warmup   units.Time

	// Link, Switch and NIC are the settings before any override. The verbs
	// that stand on real interfaces read only these.
	Link   Link
	Switch Switch
	NIC    NIC

	// Nodes holds the hosts and then the switches, each in natural order of
	// their names (h2 before h10).
	Nodes  []Node
	Flows  []Flow
	Events []Event
	// Changes holds the settings from each instant at which a set event begins
	// or ends, in order of time.
	Changes []Change
	Expect  []Expectation

	recipe recipe
}

// NodeID is an index into Scenario.Nodes.
type NodeID int

// PortID names one end of a link.
type PortID struct {
	Node NodeID
	// Port is an index into that node's Ports.
	Port int
}

// Node is a host or a switch. A host has at most one port.
type Node struct {
	Name string
	// Host is nil on a switch.
	Host  *Host
	Ports []Port
}

// Host is what stands at the edge of the fabric: an agent, unless Netns or
// Interface names something real.
type Host struct {
	NIC       NIC
	Netns     string
	Interface string
	Assist    bool
}

// IsReal reports whether a namespace or an interface stands here. h may be nil.
func (h *Host) IsReal() bool { return h != nil && (h.Netns != "" || h.Interface != "") }

// Port is one end of a link.
type Port struct {
	// Name is NODE:PEER, and NODE:PEER/2 for the second of parallel links.
	Name string
	Peer PortID
	Link Link
	// Switch is nil on a host. Ports with equal settings may share it.
	Switch *Switch
}

// Link is a cable, the same in both directions.
type Link struct {
	Rate  units.Rate
	Delay units.Time
}

// Change is the fabric's settings from an instant on. Nodes and ports keep
// their places.
type Change struct {
	At    units.Time
	Nodes []Node
}

// Pattern is the way in which a flow entry picks senders and receivers.
type Pattern string

// The patterns. Pairs joins every host of From to every other host of To.
const (
	Pairs         Pattern = ""
	Permutation   Pattern = "permutation"
	AllToAll      Pattern = "all-to-all"
	RingAllReduce Pattern = "ring-allreduce"
	Poisson       Pattern = "poisson"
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
}

// SizePoint is a point of a cumulative distribution of flow sizes.
type SizePoint struct {
	Size  units.Bytes
	Share units.Probability
}

// Event is something that happens at a set time. At most one action is set.
// A set event has none here, since its effect is in Scenario.Changes.
type Event struct {
	// Entry is its index in the file's list. A link_down has an Event for each link.
	Entry int
	At    units.Time
	// For is zero for an event that lasts to the end.
	For units.Time

	PauseStorm *PauseStorm
	LinkDown   *PortID
	Loss       *Loss
	Drop, Mark *Pick
}

// PauseStorm makes ports send pauses whatever their buffers hold.
type PauseStorm struct {
	From       []PortID
	Priorities wire.PrioritySet
	Quanta     wire.Quanta
	// Every is zero for twice in each pause time, which holds the peer still.
	Every units.Time
	// Global sends 802.3x PAUSE instead of PFC.
	Global bool
}

// Loss loses a share of the frames that ports transmit, PFC frames apart.
type Loss struct {
	Ports       []PortID
	Probability units.Probability
}

// Pick chooses data packets by PSN, on the last link of their path.
type Pick struct {
	// Flow is an index into Scenario.Flows.
	Flow int
	PSN  wire.PSN
	// Count is how many times the packet is caught on each queue pair.
	Count int
}

// Expectation is one entry of expect.
type Expectation struct {
	// Key is a dotted path into the result.
	Key string
	// Wanted is the condition as written, such as "min 35KB, max 56KB".
	Wanted string

	// Min and Max bound a number, in the key's own unit (bytes, bits a second,
	// nanoseconds or a share of 1). A plain number sets both.
	Min, Max *float64
	// Text is a word that the value must equal; "true", "false" and "null" match those.
	Text *string
	// Has and Lacks name entries that a list must and must not hold.
	Has, Lacks []string
}
