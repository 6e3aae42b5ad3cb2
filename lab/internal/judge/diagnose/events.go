package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"rocelab/lab/internal/judge/catalog"
	"rocelab/lab/result"
)

// missedEvents finds the events that did nothing, so that the run did not try what its file says.
func (d *diagnosis) missedEvents(caught []int) {
	if d.r.Ended == result.Interrupted || d.r.Ended == result.Spoiled {
		return
	}
	var missed []string
	var why, fix string
	for i, e := range slices.Backward(d.Events) {
		switch pick := cmp.Or(e.Drop, e.Mark); {
		case e.At > 0 && e.At >= d.r.Duration.Time():
			why, fix = fmt.Sprintf("it is due at %s, and the run ended at %s", e.At.Approx(), when(d.r.Duration)), "bring the event forward, or make the run longer"
		case pick != nil && caught[i] == 0 && (pick.To != nil || pick.Next || pick.QP != nil || d.Live != nil && d.Flows[pick.Flow].StandIn):
			why = fmt.Sprintf("no RoCEv2 data packet that fits it reached its last link while the event lasted, from %s on", e.At.Approx())
			fix = "name a host, a queue pair and a PSN that are in use in that time, or write psn: next"
		case pick != nil && caught[i] == 0:
			flow := &d.Flows[pick.Flow]
			why = fmt.Sprintf("no packet of flow %s with PSN %d reached its last link while the event lasted, from %s on", flow.Name, pick.PSN, e.At.Approx())
			fix = fmt.Sprintf("name a PSN that is sent in that time: the flow's first is %d, and each packet takes one", flow.PSN)
		default:
			continue
		}
		missed = append(missed, strconv.Itoa(e.Entry+1))
	}
	slices.Reverse(missed)
	if missed = slices.Compact(missed); missed != nil {
		d.add(result.Warning, catalog.EventMissed, nil, fix, "Event %s of %d did nothing: %s.%s", missed[0], d.Events[len(d.Events)-1].Entry+1, why, others(missed, " The events that did nothing are %s."))
		d.doubt(catalog.EventMissed, result.Healthy, result.Uncongested)
	}
}
