package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/draw/chart"
	"rocelab/lab/internal/draw/page"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/result"
	"rocelab/lab/watch"
)

// device is the record of a switch or a marker, with as much of a run as the shared charts need.
type device struct {
	*watch.Record
	run run
}

// Device writes the report of a switch or a marker.
func Device(w io.Writer, record *watch.Record) error {
	d := device{record, run{Result: &result.Result{Duration: record.Duration, Actions: record.Actions, Series: record.Series}}}
	var names []string
	for _, p := range d.Ports {
		names = append(names, p.Name)
	}
	facts := []string{plural(len(d.Ports), "port", "ports"), nanos(d.Wall) + " on the wall clock"}
	if d.Dilate > 1 {
		facts = append(facts, fmt.Sprintf("dilated %g times, so %s emulated", d.Dilate, nanos(d.Duration)))
	}
	if late := d.Emulator.LateP99; late != nil {
		facts = append(facts, "frames left "+nanos(*late)+" late at p99")
	}
	return page.Page{
		Kind: d.Verb, Title: cmp.Or(d.Name, chart.Shorten(strings.Join(names, ", "), 60)), Facts: append(facts, strings.TrimSpace("rocelab "+d.Release)),
		Notices: d.Emulator.Warnings, Stats: d.stats(),
		Sections: []page.Section{d.run.actions(), d.timeline(), d.portTable(), d.settings()},
	}.Write(w)
}

func (d device) stats() []page.Stat {
	var all watch.Port
	busiest, deepest := &all, &all
	for i := range d.Ports {
		p := &d.Ports[i]
		all.CEMarked, all.Drops, all.TxFrames = all.CEMarked+p.CEMarked, all.Drops+p.Drops, all.TxFrames+p.TxFrames
		all.PauseFrames, all.PauseFramesReceived = all.PauseFrames+p.PauseFrames, all.PauseFramesReceived+p.PauseFramesReceived
		if i == 0 || p.TxRate > busiest.TxRate {
			busiest = p
		}
		if i == 0 || p.QueueMax > deepest.QueueMax {
			deepest = p
		}
	}
	return []page.Stat{
		{Label: "Busiest port, mean", Value: busiest.TxRate.Approx(), Note: busiest.Name + ", of " + busiest.Rate.Approx()},
		{Label: "Longest queue", Value: deepest.QueueMax.Approx(), Note: "at " + deepest.Name},
		{Label: "CE marks", Value: advice.Count(all.CEMarked), Note: advice.Count(all.TxFrames) + " frames sent"},
		{Label: "PFC pauses sent", Value: advice.Count(all.PauseFrames), Note: advice.Count(all.PauseFramesReceived) + " received", Color: tagged(all.PauseFrames, chart.Orange).Color},
		{Label: "Drops", Value: advice.Count(all.Drops), Note: "by the model", Color: tagged(all.Drops, chart.Red).Color},
		{Label: "Host drops", Value: advice.Count(d.Emulator.HostDrops), Note: "lost by this machine", Color: tagged(d.Emulator.HostDrops, chart.Red).Color},
	}
}

func (d device) timeline() page.Section {
	const shown = 4
	s := d.Series
	if s == nil || len(s.Time) == 0 {
		return page.Section{}
	}
	w, rules := newWindow(s.Time, 0, len(s.Time), 250, 0), d.run.actionRules()
	draw := func(p panel, height float64, labelled bool) page.Block {
		c := d.run.frame(p, w, 560, rules, labelled)
		c.Height, c.Note = height, strings.Replace(c.Note, "whole fabric", "all ports", 1)
		return c.HTML()
	}
	ports := sorted(s.Ports, func(a, b result.PortSeries) int { return cmp.Compare(slices.Max(b.QueueMax), slices.Max(a.QueueMax)) })
	var charts []page.Block
	for i := range ports {
		charts = append(charts, draw(d.queuePanel(&ports[i]), 190, i == 0), draw(busyPanel(&ports[i]), 190, false))
	}
	marks := func(w window) chart.Chart {
		c := d.run.markPanel(w)
		c.Series, c.Series[0].Name = c.Series[:1], ""
		return c
	}
	pauses := func(w window) chart.Chart {
		c := d.run.pausePanel(w)
		c.Note = "sent and received, all ports"
		return c
	}
	first := min(len(charts), 2*shown)
	section := page.Section{Title: "Over time", Blocks: []page.Block{
		page.Columns(append(slices.Clone(charts[:first]), draw(marks, 130, false), draw(pauses, 130, false), draw(d.run.dropPanel, 130, false))...),
		page.Folded(plural(len(ports)-shown, "more port", "more ports"), page.Columns(charts[first:]...)),
	}}
	if d.Verb == "mark" {
		section.Intro = "The queues are virtual, and their means are those of single readings. Nothing is delayed, so a port may send above its rate."
	}
	if d.run.steered() {
		section.Intro += " Settings change during this run: the thresholds drawn are those at its end."
	}
	return section
}

