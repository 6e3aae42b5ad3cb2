// Package collective compiles a collective into the transfers that NCCL would make, and what each waits for.
// The sizes and windows are those of NCCL 2.30's Simple protocol.
package collective

import (
	"cmp"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/lab/scenario"
)

// Edge is a run of messages from one host to another.
type Edge struct {
	From, To scenario.NodeID
	// Local is set inside a server, where no frame is sent.
	Local bool
	// Each round moves Bytes, in Steps messages that differ by a byte at most.
	Steps int
	Bytes units.Bytes
	// Window is the messages for which the receiver has room. It clears each to send as it passes an earlier one on.
	// With zero, none waits for that, and each step is shared among the queue pairs.
	Window int
	Waits  []Wait
}

// Wait keeps an edge at most Lead messages ahead of those that have arrived on another.
type Wait struct{ Edge, Lead int }

// Step is the size of message n.
func (e *Edge) Step(n int) units.Bytes { return share(e.Bytes, e.Steps, n%e.Steps) }

func share(whole units.Bytes, parts, n int) units.Bytes {
	return (whole + units.Bytes(parts-1-n)) / units.Bytes(parts)
}

func fit(whole, most units.Bytes) int { return int((whole + most - 1) / most) }

// Graph is one entry of flows.
type Graph struct {
	Edges []Edge
	// Servers holds the ranks, by the server that they are in.
	Servers [][]scenario.NodeID
	// Factor turns algbw into busbw, as in nccl-tests.
	Factor float64
}

// Is reports whether an entry has a graph.
func Is(f *scenario.Flow) bool { return f.Collective != "" || f.Pattern == scenario.RingAllReduce }

// Compile needs an entry for which Is holds.
func Compile(s *scenario.Scenario, f *scenario.Flow) *Graph {
	ranks := len(f.Among)
	g := &Graph{Factor: float64(ranks-1) / float64(ranks)}
	part := share(f.Size, ranks, 0)
	if f.Collective == scenario.AllReduce || f.Collective == "" {
		g.Factor *= 2
	}
	if f.Collective == "" {
		g.plainRing(f.Among, part)
		return g
	}
	g.Servers = byServer(f.Among, max(s.Servers.NICs, 1))
	switch f.Collective {
	case scenario.AllGather, scenario.ReduceScatter:
		g.rings(g.channels(f, part), ranks-1, part)
	case scenario.AllToAllCollective, scenario.Gather:
		g.direct(f, s.Nodes[f.Among[0]].Ports[0].Link.Rate, part)
	default:
		if f.Algorithm == "tree" {
			g.trees(g.channels(f, f.Size), f.Size)
		} else {
			g.rings(g.channels(f, part), 2*(ranks-1), part)
		}
	}
	return g
}

// byServer keeps the order in which the hosts were written.
func byServer(hosts []scenario.NodeID, nics int) (servers [][]scenario.NodeID) {
	places := map[int]int{}
	for _, h := range hosts {
		i, ok := places[int(h)/nics]
		if !ok {
			i, places[int(h)/nics], servers = len(servers), len(servers), append(servers, nil)
		}
		servers[i] = append(servers[i], h)
	}
	return servers
}

// channels is two for each NIC of a server unless stated, and fewer for a small buffer. None is left with nothing to carry.
func (g *Graph) channels(f *scenario.Flow, bytes units.Bytes) int {
	const leastForEach, most = 32 * units.KiB, 64
	nics := len(slices.MaxFunc(g.Servers, func(a, b []scenario.NodeID) int { return len(a) - len(b) }))
	return int(min(units.Bytes(cmp.Or(f.Channels, min(2*nics, fit(f.Size, leastForEach), most))), bytes))
}

// add appends an edge like a model, and returns its index.
func (g *Graph) add(like Edge, from, to scenario.NodeID, local bool, waits ...Wait) int {
	like.From, like.To, like.Local, like.Waits = from, to, local, waits
	g.Edges = append(g.Edges, like)
	return len(g.Edges) - 1
}

// fromNIC is a server's ranks, starting at the one whose NIC a channel uses.
func fromNIC(server []scenario.NodeID, channel int) []scenario.NodeID {
	first := channel % len(server)
	return slices.Concat(server[first:], server[:first])
}
