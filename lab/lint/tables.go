package lint

import (
	"rocelab/dataplane"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/internal/judge/fluid"
	"rocelab/lab/internal/judge/survey"
	"rocelab/lab/result"
)

// mostFlows bounds the search for how many flows pmax holds.
const mostFlows = 1_000_000

func queues(s *survey.Survey) []Queue {
	type key struct {
		prio       wire.Priority
		rate       units.Rate
		partition  units.Bytes
		partitions int
		curve      dataplane.Curve
		pause      dataplane.Limit
		lossless   bool
		fluid      fluid.Model
	}
	rows, index := []Queue{}, map[key]int{}
	for _, q := range s.Queues {
		if q.RoCE == nil {
			continue
		}
		model, applies := s.Fluid(q)
		if applies {
			// No marking holds flows that are already at their floor.
			model.Flows = int(min(q.Rate/max(model.DCQCN.MinRate, 1), mostFlows))
		}
		k := key{q.Priority, q.Rate, q.Partition, q.Partitions(), q.Curve, q.Pause, q.Pauser != nil, model}
		if _, ok := index[k]; !ok {
			index[k], rows = len(rows), append(rows, thresholds(q))
			if applies {
				rows[index[k]].MostFlows = new(model.MostFlows(q.Curve.Pmax))
			}
		}
		row := &rows[index[k]]
		row.Ports = append(row.Ports, s.Port(q.Port).Name)
		row.Loop, row.FanIn = max(row.Loop, result.NanosOf(q.Loop)), max(row.FanIn, q.FanIn)
		for _, t := range q.Turns {
			if row.Reaction != nil && t.Class.RoCE && s.Lossless(t.In).Has(q.Priority) {
				*row.Reaction = max(*row.Reaction, result.NanosOf(s.Headroom(t).Reaction()))
			}
		}
	}
	return rows
}

func thresholds(q *survey.Queue) Queue {
	at := func(depth units.Bytes) *Threshold {
		t := &Threshold{Bytes: depth, Drain: result.NanosOf(q.Rate.TimeFor(depth))}
		if n := q.FanInFor(depth); n > 0 && q.Pauser != nil {
			t.FanIn = &n
		}
		return t
	}
	row := Queue{Priority: int(q.Priority), Rate: q.Rate}
	if q.Curve.On {
		row.Kmin, row.Kmax, row.Pmax = at(q.Curve.Kmin), at(q.Curve.Kmax), new(q.Curve.Pmax)
	}
	if q.Pauser != nil {
		row.Pause, row.Reaction = at(q.Line()), new(result.Nanos)
		row.Pause.FanIn = nil
	}
	return row
}

func headroom(s *survey.Survey) []Headroom {
	rows, index := []Headroom{}, map[survey.Headroom]int{}
	for _, t := range s.Entries {
		if !s.Lossless(t.In).Has(s.Priority(t)) {
			continue
		}
		h := s.Headroom(t)
		if h.Cell <= 1 {
			h.Frame = h.Largest // without cells the frames' size changes nothing
		}
		if _, ok := index[h]; !ok {
			index[h], rows = len(rows), append(rows, Headroom{
				Rate: h.Link.Rate, Cable: advice.Metres(h.Link.Delay), Bytes: h.Has, Computed: h.Computed,
				Modelled: margin(h), Standard: margin(h.Slowest()),
			})
		}
		rows[index[h]].Ports = appendOnce(rows[index[h]].Ports, s.Port(t.In).Name)
	}
	return rows
}

func margin(h survey.Headroom) Margin {
	m := Margin{Response: result.NanosOf(h.PeerResponse), Need: h.Need()}
	if reach, ok := h.Reach(); ok {
		m.LongestCable = new(advice.Metres(reach))
	}
	return m
}

// appendOnce keeps a list that is filled in order free of repeats.
func appendOnce(names []string, name string) []string {
	if len(names) > 0 && names[len(names)-1] == name {
		return names
	}
	return append(names, name)
}
