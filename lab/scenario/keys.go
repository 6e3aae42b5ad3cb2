package scenario

import (
	"slices"

	"rocelab/dataplane/units"
)

var rootKey = object("", "", "A rocelab scenario, or a part of one.",
	field("version", aVersion, "1", "The version of this file format."),
	field("name", aText, "", "The name shown in results; by default, the file's."),
	field("seed", aSeed, "1", "The seed of every random choice."),
	field("duration", aSpan, "", "Emulated time to run for; without it, until every flow has finished."),
	field("warmup", aTime, "", "The steady figures cover the time from here to the end."),
	topologyKey, linkKey, linksKey, switchKey, nicKey, switchesKey, hostsKey, flowsKey, eventsKey,
	&key{name: "expect", shape: isExpect, each: conditionKey, doc: "Conditions on the result, by dotted path."},
	listOf("assumed", mostAssumed, field("", aPath, "", ""), "In a saved scenario, the keys that hold a default which nobody stated."),
)

var topologyKey = object("topology", "", "A fabric of a standard shape.",
	object("star", "", "Hosts h1, h2... on the switch s1.",
		field("hosts", whole(1, mostHosts), "", "How many hosts."),
	).oneOf("shape").short("hosts", ""),
	object("leaf_spine", "", "Every leaf is cabled to every spine.",
		field("leaves", whole(1, mostSwitches), "", "How many leaves."),
		field("spines", whole(1, mostSwitches), "", "How many spines."),
		field("hosts_per_leaf", whole(1, mostHosts), "", "How many hosts on each leaf."),
		object("uplink", "{}", "The links from leaves to spines, where they differ from link.", cableFields("", "", countField("1"))...),
	).oneOf("shape"),
	object("fat_tree", "", "Three tiers: edge, agg and core.",
		field("k", whole(2, 62), "", "The ports on each switch, an even number."),
	).oneOf("shape").short("k", ""),
)

func cableFields(rate, delay string, more ...*key) []*key {
	return append([]*key{
		field("rate", aRate, rate, "The speed in each direction."),
		field("delay", aTime, delay, "The propagation time, one way.").oneOf("delay"),
		field("length", aLength, "", "The cable's length, at 5 ns a metre.").oneOf("delay"),
	}, more...)
}

func countField(def string) *key {
	return field("count", whole(1, mostParallel), def, "How many links side by side.")
}

func betweenField() *key {
	return listOf("between", 2, field("", someNames, "", ""), "The nodes at the two ends.")
}

var (
	linkKey  = object("link", "{}", "Every link.", cableFields("100Gbps", "1us")...)
	cableKey = object("", "", "", append([]*key{betweenField()}, cableFields("", "", countField(""))...)...)
	linksKey = listOf("links", mostLinks, cableKey, "Overrides links; without topology, declares the fabric.")
)

// qosFields are the same on a switch and a NIC, whose default is to follow its switch.
func qosFields(onNIC bool) []*key {
	fields := []*key{
		field("trust", oneOf("dscp", "pcp"), "dscp", "The header field that picks a frame's priority."),
		dict("dscp", byDSCP, field("", aPriority, "", ""), "{}", "DSCP to priority, laid over DSCP / 8."),
		dict("pcp", byPriority, field("", aPriority, "", ""), "{}", "PCP to priority, laid over the same number."),
		dict("ets", byPriority, field("", aWeight, "", ""), "{6: strict}", "Each priority's share of the link, or strict.").replacedWhole(),
	}
	for _, f := range fields {
		if onNIC {
			f.def, f.canAuto = "auto", true
		}
	}
	return fields
}

func curveFields(kmin, kmax, pmax string) []*key {
	return []*key{
		field("kmin", aThreshold, kmin, "The depth of queue at which the curve leaves zero."),
		field("kmax", aThreshold, kmax, "The depth above which every frame is chosen."),
		field("pmax", aShare, pmax, "The probability at kmax."),
	}
}

func curvesFields(kmin, kmax, pmax string, more ...*key) []*key {
	return slices.Concat(curveFields(kmin, kmax, pmax), []*key{
		field("priorities", somePriority, "auto", "The priorities that use this curve.").orAuto(),
		dict("per_priority", byPriority, object("", "", "", curveFields("", "", "")...).orOff(), "", "A priority's own curve, or off."),
	}, more)
}

