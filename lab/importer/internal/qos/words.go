package qos

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"rocelab/dataplane/units"
)

// Statement is a line being read. A value that is missing or out of range
// fails the Input and reads as the lowest allowed, so it is safe as an index.
type Statement struct {
	Line
	in *Input
	// Args holds what the last successful Is or Take caught.
	Args []string
}

// Statement starts to read a line.
func (in *Input) Statement(l Line) *Statement {
	in.statements++
	return &Statement{Line: l, in: in}
}

// Is matches the whole line against a pattern of words. In it a|b is either
// word, _ catches any one word, and a final ... catches all the rest. Words match
// in any case, and are then spelt as the pattern has them, so that they can be compared.
func (s *Statement) Is(pattern string) bool {
	args, rest, ok := match(s.Words, pattern)
	if ok = ok && len(rest) == 0; ok {
		s.Args = args
		respell(s.Words, pattern)
	}
	return ok
}

// Take matches the start of the line, and removes it from Words.
func (s *Statement) Take(pattern string) bool {
	args, rest, ok := match(s.Words, pattern)
	if ok {
		s.Args, s.Words = args, rest
	}
	return ok
}

// Find returns the last of some lines that matches, as its first argument if it has one.
func (in *Input) Find(lines []Line, pattern string) Value[string] {
	for _, l := range slices.Backward(lines) {
		if s := in.Statement(l); s.Is(pattern) {
			return Of(append(s.Args, "")[0], l.From)
		}
	}
	return Value[string]{}
}

// Rest lists the line as not understood if any of its words are left.
func (s *Statement) Rest() {
	if len(s.Words) > 0 {
		s.in.Unknown(s.Line)
	}
}

func match(words []string, pattern string) (args, rest []string, ok bool) {
	for want := range strings.SplitSeq(pattern, " ") {
		switch {
		case want == "...":
			return append(args, words...), nil, true
		case len(words) == 0:
			return nil, nil, false
		case want == "_":
			args = append(args, words[0])
		case oneOf(words[0], want) == "":
			return nil, nil, false
		}
		words = words[1:]
	}
	return args, words, true
}

func respell(words []string, pattern string) {
	for want := range strings.SplitSeq(pattern, " ") {
		if want == "..." {
			return
		} else if want != "_" {
			words[0] = oneOf(words[0], want)
		}
		words = words[1:]
	}
}

// oneOf is the choice that a word is, or empty.
func oneOf(word, choices string) string {
	for choice := range strings.SplitSeq(choices, "|") {
		if strings.EqualFold(word, choice) {
			return choice
		}
	}
	return ""
}

// Has reports whether a keyword is among the words that are left.
func (s *Statement) Has(keyword string) bool {
	return slices.ContainsFunc(s.Words, func(word string) bool { return strings.EqualFold(word, keyword) })
}

// Name is an argument and its line.
func (s *Statement) Name(arg int) Value[string] { return Of(s.Args[arg], s.From) }

// Int reads an argument.
func (s *Statement) Int(arg, low, high int) int { return s.in.Int(s.Name(arg), low, high) }

// Percent reads an argument from 0 to 100.
func (s *Statement) Percent(arg int) Value[int] { return Of(s.Int(arg, 0, 100), s.From) }

// Bytes reads an argument that counts bytes.
func (s *Statement) Bytes(arg int) Value[units.Bytes] { return s.in.Bytes(s.Name(arg)) }

// List reads arguments such as 3,4 or 24-31.
func (s *Statement) List(args []string, high int) []int {
	return s.in.List(Of(strings.Join(args, ","), s.From), high)
}

// Depth reads the two arguments of a depth such as 300 kbytes.
func (s *Statement) Depth() Value[Depth] {
	n := s.Int(0, 0, 1<<30)
	var d Depth
	switch unit := strings.ToLower(s.Args[1]); unit {
	case "bytes":
		d.Bytes = units.Bytes(n)
	case "kbytes":
		d.Bytes = units.Bytes(n) * units.KB
	case "mbytes":
		d.Bytes = units.Bytes(n) * units.MB
	case "segments", "packets", "cells":
		d.Segments = n
	case "milliseconds", "ms":
		d.Drain = units.Time(n) * units.Millisecond
	case "microseconds", "us":
		d.Drain = units.Time(n) * units.Microsecond
	case "percent":
		d.Percent = s.Int(0, 0, 100)
	default:
		s.in.Fail(s.From, "%.20q is not a unit of depth: want bytes, kbytes, mbytes, segments, milliseconds, microseconds or percent", unit)
	}
	return Of(d, s.From.With("%d %s", n, s.Args[1]))
}

