package report

import (
	"slices"
	"strconv"
	"strings"

	"rocelab/lab/internal/draw/chart"
	"rocelab/lab/internal/draw/page"
	"rocelab/lab/result"
)

// steered reports whether the settings changed in a way that the scenario does not tell.
func (r run) steered() bool {
	return slices.ContainsFunc(r.Actions, func(a result.Action) bool { return a.ChangesSettings() && a.By != result.ByScenario })
}

func (r run) settingsChange() bool { return r.steered() || len(r.Scenario.Changes) > 0 }

func (r run) actions() page.Section {
	table := page.Table{Head: []string{"", "From", "Until", "By", "What", ""}, Align: "rrrlll"}
	for _, a := range r.Actions {
		until, detail := "the end", a.Detail
		if a.Until != nil && *a.Until <= r.Duration {
			until = a.Until.Instant()
		}
		if a.Caught != nil {
			detail += "; caught " + plural(*a.Caught, "packet", "packets")
		}
		table.Rows = append(table.Rows, page.Cells(strconv.Itoa(a.ID), a.At.Instant(), until, string(a.By), a.Kind, detail))
	}
	return page.Section{Title: "What was done", Blocks: []page.Block{firstRows(table, "actions")}}
}

// actionRules marks where each action began and ended. Only a few can have labels.
func (r run) actionRules() (rules []chart.Rule) {
	const labelled, most = 12, 60
	add := func(at result.Nanos, label string) {
		if len(rules) >= labelled {
			label = ""
		}
		rules = append(rules, chart.Rule{At: seconds(at), Label: label, Color: chart.Ink})
	}
	for _, a := range r.Actions {
		id := strconv.Itoa(a.ID)
		if add(a.At, id+": "+strings.ReplaceAll(a.Kind, "_", " ")); a.Until != nil && *a.Until <= r.Duration {
			add(*a.Until, id+" ends")
		}
	}
	return rules[:min(len(rules), most)]
}