var portFields = append(qosFields(false),
	object("ecn", "{}", "ECN marking.", curvesFields("1us", "40us", "1%",
		field("at", oneOf("dequeue", "enqueue"), "dequeue", "When marking is decided."),
		field("not_ect", oneOf("pass", "drop"), "pass", "What becomes of a chosen frame that cannot be marked."),
	)...).orOff(),
	object("pfc", "{}", "Priority flow control.",
		field("priorities", somePriority, "[3]", "The lossless priorities."),
		field("pause_at", aThreshold, "", "A fixed pause line, for each ingress port and priority.").oneOf("line"),
		field("dynamic_alpha", aboveZero(ratio(1024)), "0.125", "The pause line as a multiple of the free pool.").oneOf("line"),
		field("resume_at", aThreshold, "auto", "The resume line; auto is two frames below the pause line.").orAuto(),
		field("headroom", aThreshold, "auto", "Room for what arrives after a pause; auto computes it from the link.").orAuto(),
		field("quanta", whole(512, 65535), "65535", "The pause time that is sent, in units of 512 bit times."),
		field("refresh", aPart, "50%", "The share of the pause time after which a pause is sent again."),
		field("response", aTime, "0", "How long the port takes to obey a pause or a resume."),
		field("forward", aSwitchWord, "false", "On a two-port switch: pass PFC frames on instead of obeying them."),
		object("watchdog", "off", "The PFC watchdog.",
			field("detect", aPeriod, "200ms", "How long a queue stays paused before the watchdog acts."),
			field("restore", aPeriod, "200ms", "How long without pauses before the queue is lossless again."),
			field("action", oneOf("drop", "forward", "alert"), "drop", "What is done with a stuck queue."),
		).orOff(),
	).orOff(),
	object("lossy", "{}", "The priorities without PFC.",
		field("limit", aThreshold, "", "A fixed limit on each queue.").oneOf("limit"),
		field("dynamic_alpha", aboveZero(ratio(1024)), "1", "The limit on each queue as a multiple of the free pool.").oneOf("limit"),
		object("wred", "off", "Random early drop.", curvesFields("", "", "")...).orOff(),
	),
)

var switchKey = object("switch", "{}", "Every switch.", append([]*key{
	field("buffer", buffered("MB", 100_000), "64MB", "The shared pool; headroom is reserved beside it."),
	field("cell", sizeFrom(1, 16*units.KiB), "1", "The unit in which frames take buffer."),
}, portFields...)...)

var (
	portKey      = object("", "", "", portFields...)
	portsKey     = dict("ports", byPeer, portKey, "", "Overrides by port, which is named for the node at its far end.")
	oneSwitchKey = object("", "", "", append(slices.Clone(switchKey.fields), portsKey)...)
	switchesKey  = dict("switches", byNode, oneSwitchKey, "", "Overrides of switch, by name or range.")
)

var nicKey = object("nic", "{}", "Every host's NIC.", slices.Concat([]*key{
	field("profile", oneOf("paper", "hpcc", "connectx"), "paper", "The defaults for dcqcn and cnp."),
	field("mtu", anMTU, "1024", "The RoCE payload of a full packet, in bytes."),
	field("ack_every", whole(1, 1<<20), "16", "An ACK is asked for after this many packets, and at a message's end."),
	field("timeout", aPeriod, "67ms", "The retransmission timeout."),
	field("retry_limit", whole(0, 1_000_000), "7", "Retries without progress before a flow fails."),
	field("data_dscp", aDSCP, "26", "The DSCP of flows that state none."),
}, qosFields(true), []*key{
	object("pfc", "{}", "Priority flow control.",
		field("priorities", somePriority, "auto", "The priorities in which the NIC obeys and sends pauses.").orAuto(),
		field("response", aTime, "0", "How long the NIC takes to obey a pause or a resume."),
	).orOff(),
	object("rx", "off", "A receiver that is slower than its link.",
		field("rate", aRate, "", "How fast the receive buffer drains."),
		field("pause_at", buffered("KB", 10_000), "256KB", "The depth of receive buffer at which the NIC pauses its switch."),
	).orOff(),
	object("dcqcn", "{}", "The reaction point.",
		field("rate_timer", aPeriod, "", "The time between increases of rate."),
		field("alpha_timer", aPeriod, "", "The time between updates of alpha."),
		field("cut_period", aTime, "", "At most one cut in this time; 0 cuts at every CNP."),
		field("byte_counter", aSize, "", "The bytes sent between increases of rate.").orOff(),
		field("g", ratio(1), "", "The weight of the newest sample in alpha."),
		field("initial_alpha", ratio(1), "", "Alpha at the first CNP."),
		field("fast_recovery_steps", whole(0, 1_000_000), "", "Increases that leave the target rate alone."),
		field("ai", aStep, "", "The additive step of the target rate."),
		field("hai", aStep, "", "The hyper step of the target rate."),
		field("min_rate", aRate, "", "The floor under the rate."),
		field("clamp_target", aSwitchWord, "", "Every cut sets the target to the current rate."),
		field("clamp_after_increase", aSwitchWord, "", "A cut does so if the rate timer has fired since the last cut."),
		field("cut_scale", aShare, "", "Times alpha, the share of the rate that a cut takes."),
		field("max_cut", aShare, "", "The most that one cut takes."),
		field("first_rate", aPart, "", "The share of line rate that the first CNP sets, before its cut."),
		field("release", aSwitchWord, "", "Forget alpha and the clocks once back at line rate."),
	).orOff(),
	object("cnp", "{}", "The notification point.",
		field("interval", aTime, "", "The least time between CNPs."),
		field("scope", oneOf("qp", "peer", "port"), "", "What the interval is kept for."),
		field("pending", oneOf("defer", "discard"), "", "What becomes of a mark inside the interval."),
		field("dscp", aDSCP, "48", "The DSCP of CNPs."),
		field("pcp", aPriority, "6", "The PCP of tagged CNPs."),
		field("delay", aTime, "0", "The time from a mark to its CNP."),
		field("with_nak", aSwitchWord, "false", "A NAK brings a CNP with it."),
	).orOff(),
	field("faults", someOf("no-cnp", "ignore-cnp", "cnp-wrong-qp", "cnp-wrong-dscp", "cnp-bad-icrc", "extra-cnps",
		"no-recovery", "shared-rate", "ignore-pfc", "pause-all"), "[]", "Ways in which the NIC misbehaves."),
})...)

