package sweep

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"rocelab/lab/internal/draw/chart"
	"rocelab/lab/internal/draw/page"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/result"
)

// What is past these limits is in the CSV files alone.
const mostChartedPlanes, mostChartedPoints, mostTableRows = 4, 400, 1000

func (r *Result) page(scenario string) page.Page {
	healthy := 0
	for _, p := range r.Points {
		if p.Verdict == result.Healthy {
			healthy++
		}
	}
	p := page.Page{
		Kind: "sweep", Title: r.Name, Facts: []string{fmt.Sprintf("seeds %d to %d", r.Seeds[0], r.Seeds[len(r.Seeds)-1])},
		Verdict: fmt.Sprintf("%s of %s healthy", advice.Count(healthy), advice.Count(len(r.Points))), Color: chart.Green, Summary: r.Summary, Notices: r.Warnings,
	}
	if healthy == 0 {
		p.Color = chart.Grey
	}
	shown, titles := r.withBandwidths([]string{queueKey, utilizationKey}, []string{"mean steady queue", "utilization"})
	verdicts := page.Section{Title: "Map of verdicts", Intro: "Each tile has the worst verdict among its seeds, starred where they disagree, over the " + titles[0] + " and " + titles[1] + "."}
	charts := page.Section{Title: "Figures", Intro: "Means over the seeds, with 95% confidence intervals."}
	for i, s := range r.planes() {
		var heading page.Block
		if s.held != "" {
			heading = page.Heading(s.held)
		}
		verdicts.Blocks = append(verdicts.Blocks, heading, s.tiles(shown))
		if i < mostChartedPlanes && len(s.rows)*len(s.rows[0]) <= mostChartedPoints {
			charts.Blocks = append(charts.Blocks, heading, page.Columns(r.charts(s)...))
		} else if i == mostChartedPlanes && len(charts.Blocks) > 0 {
			charts.Blocks = append(charts.Blocks, page.Text("The rest of the grid is in points.csv."))
		}
	}
	p.Sections = []page.Section{verdicts, charts, {Title: "Points", Blocks: r.tables()}, {Title: "Settings", Blocks: []page.Block{
		page.Folded("The scenario of the first possible point", page.Code(chart.Shorten(scenario, 100_000))),
	}}}
	return p
}

// tiles has the first two of some metrics under each verdict.
func (s plane) tiles(metrics []string) page.Block {
	m := page.Map{Down: s.down.Key, Across: s.across.Key, Rows: s.down.Values, Columns: s.across.Values}
	for _, row := range s.rows {
		var tiles []page.Stat
		for _, p := range row {
			tile := page.Stat{Label: p.word(), Color: page.VerdictColor(p.Verdict), Note: chart.Shorten(p.Error, 160)}
			if len(p.Runs) > 0 {
				tile.Value, tile.Note = p.format(metrics[0])+" · "+p.format(metrics[1]), p.votes()
			}
			tiles = append(tiles, tile)
		}
		m.Tiles = append(m.Tiles, tiles)
	}
	return m.HTML()
}

func (p *Point) votes() string {
	var parts []string
	for _, v := range slices.Sorted(maps.Keys(p.Verdicts)) {
		parts = append(parts, fmt.Sprintf("%s on %d of %d seeds", v, p.Verdicts[v], len(p.Runs)))
	}
	return strings.Join(append(parts, p.Doubts...), ", ")
}

// charts draws each metric that is not the same everywhere, with a line for each row.
func (r *Result) charts(s plane) (blocks []page.Block) {
	first, _ := r.withBandwidths(nil, nil)
	rest := slices.DeleteFunc(slices.Clone(r.Metrics), func(key string) bool { return slices.Contains(first, key) })
	for _, key := range slices.Concat(first, rest) {
		unit, scale := unitOf(key)
		title := key
		if isBandwidth(key) {
			unit, scale, title = chart.Plain, float64(result.GBps(1)), strings.TrimSuffix(key, "_bps")+" in GB/s"
		}
		c := chart.Chart{Title: title, Height: 200, X: chart.Axis{Names: s.across.Values, Label: s.across.Key}, Y: chart.Axis{Unit: unit}}
		if s.down.Key != "" {
			c.Note = "by " + lastStep(s.down.Key)
		}
		seen := map[float64]bool{}
		for i, row := range s.rows {
			dots := chart.Series{Style: chart.Dots, Color: chart.Nth(i)}
			for k, p := range row {
				mean, low, high := math.NaN(), math.NaN(), math.NaN()
				if e := p.Metrics[key]; e.N > 0 {
					if mean, seen[e.Mean] = e.Mean*scale, true; e.Low != nil {
						low, high = *e.Low*scale, *e.High*scale
					}
				}
				// Rows stand a little apart, so that their intervals do not hide each other.
				x := float64(k) + 0.2*(float64(i)-float64(len(s.rows)-1)/2)/float64(len(s.rows))
				dots.X, dots.Y, dots.Low, dots.High = append(dots.X, x), append(dots.Y, mean), append(dots.Low, low), append(dots.High, high)
			}
			c.Series = append(c.Series, chart.Series{Name: s.down.Values[i], X: dots.X, Y: dots.Y, Color: dots.Color}, dots)
		}
		if means := slices.Sorted(maps.Keys(seen)); len(means) > 1 {
			c.Y.Log = means[0] > 0 && means[len(means)-1] > 50*means[0]
			blocks = append(blocks, c.HTML())
		}
	}
	return blocks
}

func (r *Result) tables() []page.Block {
	shown, titles := r.withNICPauses([]string{utilizationKey, queueKey, "steady.queue_p99_bytes", "steady.goodput_bps", pausesKey, dropsKey},
		[]string{"Utilization", "Mean queue", "p99 queue", "Goodput", "Steady pauses", "Drops"})
	shown, titles = r.withBandwidths(shown, titles)
	points := page.Table{Align: strings.Repeat("l", len(r.Vary)+1) + strings.Repeat("r", len(shown))}
	impossible := page.Table{Head: []string{"Impossible point", "Why"}}
	for _, a := range r.Vary {
		points.Head = append(points.Head, a.Key)
	}
	points.Head = slices.Concat(points.Head, []string{"Verdict"}, titles)
	for _, p := range r.Points[:min(len(r.Points), mostTableRows)] {
		if p.Error != "" {
			impossible.Rows = append(impossible.Rows, page.Cells(label(r.Vary, &p), p.Error))
			continue
		}
		var row []page.Cell
		for _, a := range r.Vary {
			row = append(row, page.Cell{Text: p.Settings[a.Key]})
		}
		row = append(row, page.Cell{Text: p.word(), Color: page.VerdictColor(p.Verdict)})
		for _, key := range shown {
			row = append(row, page.Cell{Text: p.formatInterval(key)})
		}
		points.Rows = append(points.Rows, row)
	}
	blocks := []page.Block{points.HTML(), impossible.HTML()}
	if len(r.Points) > mostTableRows {
		blocks = append(blocks, page.Text("These are the first "+advice.Count(mostTableRows)+" points; points.csv has all."))
	}
	return blocks
}
