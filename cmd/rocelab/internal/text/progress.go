package text

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/term"

	"rocelab/dataplane/units"
	"rocelab/lab"
)

// Progress is one line that is drawn again in place. It draws nothing unless it is on a terminal.
type Progress struct {
	file  *os.File
	out   io.Writer
	shown bool
}

// NewProgress returns a line on f.
func NewProgress(f *os.File) *Progress { return NewProgressThrough(f, f) }

// NewProgressThrough returns a line on f that is written to out, which leads there.
func NewProgressThrough(out io.Writer, f *os.File) *Progress { return &Progress{file: f, out: out} }

// Show replaces the line, cut to the terminal's width.
func (p *Progress) Show(line string) {
	columns, _, err := term.GetSize(int(p.file.Fd()))
	if err != nil || os.Getenv("TERM") == "dumb" {
		return
	}
	runes := []rune(Safe(line))
	if columns > 1 && len(runes) >= columns {
		runes = runes[:columns-1]
	}
	fmt.Fprintf(p.out, "\r%s\x1b[K", string(runes))
	p.shown = true
}

// Clear removes the line.
func (p *Progress) Clear() {
	if p.shown {
		fmt.Fprint(p.out, "\r\x1b[K")
		p.shown = false
	}
}

// RunProgress is the line of a run. A zero duration lasts until the flows finish.
func RunProgress(p lab.Progress, duration units.Time) string {
	where := fmt.Sprintf("%s, %s flows to go", p.Now.Approx(), Count(p.Unfinished))
	if duration > 0 {
		where = fmt.Sprintf("%3.0f%%  %s of %s", 100*p.Now.Seconds()/duration.Seconds(), p.Now.Approx(), duration.Approx())
	}
	return fmt.Sprintf("%s  queue %s  marks %s  pauses %s  drops %s", where, p.Queue.Approx(), Count(p.Marks), Count(p.Pauses), Count(p.Drops))
}
