package sonic

import (
	"cmp"
	"slices"
	"strings"

	"rocelab/dataplane/wire"
	"rocelab/lab/importer/internal/qos"
)

func (c *config) port(name string) *qos.Port {
	p, b := qos.NewPort(name), c.ports.Get(name)
	hardware := c.db.Get("PORT").Get(name)
	p.Speed = c.in.Speed.Or(qos.Speed(hardware.get("speed")))
	p.Metres = c.in.Metres
	for _, key := range c.db.Get("CABLE_LENGTH").Names {
		p.Metres = p.Metres.Or(metres(c.in, c.db.Get("CABLE_LENGTH").Get(key).get(name)))
	}

	c.classify(p, cmp.Or(b.maps, new(entry)))
	c.queues(p, b)
	c.buffers(p, b)
	c.watchdog(p, b.watchdog)

	var none [qos.Queues]*entry
	p.Bound = b.maps != nil || b.queue != none || !c.db.Has("PORT_QOS_MAP") && !c.db.Has("QUEUE") && b.groups != none
	// SONiC takes the buffers of a port that is shut by giving it "zero" profiles.
	if hardware.get("admin_status").V == "down" || b.groups[0] != nil && strings.Contains(b.groups[0].ref("profile").V, "zero_profile") {
		p.Bound = false
	}
	return p
}

// numbers calls f with each pair of a map such as DSCP_TO_TC_MAP.
func (c *config) numbers(p *qos.Port, table string, name qos.Value[string], keys, values int, f func(key int, value qos.Value[int])) {
	e := c.follow(p, table, name)
	for _, key := range e.fields.Names {
		v := e.get(key)
		f(c.in.Int(qos.Of(key, v.From), 0, keys-1), qos.Of(c.in.Int(v, 0, values-1), v.From))
	}
}

func (c *config) classify(p *qos.Port, maps *entry) {
	dscp, dot1p := maps.ref("dscp_to_tc_map"), maps.ref("dot1p_to_tc_map")
	if !dot1p.Said() {
		dscp = dscp.Or(c.db.Get("PORT_QOS_MAP").Get("global").ref("dscp_to_tc_map"))
	}
	c.numbers(p, "DSCP_TO_TC_MAP", dscp, 64, qos.Classes, func(code int, class qos.Value[int]) { p.DSCP[code] = class })
	c.numbers(p, "DOT1P_TO_TC_MAP", dot1p, 8, qos.Classes, func(code int, class qos.Value[int]) { p.PCP[code] = class })
	shown := c.in.Whole || c.db.Has("PORT_QOS_MAP")
	unmapped := qos.Default(system).With("SONiC default: what no map names is in class 0")
	switch {
	case dscp.Said():
		p.Trust = qos.Of(qos.DSCP, dscp.From)
	case dot1p.Said():
		p.Trust = qos.Of(qos.PCP, dot1p.From)
	case shown:
		p.Trust = qos.Of(qos.DSCP, unmapped)
	default:
		return
	}
	p.FillMaps([wire.Priorities]int{}, unmapped)

	enabled := maps.get("pfc_enable")
	p.Keep(enabled.From)
	p.PFC.From = c.in.Absent("the port has no pfc_enable")
	for _, priority := range c.in.List(enabled, 7) {
		p.Lossless(priority, enabled.From)
	}

	// A class is counted in a priority group, and a full group pauses the
	// priority that maps to it. A class that a map leaves out goes to 0.
	priorityOf := qos.InOrder
	c.numbers(p, "PFC_PRIORITY_TO_PRIORITY_GROUP_MAP", maps.ref("pfc_to_pg_map"), 8, 8, func(priority int, group qos.Value[int]) {
		if p.PFC.V.Has(wire.Priority(priority)) || group.V != priority && !p.PFC.V.Has(wire.Priority(priorityOf[group.V])) {
			priorityOf[group.V] = priority
		}
		if p.PFC.V.Has(wire.Priority(priority)) {
			p.Keep(group.From)
		}
	})
	toQueue, toGroup := maps.ref("tc_to_queue_map"), maps.ref("tc_to_pg_map")
	for class := range p.Classes {
		if toQueue.Said() {
			p.Classes[class].Queue = 0
		}
		if toGroup.Said() {
			p.Classes[class].Priority = qos.NoPriority
		}
	}
	c.numbers(p, "TC_TO_QUEUE_MAP", toQueue, qos.Classes, qos.Queues, func(class int, q qos.Value[int]) { p.Route(class, q.V, q.From) })
	c.numbers(p, "TC_TO_PRIORITY_GROUP_MAP", toGroup, qos.Classes, 8, func(class int, group qos.Value[int]) {
		p.Classes[class].Priority, p.Routes[class] = priorityOf[group.V], append(p.Routes[class], group.From)
	})
	c.numbers(p, "MAP_PFC_PRIORITY_TO_QUEUE", maps.ref("pfc_to_queue_map"), 8, qos.Queues, func(priority int, q qos.Value[int]) {
		if !p.PFC.V.Has(wire.Priority(priority)) {
			return
		}
		if p.Keep(q.From); !slices.Contains(p.Classes[:], qos.Class{Queue: q.V, Priority: priority}) {
			p.Note(q.From, "a pause on priority %d stops queue %d, which holds none of that priority's traffic; rocelab stops the right queue, so it loses less than this switch", priority, q.V)
		}
	})
}

