package diagnose

import (
	"fmt"
	"slices"

	"rocelab/lab/internal/judge/catalog"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

func (d *diagnosis) isNCCL(entry string) bool {
	return slices.ContainsFunc(d.Flows, func(f scenario.Flow) bool { return f.Name == entry && f.Collective != "" })
}

var collectiveFixes = map[result.Cause]string{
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
	result.CauseLatency:          "only a larger size, fewer hops or the tree will help",
}

// collectives explains each of NCCL's that gets under nine tenths of what its NICs could carry.
func (d *diagnosis) collectives() {
	const enough, half = 0.9, 0.5
	for i := range d.r.Groups {
		g := &d.r.Groups[i]
		if g.BusBW == nil || len(g.Shortfall) == 0 || float64(*g.BusBW) >= enough*float64(g.LineBusBW) || !d.isNCCL(g.Name) {
			continue
		}
		severity, first := result.Warning, g.Shortfall[0]
		clause := fmt.Sprintf("%s gets a busbw of %.2f GB/s, where its NICs could carry %.2f", g.Name, result.GBps(*g.BusBW), result.GBps(g.LineBusBW))
		if first.Cause == result.CauseLatency || first.Cause == result.CauseNVLink {
			severity = result.Note
		} else if float64(*g.BusBW) < half*float64(g.LineBusBW) {
			d.doubtAs(catalog.SlowCollective, clause)
		}
		where := slices.DeleteFunc([]string{g.Name, first.Where}, func(name string) bool { return name == "" })
		d.add(severity, catalog.SlowCollective, where, collectiveFixes[first.Cause], "Entry %s. It loses %s.", clause, g.Why())
	}
}
