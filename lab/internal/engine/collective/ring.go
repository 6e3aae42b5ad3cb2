package collective

import (
	"rocelab/dataplane/units"
	"rocelab/lab/scenario"
)

// plainRing is the pattern ring-allreduce, in which a host sends a step once it has received the one before.
func (g *Graph) plainRing(hosts []scenario.NodeID, part units.Bytes) {
	n := len(hosts)
	steps := 2 * (n - 1)
	for i, h := range hosts {
		g.add(Edge{Steps: steps, Bytes: part * units.Bytes(steps)}, h, hosts[(i+1)%n], false, Wait{(i + n - 1) % n, 1})
	}
}

// rings passes part of each rank so many steps round a ring, over several channels. A channel visits
// every rank of a server, returns to the first, and goes by its NIC to the same rail of the next server.
func (g *Graph) rings(channels, steps int, part units.Bytes) {
	const largestChunk, smallestSlice, window = 2 * units.MiB, 32 * units.KiB, 4
	for channel := range channels {
		own, slices := share(part, channels, channel), 2
		if own <= smallestSlice {
			slices = 1
		}
		like := Edge{Steps: fit(own, largestChunk) * steps * slices, Bytes: own * units.Bytes(steps), Window: window}
		first := len(g.Edges)
		for s, server := range g.Servers {
			ranks, next := fromNIC(server, channel), fromNIC(g.Servers[(s+1)%len(g.Servers)], channel)[0]
			lead := slices
			for i := 0; i < len(ranks) && len(ranks) > 1; i++ {
				g.add(like, ranks[i], ranks[(i+1)%len(ranks)], true, Wait{len(g.Edges) - 1, slices})
				lead = 0 // the last hop only brings the data to the NIC
			}
			g.add(like, ranks[0], next, false, Wait{len(g.Edges) - 1, lead})
		}
		g.Edges[first].Waits[0].Edge = len(g.Edges) - 1
	}
}
