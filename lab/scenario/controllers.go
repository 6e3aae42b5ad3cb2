package scenario

import (
	"slices"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/nic/control"
)

// aController is a built-in one, or one that the program has registered.
var aController = func() *leaf {
	l := oneOf("dcqcn", "dctcp", "timely", "qcn")
	builtIn := l.parse
	l.parse = func(s string) (value, error) {
		if control.Registered(s) != nil {
			return value{text: s, isName: true}, nil
		}
		return builtIn(s)
	}
	return l
}()

// The defaults of DCTCP and TIMELY are those of the HPCC authors' ns-3, and QCN's those of IEEE8021-CN-MIB.
var controllerFields = []*key{
	field("controller", aController, "dcqcn", "The congestion control of what it sends.").into("Controller").leftOutAtDefault(),
	object("dctcp", "{}", "DCTCP, where it is the controller.",
		field("g", ratio(1), "1/16", "The weight of the newest round in alpha.").into("G"),
		field("ai", aStep, "615Mbps", "What a round without a cut adds.").into("AI"),
		field("min_rate", aRate, "auto", "The floor; `auto` is a hundredth of the link.").orAuto().into("MinRate"),
		field("window", aSize, "auto", "The window at line rate; `auto` is the link times the longest round trip. For `rocelab nic`, state `link.delay`.").orAuto().into("Window"),
	).into("DCTCP").leftOutAtDefault(),
	object("timely", "{}", "TIMELY, where it is the controller.",
		field("low", aTime, "50us", "The round trip below which the rate always rises.").into("Low"),
		field("high", aPeriod, "500us", "The round trip above which it always falls.").into("High"),
		field("min_rtt", aPeriod, "20us", "The growth of the round trip that is a gradient of 1.").into("MinRTT"),
		field("alpha", ratio(1), "0.875", "The weight of the newest difference.").into("Alpha"),
		field("beta", ratio(1), "0.8", "The depth of a cut.").into("Beta"),
		field("ai", aRate, "auto", "The step; `auto` is a thousandth of the link.").orAuto().into("AI"),
		field("hai", aRate, "auto", "The step after five in a row; `auto` is five thousandths.").orAuto().into("HAI"),
		field("min_rate", aRate, "auto", "The floor; `auto` is a hundredth of the link.").orAuto().into("MinRate"),
	).into("TIMELY").leftOutAtDefault(),
	object("qcn", "{}", "QCN's reaction point, where it is the controller.",
		field("timer", amount("a time such as 15ms", units.ParseTime, units.Microsecond, longestTime), "15ms", "The time between increases.").into("Timer"),
		field("byte_counter", sizeFrom(units.KB, largestSize), "150KB", "The bytes sent between increases.").into("ByteCounter"),
		field("threshold", whole(0, 1_000_000), "5", "The stages of fast recovery, after which both run twice as fast.").into("Threshold"),
		field("ai", aStep, "5Mbps", "The additive step.").into("AI"),
		field("hai", aStep, "50Mbps", "The hyper step.").into("HAI"),
		field("min_rate", aRate, "10Mbps", "The floor.").into("MinRate"),
		field("gd", ratio(1), "1/128", "Times a message's feedback, the share of the rate that it takes.").into("Gd"),
		field("max_cut", aShare, "50%", "The most that one message takes.").into("MaxCut"),
	).into("QCN").leftOutAtDefault(),
}

var qcnKey = object("qcn", "auto", "QCN's congestion points; `auto` is on if any NIC has that controller.",
	field("priorities", somePriority, "auto", "The priorities that have one; `auto` is all but that of the CNPs, in which its messages travel.").orAuto(),
	field("set_point", buffered("KB", 1_000), "26000B", "The depth that it holds.").into("SetPoint"),
	field("weight", whole(0, 1024), "2", "What the queue's growth counts for, beside its excess.").into("Weight"),
	field("sample", aSize, "150KB", "The bytes between two looks at a queue, and down to an eighth of that when it is congested.").into("Sample"),
).orOff().orAuto().into("QCN").leftOutAtDefault()

// QCN holds the keys under switch.qcn. It is off where Priorities is empty.
type QCN struct {
	Priorities       wire.PrioritySet
	SetPoint, Sample units.Bytes
	Weight           int
	// MessagePriority is that of the CNPs.
	MessagePriority wire.Priority
}

func (d *devices) qcn(v *value, cnps wire.Priority) (q QCN) {
	wanted := slices.ContainsFunc(statedUnder(d.source, nicKey), func(nic *value) bool { return nic.get("controller").says("qcn") })
	if v.isAuto() && wanted {
		v = fill(qcnKey, newTable(v.at))
	}
	if v.is(table) {
		bind(qcnKey, v, &q)
		q.Priorities, q.MessagePriority = priorities(v.get("priorities"), ^cnps.Set()), cnps
	}
	return q
}

// sameController reports whether two NICs have one controller, with the same settings unless it is DCQCN.
func sameController(a, b *NIC) bool {
	return a.Controller == b.Controller && a.DCTCP == b.DCTCP && a.TIMELY == b.TIMELY && a.QCN == b.QCN
}

// FixedDifference names keys in which two settings differ, and that a queue pair keeps from its start. It is empty if there are none.
func (n *NIC) FixedDifference(other *NIC) string {
	switch {
	case n.Recovery != other.Recovery || n.RecoveryWindow != other.RecoveryWindow || n.Window != other.Window:
		return "recovery, recovery_window or window"
	case !sameController(n, other):
		return "controller, dctcp, timely or qcn"
	}
	return ""
}
