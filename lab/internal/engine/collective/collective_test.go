package collective

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"rocelab/dataplane/units"
	"rocelab/lab/scenario"
)

func compile(t *rapid.T, keys string) (*Graph, *scenario.Flow) {
	servers, rails := rapid.IntRange(2, 9).Draw(t, "servers"), rapid.IntRange(1, 4).Draw(t, "rails")
	layer, err := scenario.Parse("test", fmt.Appendf(nil, "topology.rail: {servers: %d, rails: %d}\nflows: [{%s, among: h1..h%d, size: %d, channels: %s}]",
		servers, rails, keys, servers*rails-rapid.IntRange(0, rails-1).Draw(t, "absent"), rapid.Int64Range(1, 1e9).Draw(t, "size"), rapid.SampledFrom([]string{"auto", "1", "5"}).Draw(t, "channels")))
	if err != nil {
		t.Fatal(err)
	}
	s, err := scenario.Resolve(layer)
	if err != nil {
		t.Fatal(err)
	}
	return Compile(s, &s.Flows[0]), &s.Flows[0]
}

// An all-reduce is right only if what each rank is last given depends on the data of every other.
func TestATreeBringsEveryRanksDataToEveryRank(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g, f := compile(t, "collective: all-reduce, algorithm: tree")
		knows, whole := make([]map[scenario.NodeID]bool, len(g.Edges)), map[scenario.NodeID]units.Bytes{}
		var moved units.Bytes
		for i, e := range g.Edges {
			knows[i], moved = map[scenario.NodeID]bool{e.From: true}, moved+e.Bytes
			for _, w := range e.Waits {
				if maps.Copy(knows[i], knows[w.Edge]); w.Edge >= i || g.Edges[w.Edge].To != e.From {
					t.Fatalf("edge %+v waits for %+v", e, g.Edges[w.Edge])
				}
			}
			if len(knows[i]) == len(f.Among) {
				whole[e.To] += e.Bytes
			}
		}
		// The root of a channel is given nothing, as it made the sum.
		var given units.Bytes
		for _, bytes := range whole {
			given += bytes
		}
		if want := units.Bytes(len(f.Among)-1) * f.Size; given != want || moved != 2*want {
			t.Fatalf("%v of the sum was given out and %v moved, want %v and twice that", given, moved, want)
		}
	})
}

func TestEachRankOfARingSendsItsDue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.SampledFrom([]string{"all-reduce", "all-gather", "reduce-scatter"}).Draw(t, "collective")
		g, f := compile(t, "collective: "+name)
		n := units.Bytes(len(f.Among))
		due := (n - 1) * ((f.Size + n - 1) / n)
		if name == "all-reduce" {
			due *= 2
		}
		// A hop that only brings data to a NIC is not counted beside the one that leaves by it.
		sent, got := map[scenario.NodeID]units.Bytes{}, map[scenario.NodeID]units.Bytes{}
		for _, e := range g.Edges {
			var steps units.Bytes
			for step := range e.Steps {
				steps += e.Step(step)
			}
			w := e.Waits[0]
			if up := g.Edges[w.Edge]; up.To != e.From || steps != e.Bytes || e.Step(e.Steps-1) < 1 || e.Step(0) > units.MiB {
				t.Fatalf("%+v after %+v", e, up)
			} else if got[e.To] += e.Bytes; w.Lead == 0 {
				got[e.From] -= e.Bytes
			} else {
				sent[e.From] += e.Bytes
			}
		}
		for _, rank := range f.Among {
			if sent[rank] != due || got[rank] != due {
				t.Fatalf("rank %d sends %v and receives %v, want %v", rank, sent[rank], got[rank], due)
			}
		}
	})
}

func TestEachRankSendsEachOtherItsPart(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name, pxn := rapid.SampledFrom([]string{"all-to-all", "gather"}).Draw(t, "collective"), rapid.Bool().Draw(t, "pxn")
		g, f := compile(t, fmt.Sprintf("collective: %s, pxn: %t", name, pxn))
		moved := map[[2]scenario.NodeID]units.Bytes{}
		for _, e := range g.Edges {
			from := e.From
			for _, w := range e.Waits {
				from = g.Edges[w.Edge].From
				moved[[2]scenario.NodeID{from, e.From}] -= e.Bytes
			}
			moved[[2]scenario.NodeID{from, e.To}] += e.Bytes
		}
		for _, from := range f.Among {
			for _, to := range f.Among {
				want := (f.Size + units.Bytes(len(f.Among)) - 1) / units.Bytes(len(f.Among))
				if from == to || name == "gather" && to != f.Among[0] {
					want = 0
				}
				if got := moved[[2]scenario.NodeID{from, to}]; got != want {
					t.Fatalf("%d sends %d %v, want %v", from, to, got, want)
				}
			}
		}
	})
}

// The figure in NCCL's trees.cc has these parents for 14 nodes.
func TestTheTreesAreNCCLs(t *testing.T) {
	var first, second []int
	for s := range 14 {
		first, second = append(first, parent(s, 14, false)), append(second, parent(s, 14, true))
	}
	if want := []int{-1, 2, 4, 2, 8, 6, 4, 6, 0, 10, 12, 10, 8, 12}; !slices.Equal(first, want) {
		t.Errorf("got %v, want %v", first, want)
	}
	for s := range 14 {
		if slices.Contains(first, s) && slices.Contains(second, s) {
			t.Errorf("%d is an inner node of both", s)
		}
	}
}
