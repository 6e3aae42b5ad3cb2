package diagnose

import (
	"slices"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/internal/judge/catalog"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// outOfDepth says where the NICs of the run are known to differ from real ones.
func (d *diagnosis) outOfDepth() {
	const tryNewer = "run it again with the profile connectx7 as nic.profile"
	// The paper's NICs ran at 40G, and the validation page goes up to this.
	const modern = 200 * units.Gbps
	var dated, unbounded []string
	var sent, resent, timeouts uint64
	bounded := map[scenario.NodeID]bool{}
	for i := range d.Connections {
		c := &d.Connections[i]
		if was, seen := bounded[c.From]; c.Flow.Op != scenario.UDP {
			bounded[c.From] = (was || !seen) && (c.Flow.Outstanding > 0 || c.TakesTurns())
		}
	}
	for _, e := range d.ends {
		if e.nic == nil || e.nic.DataSent == 0 {
			continue
		}
		nic := d.NIC(e.id.Node)
		if nic.Profile == "paper" && nic.DCQCN != nil && e.link.Rate >= modern {
			dated = append(dated, e.name)
		}
		if nic.Recovery != "selective" && nic.Window == 0 && nic.Controller != "dctcp" && nic.AdaptiveTimeout == 0 && !bounded[e.id.Node] && e.nic.Timeouts != nil && e.nic.Retransmits+*e.nic.Timeouts > 0 {
			unbounded, sent, resent, timeouts = append(unbounded, e.name), sent+e.nic.DataSent, resent+e.nic.Retransmits, timeouts+*e.nic.Timeouts
		}
	}
	if dated != nil {
		d.add(result.Note, catalog.DatedProfile, dated, tryNewer,
			"The profile paper has the settings of a 40G NIC of 2015, and here it runs at 200G or more on %s. NICs of that speed cut and recover differently.", advice.List(dated))
	}
	overflowed := slices.ContainsFunc([]link.Reason{link.OverHeadroom, link.QueueLimit, link.BufferFull, link.WRED}, func(why link.Reason) bool {
		return slices.ContainsFunc(d.ends, func(e *end) bool { return e.link.RoCEDrops > 0 && e.link.DropReasons[why.String()] > 0 })
	})
	harmed := d.found(catalog.LowThroughput, catalog.StarvedFlows, catalog.FlowsFailed)
	if unbounded != nil && overflowed && (2*resent > sent || harmed && timeouts > 0) {
		d.add(result.Warning, catalog.GoBackCollapse, unbounded, tryNewer+", and with the messages that the program keeps outstanding (128 in perftest)",
			"Go-back-N with no bound on what is in flight has collapsed: of the packets from %s, %s were repeats, with %s. Real NICs do better, as they bound that, slow down after a loss and time out sooner. So the drops are real, but the goodput is too low.",
			advice.List(unbounded), percent(resent, sent), advice.Some(timeouts, "timeout"))
	}
}
