package scenario

import (
	"slices"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/nic/control"
	"rocelab/nic/dcqcn"
)

var nicKey = object("nic", "{}", "Every host's NIC.", slices.Concat([]*key{
	field("profile", oneOf("paper", "hpcc", "connectx", "connectx7"), "paper", "A set of defaults.").into("Profile"),
	field("mtu", anMTU, "1024", "The RoCE MTU: 256, 512, 1024, 2048 or 4096.").into("MTU"),
	field("ack_every", whole(1, 1<<20), "16", "An ACK is asked for after this many packets, and at a message's end.").into("AckEvery"),
	field("timeout", aPeriod, "67ms", "The retransmission timeout.").into("Timeout"),
	field("retry_limit", whole(0, 1_000_000), "7", "Retries without progress before a flow fails.").into("RetryLimit"),
	field("adaptive_timeout", aPeriod, "off", "A first timeout that doubles up to `timeout`, and uses up no retry.").orOff().into("AdaptiveTimeout").leftOutAtDefault(),
	field("recovery", oneOf("go-back-n", "selective"), "go-back-n", "`selective` sends again only what was lost, if both ends have it.").into("Recovery").leftOutAtDefault(),
	field("recovery_window", whole(1, 1<<16), "512", "The most packets that selective repeat has in flight. One lab inferred 512 for a ConnectX-7.").into("RecoveryWindow").leftOutAtDefault(),
	field("reorder", aSwitchWord, "false", "Places early packets, up to `recovery_window` ahead, and takes them for no loss.").into("Reorder").leftOutAtDefault(),
	field("window", aSize, "off", "The payload that a queue pair may have in flight.").orOff().into("Window").leftOutAtDefault(),
	field("burst", sizeFrom(1, units.MiB), "off", "Bytes that the pacer sends back to back.").orOff().into("Burst").leftOutAtDefault(),
	field("data_dscp", aDSCP, "26", "The DSCP of flows that state none.").into("DataDSCP"),
}, qosFields(true), []*key{
	object("pfc", "{}", "Its part in PFC.",
		field("priorities", somePriority, "auto", "The priorities in which the NIC obeys and sends pauses.").orAuto(),
		field("response", aTime, "0", "How long the NIC takes to obey a pause or a resume.").into("Response"),
	).orOff(),
	object("rx", "off", "A receiver that is slower than its link.",
		field("rate", aRate, "", "How fast the receive buffer drains.").into("Rate"),
		field("pause_at", buffered("KB", 10_000), "256KB", "The depth of receive buffer at which the NIC pauses its switch.").into("PauseAt"),
	).orOff().into("Rx"),
	object("dcqcn", "{}", "The reaction point.",
		field("rate_timer", aPeriod, "", "The time between increases of rate.").into("RateTimer"),
		field("alpha_timer", aPeriod, "", "The time between updates of alpha.").into("AlphaTimer"),
		field("cut_period", aTime, "", "At most one cut in this time; 0 cuts at every CNP.").into("CutPeriod"),
		field("byte_counter", aSize, "", "The bytes sent between increases of rate.").orOff().into("ByteCounter"),
		field("g", ratio(1), "", "The weight of the newest sample in alpha.").into("G"),
		field("initial_alpha", ratio(1), "", "Alpha at the first CNP.").into("InitialAlpha"),
		field("min_alpha", ratio(1), "0", "The least that alpha counts for in a cut.").into("MinAlpha").leftOutAtDefault(),
		field("fast_recovery_steps", whole(0, 1_000_000), "", "Increases that leave the target rate alone.").into("FastRecoverySteps"),
		field("ai", aStep, "", "The additive step of the target rate.").into("AI"),
		field("hai", aStep, "", "The hyper step of the target rate.").into("HAI"),
		field("min_rate", aRate, "", "The floor under the rate.").into("MinRate"),
		field("clamp_target", aSwitchWord, "", "Every cut sets the target to the current rate.").into("ClampTarget"),
		field("clamp_after_increase", aSwitchWord, "", "A cut does so if the rate timer has fired since the last cut.").into("ClampAfterIncrease"),
		field("cut_scale", aShare, "", "Times alpha, the share of the rate that a cut takes.").into("CutScale"),
		field("max_cut", aShare, "", "The most that one cut takes.").into("MaxCut"),
		field("first_rate", aPart, "", "The share of line rate that the first CNP sets, before its cut.").into("FirstRate"),
		field("release", aSwitchWord, "", "Forget alpha and the clocks once back at line rate.").into("Release"),
		field("loss_cut", aShare, "0", "The share of the rate that a NAK or a timeout takes.").into("LossCut").leftOutAtDefault(),
	).orOff().into("DCQCN"),
	object("cnp", "{}", "The notification point.",
		field("interval", aTime, "", "The least time between CNPs.").into("Interval"),
		field("scope", oneOf("qp", "peer", "port"), "", "What the interval is kept for.").into("Scope"),
		field("pending", oneOf("defer", "discard"), "", "A mark inside the interval: `defer` answers it at the end, and `discard` forgets it."),
		field("dscp", aDSCP, "48", "The DSCP of CNPs.").into("DSCP"),
		field("pcp", aPriority, "6", "The PCP of tagged CNPs.").into("PCP"),
		field("delay", aTime, "0", "The time from a mark to its CNP.").into("Delay"),
		field("with_nak", aSwitchWord, "false", "A NAK brings a CNP with it.").into("WithNAK"),
	).orOff().into("CNP"),
	field("faults", someOf("no-cnp", "ignore-cnp", "cnp-wrong-qp", "cnp-wrong-dscp", "cnp-bad-icrc", "extra-cnps",
		"no-recovery", "shared-rate", "ignore-pfc", "pause-all"), "[]", "Defects to give it.").into("Faults"),
}, controllerFields)...)

