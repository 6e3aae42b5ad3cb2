package tune

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/lab/importer"
)

// Snippet is the tuned curve in one switch system's syntax.
type Snippet struct {
	System importer.System `json:"system"`
	// Text is empty where no curve that the system can hold met the goal.
	Text  string   `json:"text"`
	Notes []string `json:"notes"`
	// Outcome is that of the curve which Text really sets, in the system's own units.
	Outcome *Outcome `json:"outcome"`
}

func (s *search) paste(ctx context.Context, after *Outcome, at place, o Options) (snippets []Snippet, err error) {
	for _, system := range o.Paste {
		snippet, err := s.fit(ctx, after, importer.PasteOptions{System: system, Queue: at.priority, QueueBuffer: cmp.Or(o.QueueBuffer, at.pool)}, at.ceiling)
		if err != nil {
			return snippets, err
		}
		if system == importer.Junos && o.QueueBuffer == 0 {
			snippet.Notes = append(snippet.Notes, fmt.Sprintf("Junos takes whole percentages of the queue's buffer, here taken to be the whole pool of %v; give --queue-buffer if it is not", at.pool))
		}
		if snippet.Text != "" {
			snippet.Notes = append(snippet.Notes, fmt.Sprintf("these lines are for queue %d, since RoCE has that priority; if your switch puts it in another queue, as 'rocelab import' would warn, write that one", at.priority))
		}
		if snippet.Text != "" && after.Settings.DCQCN != (DCQCN{}) {
			snippet.Notes = append(snippet.Notes, "this curve was tried with the tuned NIC settings, so change those too")
		}
		snippets = append(snippets, snippet)
	}
	return snippets, nil
}

// fit gives lines only for a curve that met the goal. Where rounding to the system's
// units spoils the winner, it slides the ramp up to the next curves that the system holds.
func (s *search) fit(ctx context.Context, after *Outcome, o importer.PasteOptions, ceiling units.Bytes) (Snippet, error) {
	best, tried := *after.Settings, map[Settings]bool{}
	var misses []string
	for shift := units.Bytes(0); best.Kmax+shift < ceiling || shift == 0; shift += max(shift/2, best.Kmin) {
		lines, err := importer.Paste(importer.Thresholds{Kmin: best.Kmin + shift, Kmax: best.Kmax + shift, Pmax: best.Pmax}, o)
		if err == nil && shift > 0 {
			lines, err = importer.Paste(lines.Rounded, o)
		}
		if err != nil {
			misses = append(misses, err.Error())
			break
		}
		v := Settings{Kmin: lines.Rounded.Kmin, Kmax: lines.Rounded.Kmax, Pmax: lines.Rounded.Pmax, DCQCN: best.DCQCN}
		snippet := Snippet{System: o.System, Text: lines.Text, Notes: append([]string{}, lines.Notes...), Outcome: after}
		if v == best {
			return snippet, nil
		} else if tried[v] || len(tried) == confirmations {
			continue
		}
		tried[v] = true
		curve := fmt.Sprintf("kmin %v, kmax %v, pmax %v", v.Kmin, v.Kmax, v.Pmax)
		if _, ok := s.vet(v); !ok {
			misses = append(misses, curve+" fails lint")
			continue
		}
		if snippet.Outcome, err = s.outcome(ctx, &v, after.Seeds); err != nil {
			return snippet, err
		} else if snippet.Outcome.Met {
			snippet.Notes = append(snippet.Notes, fmt.Sprintf("%s cannot hold the tuned curve, so these lines set %s, which was run too and met the goal with a mean queue of %s",
				o.System, curve, snippet.Outcome.QueueMean.Approx()))
			return snippet, nil
		}
		misses = append(misses, curve+" "+snippet.Outcome.fault())
	}
	return Snippet{System: o.System, Notes: []string{"no lines, since no curve near the tuned one fits both " + string(o.System) + " and the goal: " + strings.Join(misses, "; ")}}, nil
}
