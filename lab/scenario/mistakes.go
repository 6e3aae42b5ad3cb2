package scenario

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"rocelab/lab/internal/files/spelling"
)

// place is where something was written: in a file, or in an argument, which has no lines.
type place struct {
	source       string
	line, column int
	// assumed marks a device's default, which a translated file writes but no user did.
	assumed bool
	system  string
}

func (p place) String() string {
	if p.line == 0 {
		return p.source
	}
	return fmt.Sprintf("%s:%d:%d", p.source, p.line, p.column)
}

// placeOf is the place of the first of these values that a user wrote.
func placeOf(values ...*value) place {
	for _, v := range values {
		if v.or().at.source != "" {
			return v.at
		}
	}
	return place{}
}

// mistakes gathers errors, so that one run reports several.
type mistakes struct{ lines []string }

const mostMistakes = 10

func (m *mistakes) add(at place, format string, args ...any) {
	if m.full() {
		return
	}
	line := fmt.Sprintf(format, args...)
	if at.source != "" {
		line = at.String() + ": " + line
	}
	if line = harmless(line); !slices.Contains(m.lines, line) {
		m.lines = append(m.lines, line)
	}
}

func (m *mistakes) any() bool  { return len(m.lines) > 0 }
func (m *mistakes) full() bool { return len(m.lines) > mostMistakes }

func (m *mistakes) err() error {
	if !m.any() {
		return nil
	}
	lines := m.lines
	if m.full() {
		lines = append(lines[:mostMistakes:mostMistakes], "and more")
	}
	return errors.New(strings.Join(lines, "\n"))
}

// harmless keeps a message to one line of text that cannot drive a terminal.
func harmless(line string) string {
	const longest = 800
	var b strings.Builder
	for _, r := range line {
		switch {
		case b.Len() > longest:
			return b.String() + "..."
		case unicode.IsPrint(r):
			b.WriteRune(r)
		default:
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}

// suggest ends a message about an unknown word with the nearest known one,
// or else with the choices.
func suggest(got string, known []string) string {
	const mostShown = 30
	switch best := spelling.Nearest(got, known); {
	case best != "":
		return fmt.Sprintf("; did you mean %q?", best)
	case len(known) == 0:
		return ""
	case len(known) > mostShown:
		return "; the choices are " + strings.Join(known[:mostShown], ", ") + " and more"
	}
	return "; the choices are " + strings.Join(known, ", ")
}
