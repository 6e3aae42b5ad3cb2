package text

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"rocelab/lab/sweep"
)

// Sweep is a map of verdicts, and the figures of each point of a small grid, with the metrics asked for.
func Sweep(w io.Writer, r *sweep.Result, asked []string) error {
	const mostReasons = 3
	var tables strings.Builder
	if err := r.WriteText(&tables, asked...); err != nil {
		return err
	}
	out := fmt.Sprintf("%s, seeds %d to %d\n\n%s\n\n%s", Safe(r.Name), r.Seeds[0], r.Seeds[len(r.Seeds)-1], Wrap(r.Summary, ""), &tables)
	var notes []string
	starred := false
	for _, p := range r.Points {
		note := hang("impossible: "+p.Error, "  ", "      ") + "\n"
		if starred = starred || len(p.Verdicts) > 1; p.Error != "" && len(notes) <= mostReasons && !slices.Contains(notes, note) {
			notes = append(notes, note)
		}
	}
	if len(notes) > mostReasons {
		notes[mostReasons] = "  and more; --json and the report give each reason\n"
	}
	if starred {
		notes = append(notes, "  * the seeds disagree, and this is the worst of their verdicts\n")
	}
	if len(notes) > 0 {
		out += "\n" + strings.Join(notes, "")
	}
	_, err := io.WriteString(w, out)
	return err
}

// SweepProgress is a bar, with the time left at the pace so far.
func SweepProgress(p sweep.Progress, elapsed time.Duration) string {
	const length = 30
	filled := length * p.Done / max(p.Total, 1)
	line := fmt.Sprintf("[%s%s] %s of %s runs", strings.Repeat("#", filled), strings.Repeat("-", length-filled), Count(p.Done), Count(p.Total))
	if fresh := p.Done - p.Resumed; fresh > 0 {
		line += fmt.Sprintf(", about %v left", (elapsed / time.Duration(fresh) * time.Duration(p.Total-p.Done)).Round(time.Second))
	}
	return line
}
