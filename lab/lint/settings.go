package lint

import (
	"fmt"
	"slices"
	"strings"

	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/internal/judge/survey"
	"rocelab/lab/scenario"
)

// ledger gathers the ports at which each key has each value and origin.
type ledger struct {
	*survey.Survey
	keys  []string
	lines []line
	ports map[line][]scenario.PortID
}

type line struct {
	key string
	// value is printed once for each line, and not for each port.
	value  any
	origin scenario.Origin
}

// settings lists what the rules rest on, at the ports that RoCE crosses.
func settings(s *survey.Survey) []Setting {
	l := &ledger{Survey: s, ports: map[line][]scenario.PortID{}}
	for _, t := range s.Entries {
		l.ingress(t)
	}
	for _, q := range s.Queues {
		if q.RoCE != nil {
			l.egress(q)
		}
	}
	for _, t := range s.Entries {
		if peer := s.Port(t.In).Peer; s.Switch(peer) == nil {
			l.sender(peer, t)
		}
	}
	slices.SortStableFunc(l.lines, func(a, b line) int { return slices.Index(l.keys, a.key) - slices.Index(l.keys, b.key) })
	rows := []Setting{}
	for _, line := range l.lines {
		rows = append(rows, Setting{
			Key: line.key, Value: fmt.Sprint(line.value), Assumed: !line.origin.Stated, Place: line.origin.Place,
			Where: advice.Names(s.Scenario, l.ports[line]),
		})
	}
	return rows
}

func note[V comparable](l *ledger, id scenario.PortID, key string, value V) {
	entry := line{key: key, value: value}
	if strings.HasPrefix(key, "link.") {
		entry.origin = l.Scenario.Origin(id, key)
	} else {
		entry.origin = l.Origin(id, key)
	}
	if key == "switch.pfc.headroom" && entry.origin == (scenario.Origin{}) {
		if _, ok := l.Switch(id).ChipHeadroom(l.Port(id).Link); ok {
			entry.origin.Place = l.Switch(id).Chip + " default"
		}
	}
	if l.ports[entry] == nil {
		if l.lines = append(l.lines, entry); !slices.Contains(l.keys, key) {
			l.keys = append(l.keys, key)
		}
	}
	l.ports[entry] = append(l.ports[entry], id)
}

func noteIfUsed[V comparable](l *ledger, id scenario.PortID, key string, value V) {
	if value != *new(V) {
		note(l, id, key, value)
	}
}

func (l *ledger) ingress(t *survey.Turn) {
	id, sw, link := t.In, l.Switch(t.In), l.Port(t.In).Link
	note(l, id, "link.rate", link.Rate)
	note(l, id, "link.delay", link.Delay)
	noteIfUsed(l, id, "switch.chip", sw.Chip)
	note(l, id, "switch.buffer", sw.Buffer)
	note(l, id, "switch.cell", int(sw.Cell))
	if sw.Partitions > 1 {
		note(l, id, "switch.partitions", sw.Partitions)
	}
	noteIfUsed(l, id, "switch.shared_headroom", sw.SharedHeadroom)
	noteIfUsed(l, id, "switch.threshold_cells", sw.ThresholdCells)
	l.class(id, "switch.", t.Class)
	note(l, id, "switch.pfc.priorities", sw.PFC.Priorities)
	if !sw.PFC.Priorities.Has(l.Priority(t)) {
		return
	}
	pfc := &l.Config(id).PFC
	if sw.PFC.PauseAt != nil {
		note(l, id, "switch.pfc.pause_at", pfc.PauseAt.Bytes)
	} else {
		note(l, id, "switch.pfc.dynamic_alpha", sw.PFC.DynamicAlpha)
	}
	noteIfUsed(l, id, "switch.pfc.reserved", sw.PFC.Reserved)
	note(l, id, "switch.pfc.headroom", pfc.Headroom)
}

// class notes the entry of a port's map that a class meets.
func (l *ledger) class(id scenario.PortID, section string, class survey.Class) {
	qos := l.QoS(id)
	if qos.TrustPCP {
		note(l, id, section+"trust", "pcp")
	}
	if !qos.TrustPCP {
		note(l, id, fmt.Sprint(section, "dscp.", class.DSCP), class.Priority(qos))
	} else if class.Tagged {
		note(l, id, fmt.Sprint(section, "pcp.", class.PCP), class.Priority(qos))
	}
}

func (l *ledger) egress(q *survey.Queue) {
	own := "switch." + l.CurveKey(q)
	if !q.Curve.On {
		if own == "switch.ecn." && !l.ECNOff(q.Port) {
			note(l, q.Port, own+"priorities", l.Marked(q.Port))
		} else {
			note(l, q.Port, strings.TrimSuffix(own, "."), "off")
		}
		return
	}
	// A priority's own curve takes what it leaves out from the main one.
	key := func(name string) string {
		if l.Origin(q.Port, own+name).Stated {
			return own + name
		}
		return "switch.ecn." + name
	}
	note(l, q.Port, key("kmin"), q.Curve.Kmin)
	note(l, q.Port, key("kmax"), q.Curve.Kmax)
	note(l, q.Port, key("pmax"), q.Curve.Pmax)
}

func (l *ledger) sender(id scenario.PortID, t *survey.Turn) {
	nic := l.NIC(id.Node)
	note(l, id, "nic.profile", nic.Profile)
	note(l, id, "nic.mtu", int(nic.MTU))
	if t.Flow == nil || t.Flow.DSCP == nil {
		note(l, id, "nic.data_dscp", nic.DataDSCP)
	}
	l.class(id, "nic.", t.Class)
	note(l, id, "nic.pfc.priorities", nic.Lossless)
	note(l, id, "nic.pfc.response", nic.Response)
}
