package niccheck

import (
	"fmt"
	"io"

	"rocelab/lab"
	"rocelab/lab/internal/draw/chart"
	"rocelab/lab/internal/draw/page"
)

// WriteHTML writes the report as one page that needs no other file.
func (r *Report) WriteHTML(w io.Writer) error {
	flows := page.Table{Head: []string{"From", "QP", "To", "QP", "DSCP", "Rate before the checks"}, Align: "lrlrrr"}
	for _, f := range r.Flows {
		flows.Rows = append(flows.Rows, []page.Cell{
			{Text: f.From.String()}, {Text: fmt.Sprintf("%#x", uint32(f.FromQP))}, {Text: f.To.String()}, {Text: fmt.Sprintf("%#x", uint32(f.ToQP))}, {Text: fmt.Sprint(f.DSCP)}, {Text: f.Rate.Approx()},
		})
	}
	p := page.Page{
		Kind: "check-nic", Title: "NIC check", Verdict: string(r.Verdict), Color: page.StatusColor(r.Verdict),
		Summary: r.Summary, Facts: []string{"backend " + string(r.Backend)},
	}
	if r.Backend == lab.Sim || r.Backend == lab.XDP {
		p.Title = "Check of rocelab's emulated NIC"
	}
	if r.Sender.IsValid() {
		p.Facts = append(p.Facts, "sender "+r.Sender.String())
	}
	if r.Receiver.IsValid() {
		p.Facts = append(p.Facts, "receiver "+r.Receiver.String())
	}
	for _, warning := range r.Emulator.Warnings {
		p.Summary += " Warning: " + warning + "."
	}
	if len(r.AfterCNP) > 1 {
		p.Sections = append(p.Sections, page.Section{
			Title: "The rate after a CNP", Intro: "One QP, alone on its link, gets one CNP at time zero. The rate counts every byte on the wire.",
			Blocks: []page.Block{r.rateChart().HTML()},
		})
	}
	p.Sections = append(p.Sections, page.Section{Title: "Checks", Blocks: []page.Block{page.Checks(r.Checks)}})
	if len(r.Flows) == 0 {
		return p.Write(w) // scripts, or no traffic: nothing was measured
	}
	p.Sections = append(p.Sections,
		page.Fingerprint("NIC", r.Measured.rows(), r.Fingerprint),
		page.Section{Title: "Traffic", Blocks: []page.Block{flows.HTML()}},
	)
	return p.Write(w)
}

func (r *Report) rateChart() chart.Chart {
	// Each point is the rate up to its time, so the first gives only an edge.
	rate := chart.Series{Name: "sending rate", Style: chart.Steps, Color: chart.Blue}
	for i, p := range r.AfterCNP {
		if rate.X = append(rate.X, p.At.Time().Seconds()); i > 0 {
			rate.Y = append(rate.Y, float64(p.Rate))
		}
	}
	c := chart.Chart{
		Title: "Rate of " + r.Sender.String(), Width: 1140, Height: 300, Series: []chart.Series{rate}, Marks: []chart.Rule{{Label: "CNP"}},
		X: chart.Axis{Unit: chart.Seconds, Min: rate.X[0], Max: rate.X[len(rate.X)-1]}, Y: chart.Axis{Unit: chart.BitRate},
	}
	if line := r.Measured.LineRate; line != nil {
		c.Levels = []chart.Rule{{At: float64(*line), Label: "line rate"}}
	}
	return c
}
