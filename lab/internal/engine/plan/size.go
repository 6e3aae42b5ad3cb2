package plan

import (
	"rocelab/lab/scenario"
)

// Size is how large a run will be.
type Size struct {
	// Rows counts the flows of its result, and Lanes the queue pairs that start together.
	Ports, Connections, Rows, Lanes int
}

// SizeOf counts without making the plan, and gives nothing for a run that is over its limits.
// A Poisson entry has about as many flows as it will draw, and few of them run at once.
func SizeOf(s *scenario.Scenario) (size Size) {
	p := &Plan{Scenario: s}
	for range p.Ports {
		size.Ports++
	}
	for entry := range p.Flows {
		f, lanes := &p.Flows[entry], 0
		rows := p.rounds(f)
		if f.Op == scenario.UDP {
			rows = 1 // nothing tells its rounds apart
		}
		_, pairs := p.pairs(f, p.random("size"))
		for pair := range pairs {
			size.Connections, size.Rows = size.Connections+1, size.Rows+rows
			if lanes += pair.lanes(f); lanes > MaxLanes || size.Rows > MaxRounds {
				return Size{}
			}
		}
		if f.Pattern != scenario.Poisson {
			size.Lanes = max(size.Lanes, lanes)
		}
	}
	return size
}