var (
	hostKey = object("", "", "", nicKey,
		field("netns", aName, "", "For `up`: a named network namespace stands here instead of an emulated NIC.").oneOf("real").into("Netns"),
		field("interface", aName, "", "For `up`: this interface, such as `tap0`, leads to the host.").oneOf("real").into("Interface"),
		field("assist", aSwitchWord, "", "For `up`: put DCQCN and CNPs in line in front of that real host.").into("Assist"),
	)
	hostsKey = dict("hosts", byNode, hostKey, "", "Single hosts.")
)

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

// NIC holds the keys under nic. Where trust, dscp, pcp, ets or pfc.priorities
// is auto, it holds that of the switch port that the NIC is cabled to.
type NIC struct {
	Profile    string // paper, hpcc, connectx or connectx7
	MTU        units.Bytes
	AckEvery   int
	Timeout    units.Time
	RetryLimit int
	// AdaptiveTimeout, Window and Burst are zero when off.
	AdaptiveTimeout units.Time
	Window, Burst   units.Bytes
	Recovery        string // go-back-n or selective
	RecoveryWindow  int
	Reorder         bool
	DataDSCP        wire.DSCP
	QoS             link.QoS // trust, dscp, pcp, ets
	// Lossless and Response hold pfc.priorities and pfc.response.
	Lossless wire.PrioritySet
	Response units.Time
	// Controller is dcqcn, dctcp, timely, qcn or a registered name. Only its own settings apply.
	Controller string
	DCTCP      control.DCTCP
	TIMELY     control.TIMELY
	QCN        control.QCN
	// Rx, DCQCN and CNP are nil when off, and DCQCN under another controller.
	Rx     *Rx
	DCQCN  *dcqcn.Config
	CNP    *CNP
	Faults []string
}

// Rx holds the keys under nic.rx: a receiver slower than its link.
type Rx struct {
	Rate    units.Rate
	PauseAt units.Bytes
}

// CNP holds the keys under nic.cnp.
type CNP struct {
	Interval units.Time
	Scope    string // qp, peer or port
	DSCP     wire.DSCP
	PCP      wire.Priority
	Delay    units.Time
	Defer    bool // pending: defer or discard
	WithNAK  bool // with_nak: a NAK brings a CNP with it
}
