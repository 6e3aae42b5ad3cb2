package result

import "rocelab/dataplane/units"

// Series is a run over time. Sample i covers the time from Time[i-1], or zero,
// to Time[i]. The intervals are short at the start and grow, so a count must be
// divided by its interval before it is compared with another.
type Series struct {
	Time []Nanos
	// Marks, Pauses, CNPs and Drops count over the whole fabric, NICs' pauses included.
	Marks, Pauses, CNPs, Drops []uint64
	// Ports holds the bottleneck, then the switch ports where most happened.
	Ports []PortSeries
	// Flows holds every flow of a small run, and some from each entry of a large one.
	Flows []FlowSeries
}

// PortSeries is one switch port over time.
type PortSeries struct {
	Name                string
	QueueMean, QueueMax []units.Bytes
	Utilization         []units.Probability
	// Paused is the share of the time for which its peer stopped the priority that it stopped longest.
	Paused []units.Probability
	// Pauses are those that it sent.
	Marks, Pauses, Drops []uint64
}

// FlowSeries is one pair of hosts of one entry over time.
type FlowSeries struct {
	Name, From, To string
	Goodput        []units.Rate
	// Rate is what DCQCN allowed at the end of each interval, over all its
	// queue pairs and at most line rate, and Alpha their mean. Both are zero
	// while the flow has nothing to send.
	Rate  []units.Rate
	Alpha []float64
}
