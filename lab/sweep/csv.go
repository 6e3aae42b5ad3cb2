package sweep

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"

	"rocelab/lab/internal/files/sheet"
)

// leading is the first cells of a row of either CSV file, or with no point, of its header.
func (r *Result) leading(p *Point) (cells []string) {
	for _, a := range r.Vary {
		if p == nil {
			cells = append(cells, sheet.Text(a.Key))
		} else {
			cells = append(cells, sheet.Text(p.Settings[a.Key]))
		}
	}
	return cells
}

func (r *Result) writePoints(w io.Writer) error {
	header := append(r.leading(nil), "verdict", "seeds", "seeds_with_verdict")
	for _, key := range r.Metrics {
		key = sheet.Text(key)
		header = append(header, key+".mean", key+".ci95_low", key+".ci95_high")
	}
	rows := [][]string{append(header, "doubts", "error")}
	for _, p := range r.Points {
		row := append(r.leading(&p), sheet.Text(string(p.Verdict)), strconv.Itoa(len(p.Runs)), strconv.Itoa(p.Verdicts[p.Verdict]))
		for _, key := range r.Metrics {
			switch e := p.Metrics[key]; e.N {
			case 0:
				row = append(row, "", "", "")
			case 1:
				row = append(row, sheet.Number(e.Mean), "", "")
			default:
				row = append(row, sheet.Number(e.Mean), sheet.Number(*e.Low), sheet.Number(*e.High))
			}
		}
		rows = append(rows, append(row, sheet.Text(strings.Join(p.Doubts, " ")), sheet.Text(p.Error)))
	}
	return csv.NewWriter(w).WriteAll(rows)
}

func (r *Result) writeRuns(w io.Writer) error {
	header := append(r.leading(nil), "seed", "verdict")
	for _, key := range r.Metrics {
		header = append(header, sheet.Text(key))
	}
	rows := [][]string{header}
	for _, p := range r.Points {
		for _, run := range p.Runs {
			row := append(r.leading(&p), strconv.FormatUint(run.Seed, 10), sheet.Text(string(run.Verdict)))
			for _, key := range r.Metrics {
				if x, ok := run.Metrics[key]; ok {
					row = append(row, sheet.Number(x))
				} else {
					row = append(row, "")
				}
			}
			rows = append(rows, row)
		}
	}
	return csv.NewWriter(w).WriteAll(rows)
}
