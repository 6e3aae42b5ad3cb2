package collective

import "rocelab/dataplane/units"

// trees reduces up and broadcasts down two binary trees of servers, each on half of the channels. Inside a server the ranks form a chain.
func (g *Graph) trees(channels int, size units.Bytes) {
	const message, window = 512 * units.KiB, 8
	for channel := range channels {
		own := share(size, channels, channel)
		like, children := Edge{Steps: fit(own, message), Bytes: own, Window: window}, make([][]int, len(g.Servers))
		root := 0
		for s := range g.Servers {
			if p := parent(s, len(g.Servers), 2*channel >= channels); p < 0 {
				root = s
			} else {
				children[p] = append(children[p], s)
			}
		}
		// reduce returns what the first rank of a server waits for.
		var reduce func(s int) []Wait
		reduce = func(s int) (waits []Wait) {
			ranks := fromNIC(g.Servers[s], channel)
			for i := len(ranks) - 1; i > 0; i-- {
				waits = []Wait{{Edge: g.add(like, ranks[i], ranks[i-1], true, waits...)}}
			}
			for _, child := range children[s] {
				below := reduce(child)
				waits = append(waits, Wait{Edge: g.add(like, fromNIC(g.Servers[child], channel)[0], ranks[0], false, below...)})
			}
			return waits
		}
		var broadcast func(s int, waits ...Wait)
		broadcast = func(s int, waits ...Wait) {
			ranks := fromNIC(g.Servers[s], channel)
			for _, child := range children[s] {
				broadcast(child, Wait{Edge: g.add(like, ranks[0], fromNIC(g.Servers[child], channel)[0], false, waits...)})
			}
			for i := 1; i < len(ranks); i++ {
				waits = []Wait{{Edge: g.add(like, ranks[i-1], ranks[i], true, waits...)}}
			}
		}
		broadcast(root, reduce(root)...)
	}
}

// parent is that of server s of n, or -1 for the root. The second tree has the first one's leaves for its inner nodes.
func parent(s, n int, second bool) int {
	place, back := s, func(p int) int { return p }
	if second && n%2 == 0 {
		place, back = n-1-s, func(p int) int { return n - 1 - p }
	} else if second {
		place, back = (s+n-1)%n, func(p int) int { return (p + 1) % n }
	}
	if place == 0 {
		return -1
	}
	lowest := place & -place
	if up := place ^ lowest | 2*lowest; up < n {
		return back(up)
	}
	return back(place ^ lowest)
}
