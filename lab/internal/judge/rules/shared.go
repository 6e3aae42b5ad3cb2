package rules

import (
	"fmt"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/internal/judge/catalog"
	"rocelab/lab/internal/judge/survey"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// demand is what the lossless ingress ports of one partition need of its shared headroom.
type demand struct {
	ports []scenario.PortID
	// all is for every one of them pausing at once, and oneQueue for those that one congested queue pauses.
	all, oneQueue units.Bytes
	queue         *survey.Queue
}

// group is one priority of an ingress port, which has a headroom of its own.
type group struct {
	in   scenario.PortID
	prio wire.Priority
}

// demands covers the switches that have a shared headroom.
func demands(s *survey.Survey) (list []*demand) {
	type partition struct {
		node  scenario.NodeID
		index int
	}
	byPartition, needs := map[partition]*demand{}, map[group]units.Bytes{}
	for _, q := range s.Queues {
		if s.Switch(q.Port).SharedHeadroom == 0 {
			continue
		}
		here := map[*demand]units.Bytes{}
		for i, t := range q.Turns {
			if !s.Lossless(t.In).Has(q.Priority) || i > 0 && q.Turns[i-1].In == t.In {
				continue
			}
			at, g := partition{t.In.Node, plan.PartitionOf(s.Settings, t.In)}, group{t.In, q.Priority}
			if byPartition[at] == nil {
				byPartition[at] = new(demand)
				list = append(list, byPartition[at])
			}
			d := byPartition[at]
			if needs[g] == 0 {
				needs[g] = s.Headroom(t).Need()
				d.ports, d.all = append(d.ports, t.In), d.all+needs[g]
			}
			// With no flows, nothing says which ports send at the same time.
			if s.Open {
				here[d] = 0
			}
			if here[d] += needs[g]; here[d] > d.oneQueue && q.Offered > q.Rate {
				d.oneQueue, d.queue = here[d], q
			}
		}
	}
	return list
}

func (c *checker) sharedHeadroom() {
	for _, d := range demands(c.Survey) {
		sw := c.Switch(d.ports[0])
		parts := units.Bytes(sw.Partitions)
		has, severity := sw.SharedHeadroom/parts, result.Warning
		if d.all <= has {
			continue
		} else if d.oneQueue > has {
			severity = result.Error
		}
		describe := func(at where) (string, string) {
			room := has.Approx() + " of headroom" + c.assumed(d.ports[0], "shared_headroom")
			if parts > 1 {
				room = fmt.Sprintf("%s of headroom, one of %d equal parts of %s%s", has.Approx(), parts, sw.SharedHeadroom.Approx(), c.assumed(d.ports[0], "shared_headroom"))
			}
			outcome := "No one congested queue pauses that many, but a storm or several incasts can."
			if c.Open {
				outcome = "A wide incast or a storm then loses frames."
			}
			if severity == result.Error {
				outcome = fmt.Sprintf("Congestion at %s alone can bring %s.", c.name(d.queue.Port), d.oneQueue.Approx())
			}
			return fmt.Sprintf("The lossless traffic that enters at %s shares %s. If all of it is paused at once, %s can still arrive. %s",
				advice.List(advice.Names(c.Scenario, d.ports)), room, d.all.Approx(), outcome), c.moreSharedHeadroom(at.ports, d.all*parts)
		}
		for _, id := range d.ports {
			c.report(faultKey{severity, catalog.SharedHeadroomShort, ""}, id, float64(d.all*parts), describe)
		}
	}
}

func (c *checker) moreSharedHeadroom(ports []scenario.PortID, size units.Bytes) string {
	return advice.Fix("give the shared headroom room for all of them", c.set(ports, advice.To("shared_headroom", advice.Up(size))))
}

// buffer words the room that a queue has, which is some of the partitions where there are several.
func (c *checker) buffer(q *survey.Queue, room units.Bytes) string {
	whole := c.Switch(q.Port).Buffer.Approx() + " buffer" + c.assumed(q.Port, "buffer")
	if n := int(room / q.Partition); n < q.Partitions() {
		return fmt.Sprintf("the %s in %d of the %d partitions of the %s", room.Approx(), n, q.Partitions(), whole)
	}
	return "the " + whole
}