func (c *config) queues(p *qos.Port, b *bindings) {
	if c.in.Whole || c.db.Has("QUEUE") || c.db.Has(wred) {
		p.Marking = c.in.Absent("no queue of the port has a WRED profile that marks")
	}
	for q, e := range b.queue {
		e = cmp.Or(e, new(entry))
		if name := e.ref("scheduler"); name.Said() {
			s := c.follow(p, "SCHEDULER", name)
			weight := s.get("weight").Or(qos.Of("1", qos.Default(system)))
			p.Queues[q].Share = qos.Of(qos.Share{Weight: float64(c.in.Int(weight, 0, 1<<16)), Relative: true}, weight.From)
			if !s.get("weight").Said() {
				p.Keep(name.From)
			}
			if kind := s.get("type"); strings.EqualFold(kind.V, "STRICT") {
				p.Queues[q].Share = qos.Of(qos.Share{Strict: true}, kind.From)
			} else if p.Through(weight.From, kind.From); kind.Said() && !strings.EqualFold(kind.V, "DWRR") {
				p.Note(kind.From, "a scheduler of type %.20s is read as DWRR, which shares out bytes", kind.V)
			}
		}
		name := e.ref("wred_profile")
		c.in.Use(wred, name)
		// A profile is applied to queues, not ports: the lossless ones, or else 3.
		if p.PFC.V.Has(wire.Priority(q)) || p.PFC.V == 0 && q == 3 {
			name = c.in.Applied(wred, name)
		}
		if c.in.Use(wred, name) {
			p.Queues[q].Site.Profile = name.V
			c.curve(p, q, c.follow(p, wred, name), name.V)
		}
	}
}

// curve reads the green thresholds: a frame is green unless a policer demotes it.
func (c *config) curve(p *qos.Port, q int, e *entry, name string) {
	if !strings.EqualFold(e.get("wred_green_enable").V, "true") {
		p.Note(e.from, "%s %.60s marks nothing, since wred_green_enable is not true", wred, name)
		return
	}
	depth := func(field string) qos.Value[qos.Depth] {
		n := c.in.Bytes(e.get(field))
		return qos.Of(qos.Depth{Bytes: n.V}, n.From)
	}
	percent := e.get("green_drop_probability").Or(qos.Of("100", qos.Default(system)))
	curve := &qos.Curve{Min: depth("green_min_threshold"), Max: depth("green_max_threshold"), Percent: qos.Of(c.in.Int(percent, 0, 100), percent.From)}
	p.Through(curve.Min.From, e.get("wred_green_enable").From, e.get("ecn").From)
	if !curve.Min.Said() || !curve.Max.Said() {
		curve.Lacks = e.from.Say("%s %.60s needs both green_min_threshold and green_max_threshold", wred, name)
	}
	if mode := e.get("ecn").V; mode == "ecn_all" || strings.HasPrefix(mode, "ecn_green") {
		p.Queues[q].Mark = curve
		return
	}
	p.Queues[q].Drop = curve
	p.Note(e.from, "%s %.60s drops instead of marking, since its ecn field does not cover green frames", wred, name)
}

func (c *config) watchdog(p *qos.Port, e *entry) {
	if e == nil {
		if c.in.Whole || c.db.Has("PFC_WD") {
			p.Watchdog.From = c.in.Absent("PFC_WD has no entry for the port")
		}
		return
	}
	w := &qos.Watchdog{Action: e.get("action").Or(qos.Of("drop", qos.Default(system)))}
	if !slices.Contains([]string{"drop", "forward", "alert"}, w.Action.V) {
		c.in.Fail(w.Action.From, "the action %.20q is not drop, forward or alert", w.Action.V)
	}
	if v := e.get("detection_time"); v.Said() {
		w.Detect = c.in.Millis(v)
	}
	if v := e.get("restoration_time"); v.Said() {
		w.Restore = c.in.Millis(v)
	}
	if v := c.db.Get("PFC_WD").Get("GLOBAL").get("POLL_INTERVAL"); v.Said() {
		w.Poll = c.in.Millis(v)
	}
	p.Watchdog = qos.Of(w, e.from)
}
