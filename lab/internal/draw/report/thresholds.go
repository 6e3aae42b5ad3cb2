package report

import (
	"fmt"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/draw/chart"
	"rocelab/lab/internal/engine/plan"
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
	// Of each partition: its size, what fixed lines take of it, the sum of the alphas, and the reserves beside it.
	type partition struct{ size, fixed, alphas, reserves float64 }
	var parts []partition
	for id, n := range nodes {
		if !slices.ContainsFunc(n.Ports, func(p scenario.Port) bool { return p.Name == egress && p.Switch != nil }) {
			continue
		}
		parts = make([]partition, n.Ports[0].Switch.Partitions)
		for i, p := range n.Ports {
			row := r.ports[p.Name]
			if row == nil || !onPath[nodes[p.Peer.Node].Ports[p.Peer.Port].Name] {
				continue
			}
			if !slices.ContainsFunc(row.Priorities, func(q result.Priority) bool { return q.Priority == priority && q.Lossless }) {
				return 0, 0
			}
			ingresses++
			part, reserve := &parts[plan.PartitionOf(nodes, scenario.PortID{Node: scenario.NodeID(id), Port: i})], p.Switch.PFC.Reserved
			if line := p.Switch.PFC.PauseAt; line != nil {
				bytes := line.Resolve(p.Link.Rate, p.Switch.Buffer)
				reserve = min(reserve, bytes)
				part.fixed += float64(bytes - reserve)
			} else {
				part.alphas += p.Switch.PFC.DynamicAlpha
			}
			part.size, part.reserves = float64(plan.Partition(p.Switch)), part.reserves+float64(reserve)
		}
	}
	for _, p := range parts {
		// Each dynamic line is alpha times what is then free.
		fixed := min(p.fixed, p.size)
		depth += units.Bytes(p.reserves + fixed + (p.size-fixed)*p.alphas/(1+p.alphas))
	}
	return depth, ingresses
}
