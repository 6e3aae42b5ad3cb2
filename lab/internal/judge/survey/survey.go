package survey

import (
	"slices"

	"rocelab/dataplane"
	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/internal/judge/fluid"
	"rocelab/lab/scenario"
)

// Survey is the traffic under one set of settings.
type Survey struct {
	*Traffic
	// Settings is the scenario's nodes, or those of one of its changes.
	Settings []scenario.Node
	// Queues holds the switches' egress queues that get traffic, in the fabric's order.
	Queues []*Queue
	// Entries holds the ports at which RoCE data enters a switch, once for each class, in the fabric's order.
	Entries []*Turn

	configs map[configKey]*dataplane.PortConfig
	origins map[originKey]scenario.Origin
}

type configKey struct {
	*scenario.Switch
	plan.Attachment
}

type originKey struct {
	*scenario.Switch
	*scenario.Host
	key string
}

// Queue is one priority of a switch's egress port.
type Queue struct {
	Port     scenario.PortID
	Priority wire.Priority
	Rate     units.Rate
	// Partition is the size of one, and Pool that of all those whose ports feed the queue.
	Partition, Pool units.Bytes
	Curve           dataplane.Curve
	Turns           []*Turn
	// RoCE is one of its turns with RoCE data, or nil if it has none.
	RoCE *Turn
	// FanIn counts the ports that feed it, and Offered is the most that they bring.
	FanIn   int
	Offered units.Rate
	// QPs, Held and Loop sum up its RoCE turns.
	QPs, Held int
	Loop      units.Time
	// Pauser is the lossless RoCE ingress with the lowest pause line, and Pause
	// that line. Pauser is nil where none feeds it.
	Pauser *Turn
	Pause  dataplane.Limit

	// feeders is FanIn by partition.
	feeders []int
}

// Under applies settings: the scenario's nodes, or those of one of its changes.
func (t *Traffic) Under(settings []scenario.Node) *Survey {
	s := &Survey{Traffic: t, Settings: settings, configs: map[configKey]*dataplane.PortConfig{}, origins: map[originKey]scenario.Origin{}}
	type entry struct {
		in    scenario.PortID
		class Class
	}
	entered := map[entry]bool{}
	var port [wire.Priorities]*Queue
	for i := range t.Turns {
		turn := &t.Turns[i]
		prio := s.Priority(turn)
		if port[prio] == nil {
			port[prio] = &Queue{
				Port: turn.Out, Priority: prio, Rate: t.Port(turn.Out).Link.Rate,
				Partition: plan.Partition(s.Switch(turn.Out)), Curve: s.Config(turn.Out).ECN.Curves[prio],
			}
		}
		s.feed(port[prio], turn)
		if e := (entry{turn.In, turn.Class}); turn.Class.RoCE && !entered[e] {
			entered[e], s.Entries = true, append(s.Entries, turn)
		}
		if i+1 == len(t.Turns) || t.Turns[i+1].Out != turn.Out {
			s.Queues = append(s.Queues, slices.DeleteFunc(port[:], func(q *Queue) bool { return q == nil })...)
			clear(port[:])
		}
	}
	for _, q := range s.Queues {
		s.spread(q)
	}
	slices.SortStableFunc(s.Entries, func(a, b *Turn) int { return advice.Compare(a.In, b.In) })
	return s
}

func (s *Survey) feed(q *Queue, turn *Turn) {
	if len(q.Turns) == 0 || q.Turns[len(q.Turns)-1].In != turn.In {
		q.FanIn += turn.Ports
	}
	q.Turns, q.Offered = append(q.Turns, turn), q.Offered+turn.Offered*units.Rate(turn.Ports)
	if !turn.Class.RoCE {
		return
	}
	if q.RoCE == nil {
		q.RoCE = turn
	}
	q.QPs, q.Held, q.Loop = q.QPs+turn.QPs, q.Held+turn.Held, max(q.Loop, turn.Loop)
	if pfc := &s.Config(turn.In).PFC; pfc.Priorities.Has(q.Priority) && (q.Pauser == nil || pfc.PauseAt.Shared(q.Partition, 1) < q.Line()) {
		q.Pauser, q.Pause = turn, pfc.PauseAt
	}
}

// Switch is a switch port's keys, and nil on a host.
func (s *Survey) Switch(id scenario.PortID) *scenario.Switch {
	return s.Settings[id.Node].Ports[id.Port].Switch
}

// Reacting lists the ports of the hosts whose DCQCN is on.
func (s *Survey) Reacting() []scenario.PortID {
	return s.Hosts(func(nic *scenario.NIC) bool { return nic.DCQCN != nil })
}

