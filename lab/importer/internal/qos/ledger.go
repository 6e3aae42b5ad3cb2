package qos

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The ledger keeps a QoS line from vanishing. A reader claims each one that it
// meets. A claim is used if a value of the scenario comes from it, or came
// through it, as through a heading or a binding. Every other claim is listed,
// so a reader that forgets a line cannot hide it.

// Spot is a statement's place in a file.
type Spot struct {
	File       string
	Line, Item int
}

// Spot is the statement that s points at.
func (s Source) Spot() Spot { return Spot{s.File, s.Line, s.Item} }

// Trail records the statements that count without giving a value of their own.
type Trail struct{ via map[Spot][]Spot }

// Through records that if from is used, so are the others.
func (t *Trail) Through(from Source, others ...Source) {
	if from.Line > 0 {
		t.link(from.Spot(), others)
	}
}

// Keep records that statements are used.
func (t *Trail) Keep(used ...Source) { t.link(Spot{}, used) }

func (t *Trail) link(from Spot, others []Source) {
	if t.via == nil {
		t.via = map[Spot][]Spot{}
	}
	for _, other := range others {
		if other.Line > 0 {
			t.via[from] = append(t.via[from], other.Spot())
		}
	}
}

// Claim records a QoS statement.
func (in *Input) Claim(from Source) { in.ClaimIn("", from) }

// ClaimIn records a QoS statement of a table, whose name helps to find it in a long file.
func (in *Input) ClaimIn(table string, from Source) {
	if in.claims == nil {
		in.claims = map[Spot]string{}
	}
	if from.Line > 0 {
		in.claims[from.Spot()] = table
	}
}

// Under claims a statement and its heading, which is used if the statement is.
func (in *Input) Under(heading, from Source) {
	in.Claim(heading)
	in.Claim(from)
	in.Through(from, heading)
}

// Ledger gathers the claims of all the devices of one import.
type Ledger struct {
	claims map[Spot]string
	// usedBefore holds what would be used without the files that come after it.
	used, usedBefore map[Spot]bool
}

// Add enters a device's claims.
func (g *Ledger) Add(in *Input) {
	if g.claims == nil {
		g.claims, g.used, g.usedBefore = map[Spot]string{}, map[Spot]bool{}, map[Spot]bool{}
	}
	for spot, table := range in.claims {
		g.claims[spot] = table
	}
}

// Use enters the sources of a port's values, and all that they came through.
func (g *Ledger) Use(in *Input, p *Port, sources []Source) { follow(g.used, in, p, sources) }

// UsedBefore is Use for a reading of the first files alone.
func (g *Ledger) UsedBefore(in *Input, p *Port, sources []Source) {
	follow(g.usedBefore, in, p, sources)
}

func follow(used map[Spot]bool, in *Input, p *Port, sources []Source) {
	todo, seen := []Spot{{}}, map[Spot]bool{}
	for _, from := range sources {
		todo = append(todo, from.Spot())
	}
	for len(todo) > 0 {
		spot := todo[len(todo)-1]
		if todo = todo[:len(todo)-1]; !seen[spot] {
			seen[spot], used[spot] = true, true
			todo = append(append(todo, p.via[spot]...), in.via[spot]...)
		}
	}
}

// fate is what became of a line.
type fate struct{ what, table string }

const (
	unused     = "not used"
	partlyUsed = "used only in part"
	changed    = "changed by a later file"
	unread     = "not understood"
)

var (
	aboutQoS = regexp.MustCompile(`(?i)(^|[^a-z])(qos|pfc|ecn|dscp|w?red-profile|wred|dcbx?|dcqcn|cnp|roce|ets|cos|tclass|tos|cc|num_of_tc|` +
		`flow-?control|random-detect|traffic[-_]class|congestion|no-drop|lossless|headroom|mmu|buffer-(boost|profile))([^a-z]|$)`)
	// saysNothing matches comments, free text, headings and the commands that only print.
	saysNothing = regexp.MustCompile(`(?i)^([!#*]|/\*|(set .* )?description |(nv |net |do |run )?sho?w? |(cat|grep|cd|ls|ssh|edit) |\[edit|mlnx_qos -i ?\S+$|(dcb|nicc|bnxtqos|m\w+config).*[ -](show|dump|get\w*|q|query)\b)|[{:]$`)
)

