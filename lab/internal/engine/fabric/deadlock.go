package fabric

import (
	"slices"

	"rocelab/dataplane"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/result"
)

// deadlockWatch looks for queues that wait on one another in a ring.
//
// A queue is stuck if the next switch has paused it, and could not resume it
// even if everything but the stuck queues drained. That rules out a ring that
// is merely slow, or held by a storm outside it.
type deadlockWatch struct {
	found    *result.Deadlock
	standing bool
}

// stuckQueue is an egress queue, and its bytes by ingress port and by partition.
type stuckQueue struct {
	end, peer    *end
	prio         wire.Priority
	from, stored []units.Bytes
}

func (w *deadlockWatch) check(f *Fabric, now units.Time) {
	cycle := findCycle(f.keepStuck(f.pausedQueues(now)))
	if w.standing = cycle != nil; !w.standing {
		return
	}
	d := &result.Deadlock{Priority: int(cycle[0].prio)}
	for _, q := range cycle {
		d.Cycle = append(d.Cycle, f.Plan.Port(q.end.id).Name)
		d.Since = max(d.Since, result.NanosOf(q.end.link.PausedSince(q.prio)))
	}
	w.found = d
}

func (w *deadlockWatch) result() *result.Deadlock {
	if w.found != nil {
		w.found.Broken = !w.standing
	}
	return w.found
}

// pausedQueues lists those that face a switch, hold frames, and have been
// paused for so long that no resume can still be on its way.
func (f *Fabric) pausedQueues(now units.Time) (queues []*stuckQueue) {
	for _, e := range f.ends {
		if e.queues == nil || e.link.Paused() == 0 {
			continue
		}
		port := f.Plan.Port(e.id)
		peer := f.end(port.Peer)
		if peer.queues == nil {
			continue
		}
		settle := 4 * (port.Link.Delay + e.queues.Settings().PFC.Response + e.link.TimeFor(f.Plan.Largest))
		for prio := range wire.Priority(wire.Priorities) {
			since := e.link.PausedSince(prio)
			if since <= now-settle && e.queues.Queue(prio).Depth > 0 && peer.link.HeldSince(prio) <= now-settle {
				queues = append(queues, &stuckQueue{end: e, peer: peer, prio: prio})
			}
		}
	}
	return queues
}

// keepStuck strikes out, again and again, the queues that could be resumed.
func (f *Fabric) keepStuck(queues []*stuckQueue) []*stuckQueue {
	// Counting a queue's bytes is costly, so first strike out by the switches alone.
	queues = strike(queues, func(q *stuckQueue, next []*stuckQueue) bool { return len(next) > 0 })
	for _, q := range queues {
		q.from = q.end.queues.Waiting(q.prio)
		q.stored = make([]units.Bytes, f.Plan.Port(q.end.id).Switch.Partitions)
		for in, bytes := range q.from {
			q.stored[dataplane.PartitionOf(in, len(q.from), len(q.stored))] += bytes
		}
	}
	return strike(queues, func(q *stuckQueue, next []*stuckQueue) bool {
		var ours, all units.Bytes
		for _, n := range next {
			if all += n.stored[plan.PartitionOf(f.Plan.Nodes, q.peer.id)]; n.prio == q.prio {
				ours += n.from[q.peer.id.Port]
			}
		}
		return q.peer.queues.StaysPaused(q.prio, ours, all)
	})
}

// strike removes queues until each that is left stays, given those left on its peer's switch.
func strike(queues []*stuckQueue, stays func(q *stuckQueue, next []*stuckQueue) bool) []*stuckQueue {
	for before := -1; len(queues) != before && len(queues) > 0; {
		before = len(queues)
		bySwitch := groupBySwitch(queues)
		queues = slices.DeleteFunc(queues, func(q *stuckQueue) bool { return !stays(q, bySwitch[int(q.peer.id.Node)]) })
	}
	return queues
}

func groupBySwitch(queues []*stuckQueue) map[int][]*stuckQueue {
	groups := map[int][]*stuckQueue{}
	for _, q := range queues {
		groups[int(q.end.id.Node)] = append(groups[int(q.end.id.Node)], q)
	}
	return groups
}

// findCycle follows each queue to the one that holds most of what it sent.
// Every stuck queue has such a successor, so the walk must come round.
func findCycle(stuck []*stuckQueue) []*stuckQueue {
	if len(stuck) == 0 {
		return nil
	}
	bySwitch := groupBySwitch(stuck)
	for walk := stuck[:1:1]; ; {
		q := walk[len(walk)-1]
		var next *stuckQueue
		for _, n := range bySwitch[int(q.peer.id.Node)] {
			if in := q.peer.id.Port; n.prio == q.prio && n.from[in] > 0 && (next == nil || n.from[in] > next.from[in]) {
				next = n
			}
		}
		if next == nil {
			return nil
		}
		if i := slices.Index(walk, next); i >= 0 {
			return walk[i:]
		}
		walk = append(walk, next)
	}
}
