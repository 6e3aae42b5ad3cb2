// Package adapter reads what a host's tools print about its NIC: NVIDIA's
// mlnx_qos, mlxconfig, sysfs and debugfs, Broadcom's niccli and bnxtqos, AMD's
// nicctl, and iproute2's dcb.
package adapter

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"rocelab/dataplane/wire"
	"rocelab/lab/importer/internal/qos"
)

// Format describes a NIC's settings.
var Format = qos.Format{Name: "nic", Title: "NIC", NIC: true, Score: score, Read: read}

func score(f *qos.File) int {
	n := 0
	for _, signs := range []*regexp.Regexp{mlnxSigns, dcbSigns, broadcomSigns, amdSigns, firmware, sysfs, debugfs} {
		n += f.Count(signs)
	}
	return n
}

// nic gathers what the tools say of one port. Each tool has its own words for
// the same tables of IEEE 802.1Qaz.
type nic struct {
	*qos.Port
	in *qos.Input

	class     [qos.Queues]qos.Value[int]
	algorithm [qos.Queues]qos.Value[string]
	percent   [qos.Queues]qos.Value[int]
	// unmapped is the priority of a DSCP that no entry names, and byPort that of UDP port 4791.
	unmapped, byPort qos.Value[int]
	isMLX5           bool
}

func read(in *qos.Input) []*qos.Port {
	cards := amdCards(in)
	parameters := connectXPorts(in)
	if len(cards.Names) > 0 && len(parameters.Names) > 0 {
		in.Fail(in.Absent(""), "these are the settings of an AMD NIC and of a ConnectX: %s", oneAtATime)
	}
	return in.Build(slices.Concat(parameters.Names, cards.Names), func(name string) *qos.Port {
		n := &nic{Port: qos.NewPort(name), in: in}
		n.Bound = true
		for _, f := range in.Files {
			n.mlnxQoS(f)
			n.dcb(f)
			n.broadcom(f)
		}
		n.amd(*cards.Get(name))
		n.finish()
		if parameters.Has(name) {
			congestion(in, n.Port, parameters.Get(name))
		}
		return n.Port
	})
}

const oneAtATime = "import one NIC at a time, or give each to its own hosts with --with NODES=FILE"

// set records a value. Tools may repeat one, but two that differ are of two NICs, or of two moments.
func set[T comparable](n *nic, what string, to *qos.Value[T], v qos.Value[T]) {
	n.in.Claim(v.From)
	if to.Said() && to.V != v.V {
		n.in.Fail(v.From, "%s is %v here and %v at %s: %s", what, v.V, to.V, to.From.Place(), oneAtATime)
	}
	n.Through(to.From, v.From)
	*to = to.Or(v)
}

// heading records a line that only introduces others.
func (n *nic) heading(l qos.Line) {
	n.in.Claim(l.From)
	n.Keep(l.From)
}

func (n *nic) number(text string, from qos.Source, high int) qos.Value[int] {
	return qos.Of(n.in.Int(qos.Of(text, from), 0, high), from)
}

func (n *nic) mapDSCPs(list string, priority qos.Value[int]) {
	n.in.Claim(priority.From)
	for _, dscp := range n.in.List(qos.Of(list, priority.From), 63) {
		set(n, fmt.Sprint("the priority of DSCP ", dscp), &n.DSCP[dscp], priority)
	}
}

func (n *nic) setClass(priority int, class qos.Value[int]) {
	set(n, fmt.Sprint("the class of priority ", priority), &n.class[priority], class)
}

func (n *nic) setAlgorithm(class int, word string, from qos.Source) {
	set(n, fmt.Sprint("the algorithm of class ", class), &n.algorithm[class], qos.Of(strings.ToLower(word), from))
}

func (n *nic) setPercent(class int, word string, from qos.Source) {
	set(n, fmt.Sprint("the share of class ", class), &n.percent[class], n.number(strings.TrimSuffix(word, "%"), from, 100))
}

func (n *nic) setPFC(priorities []int, from qos.Source) {
	on := qos.NewPort("")
	for _, priority := range priorities {
		on.Lossless(priority, from)
	}
	set(n, "the set of lossless priorities", &n.PFC, qos.Of(on.PFC.V, from))
}

func (n *nic) rateLimit(class int, from qos.Source) {
	n.Note(from, "class %d has a rate limit, which is left out; a flow's rate key can stand in for it", class)
}

// pairs calls f with each KEY:VALUE among the words. Each pair is a statement of its own.
func (n *nic) pairs(words []string, from qos.Source, f func(key, value string, from qos.Source)) {
	for i, word := range words {
		from.Item = i + 1
		key, value, ok := strings.Cut(word, ":")
		if !ok {
			n.in.Fail(from, "%.20q is not a pair such as 3:1", word)
			return
		}
		f(key, value, from)
	}
}

