package junos

import (
	"slices"
	"strings"

	"rocelab/lab/importer/internal/qos"
)

// control reads one group of hierarchical scheduling.
func (p *port) control(name qos.Value[string]) {
	var schedulers qos.Value[string]
	percent := 100
	for _, s := range p.block("traffic-control-profile", name) {
		for more := true; more; {
			switch {
			case s.Take("scheduler-map _"):
				schedulers = s.Name(0)
			case s.Take("guaranteed-rate percent _"):
				percent = s.Percent(0).V
				p.Keep(s.From)
			default:
				s.Rest()
				more = false
			}
		}
	}
	if p.c.in.Use(schedulerMap, schedulers) {
		p.schedule(schedulers, percent)
	}
}

// schedule reads a scheduler map that shares out this percentage of the link.
func (p *port) schedule(name qos.Value[string], percent int) {
	var weighted, remainder []int
	for _, s := range p.block(schedulerMap, name) {
		if !s.Is("forwarding-class _ scheduler _") {
			s.Rest()
			continue
		}
		q := p.class(s.Name(0)).queue
		if q >= qos.Queues {
			continue
		}
		if p.scheduler(q, s.Name(1)) {
			remainder = append(remainder, q)
		} else {
			weighted = append(weighted, q)
		}
	}
	left := 100.0
	for _, q := range weighted {
		left -= p.Queues[q].Share.V.Weight
	}
	for _, q := range remainder {
		p.Queues[q].Share.V.Weight = max(left, 0) / float64(len(remainder))
	}
	for _, q := range slices.Concat(weighted, remainder) {
		p.Queues[q].Share.V.Weight *= float64(percent) / 100
	}
}

// scheduler reads a queue's scheduler, and reports whether it takes the remainder.
func (p *port) scheduler(q int, name qos.Value[string]) (remainder bool) {
	var profile qos.Value[string]
	var ecn, strict qos.Source
	queue := &p.Queues[q]
	queue.Site = qos.Site{Holder: name.V}
	for _, s := range p.block("scheduler", name) {
		for more := true; more; {
			switch words := s.Words; {
			case s.Take("transmit-rate percent _"):
				queue.Share = qos.Of(qos.Share{Weight: float64(s.Percent(0).V)}, s.From)
			case s.Take("transmit-rate remainder"):
				queue.Share, remainder = qos.Of(qos.Share{}, s.From), true
			case s.Take("priority strict-high"):
				strict = s.From
			case s.Take("priority low"):
				strict = qos.Source{}
				p.Keep(s.From)
			case s.Take("explicit-congestion-notification"):
				ecn = s.From
			case s.Take("drop-profile-map loss-priority low|any protocol any|non-tcp drop-profile _"), s.Take("drop-profile-map loss-priority low|any drop-profile _"):
				profile = s.Name(0)
				queue.Site.Profile, queue.Site.Words = profile.V, strings.Join(words[:len(words)-len(s.Words)-1], " ")
			case s.Take("drop-profile-map loss-priority _ protocol _ drop-profile _"): // not for RoCE
			case s.Take("buffer-dynamic-threshold _"):
				// The model has one limit for all lossy queues: take that of DSCP 26's.
				if q == p.DSCP[qos.RoCEDSCP].V && p.Classes[q].Priority == qos.NoPriority {
					p.LossyAlpha = alpha(s, 0)
				}
			default:
				s.Rest()
				more = false
			}
		}
	}
	if strict.Said() {
		if queue.Share.V.Weight > 0 {
			p.Note(queue.Share.From, "queue %d is strict-high only up to its transmit rate of %v%%; in rocelab it is strict without limit", q, queue.Share.V.Weight)
		}
		queue.Share.From, queue.Share.V.Strict = strict, true
	}
	switch {
	case profile.Said() && ecn.Said():
		queue.Mark = p.curve(profile)
		p.Through(profile.From, ecn)
	case profile.Said():
		queue.Drop = p.curve(profile)
		p.Note(profile.From, "scheduler %.60s lacks explicit-congestion-notification, so its drop profile marks nothing", name.V)
	case ecn.Said():
		p.Note(ecn, "scheduler %.60s has no drop profile for loss priority low, so it marks nothing", name.V)
	}
	return remainder
}

// curve reads a drop profile, whose points come as two lists or in pairs.
func (p *port) curve(name qos.Value[string]) *qos.Curve {
	p.c.reached[name.V] = true
	var levels, chances []qos.Value[int]
	for _, s := range p.block("drop-profile", name) {
		s.Take("interpolate")
		var list *[]qos.Value[int]
		for len(s.Words) > 0 {
			switch {
			case s.Take("fill-level"):
				list = &levels
			case s.Take("drop-probability"):
				list = &chances
			case list != nil && s.Take("_"):
				*list = append(*list, s.Percent(0))
			default:
				s.Rest()
				s.Words = nil
			}
		}
	}
	if len(levels) == 0 || len(levels) != len(chances) || !slices.IsSortedFunc(levels, func(a, b qos.Value[int]) int { return a.V - b.V }) {
		return &qos.Curve{Lacks: name.From.Say("drop profile %.60s needs rising fill levels, and as many drop probabilities; it has %d and %d", name.V, len(levels), len(chances))}
	}
	// The ramp runs from the last point at 0% to the first at the top.
	first, last := 0, len(levels)-1
	for first+1 < last && chances[first+1].V == 0 {
		first++
	}
	for last-1 > first && chances[last-1].V == 100 {
		last--
	}
	if last-first > 1 || first < last && chances[first].V != 0 {
		p.Note(levels[first].From, "drop profile %.60s is not one straight ramp from 0%%; it is read as the line from its first point, at 0%%, to its last", name.V)
	}
	p.Through(levels[first].From, chances[first].From)
	depth := func(level qos.Value[int]) qos.Value[qos.Depth] {
		return qos.Of(qos.Depth{Percent: level.V}, level.From)
	}
	return &qos.Curve{Min: depth(levels[first]), Max: depth(levels[last]), Percent: chances[last]}
}
