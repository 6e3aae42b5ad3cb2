package text

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/lab/lint"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// Lint is the findings, and then the arithmetic and the values behind them.
func Lint(w io.Writer, r *lint.Report) error {
	return writeSections(w, lintHeading(r), Findings(r.Findings), lintThresholds(r), lintLoops(r), lintHeadroom(r), lintSettings(r))
}

func lintHeading(r *lint.Report) string {
	count := func(severity result.Severity) string {
		n := 0
		for _, f := range r.Findings {
			if f.Severity == severity {
				n++
			}
		}
		if n == 1 {
			return "1 " + string(severity)
		}
		return fmt.Sprintf("%d %ss", n, severity)
	}
	line := Safe(r.Name+": "+count(result.Error)+", "+count(result.Warning)) + "\n"
	if r.DefaultFabric {
		line += Wrap("No fabric was given, so these settings are judged on a star of five hosts. Give yours in a file, or set link.rate and link.length.", "") + "\n"
	}
	if r.AnyToAny {
		line += "There are no flows, so any host is taken to send RoCE to any other.\n"
	}
	if len(r.Queues) == 0 {
		line += "No RoCE crosses a switch, so there was little to check.\n"
	}
	return line
}

// some names the first of many.
func some(names []string) string {
	if len(names) <= 2 {
		return strings.Join(names, ", ")
	}
	return names[0] + " and " + Count(len(names)-1) + " more"
}

func lintThresholds(r *lint.Report) string {
	depth := func(t lint.Threshold) string { return t.Bytes.Approx() + " = " + nanos(t.Drain) }
	rows := [][]string{{"egress", "prio", "rate", "kmin", "kmax", "pmax", "pause line"}}
	for _, q := range r.Queues {
		rows = append(rows, []string{
			some(q.Ports), Count(q.Priority), q.Rate.Approx(), or(q.Kmin, depth), or(q.Kmax, depth), or(q.Pmax, units.Probability.Approx), or(q.Pause, depth),
		})
	}
	return shortTable("lrrrrrr", rows, "rows")
}

func lintLoops(r *lint.Report) string {
	needs := func(t lint.Threshold) string { return or(t.FanIn, Count) }
	rows := [][]string{{"egress", "ECN loop", "PFC reaction", "fan-in", "for kmin", "for kmax", "flows that pmax holds"}}
	for _, q := range r.Queues {
		rows = append(rows, []string{
			some(q.Ports), nanos(q.Loop), or(q.Reaction, nanos), Count(q.FanIn), or(q.Kmin, needs), or(q.Kmax, needs), or(q.MostFlows, Count),
		})
	}
	return shortTable("lrrrrrr", rows, "rows")
}

func lintHeadroom(r *lint.Report) string {
	metres := func(m float64) string { return Count(int(m)) + " m" }
	rows := [][]string{{"ingress", "cable", "headroom", "peer obeys in", "needs", "lossless up to"}}
	for _, h := range r.Headroom {
		margin := func(m lint.Margin, kind string) []string {
			reach := "no cable"
			if m.LongestCable != nil {
				reach = metres(*m.LongestCable)
			}
			return []string{nanos(m.Response) + kind, m.Need.Approx(), reach}
		}
		size := h.Bytes.Approx()
		if h.Computed {
			size += " (computed)"
		}
		rows = append(rows, append([]string{some(h.Ports), metres(h.Cable), size}, margin(h.Modelled, " (as modelled)")...))
		if h.Standard != h.Modelled {
			rows = append(rows, append([]string{"", "", ""}, margin(h.Standard, " (IEEE limit)")...))
		}
	}
	return shortTable("lrrlrr", rows, "rows")
}

// lintSettings gives each value that was read a row, and the chip's and the assumed ones a paragraph each.
func lintSettings(r *lint.Report) string {
	values := map[string]int{}
	for _, s := range r.Settings {
		values[s.Key]++
	}
	rows := [][]string{{"read", "value", "from", ""}}
	var assumed, ofChip []string
	chips := scenario.Chips()
	for _, s := range r.Settings {
		where := ""
		if values[s.Key] > 1 {
			where = " at " + some(s.Where)
		}
		if !s.Assumed {
			rows = append(rows, []string{s.Key, s.Value, s.Place, strings.TrimSpace(where)})
		} else if slices.ContainsFunc(chips, func(c scenario.Preset) bool { return s.Place == c.Name+" default" }) {
			ofChip = append(ofChip, s.Key+"="+s.Value+where)
		} else {
			assumed = append(assumed, s.Key+"="+s.Value+where)
		}
	}
	out := shortTable("llll", rows, "values")
	paragraph := func(title string, list []string) {
		if more := len(list) - 2*mostRows; more > 0 {
			list = append(list[:2*mostRows], "and "+Count(more)+" more; --json lists each")
		}
		if len(list) == 0 {
			return
		}
		if out != "" {
			out += "\n"
		}
		out += hang(title+strings.Join(list, ", "), "  ", "      ") + "\n"
	}
	paragraph("from the chip: ", ofChip)
	paragraph("assumed: ", assumed)
	return out
}
