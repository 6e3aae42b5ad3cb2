package tune

import (
	"context"
	"errors"
	"slices"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/lint"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// place is the queue that is being tuned, as the scenario has it.
type place struct {
	port     scenario.PortID
	rate     units.Rate
	priority int
	// ceiling is the depth that the thresholds must stay under.
	pool, ceiling units.Bytes
	// settings is nil if it does not mark.
	settings *Settings
}

// prepare runs the scenario once, to learn where it is congested, and lays out the search.
func (s *search) prepare(ctx context.Context, o Options) (place, error) {
	sc := s.given.scenario
	first, err := s.run(ctx, trial{under: s.given, seed: sc.Seed})
	if err != nil {
		return place{}, err
	}
	at, err := findPlace(first)
	if err != nil {
		return at, err
	}
	if s.reach, err = findReach(sc, at.priority); err != nil {
		return at, err
	}
	var nic DCQCN
	if d := sc.NIC.DCQCN; o.NIC {
		if nic = (DCQCN{AI: d.AI, HAI: d.HAI, RateTimer: result.NanosOf(d.RateTimer), G: d.G}); at.settings != nil {
			at.settings.DCQCN = nic
		}
	}
	s.space, s.aim.rate = newSpace(fewestFrames*sc.NIC.MTU, at.ceiling, nic), at.rate
	if len(o.Across) == 0 && !o.Alone {
		if s.conditions, err = around(sc, first); err != nil {
			return at, err
		}
	}
	for _, c := range s.conditions {
		c.seeds = seedsFrom(sc.Seed, conditionSeeds)
	}
	s.order = append(slices.Clone(s.conditions), s.given)
	report, err := lint.Check(sc)
	if err != nil {
		return at, err
	}
	s.broken, s.roomy = first.Verdict == result.Lossy || first.Verdict == result.Deadlocked, at.ceiling/2
	for _, f := range report.Findings {
		if f.Severity == result.Error && strings.HasPrefix(f.Code, "ecn-") {
			s.broken = s.broken || first.Verdict == result.PFCBound
		} else if f.Severity == result.Error {
			s.tolerated = append(s.tolerated, f.Code)
		}
	}
	return at, nil
}

// findPlace takes the bottleneck's RoCE priority with the longest queue.
func findPlace(r *result.Result) (place, error) {
	queue := r.RoCEQueue(r.Bottleneck)
	if queue == nil {
		return place{}, errors.New("no RoCE flow crosses the switch port with the longest queue, so there is nothing for ECN to tune; give a scenario in which RoCE flows share a port")
	}
	at := place{priority: queue.Priority}
	for node, n := range r.Scenario.Nodes {
		for i, p := range n.Ports {
			if p.Name != r.Bottleneck {
				continue
			}
			at.port, at.rate, at.pool = scenario.PortID{Node: scenario.NodeID(node), Port: i}, p.Link.Rate, p.Switch.Buffer
			at.ceiling = min(plan.Partition(p.Switch)/2, p.Link.Rate.BytesIn(longestDrain))
			if c := p.Switch.ECN.Curves[at.priority]; c != nil {
				at.settings = &Settings{Kmin: c.Kmin.Resolve(p.Link.Rate, at.pool), Kmax: c.Kmax.Resolve(p.Link.Rate, at.pool), Pmax: c.Pmax}
			}
		}
	}
	// One curve goes on every port, so the lowest pause line that data met bounds it.
	for _, p := range r.Ports {
		for _, q := range p.Priorities {
			if q.Priority == at.priority && q.PauseAt != nil && q.IngressPeak > 0 {
				at.ceiling = min(at.ceiling, *q.PauseAt)
			}
		}
	}
	return at, nil
}
