package sonic

import (
	"cmp"
	"math"
	"strconv"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/importer/internal/qos"
)

// alpha reads dynamic_th, which is its base-2 logarithm.
func (c *config) alpha(v qos.Value[string]) qos.Value[float64] {
	if !v.Said() {
		return qos.Value[float64]{}
	}
	n := c.in.Int(v, -8, 8)
	return qos.Of(math.Ldexp(1, n), v.From.With("2 to the power %d", n))
}

func (c *config) buffers(p *qos.Port, b *bindings) {
	lossless := c.losslessProfile(p, b)
	p.Alpha = c.alpha(lossless.get("dynamic_th"))
	// xoff is the room above the pause line, not the line.
	if p.Headroom = c.in.Bytes(lossless.get("xoff")); p.Headroom.Said() {
		p.Headroom.From.Note = "xoff"
		if size, xon := c.in.Bytes(lossless.get("size")), c.in.Bytes(lossless.get("xon")); size.Said() && xon.Said() {
			p.Headroom.From = p.Headroom.From.With("xoff, in a profile of size %d with xon %d", size.V, xon.V)
			p.Through(p.Headroom.From, size.From, xon.From)
		}
	}
	if p.PauseAt = c.in.Bytes(lossless.get("static_th")); !p.PauseAt.Said() {
		for _, key := range c.db.Get("DEFAULT_LOSSLESS_BUFFER_PARAMETER").Names {
			p.Alpha = p.Alpha.Or(c.alpha(c.db.Get("DEFAULT_LOSSLESS_BUFFER_PARAMETER").Get(key).get("default_dynamic_th")))
		}
	} else if offset := c.in.Bytes(lossless.get("xon_offset")); offset.V > 0 && offset.V < p.PauseAt.V {
		p.ResumeAt = qos.Of(p.PauseAt.V-offset.V, offset.From.With("static_th less xon_offset"))
	}

	if reserve := c.reserve(lossless); reserve.V > 0 || c.in.Chip.V.Name != "" {
		p.Reserved = reserve
	}
	if len(c.db.Get("BUFFER_POOL").Names) > 0 {
		c.pool(p, lossless)
	}

	// The model has one limit for all lossy queues: take that of the queue in
	// which DSCP 26 would be, or else of the first.
	for _, q := range append([]int{p.Classes[p.DSCP[qos.RoCEDSCP].V].Queue}, qos.InOrder[:]...) {
		if b.buffer[q] != nil && !p.PFC.V.Has(wire.Priority(q)) {
			e := c.follow(p, "BUFFER_PROFILE", b.buffer[q].ref("profile"))
			p.LossyAlpha, p.LossyLimit = c.alpha(e.get("dynamic_th")), c.in.Bytes(e.get("static_th"))
			break
		}
	}
}

// boundProfile is the buffer profile of RoCE's priority group if that is lossless,
// or else of the first that is, since the model has one for a port. It may be nil.
func (c *config) boundProfile(p *qos.Port, b *bindings, roce int) (chosen *entry) {
	for _, i := range append([]int{roce}, qos.InOrder[:]...) {
		if i >= len(b.groups) || b.groups[i] == nil {
			continue
		}
		name := b.groups[i].ref("profile")
		if name.V == "NULL" {
			continue
		}
		switch e := c.follow(p, "BUFFER_PROFILE", name); {
		case !e.get("xoff").Said() && e.get("headroom_type").V != "dynamic":
		case chosen == nil:
			chosen = e
		case e != chosen:
			p.Note(name.From, "profile %.60s is left out: rocelab has one pause line and headroom for all of a port's lossless priorities", name.V)
		}
	}
	return chosen
}

// losslessProfile is the port's bound profile, or the row of the lookup table that SONiC would make it from.
func (c *config) losslessProfile(p *qos.Port, b *bindings) *entry {
	roce := p.RoCEClass()
	if toGroup := cmp.Or(b.maps, new(entry)).ref("tc_to_pg_map"); toGroup.Said() {
		if group := c.follow(p, "TC_TO_PRIORITY_GROUP_MAP", toGroup).get(strconv.Itoa(roce)); group.Said() {
			roce = c.in.Int(group, 0, 7)
		}
	}
	if e := c.boundProfile(p, b, roce); e != nil {
		for group, bound := range b.groups {
			if bound == nil && p.PFC.V.Has(wire.Priority(group)) {
				p.Note(p.PFC.From, "priority %d is lossless, but BUFFER_PG gives group %[1]d no profile; rocelab gives it the headroom of the others", group)
			}
		}
		return e
	}
	if len(c.rows) == 0 {
		if len(c.db.Get("BUFFER_PG").Names) > 0 && (p.PFC.V != 0 || !p.PFC.Said()) {
			p.Note(c.db.Get("BUFFER_PG").Get(c.db.Get("BUFFER_PG").Names[0]).from, "BUFFER_PG has no lossless profile for the port: SONiC makes it at run time from speed and cable; "+
				"add pg_profile_lookup.ini, or import the output of `show runningconfiguration all`")
		}
		return new(entry)
	}
	table := qos.Source{File: c.rows[0].profile.from.File}
	if !p.Speed.Said() || !p.Metres.Said() {
		if p.Name == "" || p.Name == c.in.Port || !c.db.Has("PORT") {
			c.in.Fail(table, "this table needs a port's speed and cable length: add the config_db.json that has them, or give them as in --speed 100G and --cable 300m")
		}
		return new(entry)
	}
	var lengths []string
	for _, r := range c.rows {
		if units.Rate(r.speed)*units.Mbps == p.Speed.V {
			if r.metres == p.Metres.V {
				return r.profile
			}
			lengths = append(lengths, strconv.Itoa(r.metres)+"m")
		}
	}
	p.Note(table, "there is no row for %v over %dm, so the headroom is not known; the lengths at that speed are: %s", p.Speed.V, p.Metres.V, qos.Some(lengths))
	return new(entry)
}
