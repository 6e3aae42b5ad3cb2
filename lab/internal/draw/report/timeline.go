package report

import (
	"math"
	"slices"

	"rocelab/lab/internal/draw/chart"
	"rocelab/lab/internal/draw/page"
	"rocelab/lab/result"
)

// panel draws one quantity over a window.
type panel func(w window) chart.Chart

func (r run) timeline() page.Section {
	s := r.Series
	if s == nil || len(s.Time) == 0 || last(s.Time) == 0 {
		return page.Section{}
	}
	whole := newWindow(s.Time, 0, len(s.Time), 250, r.Warmup)
	first, end := startUp(s)
	early := newWindow(s.Time, first, end, 120, 0)
	events := r.events()

	draw := func(panels ...panel) (blocks []page.Block) {
		for i, p := range panels {
			wide, narrow := r.frame(p, whole, 700, events, i == 0), r.frame(p, early, 420, events, i == 0)
			r.fitSteady(&wide)
			if narrow.Note = ""; highest(wide, 0) == 0 {
				wide.Height, narrow.Height = 58, 58
			}
			for k := range narrow.Series {
				narrow.Series[k].Name = ""
			}
			blocks = append(blocks, wide.HTML(), narrow.HTML())
		}
		return blocks
	}
	var panels, more []panel
	if len(s.Ports) > 0 {
		panels = append(panels, r.queuePanel(&s.Ports[0]))
	}
	// The port where pauses begin is the one to mend, and often has not the longest queue.
	root := slices.IndexFunc(s.Ports, func(p result.PortSeries) bool { return len(r.PauseTrees) > 0 && p.Name == r.PauseTrees[0].Name })
	if root > 0 {
		panels = slices.Insert(panels, 0, r.queuePanel(&s.Ports[root]))
	}
	panels = append(panels, r.markPanel, r.pausePanel)
	if r.Total.Drops > 0 {
		panels = append(panels, r.dropPanel)
	}
	if len(s.Flows) > 0 {
		panels, more = append(panels, r.ratePanel, r.goodputPanel), []panel{r.alphaPanel}
		if r.controller() != "DCQCN" {
			more = nil
		}
	}
	if len(s.Ports) > 0 {
		panels = append(panels, busyPanel(&s.Ports[0]))
	}
	// A storm that was started by hand may have met another port than the bottleneck.
	if i := slices.IndexFunc(s.Ports, func(p result.PortSeries) bool { return slices.Max(p.Paused) > 0 }); i > 0 && r.Actions != nil {
		panels = append(panels, busyPanel(&s.Ports[i]))
	}
	var others []page.Block
	coarse := newWindow(s.Time, 0, len(s.Time), 120, r.Warmup)
	for i := 1; i < len(s.Ports); i++ {
		if p := &s.Ports[i]; i != root && slices.Max(p.QueueMax) > 0 {
			c := r.frame(r.queuePanel(p), coarse, 368, events, false)
			c.Height, c.Series[0].Name, c.Series[1].Name = 130, "", ""
			others = append(others, c.HTML())
		}
	}
	section := page.Section{Title: "Over time", Blocks: []page.Block{
		page.WideAndNarrow(append([]page.Block{page.Heading("Whole run"), page.Heading("Start-up")}, draw(panels...)...)...),
		page.Folded("DCQCN's alpha", page.WideAndNarrow(draw(more...)...)),
		page.Folded("The queues of "+plural(len(others), "more port", "more ports"), page.Thirds(others...)),
	}}
	if r.Warmup > 0 {
		section.Intro = "The warm-up is shaded; the steady figures cover the time from " + nanos(r.Warmup) + " on."
	}
	if r.settingsChange() {
		section.Intro += " Settings change during this run: the thresholds drawn are those at its end."
	}
	return section
}