// Feeding lists the ports that feed some egress ports: in an open survey, all those of their switches.
func (s *Survey) Feeding(ports []scenario.PortID) (feeding []scenario.PortID) {
	ports = advice.Sorted(ports)
	for _, t := range s.Turns {
		if _, ok := slices.BinarySearchFunc(ports, t.Out, advice.Compare); ok && t.Class.RoCE {
			if feeding = append(feeding, t.In); s.Open {
				feeding = append(feeding, t.Out)
			}
		}
	}
	return feeding
}

// NIC is a host's keys.
func (s *Survey) NIC(host scenario.NodeID) *scenario.NIC { return &s.Settings[host].Host.NIC }

// QoS is that of either kind of port.
func (s *Survey) QoS(id scenario.PortID) *link.QoS {
	if sw := s.Switch(id); sw != nil {
		return &sw.QoS
	}
	return &s.NIC(id.Node).QoS
}

// Lossless is the priorities in which either kind of port takes part in PFC.
func (s *Survey) Lossless(id scenario.PortID) wire.PrioritySet {
	if sw := s.Switch(id); sw != nil {
		return sw.PFC.Priorities
	}
	return s.NIC(id.Node).Lossless
}

// Marked is the priorities that a switch port marks.
func (s *Survey) Marked(id scenario.PortID) (set wire.PrioritySet) {
	for prio, curve := range s.Switch(id).ECN.Curves {
		if curve != nil {
			set |= wire.Priority(prio).Set()
		}
	}
	return set
}

// Priority is the one that a turn gets as it enters its switch.
func (s *Survey) Priority(t *Turn) wire.Priority { return t.Class.Priority(s.QoS(t.In)) }

// Config is a switch port's settings in bytes.
func (s *Survey) Config(id scenario.PortID) *dataplane.PortConfig {
	k := configKey{s.Switch(id), s.Attachment(s.Settings, id)}
	if s.configs[k] == nil {
		s.configs[k] = new(plan.SwitchPort(k.Switch, k.Attachment))
	}
	return s.configs[k]
}

// Origin is Scenario.Origin for a key of the port's own node, which is looked
// up once for all the ports that share their settings.
func (s *Survey) Origin(id scenario.PortID, key string) scenario.Origin {
	k := originKey{s.Port(id).Switch, s.Nodes[id.Node].Host, key}
	origin, ok := s.origins[k]
	if !ok {
		origin = s.Scenario.Origin(id, key)
		s.origins[k] = origin
	}
	return origin
}

// Fluid is the fluid model of the queue's endless flows, where it applies to their NICs.
func (s *Survey) Fluid(q *Queue) (fluid.Model, bool) {
	if q.RoCE == nil || !q.Curve.On || slices.ContainsFunc(q.Turns, func(t *Turn) bool {
		return t.Class.RoCE && !(t.Class.ECT && fluid.Applies(s.NIC(t.From), s.NIC(t.To)))
	}) {
		return fluid.Model{}, false
	}
	sender := s.NIC(q.RoCE.From)
	return fluid.Model{
		Rate: q.Rate, Flows: q.Held, Packet: s.Frame(q.RoCE) + wire.Gap,
		CNPInterval: s.NIC(q.RoCE.To).CNP.Interval, DCQCN: sender.DCQCN,
	}, true
}

// Frame is the size of a turn's full data frames, with FCS.
func (s *Survey) Frame(t *Turn) units.Bytes {
	payload := min(s.NIC(t.From).MTU, s.NIC(t.To).MTU)
	p := wire.Packet{Kind: wire.RoCE, Opcode: wire.WriteMiddle, IPVersion: 4, Tagged: t.Class.Tagged}
	if t.Flow != nil {
		payload, p.IPVersion = min(payload, t.Flow.Message), uint8(t.Flow.IP)
	}
	p.Payload = uint16(payload)
	return units.Bytes(p.Size()) + wire.FCS
}

// CurveKey is the key under switch that holds a queue's curve, with its final dot.
func (s *Survey) CurveKey(q *Queue) string {
	if key := "ecn.per_priority." + string(rune('0'+q.Priority)); s.Origin(q.Port, "switch."+key).Stated && !s.ECNOff(q.Port) {
		return key + "."
	}
	return "ecn."
}

// ECNOff reports whether a port's whole ecn section is off. Only then does a
// priority that does not exist have an origin: that of the section.
func (s *Survey) ECNOff(id scenario.PortID) bool {
	return s.Origin(id, "switch.ecn.per_priority.8").Stated
}

// Hosts lists the ports of the hosts whose NICs pass a test.
func (s *Survey) Hosts(test func(*scenario.NIC) bool) (ports []scenario.PortID) {
	for n, node := range s.Settings {
		if node.Host != nil && len(node.Ports) > 0 && test(&node.Host.NIC) {
			ports = append(ports, scenario.PortID{Node: scenario.NodeID(n)})
		}
	}
	return ports
}
