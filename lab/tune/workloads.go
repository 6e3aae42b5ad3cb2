package tune

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/judge/job"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// mostHosts bounds the ranks of a collective that tune makes up.
const mostHosts = 16

// workloads writes other traffic for a fabric, in the class of the RoCE that crosses its bottleneck.
type workloads struct {
	*scenario.Scenario
	// senders has first those that sent to the receiver. Names are quoted.
	receiver string
	senders  []string
	// ranks takes hosts from each leaf in turn, so that neighbours meet on the uplinks.
	ranks  []string
	leaves int
	// fanIn counts the queue pairs that crossed the bottleneck, and rate is the receiver's.
	fanIn int
	rate  units.Rate
	class string
}

func newWorkloads(s *scenario.Scenario, first *result.Result) *workloads {
	w := &workloads{Scenario: s}
	var model *result.Flow
	sent := map[string]bool{}
	for i, f := range first.Flows {
		if f.Op != scenario.UDP && slices.Contains(f.Path, first.Bottleneck) {
			if model = cmp.Or(model, &first.Flows[i]); !sent[f.From] {
				sent[f.From], w.fanIn = true, w.fanIn+f.QPs
			}
		}
	}
	if model == nil {
		return w
	}
	for _, f := range s.Flows {
		if f.Name != model.Name {
			continue
		}
		if f.DSCP != nil {
			w.class += fmt.Sprintf(", dscp: %d", *f.DSCP)
		}
		if f.VLAN != nil {
			w.class += fmt.Sprintf(", vlan: %d, pcp: %d", f.VLAN.VLAN(), f.VLAN.PCP())
		}
	}
	reached := reachable(s, slices.IndexFunc(s.Nodes, func(n scenario.Node) bool { return n.Name == model.To }))
	var others []string
	var leaves []scenario.NodeID
	under := map[scenario.NodeID][]string{}
	for i, n := range s.Nodes {
		if n.Host == nil || len(n.Ports) == 0 || !reached[i] {
			continue
		}
		leaf := n.Ports[0].Peer.Node
		if under[leaf] == nil {
			leaves = append(leaves, leaf)
		}
		switch under[leaf] = append(under[leaf], quote(n.Name)); {
		case n.Name == model.To:
			w.receiver, w.rate = quote(n.Name), n.Ports[0].Link.Rate
		case sent[n.Name]:
			w.senders = append(w.senders, quote(n.Name))
		default:
			others = append(others, quote(n.Name))
		}
	}
	w.senders, w.leaves = append(w.senders, others...), len(leaves)
	// A few leaves with many hosts each load their uplinks, as many leaves with one each would not.
	leaves = leaves[:min(len(leaves), max(2, mostHosts/max(len(under[leaves[0]]), 1)))]
	for i := range mostHosts {
		for _, leaf := range leaves {
			if i < len(under[leaf]) && len(w.ranks) < mostHosts {
				w.ranks = append(w.ranks, under[leaf][i])
			}
		}
	}
	return w
}

func reachable(s *scenario.Scenario, from int) []bool {
	reached := make([]bool, len(s.Nodes))
	reached[from] = true
	for todo := []int{from}; len(todo) > 0; todo = todo[1:] {
		for _, p := range s.Nodes[todo[0]].Ports {
			if !reached[p.Peer.Node] {
				reached[p.Peer.Node], todo = true, append(todo, int(p.Peer.Node))
			}
		}
	}
	return reached
}

func (w *workloads) scenario(duration, warmup, flow string) string {
	return fmt.Sprintf("{duration: %s, warmup: %s, events: null, expect: null, flows: [{name: other, %s%s}]}", duration, warmup, flow, w.class)
}

func (w *workloads) toOne(senders, qps int) string {
	return fmt.Sprintf("from: [%s], to: [%s], qps: %d", strings.Join(w.senders[:senders], ", "), w.receiver, qps)
}

// part is what each of n moves, so that together they fill a link for this long.
func (w *workloads) part(n int, lasting units.Time) units.Bytes {
	return max(w.rate.BytesIn(lasting)/units.Bytes(n), 4*w.NIC.MTU)
}

func (w *workloads) burst(senders, qps int, lasting units.Time) string {
	return w.scenario("null", "null", fmt.Sprintf("%s, size: %v", w.toOne(senders, qps), w.part(senders, lasting)))
}

// fan lasts as long as the user's own endless flows, which is their word on how long the NICs take to settle.
func (w *workloads) fan(senders, qps int) string {
	duration, warmup := 20*units.Millisecond, 10*units.Millisecond
	if !job.Is(w.Scenario) && w.Warmup > 0 && w.Duration > 0 {
		duration, warmup = w.Duration, w.Warmup
	}
	return w.scenario(duration.String(), warmup.String(), w.toOne(senders, qps))
}

func (w *workloads) allToAll() string {
	ranks := w.ranks[:min(len(w.ranks), 8)]
	return w.scenario("null", "null", fmt.Sprintf("collective: all-to-all, among: [%s], size: %v", strings.Join(ranks, ", "), w.part(1, 500*units.Microsecond)))
}

func (w *workloads) ring() string {
	return w.scenario("null", "null", fmt.Sprintf("pattern: ring-allreduce, among: [%s], qps: 4, size: %v", strings.Join(w.ranks, ", "), w.part(1, 500*units.Microsecond)))
}
