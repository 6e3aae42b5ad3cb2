package niccheck

import (
	"slices"

	"rocelab/dataplane/units"
)

// sharing is whether two flows' CNPs come out of one interval.
type sharing int

const (
	unknown sharing = iota
	shared
	separate
)

// share marks two flows at once. With an interval each, every other spacing
// between CNPs is at most half of it; with one between them, none is.
func (s *suite) share(samePeer bool, interval, quiet units.Time) sharing {
	fast := slices.DeleteFunc(slices.Clone(s.received), func(f *flow) bool { return 2*f.usualGap > interval })
	for i, a := range fast {
		for _, b := range fast[i+1:] {
			if (a.id.Src == b.id.Src) != samePeer {
				continue
			}
			sp := s.markAll(enoughCNPs, a, b)
			both := a.marks > 0 && b.marks > 0
			s.drain(quiet)
			short := 0
			for _, spacing := range sp.spacings {
				if spacing < interval*2/3 {
					short++
				}
			}
			switch n := len(sp.spacings); {
			case n < fewestCNPs || !both || 2*sp.gap > interval:
			case 100*short >= 35*n:
				return separate
			case 100*short <= 15*n:
				return shared
			}
			return unknown
		}
	}
	return unknown
}

// hasPair reports whether the receiver has two flows from one peer, or two from different peers.
func (s *suite) hasPair(samePeer bool) bool {
	return slices.ContainsFunc(s.received, func(a *flow) bool {
		return slices.ContainsFunc(s.received, func(b *flow) bool { return a != b && (a.id.Src == b.id.Src) == samePeer })
	})
}

func (s *suite) checkScope(interval, quiet units.Time) {
	var scope Scope
	switch qps, peers := s.share(true, interval, quiet), s.share(false, interval, quiet); {
	case qps == separate && peers != shared:
		scope = "qp"
	case qps != separate && peers == shared:
		scope = "port"
	case qps == shared && peers == separate:
		scope = "peer"
	case qps == shared:
		scope = "peer-or-port"
	case qps == unknown && peers == separate:
		scope = "qp-or-peer"
	default:
		s.open("it takes two QPs into this receiver, each with frames at least twice as often as the interval; try ib_write_bw -q 2", "receiver.scope")
		return
	}
	s.measured.CNPScope = &scope
	c, want := Check{ID: "receiver.scope", Got: string(scope)}, s.stated.scope
	if want == nil {
		s.unstated(c)
		return
	}
	if c.Wanted = *want; c.Got != *want && slices.Contains(scope.readings(), *want) {
		c.Status, c.Note = Inconclusive, "it takes two peers with two QPs each to tell the three scopes apart"
		if !s.hasPair(true) || !s.hasPair(false) {
			c.Status = Skip
		}
		s.record(c)
		return
	}
	s.judge(c, c.Got == *want, "")
}
