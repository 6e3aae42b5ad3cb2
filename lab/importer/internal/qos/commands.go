package qos

import (
	"regexp"
	"slices"
	"strings"
)

// Commands is the lines of a switch's command line, without comments, banners
// and descriptions, whose free text may look like a command.
func (f *File) Commands() []Line {
	var lines []Line
	endless := false
	for i := 0; i < len(f.Lines); i++ {
		switch l, first := f.Lines[i], strings.ToLower(f.Lines[i].Words[0]); {
		case first == "banner" && !endless:
			// A banner whose end a filter took must not swallow the rest of the file.
			n := bannerLength(l, f.Lines[i+1:])
			i, endless = i+max(n, 0), n < 0
		case first[0] != '!' && first[0] != '#' && first != "description":
			lines = append(lines, l.Bare())
		}
	}
	return unwrap(lines)
}

// bannerLength counts the lines of a banner after its heading, and is -1 if it has no end.
func bannerLength(heading Line, rest []Line) int {
	ends := func(l Line) bool { return l.Text == "EOF" }
	if text := strings.Join(heading.Words[min(2, len(heading.Words)):], " "); text != "" {
		if strings.Count(text, text[:1]) > 1 {
			return 0
		}
		ends = func(l Line) bool { return strings.Contains(l.Text, text[:1]) }
	}
	if i := slices.IndexFunc(rest, ends); i >= 0 {
		return i + 1
	}
	return -1
}

var curveLine = regexp.MustCompile(`(?i)^(random-detect( ecn| drop)?( drop-precedence \d)?|queue \d action [a-z-]+( all| green| yellow| red)?)` +
	`( ((min|max)(imum)?-)?threshold \d+ ([km]?bytes|segments|packets|cells|(milli|micro)seconds|[mu]s|percent)` +
	`| (max-mark-probability|drop-probability|max-prob|weight) \d+( percent)?| ecn| cap-average)+$`)

// unwrap mends the lines of curves, which are longer than a terminal is wide.
// Their first part often reads as another curve, so it would pass unnoticed.
func unwrap(lines []Line) []Line {
	out := lines[:0]
	for i := 0; i < len(lines); i++ {
		l := lines[i]
		if oneOf(l.Words[0], "random-detect|queue") != "" {
			// A break may fall between words or inside one.
			texts := []string{strings.Join(l.Words, " ")}
			for first, j := i, i+1; j < min(first+3, len(lines)) && lines[j].Prompt == ""; j++ {
				var longer []string
				for _, text := range texts {
					more := strings.Join(lines[j].Words, " ")
					longer = append(longer, text+" "+more, text+more)
				}
				texts = longer
				if whole := slices.IndexFunc(texts, curveLine.MatchString); whole >= 0 {
					l.Text, l.Words, i = texts[whole], strings.Fields(texts[whole]), j
				}
			}
		}
		out = append(out, l)
	}
	return out
}

// Block follows one block of a switch's command line. Indentation ends a block
// only where the block has some, since pasting often loses it.
type Block struct {
	indent         int
	indented, flat bool
}

// Open starts a block at its heading.
func Open(heading Line) Block {
	if heading.paged {
		return Block{}
	}
	return Block{indent: heading.Indent}
}

// Holds reports whether the next line may still belong to the block.
func (b *Block) Holds(l Line) bool {
	switch {
	case l.paged:
	case l.Indent > b.indent:
		b.indented = true
	case b.indented:
		return false
	default:
		b.flat = true
	}
	return true
}

// Indents reports whether a line is surely under the heading, and not under
// some later line.
func (b *Block) Indents(l Line) bool { return l.Indent > b.indent && !b.flat && !l.paged }
