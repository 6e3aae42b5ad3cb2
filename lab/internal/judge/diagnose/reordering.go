package diagnose

import (
	"slices"

	"rocelab/dataplane"
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/internal/judge/catalog"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// outOfOrder finds NAKs and repeats that no drop accounts for, where switches spread flows over paths.
func (d *diagnosis) outOfOrder() {
	receivers := d.pick(func(e *end) bool { return e.nic != nil && e.nic.OutOfSequence > 0 })
	i := slices.IndexFunc(d.Connections, func(c plan.Connection) bool { return c.QPs[0].Spread })
	if len(receivers) == 0 || i < 0 || d.r.Total.RoCEDrops > 0 {
		return
	}
	e := most(receivers, func(e *end) uint64 { return e.nic.OutOfSequence })
	why, fix := "it does not place early packets (nic.reorder)", "turn nic.reorder on, if your NICs can; or balance by flowlet, with a flowlet_gap longer than any queue"
	switch {
	case slices.ContainsFunc(d.Connections, func(c plan.Connection) bool {
		return c.To == e.id.Node && c.Flow.Op == scenario.Read && c.QPs[0].Spread
	}):
		why, fix = "the responses of a READ are never placed out of order", "use WRITEs with nic.reorder; or balance by flowlet, with a flowlet_gap longer than any queue"
	case d.NIC(e.id.Node).Reorder:
		why, fix = "they were further ahead than it keeps track of", "raise nic.recovery_window"
	case slices.ContainsFunc(d.Connections[i].QPs[0].Path, func(id scenario.PortID) bool { return d.Balance(id.Node) == dataplane.Flowlet }):
		fix = "turn nic.reorder on, if your NICs can; or make switch.flowlet_gap longer than any queue"
	}
	d.add(result.Warning, catalog.OutOfOrder, names(receivers), fix, "Nothing was dropped, but %s took %s for the signs of a loss: they had overtaken others on another path, and %s. The NICs sent %s again.%s",
		e.name, advice.Some(e.nic.OutOfSequence, "packet"), why, advice.Some(d.r.Total.Retransmits, "packet"), others(names(receivers), " This holds for %s."))
	d.doubt(catalog.OutOfOrder)
}

// cutByNAKs reports whether packets that came out of order, more than marks, are what slowed the senders.
func (d *diagnosis) cutByNAKs() bool {
	var cuts uint64
	for _, e := range d.ends {
		if e.nic == nil {
			continue
		}
		if nic := d.NIC(e.id.Node); nic.DCQCN != nil && nic.DCQCN.LossCut > 0 {
			cuts += e.nic.NaksReceived
		} else if nic.CNP != nil && nic.CNP.WithNAK {
			cuts += e.nic.NaksSent
		}
	}
	// Each cut undoes a long climb, so a few in the steady window outweigh many marks before it.
	return d.found(catalog.OutOfOrder) && cuts > 0 && (cuts > d.r.Total.CEPackets || d.r.Steady.Retransmits > d.r.Steady.CEPackets)
}
