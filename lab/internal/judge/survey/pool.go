package survey

import (
	"slices"
	"sort"

	"rocelab/dataplane"
	"rocelab/dataplane/units"
	"rocelab/lab/internal/engine/plan"
)

// spread works out which partitions store a queue's frames, once all its turns are known.
func (s *Survey) spread(q *Queue) {
	sw := s.Switch(q.Port)
	q.feeders = make([]int, sw.Partitions)
	if s.Open {
		q.feeders = evenly(q.FanIn, sw.Partitions)
	}
	for i, t := range q.Turns {
		if !s.Open && (i == 0 || q.Turns[i-1].In != t.In) {
			q.feeders[plan.PartitionOf(s.Settings, t.In)]++
		}
	}
	for _, n := range q.feeders {
		q.Pool += q.Partition * units.Bytes(min(n, 1))
	}
}

func evenly(n, partitions int) []int {
	counts := make([]int, partitions)
	for i := range counts {
		counts[i] = (n + i) / partitions
	}
	return counts
}

// Partitions counts those of the queue's switch.
func (q *Queue) Partitions() int { return len(q.feeders) }

// Crowd is the most ports that feed the queue from one partition.
func (q *Queue) Crowd() int { return slices.Max(q.feeders) }

// Line is the depth at which PFC starts when one port alone feeds the queue.
func (q *Queue) Line() units.Bytes { return q.Pause.Shared(q.Partition, 1) }

// CrowdedLine is the lowest pause line when all its ports feed the queue alike.
func (q *Queue) CrowdedLine() units.Bytes { return q.Pause.Shared(q.Partition, q.Crowd()) }

// Ceiling is where PFC then holds the queue.
func (q *Queue) Ceiling() (depth units.Bytes) {
	for _, n := range q.feeders {
		depth += units.Bytes(n) * q.Pause.Shared(q.Partition, n)
	}
	return depth
}

// FanInFor is how many ports, spread evenly over the partitions, must feed the queue alike
// for it to pass a depth before they are paused. It is 0 where no number is enough.
func (q *Queue) FanInFor(depth units.Bytes) int {
	if depth >= q.Partition*units.Bytes(q.Partitions()) || q.Line() <= 0 {
		return 0
	}
	const most = 1 << 30
	return sort.Search(most, func(n int) bool {
		var sum float64
		for _, ports := range evenly(n, q.Partitions()) {
			sum += together(q.Pause, q.Partition, ports)
		}
		return sum > float64(depth)
	})
}

// together is n times Limit.Shared, without the rounding that a large n would multiply.
func together(l dataplane.Limit, pool units.Bytes, n int) float64 {
	reserves := float64(n) * float64(l.Reserved)
	if weight := float64(n) * l.Alpha; l.Alpha > 0 {
		return float64(pool)*weight/(1+weight) + reserves
	}
	return min(float64(n)*float64(l.Bytes), float64(pool)+reserves)
}
