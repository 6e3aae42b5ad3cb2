package usage

import (
	"slices"

	"rocelab/dataplane/units"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// roceThrough has the RoCE flows that cross a port, by their senders' priority.
func roceThrough(r *result.Result, port string) map[int][]*result.Flow {
	flows := map[int][]*result.Flow{}
	for i := range r.Flows {
		if f := &r.Flows[i]; f.Op != scenario.UDP && slices.Contains(f.Path, port) {
			flows[f.Priority] = append(flows[f.Priority], f)
		}
	}
	return flows
}

// Queued is the steady mean queue of all the priorities in which RoCE crosses a port. ok is false if it crosses in none.
// It suits a comparison of runs, in which the priority with the longest queue may differ.
func Queued(r *result.Result, port string) (sum units.Bytes, ok bool) {
	longest := r.RoCEQueue(port)
	if longest == nil {
		return 0, false
	}
	flows := roceThrough(r, port)
	for _, p := range r.Ports[slices.IndexFunc(r.Ports, func(p result.Port) bool { return p.Name == port })].Priorities {
		if p.Queue != nil && (p.Priority == longest.Priority || flows[p.Priority] != nil) {
			sum += p.QueueMean
		}
	}
	return sum, true
}

// Fairness is the steady fairness at the bottleneck, or nil. The scheduler shares a port among priorities
// as it was told to, so where there are several, each flow counts as a share of its own priority's mean.
func Fairness(r *result.Result) *float64 {
	byPriority := roceThrough(r, r.Bottleneck)
	if len(byPriority) < 2 {
		return r.Steady.Fairness
	}
	var shares []float64
	for priority := range 8 {
		var rates []float64
		sum := 0.0
		for _, f := range byPriority[priority] {
			if f.State == result.FlowRunning && f.Start <= r.Warmup && f.Goodput != nil {
				rates, sum = append(rates, float64(*f.Goodput)), sum+float64(*f.Goodput)
			}
		}
		for i := 0; i < len(rates) && sum > 0; i++ {
			shares = append(shares, rates[i]*float64(len(rates))/sum)
		}
	}
	if shares == nil {
		return nil
	}
	return new(Jain(shares))
}

// Jain is Jain's index of rates that are not all zero: 1 if they are equal, and 1/n if one has all.
func Jain(rates []float64) float64 {
	var sum, squares float64
	for _, r := range rates {
		sum, squares = sum+r, squares+float64(r*r)
	}
	return min(sum*sum/(float64(len(rates))*squares), 1)
}
