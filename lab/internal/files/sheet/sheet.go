// Package sheet writes and reads the cells of CSV files that people open in a spreadsheet.
package sheet

import (
	"strconv"
	"strings"
)

// special holds what a spreadsheet takes for the start of a formula, and the
// apostrophe that guards against it, so that the guard can be undone.
const special = "=+-@\t\r'"

// Text keeps users' text from being run as a formula.
func Text(s string) string {
	if rest := strings.TrimLeft(s, " "); rest != "" && strings.ContainsRune(special, rune(rest[0])) {
		return "'" + s
	}
	return s
}

// ParseText undoes Text.
func ParseText(cell string) string { return strings.TrimPrefix(cell, "'") }

// Number is exact, and has no exponent.
func Number(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }
