package tune

import (
	"context"
	"errors"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/lint"
	"rocelab/lab/result"
)

// place is the queue that is being tuned, as the scenario has it.
type place struct {
	priority int
	// ceiling is the depth that the thresholds must stay under.
	pool, ceiling units.Bytes
	// settings is nil if it does not mark.
	settings *Settings
}

// prepare runs the scenario once, to learn where it is congested, and lays out the search.
func (s *search) prepare(ctx context.Context, withNIC bool) (place, error) {
	first, err := s.run(ctx, job{seed: s.scenario.Seed})
	if err != nil {
		return place{}, err
	}
	at, err := findPlace(first)
	if err != nil {
		return at, err
	}
	if s.reach, err = findReach(s.scenario, at.priority); err != nil {
		return at, err
	}
	var nic DCQCN
	if d := s.scenario.NIC.DCQCN; withNIC {
		if nic = (DCQCN{AI: d.AI, HAI: d.HAI, RateTimer: result.NanosOf(d.RateTimer), G: d.G}); at.settings != nil {
			at.settings.DCQCN = nic
		}
	}
	s.space, s.seeds = newSpace(fewestFrames*s.scenario.NIC.MTU, at.ceiling, nic), seedsFrom(s.scenario.Seed, searchSeeds)
	report, err := lint.Check(s.scenario)
	if err != nil {
		return at, err
	}
	for _, f := range report.Findings {
		if f.Severity == result.Error && !strings.HasPrefix(f.Code, "ecn-") {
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
	for _, n := range r.Scenario.Nodes {
		for _, p := range n.Ports {
			if p.Name != r.Bottleneck {
				continue
			}
			at.pool = p.Switch.Buffer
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
