package tune

import (
	"fmt"
	"math"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/judge/job"
	"rocelab/lab/internal/judge/noise"
	"rocelab/lab/result"
)

// Goal is what a search makes as small as it can.
type Goal string

// The goals.
const (
	Queue  Goal = "queue"  // the mean queue, with no steady pause, no drop and a busy link
	Finish Goal = "finish" // the time until the flows that have a size are done
)

const (
	// A queue that shrinks by less than slightShare of itself, or by less than the port sends in slightDelay, is no reason to change a fabric.
	slightShare = 0.25
	slightDelay = 5 * units.Microsecond
)

// aim is a goal with its bounds.
type aim struct {
	goal        Goal
	utilization units.Probability
	// rate is the bottleneck's.
	rate units.Rate
}

func (a aim) String() string {
	if a.goal == Finish {
		return "a job that finishes"
	}
	return fmt.Sprintf("no steady pause, no drop and at least %v utilization", a.utilization)
}

// tolerance follows a utilization below the default, by which the user has accepted a greater loss.
func (a aim) tolerance() float64 {
	return max(job.Tolerated, math.Round(1e6*float64(1-a.utilization))/1e6)
}

// shortfall is zero for a run that meets the goal, and grows as it is further off.
// Drops outweigh pauses, and pauses an idle link.
func (a aim) shortfall(s sample) float64 {
	miss := max(float64(a.utilization-s.steady.Utilization), 0)
	switch {
	case s.verdict == result.Deadlocked:
		return 100
	case a.goal == Finish && s.sized && s.finish == 0:
		return 1 + 1/math.Log(math.E+float64(s.total.Goodput))
	case a.goal == Finish:
		return 0
	case s.verdict == result.Lossy:
		return 10 + math.Log1p(float64(s.total.RoCEDrops))
	case s.verdict == result.PFCBound:
		return 1 + math.Log1p(pauses(s.steady))/10 + miss
	case s.verdict == result.OverThrottled:
		return 0.01 + miss
	}
	return miss
}

// cost is what the goal makes small.
func (a aim) cost(s sample) float64 {
	if a.goal == Finish {
		return float64(s.finish)
	}
	return queueOf(s)
}

// slight is the least gain that is worth a change, from this cost.
func (a aim) slight(cost float64) float64 {
	if a.goal == Finish {
		return job.Slight * cost
	}
	return max(slightShare*cost, float64(a.rate.BytesIn(slightDelay)))
}

// gain compares runs on the same seeds. half is half of the gain's 95% confidence interval.
func (a aim) gain(before, after []sample) (gain, half float64) {
	gains := column(before, a.cost)
	for i := range gains {
		gains[i] -= a.cost(after[i])
	}
	return noise.Mean(gains, noise.Risk)
}
