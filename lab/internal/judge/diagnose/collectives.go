package diagnose

import (
	"fmt"
	"slices"

	"rocelab/dataplane"
	"rocelab/lab/internal/judge/catalog"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// nccl is the entry with this name if it is one of NCCL's collectives, and otherwise nil.
func (d *diagnosis) nccl(entry string) *scenario.Flow {
	if i := slices.IndexFunc(d.Flows, func(f scenario.Flow) bool { return f.Name == entry && f.Collective != "" }); i >= 0 {
		return &d.Flows[i]
	}
	return nil
}

var collectiveFixes = map[result.Cause]string{
	result.CauseOverdueRounds:    "run it for longer, to see what holds those rounds up",
	result.CauseEarlierRounds:    "a round takes longer than its every, so this busbw falls as the run goes on: lengthen every, or leave it out",
	result.CauseNVLink:           "the fabric is not the limit; check topology.rail.nvlink",
	result.CauseSlowRank:         "every rank waits for that one: mend it, or leave its server out",
	result.CauseOversubscription: "add uplinks or spines, or place the job so that less of it leaves a leaf",
	result.CauseSlowLink:         "mend that link or take it out; adaptive balancing steers round it only where it is a switch's own uplink",
	result.CauseCollisions:       "try more qps, or switch.balance adaptive with nic.reorder",
	result.CauseOtherTraffic:     "give the jobs priorities of their own and weigh them with switch.ets, or keep them apart",
	result.CauseThrottling:       "try higher ECN thresholds with 'rocelab sweep'; some clusters run on PFC alone",
	result.CausePauses:           "see where the pauses begin",
	result.CauseRepeats:          "see what was dropped, or came out of order",
	result.CauseLinkDown:         "add paths that outlast that link",
	result.CauseLatency:          "only a larger size or fewer hops will help",
}

// collectiveFix leaves out the keys that would change nothing in this run.
func (d *diagnosis) collectiveFix(flow *scenario.Flow, loss result.Shortfall) string {
	switch e := d.byName[loss.Where]; {
	case loss.Cause == result.CauseThrottling && !d.marksMatter():
		return "vary the settings of " + d.controller() + " with 'rocelab sweep'"
	case loss.Cause == result.CauseCollisions && e != nil && d.Balance(e.id.Node) == dataplane.Adaptive:
		return "a switch sees only its own queues, so give every leaf the same links to the spines"
	case loss.Cause == result.CauseLatency && flow.Collective == scenario.AllReduce && flow.Algorithm != "tree":
		return "only a larger size, fewer hops or algorithm: tree will help"
	}
	return collectiveFixes[loss.Cause]
}

// windowBound reports whether one of a collective's ranks may have too little in flight.
func (d *diagnosis) windowBound(flow *scenario.Flow) bool {
	return slices.ContainsFunc(flow.Among, func(id scenario.NodeID) bool {
		_, ok := d.linted(d.Nodes[id].Name, catalog.WindowTooSmall)
		return ok
	})
}

// collectives explains each of NCCL's that gets under nine tenths of what its NICs could carry.
func (d *diagnosis) collectives() {
	const enough, half = 0.9, 0.5
	for i := range d.r.Groups {
		g := &d.r.Groups[i]
		if g.BusBW == nil || len(g.Shortfall) == 0 || float64(*g.BusBW) >= enough*float64(g.LineBusBW) || d.nccl(g.Name) == nil {
			continue
		}
		severity, first := result.Warning, g.Shortfall[0]
		clause := fmt.Sprintf("%s gets a busbw of %v GB/s, where its NICs could carry %v", g.Name, result.GBps(*g.BusBW), result.GBps(g.LineBusBW))
		fix, unavoidable := d.collectiveFix(d.nccl(g.Name), first), first.Cause == result.CauseLatency || first.Cause == result.CauseNVLink
		if first.Cause == result.CauseLatency && d.windowBound(d.nccl(g.Name)) {
			fix, unavoidable = "its queue pairs wait for ACKs, so allow more in flight, as for "+catalog.WindowTooSmall, false
		}
		if unavoidable {
			severity = result.Note
		} else if float64(*g.BusBW) < half*float64(g.LineBusBW) {
			d.doubtAs(catalog.SlowCollective, clause)
		}
		where := slices.DeleteFunc([]string{g.Name, first.Where}, func(name string) bool { return name == "" })
		d.add(severity, catalog.SlowCollective, where, fix, "Entry %s. It loses %s.", clause, g.Why())
	}
}
