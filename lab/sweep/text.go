package sweep

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"rocelab/lab/internal/files/textfile"
)

// What is past these limits is in the JSON and the report alone.
const mostMaps, mostListed = 16, 36

// WriteText writes the map of verdicts, and for a small grid each point's
// figures, with a further column for each of metrics. It is for people to read, and its layout may change.
func (r *Result) WriteText(w io.Writer, metrics ...string) error {
	var parts []string
	listed := len(r.Points) <= mostListed
	for i, s := range r.planes() {
		if listed && len(r.Vary) == 1 {
			break
		} else if i == mostMaps {
			parts = append(parts, "  and more maps; --json and the report have each\n")
			break
		}
		parts = append(parts, s.text(r.withBandwidths([]string{queueKey, utilizationKey}, []string{"mean queue", "utilization"})))
	}
	if listed {
		parts = append(parts, r.list(metrics))
	}
	_, err := io.WriteString(w, strings.Join(parts, "\n"))
	return err
}

// text has two lines for each row: the verdicts, and under them the first two of some metrics.
func (s plane) text(metrics, titles []string) string {
	rows := [][]string{append([]string{s.down.Key}, s.across.Values...)}
	for i, points := range s.rows {
		words, figures := []string{s.down.Values[i]}, make([]string, 1+len(points))
		for k, p := range points {
			if words = append(words, p.word()); len(p.Runs) > 0 {
				figures[1+k] = p.format(metrics[0]) + " " + p.format(metrics[1])
			}
		}
		rows = append(rows, words, figures)
	}
	title := "  verdict, " + titles[0] + " and " + titles[1] + "; across: " + s.across.Key
	if s.held != "" {
		title += "; with " + s.held
	}
	return textfile.Printable(title) + "\n" + table(rows)
}

func (r *Result) list(asked []string) string {
	metrics, titles := r.withNICPauses([]string{utilizationKey, queueKey, pausesKey, dropsKey}, []string{"utilization", "mean queue", "pauses", "drops"})
	if slices.Contains(r.Metrics, finishKey) {
		metrics, titles = slices.Insert(metrics, 0, finishKey), slices.Insert(titles, 0, "time")
	}
	metrics, titles = r.withBandwidths(metrics, titles)
	metrics = append(metrics, asked...)
	var header []string
	for _, a := range r.Vary {
		header = append(header, lastStep(a.Key))
	}
	rows := [][]string{slices.Concat(header, []string{"verdict"}, titles, asked)}
	for _, p := range r.Points {
		if len(p.Runs) == 0 && len(r.Vary) > 1 {
			continue
		}
		var row []string
		for _, a := range r.Vary {
			row = append(row, p.Settings[a.Key])
		}
		row = append(row, p.word())
		for _, key := range metrics {
			row = append(row, p.formatInterval(key))
		}
		rows = append(rows, row)
	}
	text := table(rows)
	if len(r.Seeds) > 1 && strings.ContainsAny(text, "±(") {
		text += "  ± or a range gives the 95% confidence interval of the mean\n"
	}
	return text
}

func table(rows [][]string) (text string) {
	var padded strings.Builder
	columns := tabwriter.NewWriter(&padded, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for _, cell := range row {
			fmt.Fprint(columns, textfile.Printable(cell), "\t")
		}
		fmt.Fprintln(columns)
	}
	_ = columns.Flush() // a Builder does not fail
	for line := range strings.Lines(padded.String()) {
		text += strings.TrimRight("  "+line, " \n") + "\n"
	}
	return text
}
