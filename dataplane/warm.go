package dataplane

import (
	"math/bits"

	"rocelab/dataplane/link"
)

// warm is the switch's link.Warmer: it reads, in passes that each wait only for
// the one before, what its next turn will use.
func (s *Switch) warm(arriving []*link.Frame) (sum int) {
	if 2*len(arriving) < len(s.ports) {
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
	perPort := 2*len(arriving)/len(s.ports) + 2
	for _, p := range s.ports {
		sum += p.depth.warm()
		for used := s.used; used != 0; used &= used - 1 {
			q := &p.queues[bits.TrailingZeros8(uint8(used))%len(p.queues)]
			if sum += q.frames.Warm(perPort); q.marks != nil {
				sum += int(q.marks.total) + int(q.marks.bins[1].Frames)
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

// warm reads the bins within a few frames of the present depth.
func (g *gauge) warm() (sum int) {
	const perLine, lines = 4, 3
	at := binOf(g.bytes)
	for i := max(at-lines*perLine, 0); i < min(at+lines*perLine+1, len(g.bins)); i += perLine {
		sum += int(g.bins[i].time)
	}
	return sum
}
