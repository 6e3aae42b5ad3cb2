package switchcheck

import (
	"io"
	"math"

	"rocelab/lab/internal/draw/chart"
	"rocelab/lab/internal/draw/page"
)

// WriteHTML writes the report as one page that needs no other file.
func (r *Report) WriteHTML(w io.Writer) error {
	p := page.Page{
		Kind: "check-switch", Title: "Switch check", Verdict: string(r.Verdict), Color: page.StatusColor(r.Verdict),
		Summary: r.Subject + " " + r.Summary, Facts: []string{"backend " + string(r.Backend)},
	}
	for _, warning := range r.Emulator.Warnings {
		p.Notices = append(p.Notices, "Warning: "+warning+".")
	}
	if len(r.Curve) > 1 {
		p.Sections = append(p.Sections, page.Section{
			Title: "Marking", Intro: "Each dot is the share of the frames that was marked around one depth of the queue, and its bar is two standard deviations each way.",
			Blocks: []page.Block{r.charts()},
		})
	}
	p.Sections = append(p.Sections,
		page.Section{Title: "Checks", Blocks: []page.Block{page.Checks(r.Checks)}},
		page.Fingerprint("switch", r.Measured.rows(), r.Fingerprint),
	)
	return p.Write(w)
}

// charts draws the whole curve, and beside it the ramp alone where that is too low to be seen there.
func (r *Report) charts() page.Block {
	m, deepest := &r.Measured, float64(r.Curve[len(r.Curve)-1].Depth)
	var fitted *ramp
	if m.Kmin != nil && m.Kmax != nil {
		if fitted = (&ramp{kmin: float64(*m.Kmin), kmax: float64(*m.Kmax)}); m.Pmax != nil {
			fitted.pmax = float64(*m.Pmax)
		}
	}
	var rampTop float64
	for _, c := range []*ramp{r.configured, fitted} {
		if c != nil {
			deepest, rampTop = max(deepest, 1.1*c.kmax), max(rampTop, c.pmax)
		}
	}
	if fitted == nil {
		for _, p := range r.Curve {
			rampTop = max(rampTop, float64(p.Marked)/float64(p.Frames))
		}
	}
	draw := func(title string, top, width float64) page.Block {
		c := chart.Chart{
			Title: title, Width: width, Height: 300,
			X: chart.Axis{Unit: chart.Bytes, Max: deepest, Label: "depth of the queue"}, Y: chart.Axis{Unit: chart.Share, Max: top},
		}
		if r.configured != nil {
			c.Series = append(c.Series, r.configured.series(chart.Series{Name: "configured", Color: chart.Orange}, deepest, top))
		}
		if fitted != nil {
			c.Series = append(c.Series, fitted.series(chart.Series{Name: "fitted", Color: chart.Ink, Faint: true, Dashed: true}, deepest, top))
		}
		dots := chart.Series{Name: "measured", Style: chart.Dots, Color: chart.Blue}
		for _, p := range r.Curve {
			n := float64(p.Frames)
			if share := float64(p.Marked) / n; share <= top {
				off := 2 * math.Sqrt(share*(1-share)/n)
				dots.X, dots.Y = append(dots.X, float64(p.Depth)), append(dots.Y, share)
				dots.Low, dots.High = append(dots.Low, max(share-off, 0)), append(dots.High, min(share+off, top))
			}
		}
		if c.Series = append(c.Series, dots); m.PauseAt != nil && float64(*m.PauseAt) < deepest {
			c.Marks = []chart.Rule{{At: float64(*m.PauseAt), Label: "pause line"}}
		}
		return c.HTML()
	}
	if rampTop == 0 || rampTop > 0.5 {
		return draw("Share marked", 1, 1140)
	}
	return page.Columns(draw("Share marked", 1, 560), draw("The ramp, enlarged", 1.4*rampTop, 560))
}

// series is the curve up to a depth, cut off at a share.
func (c *ramp) series(s chart.Series, deepest, top float64) chart.Series {
	s.X, s.Y = []float64{0, c.kmin, c.kmax, c.kmax}, []float64{0, 0, c.pmax, top}
	if top == 1 {
		s.X, s.Y = append(s.X, deepest), append(s.Y, 1)
	}
	return s
}
