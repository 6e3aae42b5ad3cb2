package scenario

import "strings"

// rootKey is the file format. Its larger sections stand beside the structs that they fill: switch.go, nic.go and flow.go.
var rootKey = object("", "", "A rocelab scenario, or a part of one.",
	field("version", aVersion, "1", "The version of this file format."),
	field("name", aText, "", "The name shown in results; by default, the file's."),
	field("seed", aSeed, "1", "The seed of every random choice."),
	field("duration", aSpan, "", "Emulated time. Without it, the run lasts until every flow has finished."),
	field("warmup", aTime, "", "The steady figures start here. It is half the duration if any flow is endless, and else 0."),
	topologyKey, linkKey, linksKey, switchKey, nicKey, switchesKey, hostsKey, interfacesKey, flowsKey, eventsKey,
	&key{name: "expect", shape: isExpect, each: conditionKey, doc: "Conditions on the result, by dotted path."},
	listOf("assumed", mostAssumed, field("", aPath, "", ""), "In a saved scenario, the keys that nobody stated. They follow a later change of profile unless you edit them."),
)

var topologyKey = object("topology", "", "A fabric of a standard shape.",
	object("star", "", "Hosts h1, h2... on the switch s1.",
		field("hosts", whole(1, mostHosts), "", "How many hosts."),
	).oneOf("shape").short("hosts", ""),
	object("leaf_spine", "", "Each of leaf1, leaf2... is cabled to each of spine1, spine2...",
		field("leaves", whole(1, mostSwitches), "", "How many leaves."),
		field("spines", whole(1, mostSwitches), "", "How many spines."),
		field("hosts_per_leaf", whole(1, mostHosts), "", "How many hosts on each leaf."),
		object("uplink", "{}", "The links from leaves to spines, where they differ from `link`.", cableFields("", "", countField("1"))...),
	).oneOf("shape"),
	object("rail", "", "Servers of several NICs, each of which is a host, numbered server by server. NIC i of each server is on rail i.",
		field("servers", whole(1, mostHosts), "", "How many servers."),
		field("rails", whole(1, 64), "8", "The NICs in each server."),
		field("spines", whole(0, mostSwitches), "0", "With none, nothing joins the leaves."),
		field("servers_per_leaf", whole(1, mostHosts), "auto", "Each group of so many servers has a leaf for each rail; `auto` makes one group.").orAuto(),
		field("nvlink", aRate, "3600Gbps", "A GPU's rate to the others of its server."),
		field("nvlink_delay", aTime, "1us", "The delay there."),
		object("uplink", "{}", "The links from leaves to spines, where they differ from `link`.", cableFields("", "", countField("1"))...),
	).oneOf("shape").short("servers", ""),
	object("fat_tree", "", "k pods of k/2 edge and k/2 agg switches, k²/4 cores and k³/4 hosts: edge1, agg1, core1...",
		field("k", whole(2, 62), "", "The ports on each switch, an even number."),
	).oneOf("shape").short("k", ""),
)

func cableFields(rate, delay string, more ...*key) []*key {
	return append([]*key{
		field("rate", aRate, rate, "The speed in each direction."),
		field("delay", aTime, delay, "The propagation time, one way.").oneOf("delay"),
		field("length", aLength, "", "The cable's length instead.").oneOf("delay"),
	}, more...)
}

func countField(def string) *key {
	return field("count", whole(1, mostParallel), def, "How many links side by side.")
}

func betweenField() *key {
	return listOf("between", 2, field("", someNames, "", ""), "The nodes at the two ends. A range stands for every pair.")
}

var (
	linkKey  = object("link", "{}", "Every link.", cableFields("100Gbps", "1us")...)
	cableKey = object("", "", "", append([]*key{betweenField()}, cableFields("", "", countField(""))...)...)
	linksKey = listOf("links", mostLinks, cableKey, "Single links.")
)

var aPSNOrNext = &leaf{what: aPSN.what + ", or next", parse: func(s string) (value, error) {
	if strings.EqualFold(s, "next") {
		return value{text: "next"}, nil
	}
	return aPSN.parse(s)
}}

func pickKey(name, doc string) *key {
	return object(name, "", doc,
		field("flow", aName, "", "The flow's name.").oneOf("which"),
		field("to", aName, "", "Instead: all RoCEv2 data for this host.").oneOf("which"),
		field("qp", aPSN, "", "Only packets for this destination queue pair."),
		field("psn", aPSNOrNext, "", "The packet's sequence number, or `next`."),
		field("count", whole(1, 1_000_000), "1", "How many times it is caught on each queue pair."),
	).oneOf("action")
}

var (
	setKey   = object("set", "", "Changes keys under `switch`, `switches`, `nic` and `hosts`. Those that shape a device, such as `chip` or `mtu`, are refused.", switchKey, switchesKey, nicKey, hostsKey, interfacesKey).oneOf("action")
	eventKey = object("", "", "",
		field("at", aTime, "", "When it happens."),
		field("for", aSpan, "", "How long it lasts; by default, to the end."),
		object("pause_storm", "", "Sends pauses whatever the buffers hold.",
			field("from", aPort, "", "NODE for all its ports, or NODE:PEER."),
			field("priority", aPriority, "", "The priority to pause.").oneOf("priority"),
			field("priorities", somePriority, "[3]", "Instead of `priority`: a list, which may be empty.").oneOf("priority"),
			field("quanta", whole(0, 65535), "65535", "The pause time in each frame."),
			field("every", aPeriod, "auto", "The time between frames; `auto` is half the pause time.").orAuto(),
			field("global", aSwitchWord, "false", "Send 802.3x PAUSE instead of PFC."),
		).oneOf("action"),
		object("link_down", "", "Takes a link down.",
			field("port", aPort, "", "Either end, as NODE:PEER.").oneOf("where"),
			betweenField().oneOf("where"),
		).oneOf("action").short("port", "between"),
		object("loss", "", "Loses frames at random, except PFC frames.",
			field("port", aPort, "", "NODE:PEER, for the frames that NODE sends.").oneOf("where"),
			betweenField().oneOf("where"),
			field("probability", aShare, "", "The share of frames lost."),
		).oneOf("action"),
		pickKey("drop", "Drops one data packet on its last link."),
		pickKey("mark", "Marks one data packet CE there."),
		setKey,
	)
	eventsKey = listOf("events", mostEvents, eventKey, "What happens at set times.")
)

var conditionKey = object("", "", "",
	field("min", aBound, "", "The least value that passes."),
	field("max", aBound, "", "The greatest value that passes."),
	field("has", someWords, "", "Entries that a list must hold."),
	field("lacks", someWords, "", "Entries that a list must not hold."),
)
