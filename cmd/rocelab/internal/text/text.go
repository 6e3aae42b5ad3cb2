// Package text lays results out for a terminal.
package text

import (
	"fmt"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"rocelab/dataplane/units"
	"rocelab/lab/result"
)

// width is that of prose: the terminal's, where that is narrow.
var width = func() int {
	if columns, _, err := term.GetSize(int(os.Stdout.Fd())); err == nil && columns >= 40 {
		return min(columns, 100)
	}
	return 100
}()

// Safe replaces what a terminal would act on, so that users' text stays text.
func Safe(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return utf8.RuneError
		}
		return r
	}, s)
}

// SafeLines is Safe for a message that may have several lines, indented or not.
func SafeLines(s string) string {
	lines := strings.Split(strings.ReplaceAll(s, "\t", "  "), "\n")
	for i := range lines {
		lines[i] = Safe(lines[i])
	}
	return strings.Join(lines, "\n")
}

// Wrap breaks prose into lines that each begin with indent.
func Wrap(prose, indent string) string { return hang(prose, indent, indent) }

func hang(prose, first, rest string) string {
	var b strings.Builder
	line, empty := first, true
	for word := range strings.FieldsSeq(prose) {
		if !empty && utf8.RuneCountInString(line+word) >= width {
			b.WriteString(line + "\n")
			line, empty = rest, true
		}
		if !empty {
			line += " "
		}
		line, empty = line+Safe(word), false
	}
	return b.String() + line
}

// Table lines up cells. Each letter of align sets a column to the left (l) or the right (r).
func Table(indent, align string, rows [][]string) string {
	widths := make([]int, len(align))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	var b strings.Builder
	for _, row := range rows {
		line := indent
		for i, cell := range row {
			if pad := strings.Repeat(" ", widths[i]-utf8.RuneCountInString(cell)); align[i] == 'r' {
				line += pad + Safe(cell) + "  "
			} else {
				line += Safe(cell) + pad + "  "
			}
		}
		b.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return b.String()
}

// Count writes a number with commas.
func Count[N ~int | ~int64 | ~uint64](n N) string {
	return message.NewPrinter(language.English).Sprintf("%d", n)
}

// Percent writes a share to a tenth of a point.
func Percent(p units.Probability) string { return fmt.Sprintf("%.1f%%", 100*float64(p)) }

// Findings lists findings with their fixes.
func Findings(findings []result.Finding) string {
	var b strings.Builder
	fixed := map[string]string{}
	for _, f := range findings {
		if code, ok := fixed[f.Fix]; ok && strings.Contains(f.Fix, "--set ") {
			f.Fix = "as for " + code
		} else {
			fixed[f.Fix] = f.Code
		}
		b.WriteString(hang(fmt.Sprintf("%s %s: %s", f.Severity, f.Code, f.Message), "  ", "      ") + "\n")
		// Flags are never wrapped, so that they can be pasted.
		switch words, flags, ok := strings.Cut(f.Fix, "--set "); {
		case ok && (words == "" || len(f.Fix) < width-len("      fix: ")):
			b.WriteString("      fix: " + Safe(f.Fix) + "\n")
		case ok:
			b.WriteString(hang("fix: "+words, "      ", "           ") + "\n           --set " + Safe(flags) + "\n")
		case f.Fix != "":
			b.WriteString(hang("fix: "+f.Fix, "      ", "           ") + "\n")
		}
	}
	return b.String()
}

// or is what format makes of a value, or a dash where there is none.
func or[T any](value *T, format func(T) string) string {
	if value == nil {
		return "-"
	}
	return format(*value)
}

func nanos(n result.Nanos) string { return n.Time().Approx() }