var (
	hostKey = object("", "", "", nicKey,
		field("netns", aName, "", "For up: a named network namespace stands here.").oneOf("real"),
		field("interface", aName, "", "For up: this interface leads to the host.").oneOf("real"),
		field("assist", aSwitchWord, "", "For up: put DCQCN and CNPs in line in front of the host."),
	)
	hostsKey = dict("hosts", byNode, hostKey, "", "Overrides by host, by name or range.")
)

var (
	flowKey = object("", "", "",
		field("name", aName, "", "The name in results; by default flow1, flow2..."),
		field("pattern", oneOf(string(Permutation), string(AllToAll), string(RingAllReduce), string(Poisson)), "", "How the hosts of among are paired."),
		field("from", someNames, "", "The senders."),
		field("to", someNames, "", "The receivers."),
		field("among", someNames, "", "The hosts of a pattern."),
		field("op", oneOf(string(Write), string(Send), string(Read), string(UDP)), "write", "The RDMA operation, or udp for background traffic."),
		field("size", aSize, "", "What each pair moves; without it, the flow is endless."),
		field("start", aTime, "0", "When the flow starts."),
		field("duration", aSpan, "", "How long a flow with no size lasts."),
		field("every", aPeriod, "", "Repeats a sized flow."),
		field("count", whole(1, 1_000_000_000), "", "How many times in all, with every."),
		field("rate", aRate, "", "A cap on each pair, counting all bytes on the wire."),
		field("qps", whole(1, 65536), "1", "Queue pairs for each pair of hosts."),
		field("message", sizeFrom(1, 2*units.GiB), "64KiB", "The size of one RDMA message, or of one udp frame."),
		field("dscp", aDSCP, "auto", "The DSCP; auto is the sender's data_dscp.").orAuto(),
		field("ecn", oneOf("ect0", "ect1"), "ect0", "The ECN code point.").orOff(),
		field("ip", oneOf("4", "6"), "4", "The IP version."),
		field("vlan", whole(0, 4094), "", "Tags the traffic with this VLAN."),
		field("pcp", aPriority, "", "Tags the traffic with this PCP; by default DSCP / 8."),
		field("psn", aPSN, "0", "The first PSN; each further queue pair starts 1,000,000 later."),
		field("via", someNames, "", "Switches that the path must cross, in order."),
		field("stand_in", aSwitchWord, "", "Stands for what programs on real hosts will send: run plays it, and up leaves it to them."),
		field("load", aPart, "", "For poisson: the share of each sender's link that is offered."),
		&key{name: "sizes", shape: isSizes, doc: "For poisson: a file of sizes and cumulative shares, or a list of such pairs."},
	)
	flowsKey = listOf("flows", mostFlows, flowKey, "The traffic.")
)

func pickKey(name, doc string) *key {
	return object(name, "", doc,
		field("flow", aName, "", "The flow's name."),
		field("psn", aPSN, "", "The packet's sequence number."),
		field("count", whole(1, 1_000_000), "1", "How many times it is caught on each queue pair."),
	).oneOf("action")
}

var (
	setKey   = object("set", "", "Changes settings.", switchKey, switchesKey, nicKey, hostsKey).oneOf("action")
	eventKey = object("", "", "",
		field("at", aTime, "", "When it happens."),
		field("for", aSpan, "", "How long it lasts; by default, to the end."),
		object("pause_storm", "", "Sends pauses whatever the buffers hold.",
			field("from", aPort, "", "NODE for all its ports, or NODE:PEER."),
			field("priority", aPriority, "", "The priority to pause.").oneOf("priority"),
			field("priorities", somePriority, "[3]", "The priorities to pause; may be empty.").oneOf("priority"),
			field("quanta", whole(0, 65535), "65535", "The pause time in each frame."),
			field("every", aPeriod, "auto", "The time between frames; auto is half the pause time.").orAuto(),
			field("global", aSwitchWord, "false", "Send 802.3x PAUSE instead of PFC."),
		).oneOf("action"),
		object("link_down", "", "Takes a link down.",
			field("port", aPort, "", "Either end, as NODE:PEER.").oneOf("where"),
			betweenField().oneOf("where"),
		).oneOf("action").short("port", "between"),
		object("loss", "", "Loses frames at random.",
			field("port", aPort, "", "NODE:PEER, for the frames that NODE sends.").oneOf("where"),
			betweenField().oneOf("where"),
			field("probability", aShare, "", "The share of frames lost."),
		).oneOf("action"),
		pickKey("drop", "Drops one data packet."),
		pickKey("mark", "Marks one data packet CE."),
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
