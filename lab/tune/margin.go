package tune

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/result"
)

// Margin sets other settings against the present ones under one condition, on the same seeds.
type Margin struct {
	Condition string   `json:"condition"`
	Before    *Outcome `json:"before"`
	After     *Outcome `json:"after"`
	// Entry names the entry of flows whose time fared worst, and that the outcomes' Finish is of. It is empty where goodput did.
	// If that was the goodput of the mean flow between switches, Condition says so, and the outcomes' Goodput is that flow's.
	Entry string `json:"entry"`
	// Loss is the share of its speed that this lost, or if negative, gained. Noise is the standard error of that.
	Loss  float64 `json:"loss"`
	Noise float64 `json:"noise"`
	// Margin is the tolerance less Loss and Noise.
	Margin float64 `json:"margin"`
	// Harm is empty where the settings hold, and otherwise says how they do not.
	Harm string `json:"harm"`

	// HarmBeyondSpeed is set for a harm that is more than a loss of speed.
	HarmBeyondSpeed bool `json:"harm_beyond_speed"`
}

// harm is zero where a margin is at least reserve, and grows as it is further off.
func (m *Margin) harm(reserve float64) float64 {
	if m.HarmBeyondSpeed {
		return 1 + max(m.Loss, 0)
	}
	return max(reserve-m.Margin, 0)
}

func (b *bench) margin(ctx context.Context, c *condition, v Settings, seeds []uint64) (*Margin, error) {
	samples, err := b.measure(ctx, append(c.trials(Settings{}, seeds), c.trials(v, seeds)...))
	if err != nil {
		return nil, err
	}
	before, after := samples[:len(seeds)], samples[len(seeds):]
	m := &Margin{Condition: c.name, Before: b.aim.summarize(Settings{}, seeds, before), After: b.aim.summarize(v, seeds, after), Loss: math.Inf(-1)}
	weigh := func(more, less []float64) (worst bool) {
		loss, noise := lossOf(more, less)
		if worst = loss+noise > m.Loss+m.Noise; worst {
			m.Loss, m.Noise = loss, noise
		}
		return worst
	}
	if before[0].endless {
		goodput := func(s sample) float64 { return float64(s.steady.Goodput) }
		weigh(column(before, goodput), column(after, goodput))
	}
	remote := false
	for _, entry := range slices.Sorted(maps.Keys(before[0].remote)) {
		goodput := func(s sample) float64 { return s.remote[entry] }
		lacks := func(s sample) bool { _, ok := s.remote[entry]; return !ok }
		if was, is := column(before, goodput), column(after, goodput); !slices.ContainsFunc(samples, lacks) && weigh(was, is) {
			remote, m.Before.Goodput, m.After.Goodput = true, units.Rate(stat.Mean(was, nil)), units.Rate(stat.Mean(is, nil))
		}
	}
	for i, t := range before[0].times {
		took := func(s sample) float64 { return float64(s.times[i].Took) }
		switch was, is := column(before, took), column(after, took); {
		case slices.Contains(was, 0):
		case slices.Contains(is, 0):
			m.Harm = t.Entry + " no longer finishes"
		case weigh(is, was):
			m.Entry, m.Before.Finish, m.After.Finish = t.Entry, new(result.Nanos(stat.Mean(was, nil))), new(result.Nanos(stat.Mean(is, nil)))
		}
	}
	if math.IsInf(m.Loss, -1) {
		goodput := func(s sample) float64 { return float64(s.total.Goodput) }
		weigh(column(before, goodput), column(after, goodput))
	}
	if remote && m.Entry == "" {
		m.Condition += ", mean remote flow"
	}
	m.Margin = b.aim.tolerance() - m.Loss - m.Noise
	if c.gravity(m.After.Verdict) > c.gravity(m.Before.Verdict) {
		m.Harm = fmt.Sprintf("%s becomes %s", m.Before.Verdict, m.After.Verdict)
	} else if c.own && m.Before.Met && !m.After.Met {
		m.Harm = "the goal is no longer met"
	}
	if m.HarmBeyondSpeed = m.Harm != ""; !m.HarmBeyondSpeed && m.Margin < 0 {
		m.Harm = fmt.Sprintf("%.1f%% less speed", 100*m.Loss)
		if m.Loss <= b.aim.tolerance() {
			m.Harm = fmt.Sprintf("up to %.1f%% less speed", 100*(m.Loss+m.Noise))
		}
	}
	return m, nil
}

// lossOf takes, by seed, goodput before and after, or time after and before.
func lossOf(more, less []float64) (loss, noise float64) {
	whole := stat.Mean(more, nil)
	if whole == 0 {
		return 0, 0
	}
	losses := make([]float64, len(more))
	for i := range losses {
		losses[i] = (more[i] - less[i]) / whole
	}
	loss, deviation := stat.MeanStdDev(losses, nil)
	if len(losses) == 1 {
		return loss, 0
	}
	return loss, stat.StdErr(deviation, float64(len(losses)))
}

// gravity ranks the verdicts that are a harm in themselves. Over-throttling counts by the speed that it costs.
func (c *condition) gravity(v result.Verdict) int {
	if v == result.OverThrottled || v == result.PFCBound && c.sudden {
		return 0
	}
	return advice.StepsDown(v)
}

// margins has the given scenario's first.
func (s *search) margins(ctx context.Context, v Settings, seeds []uint64) (all []Margin, err error) {
	for _, c := range append([]*condition{s.given}, s.conditions...) {
		m, err := s.margin(ctx, c, v, seeds)
		if err != nil {
			return nil, err
		}
		all = append(all, *m)
	}
	return all, nil
}

// narrowest is the margin with the most harm, or else the least room.
func narrowest(margins []Margin) *Margin {
	worst := &margins[0]
	for i := range margins {
		if m := &margins[i]; m.HarmBeyondSpeed && !worst.HarmBeyondSpeed || m.HarmBeyondSpeed == worst.HarmBeyondSpeed && m.Margin < worst.Margin {
			worst = m
		}
	}
	return worst
}
