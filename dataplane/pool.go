package dataplane

import (
	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

// pool is one partition of the shared buffer. A frame is stored in that of the port it came in on.
type pool struct {
	size, used units.Bytes
	// queued is each egress queue's part of used, by port. It is nil where there is only one partition.
	queued [][wire.Priorities]units.Bytes
	// headroom is what its ports share above their pause lines, or zero for no bound, and above what they hold there.
	headroom, above units.Bytes
}

func (p *pool) free() units.Bytes { return max(p.size-p.used, 0) }

// PartitionOf says which partition serves a port, of so many ports in all. Each serves a run of them, in order.
func PartitionOf(port, ports, partitions int) int { return port * max(partitions, 1) / ports }

// deal gives the port that was just added a partition, which may move those before it.
func (s *Switch) deal(added *Port) {
	if added.pool = &s.pools[0]; len(s.pools) == 1 {
		return
	}
	for i := range s.pools {
		s.pools[i].queued = append(s.pools[i].queued, [wire.Priorities]units.Bytes{})
	}
	for i, p := range s.ports {
		p.pool = &s.pools[PartitionOf(i, len(s.ports), len(s.pools))]
	}
}

// Buffer is the size of the pool, over all its partitions.
func (s *Switch) Buffer() units.Bytes { return s.buffer }

// SetBuffer resizes the pool. Frames already in it stay.
func (s *Switch) SetBuffer(size units.Bytes) {
	s.buffer = size
	for i := range s.pools {
		s.pools[i].size = size / units.Bytes(len(s.pools))
	}
}

// SetSharedHeadroom changes Config.SharedHeadroom. Frames already in it stay.
func (s *Switch) SetSharedHeadroom(size units.Bytes) {
	n := units.Bytes(len(s.pools))
	for i := range s.pools {
		s.pools[i].headroom = (size + n - 1) / n
	}
}

// pooled is how much of what one priority holds under its pause line is in the pool: the reserve fills first.
func (p *Port) pooled(prio wire.Priority, held units.Bytes) units.Bytes {
	if p.reserving.Has(prio) {
		return max(held-p.config.PFC.PauseAt.Reserved, 0)
	}
	return held
}

func (p *Port) inPool() (sum units.Bytes) {
	for prio := range wire.Priority(wire.Priorities) {
		sum += p.pooled(prio, p.queues[prio].ingress.shared)
	}
	return sum
}

// adopt takes other settings, and moves what the port holds between the pool and its reserves.
func (p *Port) adopt(c *PortConfig) {
	p.pool.used -= p.inPool()
	if p.config, p.reserving = c, 0; c.PFC.PauseAt.Reserved > 0 {
		p.reserving = c.PFC.Priorities
	}
	if p.apart = p.reserving; p.pool.queued != nil {
		p.apart = ^wire.PrioritySet(0)
	}
	p.pool.used += p.inPool()
}

// admitApart takes or drops a frame where there are reserves or partitions, so that a switch without them pays one test.
// It runs on the egress port.
func (p *Port) admitApart(now units.Time, in *Port, f *link.Frame, prio wire.Priority, size units.Bytes) bool {
	if held := in.queues[prio].ingress.shared; in.config.PFC.Priorities.Has(prio) {
		if !in.admitLossless(now, prio, size, in.pooled(prio, held+size)-in.pooled(prio, held)) {
			in.Drop(f, link.OverHeadroom)
			return false
		}
	} else if why := p.admitLossy(in, f, prio, size); why != link.Kept {
		p.Drop(f, why)
		return false
	}
	if in.pool.queued != nil {
		in.pool.queued[p.Index()][prio] += size
	}
	return true
}

// releaseApart comes before release, which gives the pool all that leaves from under the
// pause line. It takes back the part that was in the reserve.
func (p *Port) releaseApart(in *Port, prio wire.Priority, size units.Bytes) {
	if in.pool.queued != nil {
		in.pool.queued[p.Index()][prio] -= size
	}
	a := &in.queues[prio].ingress
	under := max(size-a.headroom, 0)
	in.pool.used += under - (in.pooled(prio, a.shared) - in.pooled(prio, a.shared-under))
}