// Int reads a whole number within bounds.
func (in *Input) Int(v Value[string], low, high int) int {
	n, err := strconv.Atoi(v.V)
	if err != nil || n < low || n > high {
		in.Fail(v.From, "%.20q is not a whole number from %d to %d", v.V, low, high)
		return low
	}
	return n
}

// Bytes reads a count of bytes, if there is one.
func (in *Input) Bytes(v Value[string]) Value[units.Bytes] {
	if !v.Said() {
		return Value[units.Bytes]{}
	}
	return Of(units.Bytes(in.Int(v, 0, 1<<40)), v.From)
}

// Millis reads a count of milliseconds.
func (in *Input) Millis(v Value[string]) Value[units.Time] {
	return Of(units.Time(in.Int(v, 1, 3_600_000))*units.Millisecond, v.From)
}

// List reads numbers and ranges, such as 0-2,5.
func (in *Input) List(v Value[string], high int) []int {
	var list []int
	for _, part := range strings.FieldsFunc(v.V, func(r rune) bool { return r == ',' || r == ' ' }) {
		if dscp, ok := DSCPName(part); ok && high == 63 {
			part = strconv.Itoa(dscp)
		}
		first, last, isRange := strings.Cut(part, "-")
		if !isRange {
			last = first
		}
		low := in.Int(Of(first, v.From), 0, high)
		for n, end := low, in.Int(Of(last, v.From), low, high); n <= end; n++ {
			if !slices.Contains(list, n) {
				list = append(list, n)
			}
		}
	}
	return list
}

// DSCPName reads the names of RFC 2474, 2597 and 3246.
func DSCPName(name string) (int, bool) {
	switch name = strings.ToLower(name); {
	case name == "be" || name == "default":
		return 0, true
	case name == "ef":
		return 46, true
	case len(name) == 3 && name[:2] == "cs" && name[2]-'0' < 8:
		return 8 * int(name[2]-'0'), true
	case len(name) == 4 && name[:2] == "af" && name[2]-'1' < 4 && name[3]-'1' < 3:
		return 8*int(name[2]-'0') + 2*int(name[3]-'0'), true
	}
	return 0, false
}

var speed = regexp.MustCompile(`(?i)^(\d{1,7})(g?)(?:full|-full|-\d+)?$`)

// Speed reads a port's speed such as 100000 (in Mb/s), 100G, 200g-4 or
// 40gfull. Anything else, such as auto, says nothing.
func Speed(v Value[string]) Value[units.Rate] {
	m := speed.FindStringSubmatch(v.V)
	if m == nil {
		return Value[units.Rate]{}
	}
	n, _ := strconv.Atoi(m[1])
	if m[2] != "" {
		n *= 1000
	}
	if n == 0 || n > 10_000_000 {
		return Value[units.Rate]{}
	}
	return Of(units.Rate(n)*units.Mbps, v.From)
}

// Some lists the first few names, and counts the others.
func Some(names []string) string {
	const shown = 6
	switch {
	case len(names) == 0:
		return "none"
	case len(names) > shown+1:
		return fmt.Sprintf("%.400s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return fmt.Sprintf("%.400s", strings.Join(names, ", "))
}

// RandomDetect reads what is left of the random-detect line that EOS and NX-OS
// share.
func (s *Statement) RandomDetect(p *Port, system string) *Curve {
	c := &Curve{Percent: Of(100, Default(system).With("the line gives no probability"))}
	for {
		switch {
		case s.Take("minimum-threshold _ _"):
			c.Min = s.Depth()
		case s.Take("maximum-threshold _ _"):
			c.Max = s.Depth()
		case s.Take("max-mark-probability|drop-probability _"):
			c.Percent = s.Percent(0)
		case s.Take("weight _"):
			c.Averaging += " weight " + s.Args[0]
			if weight := s.Int(0, 0, 15); weight != 0 {
				p.Note(s.From, "weight %d averages the queue's depth; rocelab uses the depth at each instant, so it reacts to bursts sooner than this switch", weight)
			}
		case s.Take("cap-average"):
			c.Averaging += " cap-average"
		case s.Take("ecn"):
		default:
			s.Rest()
			if !c.Min.Said() || !c.Max.Said() {
				c.Lacks = s.From.Say("this random-detect line does not give both thresholds, and the platform's own are not known: write minimum-threshold and maximum-threshold into it")
			}
			return c
		}
	}
}
