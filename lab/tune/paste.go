package tune

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/lab/importer"
	"rocelab/lab/internal/judge/job"
)

// Snippet is the tuned curve in one switch system's syntax.
type Snippet struct {
	System importer.System `json:"system"`
	// Edits names the files of the switch whose own queue and profile Text changes. It is empty where the names are examples.
	Edits string `json:"edits"`
	// Text is empty where no curve that the system can hold met the goal.
	Text  string   `json:"text"`
	Notes []string `json:"notes"`
	// Outcome is that of the curve which Text really sets, in the system's own units.
	Outcome *Outcome `json:"outcome"`
}

// writer gives the lines for a curve, in one system's units.
type writer func(importer.Thresholds) (importer.Snippet, error)

func (s *search) paste(ctx context.Context, r *Result, at place, o Options) (snippets []Snippet, err error) {
	for _, system := range o.Paste {
		where := importer.PasteOptions{System: system, Queue: at.priority, QueueBuffer: cmp.Or(o.QueueBuffer, at.pool)}
		add := func(config *importer.Config, write writer) error {
			snippet := Snippet{Notes: []string{"no lines, since the present settings stay"}}
			if !r.Kept || config == nil && at.settings != nil {
				if snippet, err = s.fit(ctx, r, system, write, at.ceiling); err != nil {
					return err
				}
			}
			note := func(format string, args ...any) {
				if snippet.Text != "" {
					snippet.Notes = append(snippet.Notes, fmt.Sprintf(format, args...))
				}
			}
			if snippet.System = system; config != nil {
				snippet.Edits = config.Name()
			} else {
				note("these lines are for queue %d, since RoCE has that priority, and their names are examples; give the switch's configuration with --with, and they will edit its own queue and profile", at.priority)
			}
			if system == importer.Junos && o.QueueBuffer == 0 && config == nil {
				note("Junos takes whole percentages of the queue's buffer, here taken to be the whole pool of %v; give --queue-buffer if it is not", at.pool)
			}
			if o.NIC && !r.Kept {
				note("this curve was tried with the tuned NIC settings, so change those too")
			}
			snippets = append(snippets, snippet)
			return nil
		}
		before := len(snippets)
		for _, config := range o.Configs {
			if config.System() != system {
				continue
			}
			if err := add(config, func(t importer.Thresholds) (importer.Snippet, error) { return config.Edit(t, at.priority, at.pool) }); err != nil {
				return snippets, err
			}
		}
		if len(snippets) == before {
			if err := add(nil, func(t importer.Thresholds) (importer.Snippet, error) { return importer.Paste(t, where) }); err != nil {
				return snippets, err
			}
		}
	}
	return snippets, nil
}

// fit gives lines only for a curve that met the goal, and did no more harm than the answer. Where rounding
// to the system's units spoils the answer, it slides the ramp up to the next curves that the system holds.
func (s *search) fit(ctx context.Context, r *Result, system importer.System, write writer, ceiling units.Bytes) (Snippet, error) {
	best, tried := *r.After.Settings, map[Settings]bool{}
	allowed := 0.0
	if r.Harms {
		allowed = narrowest(r.Margins).harm(0) + job.Tolerated/3
	}
	var misses []string
	for shift := units.Bytes(0); best.Kmax+shift < ceiling || shift == 0; shift += max(shift/2, best.Kmin, units.KB) {
		lines, err := write(importer.Thresholds{Kmin: best.Kmin + shift, Kmax: best.Kmax + shift, Pmax: best.Pmax})
		if err == nil && shift > 0 {
			lines, err = write(lines.Rounded)
		}
		if err != nil && shift == 0 {
			return Snippet{Notes: []string{"no lines: " + err.Error()}}, nil
		} else if err != nil {
			misses = append(misses, err.Error())
			break
		}
		v := Settings{Kmin: lines.Rounded.Kmin, Kmax: lines.Rounded.Kmax, Pmax: lines.Rounded.Pmax, DCQCN: best.DCQCN}
		snippet := Snippet{Text: lines.Text, Notes: append([]string{}, lines.Notes...), Outcome: r.After}
		if v == best {
			return snippet, nil
		} else if r.Kept {
			return Snippet{Notes: []string{"no lines, since the present settings stay, and the units of " + string(system) + " cannot state them exactly"}}, nil
		} else if len(tried) == confirmations {
			break
		} else if tried[v] {
			continue
		}
		tried[v] = true
		curve := fmt.Sprintf("kmin %v, kmax %v, pmax %v", v.Kmin, v.Kmax, v.Pmax)
		if _, ok := s.vet(v); !ok {
			misses = append(misses, curve+" fails lint")
			continue
		}
		samples, err := s.measure(ctx, s.given.trials(v, r.After.Seeds))
		if err != nil {
			return snippet, err
		}
		if snippet.Outcome = s.aim.summarize(v, r.After.Seeds, samples); !snippet.Outcome.Met {
			misses = append(misses, curve+" "+snippet.Outcome.fault(s.aim.goal))
			continue
		}
		margins, err := s.margins(ctx, v, r.After.Seeds)
		if err != nil {
			return snippet, err
		}
		m := narrowest(margins)
		if m.harm(0) > allowed {
			misses = append(misses, fmt.Sprintf("%s does harm (%s: %s)", curve, m.Condition, m.Harm))
			continue
		}
		snippet.Notes = append(snippet.Notes, fmt.Sprintf("%s cannot hold the tuned curve, so these lines set %s, which was run too and gave %s; its narrowest margin is %.1f%% (%s)",
			system, curve, s.gave(snippet.Outcome), 100*m.Margin, m.Condition))
		return snippet, nil
	}
	return Snippet{Notes: []string{"no lines, since no curve near the tuned one fits both " + string(system) + " and the goal: " + strings.Join(misses, "; ")}}, nil
}
