package nccltests

import (
	"fmt"
	"strings"

	"rocelab/cmd/rocelab/internal/text"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// The columns are as wide as those of nccl-tests, so that what reads its output reads ours.
const columns = "%12v  %12v  %8s  %6s  %6v  %7s  %6s  %6s  %6s  %7s  %6s  %6s  %6s\n"

// Heading is the lines above the rows.
func (t *Table) Heading() string {
	comment := func(line string) string { return "#" + line[1:] }
	return fmt.Sprintf("# rocelab collective %s: %d ranks on %s, seed %d. Emulated, not measured.\n#\n#%73s%35s\n", t.Collective, t.Ranks, text.Safe(t.Name), t.Seed, "out-of-place", "in-place") +
		comment(fmt.Sprintf(columns, "size", "count", "type", "redop", "root", "time", "algbw", "busbw", "#wrong", "time", "algbw", "busbw", "#wrong")) +
		strings.TrimRight(comment(fmt.Sprintf(columns, "(B)", "(elements)", "", "", "", "(us)", "(GB/s)", "(GB/s)", "", "(us)", "(GB/s)", "(GB/s)", "")), " \n") + "\n"
}

// Line is one row. The network cannot tell in-place from out-of-place, and no data is there to check.
func (t *Table) Line(r Row) string {
	if r.BusBW == nil {
		return fmt.Sprintf("# %d did not finish: %s\n", r.Size, text.Safe(r.Summary))
	}
	reduction, root := "none", -1
	switch t.Collective {
	case scenario.AllReduce, scenario.ReduceScatter:
		reduction = "sum"
	case scenario.Gather:
		root = 0
	}
	us, digits := float64(*r.Time)/1e3, 2
	if us >= 10_000 {
		digits = 0
	} else if us >= 100 {
		digits = 1
	}
	time, alg, bus := fmt.Sprintf("%.*f", digits, us), result.GBps(*r.AlgBW).String(), result.GBps(*r.BusBW).String()
	return fmt.Sprintf(columns, int64(r.Size), r.Count, "float", reduction, root, time, alg, bus, "N/A", time, alg, bus, "N/A")
}

// Footing has the mean, and what held back the largest size.
func (t *Table) Footing() string {
	if t.MeanBusBW == nil {
		return "#\n"
	}
	last := t.Rows[len(t.Rows)-1]
	why := fmt.Sprintf("At %d B the ideal busbw of this fabric is %v GB/s, and its NICs could carry %v.", last.Size, result.GBps(last.IdealBusBW), result.GBps(last.LineBusBW))
	if g := (result.Group{Shortfall: last.Shortfall}); len(g.Shortfall) > 0 {
		why += " Of that it loses " + g.Why() + "."
	}
	why = text.Wrap(why+" The verdict on that run is "+string(last.Verdict)+".", "# ")
	return fmt.Sprintf("# Avg bus bandwidth    : %.6g\n#\n%s\n", result.GBps(*t.MeanBusBW), why)
}
