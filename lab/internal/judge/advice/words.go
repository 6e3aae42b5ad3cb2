// Package advice words findings: short lists of names, and fixes that can be
// pasted after a command.
package advice

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"rocelab/dataplane/units"
)

// mostRuns is how many names or ranges a list spells out.
const mostRuns = 4

// List writes names in ranges, as in "s1:h1..h4, s1:h7 and 12 more".
func List(names []string) string {
	var parts []string
	left := len(names)
	for _, r := range runs(names) {
		if len(parts) == mostRuns {
			parts = append(parts, Count(left)+" more")
			break
		}
		parts, left = append(parts, r.text), left-r.names
	}
	return Join(parts)
}

// Join writes "a, b and c".
func Join(parts []string) string {
	if last := len(parts) - 1; last > 0 {
		return strings.Join(parts[:last], ", ") + " and " + parts[last]
	}
	return strings.Join(parts, "")
}

// Either writes "a, b or c".
func Either[S ~string](choices []S) (text string) {
	for i, choice := range choices {
		switch {
		case i == 0:
		case i == len(choices)-1:
			text += " or "
		default:
			text += ", "
		}
		text += string(choice)
	}
	return text
}

type run struct {
	text  string
	names int
}

// runs folds neighbours that count up, such as h1, h2 and h3.
func runs(names []string) (out []run) {
	for len(names) > 0 {
		stem := strings.TrimRight(names[0], "0123456789")
		n, r := 1, run{names[0], 1}
		if first, err := strconv.Atoi(names[0][len(stem):]); err == nil && stem+strconv.Itoa(first) == names[0] && !strings.Contains(stem, "/") {
			for n < len(names) && names[n] == stem+strconv.Itoa(first+n) {
				n++
			}
		}
		if last := names[n-1]; n > 1 {
			r = run{names[0] + ".." + last[strings.LastIndex(last, ":")+1:], n}
		}
		out, names = append(out, r), names[n:]
	}
	return out
}

// Count writes a number with commas.
func Count[N ~int | ~int64 | ~uint64](n N) string {
	return message.NewPrinter(language.English).Sprintf("%d", n)
}

// Some writes "1 port" or "1,024 ports".
func Some[N ~int | ~int64 | ~uint64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Count(n) + " " + noun
}

// Depth writes a depth with the time that a port takes to drain it.
func Depth(n units.Bytes, rate units.Rate) string {
	return fmt.Sprintf("%s (%s)", n.Approx(), rate.TimeFor(n).Approx())
}

// Metres is the cable that has this delay, at 5 ns a metre.
func Metres(delay units.Time) float64 { return float64(delay) / float64(5*units.Nanosecond) }

// Length writes a cable's length, rounded down.
func Length(delay units.Time) string {
	if m := math.Floor(Metres(delay)); m < 10_000 {
		return Count(int(m)) + " m"
	}
	return Count(int(Metres(delay)/1000)) + " km"
}

// Down rounds down to two digits, as one would type a setting.
func Down[N ~int64](n N) N {
	step := N(1)
	for n/step >= 100 {
		step *= 10
	}
	return n / step * step
}

// Up rounds up to two digits.
func Up[N ~int64](n N) N {
	step := N(1)
	for n/step >= 100 {
		step *= 10
	}
	return (n + step - 1) / step * step
}

// Ring writes a cycle of ports, back to its first.
func Ring(names []string) string { return strings.Join(names, " -> ") + " -> " + names[0] }