// queuePanel draws the thresholds of the priority that carried nearly all of a port's bytes, if one did.
func (d device) queuePanel(series *result.PortSeries) panel {
	var levels []chart.Rule
	for _, q := range d.Queues {
		if p := d.Port(q.Port); q.Port == series.Name && p != nil && q.Kmin != nil && q.Kmax != nil &&
			slices.ContainsFunc(p.Priorities, func(sent watch.Priority) bool { return sent.Priority == q.Priority && sent.TxBytes > p.TxBytes/10*9 }) {
			levels = []chart.Rule{
				{At: float64(*q.Kmin), Label: "kmin " + q.Kmin.Approx(), Color: chart.Green},
				{At: float64(*q.Kmax), Label: "kmax " + q.Kmax.Approx(), Color: chart.Purple},
			}
		}
	}
	return depthPanel("Queue at "+chart.Shorten(series.Name, 40), series, levels)
}

func (d device) portTable() page.Section {
	table := page.Table{
		Head:  []string{"Port", "Rate", "In", "Out", "Mean queue", "Peak", "Marks", "Pauses out", "Pauses in", "Paused", "Drops", "Host drops", ""},
		Align: "lrrrrrrrrrrrl",
	}
	for _, p := range d.Ports {
		var remarks []string
		for _, counts := range []watch.Counts{p.DropReasons, p.HostDropReasons} {
			for _, why := range slices.Sorted(maps.Keys(counts)) {
				remarks = append(remarks, advice.Count(counts[why])+" "+why)
			}
		}
		if p.Malformed > 0 {
			remarks = append(remarks, advice.Count(p.Malformed)+" malformed")
		}
		if p.LinkDowns > 0 {
			remarks = append(remarks, "carrier lost "+advice.Some(p.LinkDowns, "time"))
		}
		row := page.Cells(p.Name, p.Rate.Approx(), p.RxRate.Approx(), p.TxRate.Approx(), or(p.QueueMean, units.Bytes.Approx), p.QueueMax.Approx(), advice.Count(p.CEMarked))
		table.Rows = append(table.Rows, append(row,
			tagged(p.PauseFrames, chart.Orange), tagged(p.PauseFramesReceived, chart.Orange), page.Cell{Text: nanos(p.Paused)},
			tagged(p.Drops, chart.Red), tagged(p.HostDrops, chart.Red), page.Cell{Text: strings.Join(remarks, ", ")}))
	}
	return page.Section{Title: "Ports", Intro: "Rates and means cover the whole run.", Blocks: []page.Block{table.HTML()}}
}

// settings has a row for the priorities of a port that are set alike.
func (d device) settings() page.Section {
	table := page.Table{Head: []string{"Port, at the end", "Priorities", "kmin", "kmax", "pmax", "PFC"}, Align: "llrrrl"}
	for _, q := range d.Queues {
		row := page.Cells(q.Port, strconv.Itoa(q.Priority), or(q.Kmin, units.Bytes.Approx), or(q.Kmax, units.Bytes.Approx), or(q.Pmax, units.Probability.Approx), "off")
		if q.Lossless {
			row[5].Text = "on"
		}
		if i := slices.IndexFunc(table.Rows, func(other []page.Cell) bool { return other[0] == row[0] && slices.Equal(other[2:], row[2:]) }); i >= 0 {
			table.Rows[i][1].Text += ", " + row[1].Text
		} else {
			table.Rows = append(table.Rows, row)
		}
	}
	return page.Section{Title: "Settings", Blocks: []page.Block{
		firstRows(table, "rows"), page.Folded("The settings at the start, with every default filled in", page.Code(chart.Shorten(string(d.Scenario), 100_000))),
	}}
}
