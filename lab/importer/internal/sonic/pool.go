package sonic

import (
	"cmp"
	"math/bits"

	"rocelab/dataplane/units"
	"rocelab/lab/importer/internal/qos"
)

// reserve is what a priority group has for itself. Where headroom is not shared, NVIDIA's profiles hold xoff in their size too.
func (c *config) reserve(profile *entry) qos.Value[units.Bytes] {
	size, xon, xoff := c.in.Bytes(profile.get("size")), c.in.Bytes(profile.get("xon")), c.in.Bytes(profile.get("xoff"))
	if xoff.V > 0 && size.V >= xon.V+xoff.V {
		return qos.Of(size.V-xoff.V, size.From.With("size less xoff"))
	}
	return size
}

func (c *config) pool(p *qos.Port, lossless *entry) {
	name := cmp.Or(lossless.ref("pool").V, "ingress_lossless_pool")
	pool := c.db.Get("BUFFER_POOL").Get(name)
	p.Through(pool.get("size").From, lossless.ref("pool").From)
	if p.Pool = c.in.Bytes(pool.get("size")); p.Pool.V == 0 {
		p.Pool = qos.Value[units.Bytes]{}
		p.Note(cmp.Or(pool.from, c.in.Absent("")), "%.60s has no size, which SONiC then works out at run time; give the one from `show buffer_pool` or `mmuconfig -l` with --buffer SIZE", name)
	}
	chip := c.in.Chip.V
	switch shared := c.in.Bytes(pool.get("xoff")); {
	case shared.V > 0:
		p.SharedHeadroom = shared
		if !c.in.Chip.Said() {
			p.Note(shared.From, "the files name no chip that rocelab knows, so the pool is read as one whole, beside these %d bytes of headroom; a Tomahawk 3, 4 or 5 pauses at half that depth or less: add --chip NAME", shared.V)
		}
	case chip.Name != "" && p.Pool.Said():
		p.SharedHeadroom.From = pool.from.With("the pool has no xoff")
	}
	if chip.Memory == 0 || !p.Pool.Said() {
		return
	}
	// Newer files for Broadcom's chips count these into the pool, and older ones do not. The chip's size tells which.
	reserves := c.reserves(p)
	if taken := p.SharedHeadroom.V + reserves; p.Pool.V+taken > chip.Memory {
		if taken >= p.Pool.V {
			c.in.Fail(p.Pool.From, "shared headroom and reserves of %v leave nothing of this pool on a %s; if that is not the chip, give --chip NAME or --chip off", taken, chip)
		}
		p.Pool = qos.Of(p.Pool.V-taken, p.Pool.From.With("%d less %d of shared headroom and %d of reserves", p.Pool.V, p.SharedHeadroom.V, reserves))
	}
}

// reserves adds up those of every port. A queue has one in each partition.
func (c *config) reserves(p *qos.Port) units.Bytes {
	if c.reserved == nil {
		c.reserved = new(reserved)
		size := func(bound *entry) units.Bytes {
			name := cmp.Or(bound, new(entry)).ref("profile")
			v := c.reserve(c.db.Get("BUFFER_PROFILE").Get(name.V))
			c.in.Keep(name.From, v.From)
			return v.V
		}
		for _, name := range c.ports.Names {
			b := c.ports.Get(name)
			for q := range qos.Queues {
				c.reserved.groups += size(b.groups[q])
				c.reserved.queues += size(b.buffer[q]) * c.in.Chip.V.Partitions
			}
		}
	}
	// Where SONiC makes the lossless profiles at run time, every port is taken to be like this one.
	lossless := units.Bytes(cmp.Or(bits.OnesCount8(uint8(p.PFC.V)), 2))
	return c.reserved.queues + cmp.Or(c.reserved.groups, units.Bytes(len(c.ports.Names))*lossless*p.Reserved.V)
}

type reserved struct{ groups, queues units.Bytes }
