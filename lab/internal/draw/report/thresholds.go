package report

import (
	"fmt"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/draw/chart"
	"rocelab/lab/internal/judge/usage"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// thresholds gives the lines that a port's RoCE queue is held against.
func (r run) thresholds(port string) (levels []chart.Rule) {
	q := r.RoCEQueue(port)
	if q == nil {
		return nil
	}
	level := func(name string, depth units.Bytes, c chart.Color) {
		levels = append(levels, chart.Rule{At: float64(depth), Label: name + " " + depth.Approx(), Color: c, Under: c == chart.Orange})
	}
	if q.ECN != nil {
		level("kmin", q.ECN.Kmin, chart.Green)
		level("kmax", q.ECN.Kmax, chart.Purple)
	}
	if r.steered() {
		return levels // the scenario no longer says where the pause line is
	}
	if depth, n := r.pauseLine(port, q.Priority); n == 1 {
		level("pause line", depth, chart.Orange)
	} else if n > 1 {
		level(fmt.Sprintf("pause line, %d ingresses:", n), depth, chart.Orange)
	}
	return levels
}

// pauseLine is the depth of an egress queue at which all the ports that feed it
// are at their pause lines, since PFC counts bytes by ingress. It also counts those ports.
func (r run) pauseLine(egress string, priority int) (depth units.Bytes, ingresses int) {
	onPath := map[string]bool{}
	for _, f := range r.Flows {
		if f.Priority == priority && slices.Contains(f.Path, egress) {
			for _, name := range f.Path {
				onPath[name] = true
			}
		}
	}
	nodes := usage.FinalNodes(r.Scenario, r.Duration)
	var fixed, alphas, pool float64
	for _, n := range nodes {
		if !slices.ContainsFunc(n.Ports, func(p scenario.Port) bool { return p.Name == egress }) {
			continue
		}
		for _, p := range n.Ports {
			row := r.ports[p.Name]
			if row == nil || p.Switch == nil || !onPath[nodes[p.Peer.Node].Ports[p.Peer.Port].Name] {
				continue
			}
			if !slices.ContainsFunc(row.Priorities, func(q result.Priority) bool { return q.Priority == priority && q.Lossless }) {
				return 0, 0
			}
			ingresses, pool = ingresses+1, float64(p.Switch.Buffer)
			if line := p.Switch.PFC.PauseAt; line != nil {
				fixed += float64(line.Resolve(p.Link.Rate, p.Switch.Buffer))
			} else {
				alphas += p.Switch.PFC.DynamicAlpha
			}
		}
	}
	// Each dynamic line is alpha times what is then free.
	fixed = min(fixed, pool)
	return units.Bytes(fixed + (pool-fixed)*alphas/(1+alphas)), ingresses
}
