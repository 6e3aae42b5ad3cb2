package qos

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"rocelab/lab/internal/files/textfile"
)

// File is a text with its pager marks and prompts taken out.
type File struct {
	Name string
	// Lines leaves out the blank ones, and Markdown's fences.
	Lines []Line
}

// Line is a line of a file, or a statement put together from several.
type Line struct {
	From   Source
	Text   string
	Words  []string
	Indent int
	// Prompt is what stood before a typed command, such as switch(config)#.
	Prompt string
	// paged is set where a pager's mark has spoiled the indentation.
	paged bool
}

var (
	// In turn: user@host:~$, [user@host dir]#, switch(config-if)#, and a bare $.
	prompt = regexp.MustCompile(`^\s*(?:[\w.-]+@[\w.:~/-]+ ?[$#>%]|\[[\w.-]+@[^\]]*\][$#]|[A-Za-z][\w.-]* ?(?:\([^()]*\))?[#>]|\$ )\s*`)
	// numbered is a heading such as Broadcom's APP#0:, which looks like a prompt.
	numbered = regexp.MustCompile(`^\s*\w+#\d+:\s*$`)
)

// NewFile splits decoded text into lines.
func NewFile(name, text string) *File {
	f := &File{Name: Printable(name)}
	number := 0
	for raw := range strings.SplitSeq(text, "\n") {
		number++
		l := Line{From: Source{File: f.Name, Line: number}}
		raw, l.paged = textfile.FromTerminal(raw)
		if strings.ContainsAny(raw, "$#>%") && !numbered.MatchString(raw) {
			l.Prompt = prompt.FindString(raw)
		}
		raw = Printable(raw[len(l.Prompt):])
		l.Text = strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(raw), "sudo "))
		l.Indent = len(raw) - len(strings.TrimLeft(raw, " "))
		if l.Words = strings.Fields(l.Text); len(l.Words) > 0 && !strings.HasPrefix(l.Text, "```") {
			f.Lines = append(f.Lines, l)
		}
	}
	return f
}

// Bare is the line with single spaces, and without the remark that a template or a guide puts at its end.
func (l Line) Bare() Line {
	if i := slices.IndexFunc(l.Words[1:], func(word string) bool { return word[0] == '!' || word[0] == '#' }); i >= 0 {
		l.Words = l.Words[:1+i]
	}
	l.Text = strings.Join(l.Words, " ")
	return l
}

// Printable keeps a user's text from steering a terminal or ending a comment.
func Printable(s string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case !unicode.IsPrint(r):
			return -1
		}
		return r
	}, s)
}

// Count is how many lines match.
func (f *File) Count(sign *regexp.Regexp) int {
	n := 0
	for _, l := range f.Lines {
		if sign.MatchString(l.Text) {
			n++
		}
	}
	return n
}

// Text puts lines together again, each under its own number and indented as it was.
func Text(lines []Line) string {
	var b strings.Builder
	at := 1
	for _, l := range lines {
		b.WriteString(strings.Repeat("\n", l.From.Line-at))
		b.WriteString(strings.Repeat(" ", l.Indent))
		b.WriteString(l.Text)
		at = l.From.Line
	}
	return b.String()
}
