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
	Nodes []Node
	// Servers is zero unless the topology is rail.
	Servers Servers
	Flows   []Flow
	Events  []Event
	// Changes holds the settings from each instant at which a set event begins
	// or ends, in order of time.
	Changes []Change
	Expect  []Expectation

	recipe recipe
}

// Servers says which hosts share a server: each run of so many NICs, in the order of Nodes.
type Servers struct {
	NICs int
	// NVLink is the way from each to the others of its server.
	NVLink Link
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
	// Flow is an index into Scenario.Flows, or -1 where To is set.
	Flow int
	// To chooses among all that is bound for one host.
	To *NodeID
	// QP, if set, is the only destination queue pair that is looked at.
	QP  *wire.QPN
	PSN wire.PSN
	// Next takes the first packets that come, whatever their PSN.
	Next bool
	// Count is how many times the packet is caught on each queue pair, or with Next, how many are caught before each host.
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
