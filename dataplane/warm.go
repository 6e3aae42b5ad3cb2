package dataplane

import (
	"math/bits"

	"rocelab/dataplane/link"
)

// warm is the switch's link.Warmer: it reads, in passes that each wait only for
// the one before, what its next turn will use.
func (s *Switch) warm(arriving []*link.Frame) (sum int) {
	if 4*len(arriving) < len(s.ports) {
		return 0 // most ports will not be touched
	}
	for _, p := range s.ports {
		sum += p.Port.Warm() + int(p.ready) + len(p.depth.bins)
		for used := s.used; used != 0; used &= used - 1 {
			prio := bits.TrailingZeros8(uint8(used)) % len(p.queues)
			q := &p.queues[prio]
			sum += q.frames.Len() + int(q.ingress.shared) + int(q.capable) + p.scheduler.Warm(prio)
		}
	}
	if r, ok := s.forwarder.(*Router); ok {
		sum += r.warm(arriving)
	}
	const ahead = 4
	for n := range ahead {
		for _, p := range s.ports {
			for ready := p.ready &^ p.Paused(); ready != 0; ready &= ready - 1 {
				sum += p.queues[bits.TrailingZeros8(uint8(ready))%len(p.queues)].frames.Warm(n)
			}
		}
	}
	return sum
}

func (r *Router) warm(arriving []*link.Frame) (sum int) {
	for _, f := range arriving {
		if host := hostNumber(&f.DstIP); host < len(r.routes) {
			sum += int(r.routes[host])
		}
	}
	for _, group := range r.groups {
		if len(group) > 0 {
			sum += group[0]
		}
	}
	for i := range r.config.Hops {
		sum += int(r.config.Hops[i].Src[0])
	}
	return sum
}
