package text

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"

	"rocelab/lab/watch"
)

// Live shows the snapshots of a verb that stays up: on a terminal as a table
// that is drawn again in place, and elsewhere as lines for each interval.
type Live struct {
	mu         sync.Mutex
	out, notes io.Writer
	// drawn is how many lines of table are on the screen.
	drawn  int
	last   *watch.Snapshot
	warned map[string]bool
	down   map[string]bool
}

// NewLive writes results to out, which leads to standard output, and all else to notes.
func NewLive(out, notes io.Writer) *Live {
	return &Live{out: out, notes: notes, last: new(watch.Snapshot), warned: map[string]bool{}, down: map[string]bool{}}
}

// Note prints a message above the table.
func (l *Live) Note(message string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.erase()
	fmt.Fprintln(l.notes, "rocelab:", SafeLines(message))
}

// Warn prints a warning, unless it has been printed before.
func (l *Live) Warn(warning string) {
	if !l.warned[warning] {
		l.warned[warning] = true
		l.Note("warning: " + warning)
	}
}

// News prints a snapshot's new warnings, and the links that went down or came up.
func (l *Live) News(s *watch.Snapshot) {
	for _, p := range s.Ports {
		if l.down[p.Name] == p.Up {
			l.down[p.Name] = !p.Up
			l.Note(p.Name + ": link " + upOrDown(p.Up))
		}
	}
	for _, warning := range s.Emulator.Warnings {
		l.Warn(warning)
	}
}

// Show reports one interval.
func (l *Live) Show(s *watch.Snapshot) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	last := l.last
	l.last = s
	columns, rows, ok := l.screen()
	if !ok {
		_, err := io.WriteString(l.out, intervalLines(s, last))
		return err
	}
	// A line that wraps or scrolls away could not be drawn over.
	lines := strings.Split(strings.TrimRight(liveTable(s), "\n"), "\n")
	if room := max(rows-1, 2); len(lines) > room {
		lines = append(lines[:room-1], fmt.Sprintf("... and %d more lines", len(lines)-room+1))
	}
	screen := l.eraser()
	for _, line := range lines {
		runes := []rune(line)
		screen += string(runes[:min(len(runes), columns-1)]) + "\n"
	}
	l.drawn = len(lines)
	_, err := io.WriteString(l.out, screen)
	return err
}

// Clear removes the table.
func (l *Live) Clear() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.erase()
}

// Final prints the counters of the whole run.
func (l *Live) Final(s *watch.Snapshot) error {
	_, err := io.WriteString(l.out, "\n"+Status(s))
	return err
}

func (l *Live) screen() (columns, rows int, ok bool) {
	if os.Getenv("TERM") == "dumb" {
		return 0, 0, false
	}
	columns, rows, err := term.GetSize(int(os.Stdout.Fd()))
	return columns, rows, err == nil && columns > 1
}

func (l *Live) eraser() string {
	if l.drawn == 0 {
		return ""
	}
	return fmt.Sprintf("\r\x1b[%dA\x1b[J", l.drawn)
}

func (l *Live) erase() {
	if l.drawn > 0 {
		fmt.Fprint(l.out, l.eraser())
		l.drawn = 0
	}
}
