package scenario

import (
	"math"
	"slices"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

// qosFields are the same on a switch and a NIC, whose default is to follow its switch.
func qosFields(onNIC bool) []*key {
	fields := []*key{
		field("trust", oneOf("dscp", "pcp"), "dscp", "The header field that picks a frame's priority."),
		dict("dscp", byDSCP, field("", aPriority, "", ""), "{}", "DSCP to priority, as in `{26: 3, 40..47: 5}`, laid over DSCP / 8."),
		dict("pcp", byPriority, field("", aPriority, "", ""), "{}", "PCP to priority, laid over the same number."),
		dict("ets", byPriority, field("", aWeight, "", ""), "{6: strict}", "Each priority's share of the link, or `strict`. The others share what is left equally.").replacedWhole(),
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

func curvesFields(kmin, kmax, pmax, auto string, more ...*key) []*key {
	return slices.Concat(curveFields(kmin, kmax, pmax), []*key{
		field("priorities", somePriority, "auto", "Those that use this curve; `auto` is "+auto+".").orAuto(),
		dict("per_priority", byPriority, object("", "", "", curveFields("", "", "")...).orOff(), "", "Curves that differ from the main one, as in `{0: {pmax: 5%}, 1: off}`."),
	}, more)
}

var portFields = append(qosFields(false),
	object("ecn", "{}", "ECN marking.", curvesFields("1us", "40us", "1%", "all but that of the CNPs",
		field("at", oneOf("dequeue", "enqueue"), "dequeue", "When marking is decided."),
		field("not_ect", oneOf("pass", "drop"), "pass", "What becomes of a chosen frame that cannot be marked."),
	)...).orOff().into("ECN"),
	object("pfc", "{}", "Priority flow control.",
		field("priorities", somePriority, "[3]", "The lossless priorities.").into("Priorities"),
		field("pause_at", aThreshold, "", "A fixed pause line: a threshold.").oneOf("line").into("PauseAt"),
		field("dynamic_alpha", aboveZero(ratio(1024)), "0.125", "Instead, the pause line as a multiple of the free pool.").oneOf("line").into("DynamicAlpha"),
		field("resume_at", aThreshold, "auto", "A threshold; `auto` is two frames below the pause line.").orAuto().into("ResumeAt"),
		field("headroom", aThreshold, "auto", "Room for what arrives after a pause; `auto` takes the chip's, or computes it from the link.").orAuto().into("Headroom"),
		field("reserved", sizeFrom(0, units.GB), "0", "Room beside the pool that is filled first. `pause_at` includes it.").into("Reserved").leftOutAtDefault(),
		field("quanta", whole(512, 65535), "65535", "The pause time that is sent, in units of 512 bit times.").into("Quanta"),
		field("refresh", aPart, "50%", "The share of the pause time after which a pause is sent again.").into("Refresh"),
		field("response", aTime, "0", "How long the port takes to obey a pause or a resume.").into("Response"),
		field("forward", aSwitchWord, "false", "On a two-port switch: pass PFC frames on instead of obeying them.").into("Forward"),
		object("watchdog", "off", "`on`, or the keys below.",
			field("detect", aPeriod, "200ms", "How long a queue stays paused before the watchdog acts.").into("Detect"),
			field("restore", aPeriod, "200ms", "How long without pauses before the queue is lossless again.").into("Restore"),
			field("poll", aPeriod, "off", "How often the watchdog looks; `off` gives it exact timers.").orOff().into("Poll").leftOutAtDefault(),
			field("action", oneOf("drop", "forward", "alert"), "drop", "What is done with a stuck queue.").into("Action"),
		).orOff().into("Watchdog"),
	).orOff().into("PFC"),
	object("lossy", "{}", "The priorities without PFC.",
		field("limit", aThreshold, "", "A fixed limit on each queue.").oneOf("limit").into("Limit"),
		field("dynamic_alpha", aboveZero(ratio(1024)), "1", "Instead, the limit as a multiple of the free pool.").oneOf("limit").into("DynamicAlpha"),
		object("wred", "off", "Random early drop. Its curve has no default.", curvesFields("", "", "", "every lossy one, or none if there is no main curve")...).orOff(),
	).into("Lossy"),
	qcnKey,
)

var switchKey = object("switch", "{}", "Every switch.", append([]*key{
	field("chip", oneOf(chipNames()...), "off", "Takes the defaults for the buffer from a real chip.").orOff().into("Chip").leftOutAtDefault(),
	field("buffer", buffered("MB", 100_000), "64MB", "The shared pool; headroom is reserved beside it.").into("Buffer"),
	field("cell", sizeFrom(1, 16*units.KiB), "1", "A frame takes whole cells of this many bytes.").into("Cell"),
	field("partitions", whole(1, 16), "1", "The pool in equal parts, each serving a run of ingress ports in order.").into("Partitions").leftOutAtDefault(),
	field("shared_headroom", buffered("MB", 1_000), "off", "The most that all ports together hold in their headroom.").orOff().into("SharedHeadroom").leftOutAtDefault(),
	field("threshold_cells", whole(1, 1024), "off", "Each `kmin` and `kmax` is rounded up to a multiple of this many cells.").orOff().into("ThresholdCells").leftOutAtDefault(),
	field("balance", oneOf("ecmp", "flowlet", "spray", "adaptive"), "ecmp", "How one of several equal ports is picked.").into("Balance").leftOutAtDefault(),
	field("flowlet_gap", aPeriod, "256us", "The silence after which `flowlet` may move a flow.").into("FlowletGap").leftOutAtDefault(),
}, portFields...)...)

var (
	portKey      = object("", "", "", portFields...)
	portsKey     = dict("ports", byPeer, portKey, "", "By the node at the far end, any key of `switch` from `trust` on.")
	oneSwitchKey = object("", "", "", append(slices.Clone(switchKey.fields), portsKey)...)
	switchesKey  = dict("switches", byNode, oneSwitchKey, "", "Single switches.")

	interfaceKey  = object("", "", "", append(cableFields("", ""), portFields...)...)
	interfacesKey = dict("ports", byNode, interfaceKey, "", "For `rocelab switch`: the keys of `link` and of a switch's port, by interface.")
)

// Threshold is a depth of buffer, given in one of three ways.
type Threshold struct {
	Bytes units.Bytes
	// Drain is the time that the port takes to send that much.
	Drain units.Time
	// Share is a part of the shared pool.
	Share units.Probability
}

// Resolve is the depth on a port of this rate, in a pool of this size.
func (t Threshold) Resolve(rate units.Rate, pool units.Bytes) units.Bytes {
	return t.Bytes + rate.BytesIn(t.Drain) + units.Bytes(math.Round(float64(t.Share)*float64(pool)))
}

// Switch holds the keys under switch, as they apply to one port. Those above
// QoS are the same on all ports of a switch.
type Switch struct {
	Chip           string      // chip: empty when off
	Buffer         units.Bytes // buffer
	Cell           units.Bytes // cell: 1 counts bytes
	Partitions     int         // partitions
	SharedHeadroom units.Bytes // shared_headroom: zero when off
	ThresholdCells int         // threshold_cells: zero when off
	Balance        string      // balance: ecmp, flowlet, spray or adaptive
	FlowletGap     units.Time  // flowlet_gap
	QoS            link.QoS    // trust, dscp, pcp, ets
	ECN            ECN
	PFC            PFC
	Lossy          Lossy
	QCN            QCN
}

// FixedDifference names a key in which two settings differ, and that cannot change while a switch runs. It is empty if there is none.
func (s *Switch) FixedDifference(other *Switch) string {
	switch {
	case s.Chip != other.Chip:
		return "chip"
	case s.Cell != other.Cell:
		return "cell"
	case s.Partitions != other.Partitions:
		return "partitions"
	case s.Balance != other.Balance:
		return "balance"
	case s.FlowletGap != other.FlowletGap:
		return "flowlet_gap"
	}
	return ""
}

// Curve is a marking or dropping curve.
type Curve struct {
	Kmin, Kmax Threshold
	Pmax       units.Probability
}

// ECN holds the keys under switch.ecn.
type ECN struct {
	// Curves is nil for a priority that is not marked.
	Curves     [wire.Priorities]*Curve // kmin, kmax, pmax, priorities, per_priority
	AtEnqueue  bool                    // at: dequeue or enqueue
	DropNotECT bool                    // not_ect: pass or drop
}

// PFC holds the keys under switch.pfc. With pfc off, Priorities is empty.
type PFC struct {
	Priorities wire.PrioritySet
	// PauseAt is nil where DynamicAlpha sets the pause line.
	PauseAt      *Threshold
	DynamicAlpha float64
	// ResumeAt is nil for two frames below the pause line.
	ResumeAt *Threshold
	// Headroom is nil where it is the chip's, or is computed from the link.
	Headroom *Threshold
	Reserved units.Bytes
	Quanta   wire.Quanta
	// Refresh is the share of the pause time after which a pause is sent again.
	Refresh units.Probability
	// Response is how long this port takes to obey a pause or a resume.
	Response units.Time
	Forward  bool
	// Watchdog is nil when off.
	Watchdog *Watchdog
}

// Watchdog holds the keys under switch.pfc.watchdog.
type Watchdog struct {
	Detect, Restore units.Time
	Poll            units.Time // zero when off
	Action          string     // drop, forward or alert
}

// Lossy holds the keys under switch.lossy, for the priorities without PFC.
type Lossy struct {
	// Limit is nil where DynamicAlpha limits each queue.
	Limit        *Threshold
	DynamicAlpha float64
	// WRED is nil for a priority with tail drop alone.
	WRED [wire.Priorities]*Curve // wred: kmin, kmax, pmax, priorities, per_priority
}