func (n *nic) finish() {
	n.shares()
	mapped := slices.IndexFunc(n.DSCP[:], qos.Value[int].Said)
	switch {
	case n.Trust.V == qos.PCP && !n.isMLX5:
		n.FillMaps(qos.InOrder, qos.Source{Assumed: true, Note: "a PCP is its own priority"})
	case n.isMLX5 && (mapped >= 0 || n.Trust.V == qos.PCP):
		n.FillMaps(qos.InOrder, qos.Default("mlx5"))
	case mapped >= 0 || n.unmapped.Said():
		rest := n.unmapped.Or(qos.Of(0, qos.Source{Assumed: true, Note: "a DSCP with no entry is in priority 0"}))
		if mapped >= 0 {
			n.Trust = n.Trust.Or(qos.Of(qos.DSCP, n.DSCP[mapped].From.With("there are entries for DSCPs")))
		}
		for dscp := range n.DSCP {
			n.DSCP[dscp] = n.DSCP[dscp].Or(rest)
		}
	case n.PFC.V != 0 && !n.byPort.Said():
		// A tool prints nothing for an empty table, so that looks the same as a table that was not asked for.
		n.Note(n.PFC.From, "the files show no DSCP map, so the NIC is taken to have the switch's; if its table is really empty, untagged RoCE leaves in priority 0")
	}
	switch {
	case !n.byPort.Said():
		// A map made for another DSCP than 26 would silently leave the flows lossy.
		lossless := func(v qos.Value[int]) bool { return v.From.Line > 0 && n.PFC.V.Has(wire.Priority(v.V)) }
		if dscp := slices.IndexFunc(n.DSCP[:], lossless); dscp >= 0 && n.Trust.V != qos.PCP && !n.PFC.V.Has(wire.Priority(n.RoCEClass())) {
			n.Note(n.DSCP[dscp].From, "DSCP 26, which rocelab's flows use, is in lossy priority %d; if your hosts use DSCP %d, which is lossless, add --set nic.data_dscp=%[2]d", n.RoCEClass(), dscp)
		}
	case mapped >= 0 && n.RoCEClass() == n.byPort.V:
		n.Keep(n.byPort.From)
	default:
		advice := "set nic.dscp so that the flows' DSCP leads to it"
		if dscp := slices.IndexFunc(n.DSCP[:], func(v qos.Value[int]) bool { return v.From.Line > 0 && v.V == n.byPort.V }); dscp >= 0 {
			advice = fmt.Sprintf("if it uses DSCP %d, add --set nic.data_dscp=%[1]d", dscp)
		}
		n.Note(n.byPort.From, "this puts RoCE in priority %d, and rocelab's flows are in priority %d; %s", n.byPort.V, n.RoCEClass(), advice)
	}
}

// shares turns the ETS tables into the queues' shares.
func (n *nic) shares() {
	weighted := slices.ContainsFunc(n.algorithm[:], func(v qos.Value[string]) bool { return v.V == "ets" || v.V == "strict" })
	for class, algorithm := range n.algorithm {
		share, percent := &n.Queues[class].Share, n.percent[class]
		switch {
		case algorithm.V == "strict":
			*share = qos.Of(qos.Share{Strict: true}, algorithm.From.With("class %d", class))
			if percent.V == 0 {
				n.Through(algorithm.From, percent.From)
			}
			if percent.V > 0 {
				n.Note(percent.From, "class %d is strict, so its %d%% has no effect", class, percent.V)
			}
		case algorithm.V == "vendor":
			// mlx5 puts these in group 7, above those with an ETS share (mlx5e_build_tc_group).
			if weighted {
				*share = qos.Of(qos.Share{Strict: true}, algorithm.From.With("class %d, tsa: vendor, taken as strict", class))
			}
		case algorithm.Said() && algorithm.V != "ets":
			n.Note(algorithm.From, "class %d has the algorithm %.20s, which is left out", class, algorithm.V)
		case algorithm.Said() && percent.Said(), percent.V > 0:
			*share = qos.Of(qos.Share{Weight: float64(percent.V)}, percent.From.With("class %d", class))
			n.Through(percent.From, algorithm.From)
		case algorithm.Said():
			n.Note(algorithm.From, "class %d shares the link by ETS, but the files do not give its share", class)
		}
	}
	for priority, class := range n.class {
		if class.Said() {
			n.Classes[priority].Queue = class.V
			n.Through(n.Queues[class.V].Share.From, class.From)
		} else if i := slices.IndexFunc(n.class[:], qos.Value[int].Said); i >= 0 && weighted {
			n.Note(qos.Source{File: n.class[i].From.File}, "no class is given for priority %d, so it is taken to be in class %[1]d", priority)
		}
	}
	for class, q := range n.Queues {
		if q.Share.V.Weight > 0 && !slices.ContainsFunc(n.Classes[:qos.Queues], func(c qos.Class) bool { return c.Queue == class }) {
			n.Note(q.Share.From, "no priority is in class %d, so its %v%% is left out", class, q.Share.V.Weight)
		}
	}
}