// frame puts a panel on the time axis that all share.
func (r run) frame(p panel, w window, width float64, events []chart.Rule, labelled bool) chart.Chart {
	c := p(w)
	c.Width, c.X, c.ShadeTo = width, chart.Axis{Unit: chart.Seconds, Min: w.edges[0], Max: last(w.edges)}, seconds(r.Warmup)
	if c.ShadeTo >= c.X.Max {
		c.ShadeTo = 0
	}
	if c.Height == 0 {
		c.Height = 112
	}
	for _, e := range events {
		if !labelled {
			e.Label = ""
		}
		c.Marks = append(c.Marks, e)
	}
	c.Y.Max = max(c.Y.Max, reach(c, highest(c, 0)))
	return c
}

// fitSteady lets a start-up that dwarfs the rest run off the scale. The chart beside it shows that in full.
func (r run) fitSteady(c *chart.Chart) {
	all := highest(*c, 0)
	if top := reach(*c, highest(*c, seconds(r.Warmup))); top > 0 && all > 2.5*top && c.Y.Unit != chart.Share {
		c.Y.Max, c.Note = 1.3*top, "the warm-up reaches "+c.Y.Unit.Format(all)
	}
}

func highest(c chart.Chart, from float64) (top float64) {
	for _, s := range c.Series {
		for i, y := range s.Y {
			if s.X[i] >= from && y > top {
				top = y
			}
		}
	}
	return top
}

// reach is a top for the Y axis that also takes in the levels which would not flatten the data.
func reach(c chart.Chart, data float64) float64 {
	top := data
	for _, l := range c.Levels {
		if l.At <= 2.5*data {
			top = max(top, l.At*1.16)
		}
	}
	if c.Y.Unit == chart.Share {
		return top
	}
	return max(top, data*1.12)
}

func (r run) events() (rules []chart.Rule) {
	const most = 12
	if r.Deadlock != nil {
		rules = append(rules, chart.Rule{At: seconds(r.Deadlock.Since), Label: "deadlock", Color: chart.Purple})
	}
	if r.Actions != nil {
		return append(rules, r.actionRules()...)
	}
	for _, e := range r.Scenario.Events {
		name := ""
		switch {
		case e.PauseStorm != nil:
			name = "pause storm"
		case e.LinkDown != nil:
			name = "link down"
		case e.Loss != nil:
			name = "loss"
		default:
			continue
		}
		if rules = append(rules, chart.Rule{At: e.At.Seconds(), Label: name, Color: chart.Ink}); e.For > 0 {
			rules = append(rules, chart.Rule{At: (e.At + e.For).Seconds(), Label: name + " ends", Color: chart.Ink})
		}
	}
	for _, c := range r.Scenario.Changes {
		rules = append(rules, chart.Rule{At: c.At.Seconds(), Label: "settings change", Color: chart.Ink})
	}
	return rules[:min(len(rules), most)]
}

func (r run) queuePanel(p *result.PortSeries) panel {
	title, levels := "Queue at "+chart.Shorten(p.Name, 40), r.thresholds(p.Name)
	if r.sharedQueue(p.Name) != nil {
		// The series sums the priorities, and RoCE's thresholds would seem to be passed.
		title, levels = title+", all priorities", nil
	}
	return depthPanel(title, p, levels)
}

func depthPanel(title string, p *result.PortSeries, levels []chart.Rule) panel {
	return func(w window) chart.Chart {
		return chart.Chart{
			Title: title, Y: chart.Axis{Unit: chart.Bytes}, Height: 210, Levels: levels, Empty: "no queue",
			Series: []chart.Series{
				{Name: "peak", X: w.edges, Y: peaks(w, p.QueueMax), Style: chart.Area, Color: chart.Blue, Faint: true},
				{Name: "mean", X: w.edges, Y: means(w, p.QueueMean), Style: chart.Steps, Color: chart.Blue},
			},
		}
	}
}

func (r run) markPanel(w window) chart.Chart {
	w = w.coarse()
	return chart.Chart{Title: "CE marks", Note: "whole fabric", Y: chart.Axis{Unit: chart.PerSecond}, Empty: "no marks", Series: []chart.Series{
		{Name: "marks", X: w.edges, Y: rates(w, r.Series.Marks), Style: chart.Area, Color: chart.Green},
		{Name: "CNPs", X: w.edges, Y: rates(w, r.Series.CNPs), Style: chart.Steps, Color: chart.Ink, Faint: true},
	}}
}

