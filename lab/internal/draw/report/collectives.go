package report

import (
	"fmt"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/draw/page"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/result"
)

func gigabytes(r units.Rate) string { return fmt.Sprintf("%v GB/s", result.GBps(r)) }

// bandwidth leads with the first collective that finished.
func (r run) bandwidth() []page.Stat {
	i := slices.IndexFunc(r.Groups, func(g result.Group) bool { return g.BusBW != nil })
	if i < 0 {
		return nil
	}
	g := &r.Groups[i]
	return []page.Stat{{Label: "busbw of " + g.Name, Value: gigabytes(*g.BusBW), Note: "ideal " + gigabytes(g.IdealBusBW) + ", algbw " + gigabytes(*g.AlgBW)}}
}

func (r run) collectives() page.Section {
	table := page.Table{Head: []string{"entry", "collective", "ranks", "time", "algbw", "busbw", "ideal", "NICs' limit", "it loses"}, Align: "llrrrrrrl"}
	for _, g := range r.Groups {
		if g.Collective != "" {
			table.Rows = append(table.Rows, page.Cells(g.Name, string(g.Collective), advice.Count(g.Ranks), or(g.Finish, nanos),
				or(g.AlgBW, gigabytes), or(g.BusBW, gigabytes), gigabytes(g.IdealBusBW), gigabytes(g.LineBusBW), g.Why()))
		}
	}
	return page.Section{Title: "Collectives", Intro: "The figures are those of nccl-tests. The ideal is what this fabric's links could carry if evenly loaded; the losses are shares of the NICs' limit.",
		Blocks: []page.Block{table.HTML()}}
}
