package fabric

import (
	"slices"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/scenario"
)

// crossing is the least time that a frame takes across a link.
func crossing(l scenario.Link) units.Time { return l.Delay + l.Rate.TimeFor(84) }

// stepOf passes over links far shorter than most, so that one of them does not set the pace for all.
func stepOf(p *plan.Plan) units.Time {
	const longest = 2 * units.Microsecond
	var all []units.Time
	for _, port := range p.Ports {
		all = append(all, min(crossing(port.Link), longest))
	}
	if len(all) == 0 {
		return longest
	}
	slices.Sort(all)
	usual, _ := slices.BinarySearch(all, all[len(all)/2]/4)
	return all[usual]
}

// UsefulShards is the most shards that make the fabric faster, or zero where strict order of time is fastest.
func (f *Fabric) UsefulShards() int {
	const portsForEach, shortestStep, fewestNodes = 384, 100 * units.Nanosecond, 2
	if f.step < shortestStep || len(f.nodes) < fewestNodes {
		return 0
	}
	return max(len(f.ends)/portsForEach, 1)
}

// Split lets the fabric run one node at a time, in so many shards, with the same
// result. each calls turn once for every shard and waits; it may use a goroutine
// for each. Call Split before Advance, and only if every link is in memory.
func (f *Fabric) Split(shards int, each func(turn func(shard int))) {
	clocks := make([][]*link.Clock, shards)
	for n, shard := range f.partition(shards) {
		clocks[shard] = append(clocks[shard], f.nodes[n].clock())
	}
	t := &f.traffic
	t.news = make([]news, shards)
	f.World.Split(f.step, clocks, t.entangled(), func(busy bool, turn func(int)) {
		if t.inStep = true; busy && shards > 1 {
			each(turn)
		} else {
			for shard := range shards {
				turn(shard)
			}
		}
		t.endStep()
	})
}

func (n *node) clock() *link.Clock { return n.ends[0].link.Clock() }

// partition gives each node a shard, so that few links join two. Hosts are dealt
// in runs. Then, tier by tier, a switch joins the shard that holds most of the
// nodes below it, or of several such the one with the fewest ports.
func (f *Fabric) partition(shards int) []int {
	const unplaced = -1
	home, ports := slices.Repeat([]int{unplaced}, len(f.nodes)), make([]int, shards)
	var queue []scenario.NodeID
	queued := make([]bool, len(f.nodes))
	for id, n := range f.nodes {
		if n.sw == nil {
			queue, queued[id] = append(queue, scenario.NodeID(id)), true
		}
	}
	for hosts, i := len(queue), 0; i < len(queue); i++ {
		id, votes := queue[i], make([]int, shards)
		for _, port := range f.Plan.Nodes[id].Ports {
			if peer := port.Peer.Node; home[peer] != unplaced {
				votes[home[peer]]++
			} else if !queued[peer] {
				queue, queued[peer] = append(queue, peer), true
			}
		}
		best := 0
		for s := range shards {
			// Votes that differ by one come from runs of unequal length.
			if lead := votes[s] - votes[best]; lead > 1 || lead >= -1 && ports[s] < ports[best] {
				best = s
			}
		}
		if i < hosts {
			best = i * shards / hosts
		}
		home[id] = best
		ports[best] += len(f.nodes[id].ends)
	}
	for id := range home {
		home[id] = max(home[id], 0) // a switch that no host reaches
	}
	return home
}

// entangled lists the NICs that act on one another without a frame: those of one server. And in a
// ring of READs, data that arrives at one host lets the next host ask for it.
func (t *traffic) entangled() (groups [][]*link.Clock) {
	nodes := t.fabric.nodes
	for _, j := range t.jobs {
		for _, server := range j.Servers {
			for _, host := range server[1:] {
				groups = append(groups, []*link.Clock{nodes[server[0]].clock(), nodes[host].clock()})
			}
		}
		for i := 0; i < len(j.edges) && j.Servers == nil; i++ {
			groups = append(groups, []*link.Clock{nodes[j.edges[i].From].clock(), j.edges[i].transfer.clock()})
		}
	}
	return groups
}
