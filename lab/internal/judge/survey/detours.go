package survey

import (
	"fmt"
	"maps"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/scenario"
)

// mostDetours is how many different sets of failed links are followed.
const mostDetours = 20

// Detour is the traffic while link_down events have cut one set of links between switches.
type Detour struct {
	*Traffic
	spans []span
}

type span struct{ from, until units.Time }

// From is when those links are first down together.
func (d *Detour) From() units.Time { return d.spans[0].from }

// Within is how long they are down between two times.
func (d *Detour) Within(from, until units.Time) (total units.Time) {
	for _, s := range d.spans {
		total += max(min(s.until, until)-max(s.from, from), 0)
	}
	return total
}

// traceDetours routes round the failed links as the fabric will.
func (t *Traffic) traceDetours() {
	cuts := t.cuts()
	instants := append(slices.Sorted(maps.Keys(cuts)), units.Never)
	down, known := map[scenario.PortID]int{}, map[string]*Detour{}
	for i, at := range instants[:len(cuts)] {
		for id, n := range cuts[at] {
			if down[id] += n; down[id] == 0 {
				delete(down, id)
			}
		}
		if len(down) == 0 {
			continue
		}
		key := fmt.Sprint(slices.SortedFunc(maps.Keys(down), advice.Compare))
		if known[key] == nil {
			if len(known) == mostDetours {
				return
			}
			known[key] = &Detour{Traffic: &Traffic{Plan: t.Plan, rerouted: true}}
			known[key].Routers = t.Routes(func(id scenario.PortID) bool { return down[id] == 0 })
			known[key].trace()
			t.Detours = append(t.Detours, known[key])
		}
		known[key].spans = append(known[key].spans, span{at, instants[i+1]})
	}
}

// cuts gives, for each instant, the events that begin at a port less those that end.
func (t *Traffic) cuts() map[units.Time]map[scenario.PortID]int {
	cuts := map[units.Time]map[scenario.PortID]int{}
	count := func(at units.Time, id scenario.PortID, n int) {
		if cuts[at] == nil {
			cuts[at] = map[scenario.PortID]int{}
		}
		cuts[at][id] += n
		cuts[at][t.Port(id).Peer] += n
	}
	for _, e := range t.Events {
		id := e.LinkDown
		if id == nil || t.Port(*id).Switch == nil || t.Port(t.Port(*id).Peer).Switch == nil {
			continue
		}
		if count(e.At, *id, +1); e.For > 0 {
			count(e.At+e.For, *id, -1)
		}
	}
	return cuts
}

// qp is one of a connection's, on this traffic's routes. It has no path if none leads to its receiver.
func (t *Traffic) qp(c *plan.Connection, n int) plan.QP {
	qp := c.QPs[n]
	if t.rerouted {
		var ok bool
		if qp.Path, ok = t.Follow(t.Routers, c.From, t.Packet(c, n, false)); !ok {
			return plan.QP{}
		}
	}
	return qp
}