func (r run) pausePanel(w window) chart.Chart {
	w = w.coarse()
	return chart.Chart{Title: "PFC pauses", Note: "whole fabric", Y: chart.Axis{Unit: chart.PerSecond}, Empty: "no pauses", Series: []chart.Series{
		{X: w.edges, Y: rates(w, r.Series.Pauses), Style: chart.Area, Color: chart.Orange},
	}}
}

func (r run) dropPanel(w window) chart.Chart {
	w = w.coarse()
	return chart.Chart{Title: "Drops", Note: "whole fabric", Y: chart.Axis{Unit: chart.PerSecond}, Empty: "no drops", Series: []chart.Series{
		{X: w.edges, Y: rates(w, r.Series.Drops), Style: chart.Area, Color: chart.Red},
	}}
}

func busyPanel(p *result.PortSeries) panel {
	return func(w window) chart.Chart {
		w = w.coarse()
		c := chart.Chart{Title: "Utilization of " + chart.Shorten(p.Name, 40), Y: chart.Axis{Unit: chart.Share, Max: 1}, Series: []chart.Series{
			{X: w.edges, Y: means(w, p.Utilization), Style: chart.Area, Color: chart.Blue},
		}}
		if slices.Max(p.Paused) > 0 {
			c.Series[0].Name = "sending"
			c.Series = append(c.Series, chart.Series{Name: "paused by its peer", X: w.edges, Y: means(w, p.Paused), Style: chart.Steps, Color: chart.Orange})
		}
		return c
	}
}

func (r run) ratePanel(w window) chart.Chart {
	c := r.flowChart("Rate allowed by "+r.controller(), chart.BitRate, func(f *result.FlowSeries) chart.Series { return readings(w, f.Rate, f) })
	c.Empty = "no flow that is drawn was sending"
	return c
}

func (r run) goodputPanel(w window) chart.Chart {
	w = w.coarse()
	c := r.flowChart("Goodput", chart.BitRate, func(f *result.FlowSeries) chart.Series {
		return chart.Series{X: w.edges, Y: means(w, f.Goodput), Style: chart.Steps}
	})
	c.Empty = "nothing delivered"
	return c
}

func (r run) alphaPanel(w window) chart.Chart {
	return r.flowChart("Alpha", chart.Plain, func(f *result.FlowSeries) chart.Series { return readings(w, f.Alpha, f) })
}

// flowChart colours each of a few flows, or each entry of many.
func (r run) flowChart(title string, unit chart.Unit, values func(*result.FlowSeries) chart.Series) chart.Chart {
	const few = 6
	flows := r.Series.Flows
	c := chart.Chart{Title: title, Note: "per flow", Y: chart.Axis{Unit: unit}, Height: 140}
	if len(flows) < len(r.Flows) {
		c.Note = "per flow, for " + plural(len(flows), "pair of hosts", "pairs of hosts")
	}
	var entries []string
	for _, f := range flows {
		if !slices.Contains(entries, f.Name) {
			entries = append(entries, f.Name)
		}
	}
	for i := range flows {
		f := &flows[i]
		s := values(f)
		s.Color, s.Faint = chart.Nth(i), len(flows) > few
		switch entry := slices.Index(entries, f.Name); {
		case len(flows) <= few && !slices.ContainsFunc(s.Y, func(y float64) bool { return !math.IsNaN(y) }):
			// With nothing drawn, as for UDP's rate, it needs no place in the legend.
		case len(flows) <= few:
			s.Name = f.From + " → " + f.To
		case len(entries) > 1:
			if s.Color = chart.Nth(entry); !slices.ContainsFunc(flows[:i], func(g result.FlowSeries) bool { return g.Name == f.Name }) {
				s.Name = f.Name
			}
		}
		c.Series = append(c.Series, s)
	}
	return c
}