// Left lists the QoS lines of a file that are neither used nor among those named.
func (g *Ledger) Left(f *File, named map[string]bool) []string {
	type tally struct {
		used, unused, changed bool
		table                 string
	}
	lines := map[int]tally{}
	anyUsed := false
	for spot, table := range g.claims {
		if t := lines[spot.Line]; spot.File == f.Name {
			switch {
			case g.used[spot]:
				t.used, anyUsed = true, true
			case g.usedBefore[spot]:
				t.changed, anyUsed = true, true
			default:
				t.unused, t.table = true, max(t.table, table)
			}
			lines[spot.Line] = t
		}
	}
	var fates []fate
	runs, held := map[fate]*Runs{}, map[fate][]Line{}
	var before fate
	for _, l := range f.Lines {
		var is fate
		switch t, claimed := lines[l.From.Line]; {
		case named[l.From.Place()]:
		case t.unused && (t.used || t.changed):
			is = fate{partlyUsed, t.table}
		case t.unused:
			is = fate{unused, t.table}
		case t.changed:
			is.what = changed
		case claimed:
		case aboutQoS.MatchString(l.Text) && !saysNothing.MatchString(l.Text):
			is.what = unread
		default:
			continue
		}
		if is.what != "" {
			if runs[is] == nil {
				fates, runs[is] = append(fates, is), new(Runs)
			}
			runs[is].Add(l.From.Line, is == before)
			held[is] = append(held[is], l)
		}
		before = is
	}
	var warnings []string
	if !anyUsed {
		warnings = append(warnings, f.Name+": no setting in this file is used")
	}
	for _, is := range fates {
		const mostQuoted = 4
		switch {
		case is.table != "":
			warnings = append(warnings, fmt.Sprintf("%s:%v: %s, in %.60s%s", f.Name, runs[is], is.what, is.table, fields(held[is])))
		case is.what == unread:
			// No reader vouches that this is QoS, so its text stays in the file.
			warnings = append(warnings, fmt.Sprintf("%s:%v: %s, though it may be about QoS", f.Name, runs[is], is.what))
		case is.what == changed, len(held[is]) > mostQuoted:
			warnings = append(warnings, fmt.Sprintf("%s:%v: %s", f.Name, runs[is], is.what))
		default:
			for _, l := range held[is] {
				warnings = append(warnings, l.From.Say("%s: %s", is.what, quote(l.Bare().Text)))
			}
		}
	}
	return warnings
}

var jsonField = regexp.MustCompile(`^"([a-z]\w*)" ?: ?["\d]`)

// fields names the fields that lines of a table hold.
func fields(lines []Line) string {
	var names Table[bool]
	for _, l := range lines {
		if m := jsonField.FindStringSubmatch(l.Text); m != nil {
			names.At(m[1])
		}
	}
	if names.Names == nil {
		return ""
	}
	return " (" + Some(names.Names) + ")"
}

// Runs is a list of line numbers, such as 3,7-9.
type Runs [][2]int

// Add appends a line, as the new end of the last run if it follows that.
func (r *Runs) Add(line int, follows bool) {
	if last := len(*r) - 1; last >= 0 && (follows || (*r)[last][1] == line-1) {
		(*r)[last][1] = line
	} else {
		*r = append(*r, [2]int{line, line})
	}
}

func (r *Runs) String() string {
	var parts []string
	for _, run := range *r {
		part := strconv.Itoa(run[0])
		if run[1] != run[0] {
			part += "-" + strconv.Itoa(run[1])
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ",")
}

// Text is the line that a source points at, as its file has it.
func (in *Input) Text(from Source) string {
	for _, f := range in.Files {
		if i, ok := slices.BinarySearchFunc(f.Lines, from.Line, func(l Line, n int) int { return cmp.Compare(l.From.Line, n) }); ok && f.Name == from.File {
			return f.Lines[i].Text
		}
	}
	return ""
}
