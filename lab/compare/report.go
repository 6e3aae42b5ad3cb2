package compare

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"rocelab/lab/internal/draw/chart"
	"rocelab/lab/internal/draw/page"
	"rocelab/lab/result"
)

const (
	oldColor, newColor = chart.Blue, chart.Orange
	mostChanges        = 200
)

var outcomeColors = map[Outcome]chart.Color{Better: chart.Green, Worse: chart.Red, Mixed: chart.Gold, Unclear: chart.Grey}

// WriteHTML writes the report of a result that Run gave, with both sides on the same axes.
func (r *Result) WriteHTML(w io.Writer) error {
	rows := r.Table()
	figures := page.Table{Head: rows[0], Align: "lrrrrl"}
	var bySeed []page.Block
	for i, f := range r.Figures {
		cells := page.Cells(rows[i+1]...)
		cells[len(cells)-1].Color = outcomeColors[f.Outcome]
		if figures.Rows = append(figures.Rows, cells); f.Key != verdictKey && f.Key != errorsKey && f.Key != newErrorsKey && f.Old+f.New > 0 {
			bySeed = append(bySeed, r.dots(f))
		}
	}
	changes := page.Table{Head: []string{"Key", "Old", "New"}}
	for _, c := range r.Changes[:min(len(r.Changes), mostChanges)] {
		changes.Rows = append(changes.Rows, page.Cells(c.Key, chart.Shorten(c.Old, 200), chart.Shorten(c.New, 200)))
	}
	return page.Page{
		Kind: "compare", Title: r.Name, Facts: []string{"old: " + r.Old.Name, "new: " + r.New.Name, fmt.Sprintf("seeds %d to %d", r.Seeds[0], r.Seeds[len(r.Seeds)-1])},
		Verdict: string(r.Outcome), Color: cmp.Or(outcomeColors[r.Outcome], chart.Blue), Summary: r.Summary, Notices: r.Warnings,
		Sections: []page.Section{
			{Title: "What changes", Blocks: []page.Block{changes.HTML()}},
			{Title: "Figures", Intro: "Means over the seeds. The intervals of the differences hold together with 95% confidence.", Blocks: []page.Block{figures.HTML()}},
			{Title: "Over time", Intro: "The first seed. Each side's queue and utilization are those of its own bottleneck.", Blocks: []page.Block{page.Columns(r.overTime()...)}},
			{Title: "Seed by seed", Blocks: []page.Block{page.Thirds(bySeed...)}},
		},
	}.Write(w)
}

func (r *Result) dots(f Figure) page.Block {
	x := make([]float64, len(f.old))
	for i := range x {
		x[i] = float64(i + 1)
	}
	return chart.Chart{Title: f.Label, Width: 368, Height: 180, X: chart.Axis{Max: float64(len(x) + 1), Label: "run"}, Y: chart.Axis{Unit: f.unit}, Series: []chart.Series{
		{Name: "old", X: x, Y: f.old, Style: chart.Dots, Color: oldColor}, {Name: "new", X: x, Y: f.new, Style: chart.Dots, Color: newColor},
	}}.HTML()
}

func (r *Result) overTime() []page.Block {
	draw := func(title string, y chart.Axis, empty string, at func(s *result.Series, i int, span float64) float64) page.Block {
		c := chart.Chart{Title: title, X: chart.Axis{Unit: chart.Seconds}, Y: y, Empty: empty}
		for i, side := range []Side{r.Old, r.New} {
			if side.first == nil || side.first.Series == nil || len(side.first.Series.Ports) == 0 {
				continue
			}
			s := side.first.Series
			line := chart.Series{Name: []string{"old", "new"}[i], Color: []chart.Color{oldColor, newColor}[i], Style: chart.Steps, X: []float64{0}}
			for k, end := range s.Time {
				line.X, line.Y = append(line.X, seconds(end)), append(line.Y, at(s, k, seconds(end)-line.X[k]))
			}
			c.Series = append(c.Series, line)
		}
		if c.Series == nil {
			return ""
		}
		return c.HTML()
	}
	return slices.DeleteFunc([]page.Block{
		draw("Queue", chart.Axis{Unit: chart.Bytes}, "no queue", func(s *result.Series, i int, _ float64) float64 { return float64(s.Ports[0].QueueMean[i]) }),
		draw("Utilization", chart.Axis{Unit: chart.Share, Max: 1}, "idle", func(s *result.Series, i int, _ float64) float64 { return float64(s.Ports[0].Utilization[i]) }),
		draw("Pauses", chart.Axis{Unit: chart.PerSecond}, "no pauses", func(s *result.Series, i int, span float64) float64 { return float64(s.Pauses[i]) / span }),
		draw("Marks", chart.Axis{Unit: chart.PerSecond}, "no marks", func(s *result.Series, i int, span float64) float64 { return float64(s.Marks[i]) / span }),
	}, func(b page.Block) bool { return b == "" })
}
