package sweep

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/draw/chart"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/result"
)

// plane is a flat part of the grid: the last two axes, with any others held still.
type plane struct {
	// held names the values of the other axes.
	held string
	// down has no key, and one empty value, in a sweep of one axis.
	down, across Axis
	rows         [][]Point
}

// planes cuts the grid up for drawing.
func (r *Result) planes() (all []plane) {
	n := len(r.Vary)
	flat := plane{down: Axis{Values: []string{""}}, across: r.Vary[n-1]}
	if n > 1 {
		flat.down = r.Vary[n-2]
	}
	for points := range slices.Chunk(r.Points, len(flat.down.Values)*len(flat.across.Values)) {
		flat.held, flat.rows = label(r.Vary[:max(n-2, 0)], &points[0]), slices.Collect(slices.Chunk(points, len(flat.across.Values)))
		all = append(all, flat)
	}
	return all
}

// label names a point by its values, as KEY=VALUE.
func label(axes []Axis, p *Point) string {
	var parts []string
	for _, a := range axes {
		parts = append(parts, a.Key+"="+p.Settings[a.Key])
	}
	return strings.Join(parts, ", ")
}

// word is the verdict, with a star where the seeds disagree and a question mark where it is in doubt.
func (p *Point) word() string {
	word := string(p.Verdict)
	if len(p.Verdicts) > 1 {
		word += "*"
	}
	if len(p.Doubts) > 0 {
		word += "?"
	}
	return word
}

// format writes the mean of a metric with its unit, or a dash.
func (p *Point) format(metric string) string {
	if e, ok := p.Metrics[metric]; ok {
		return formatValue(metric, e.Mean)
	}
	return "-"
}

// formatInterval is format with the half-width of the confidence interval, or
// with its ends where it was cut off, and so has no half-width.
func (p *Point) formatInterval(metric string) string {
	e, text := p.Metrics[metric], p.format(metric)
	switch {
	case e.Low == nil || e.Min == e.Max:
	case *e.Low == 0 || isShare(metric) && *e.High == 1:
		text += fmt.Sprintf(" (%s to %s)", formatValue(metric, *e.Low), formatValue(metric, *e.High))
	default:
		text += " ± " + formatValue(metric, *e.High-e.Mean)
	}
	// A completion time is missing where nothing finished, which flatters the mean of the rest.
	if e.N > 0 && e.N < len(p.Runs) {
		text += fmt.Sprintf(" on %d of %d seeds", e.N, len(p.Runs))
	}
	return text
}

func formatValue(metric string, x float64) string {
	switch unit, scale := unitOf(metric); {
	case isBandwidth(metric):
		return fmt.Sprintf("%v GB/s", result.GBps(units.Rate(x)))
	case unit == chart.Share:
		return fmt.Sprintf("%.1f%%", 100*x)
	case unit == chart.Bytes && x == 0:
		return "0 B"
	case strings.HasSuffix(metric, "fairness"):
		return fmt.Sprintf("%.3f", x)
	case unit == chart.Plain && x >= 100 && x < 1e15:
		return advice.Count(int64(math.Round(x)))
	default:
		return unit.Format(x * scale)
	}
}

// unitOf reads a key's unit off its name. scale turns its values into those that the unit takes.
func unitOf(metric string) (unit chart.Unit, scale float64) {
	switch name := lastStep(metric); {
	case strings.HasSuffix(name, "_bytes"):
		return chart.Bytes, 1
	case strings.HasSuffix(name, "_bps"):
		return chart.BitRate, 1
	case strings.HasSuffix(name, "_ns"):
		return chart.Seconds, 1e-9
	case strings.HasSuffix(name, "utilization") || name == "share":
		return chart.Share, 1
	case strings.HasPrefix(name, "slowdown"):
		return chart.Times, 1
	}
	return chart.Plain, 1
}

func lastStep(key string) string { return key[strings.LastIndex(key, ".")+1:] }

func isShare(metric string) bool {
	unit, _ := unitOf(metric)
	return unit == chart.Share || strings.HasSuffix(metric, "fairness")
}

// withBandwidths puts the first collective's before some columns.
func (r *Result) withBandwidths(keys, titles []string) (_, _ []string) {
	i := slices.IndexFunc(r.Metrics, func(key string) bool { return lastStep(key) == bandwidths[0] })
	if i < 0 || i+len(bandwidths) > len(r.Metrics) || lastStep(r.Metrics[i+1]) != bandwidths[1] {
		return keys, titles
	}
	return slices.Concat(r.Metrics[i:][:len(bandwidths)], keys), slices.Concat([]string{"busbw", "ideal busbw", "algbw"}, titles)
}

// withNICPauses adds a column after the switches' pauses if NICs sent any, since those too make a run pfc-bound.
func (r *Result) withNICPauses(keys, titles []string) (_, _ []string) {
	if !slices.ContainsFunc(r.Points, func(p Point) bool { return p.Metrics[nicPausesKey].Max > 0 }) {
		return keys, titles
	}
	i := slices.Index(keys, pausesKey) + 1
	return slices.Insert(keys, i, nicPausesKey), slices.Insert(titles, i, "NICs' pauses")
}

// isBandwidth is true of a collective's rates, which are shown in GB/s.
func isBandwidth(metric string) bool { return strings.HasSuffix(metric, "bw_bps") }
