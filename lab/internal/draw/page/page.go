// Package page lays out a report as one HTML file, which has no script and
// loads nothing. Every string that it is given is shown as text.
package page

import (
	_ "embed"
	"html/template"
	"io"
	"slices"
	"strings"

	"rocelab/lab/internal/draw/chart"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/result"
)

var (
	//go:embed page.html
	markup string
	//go:embed page.css
	style string

	templates = template.Must(template.New("page").Funcs(template.FuncMap{
		"style": func() template.CSS { return template.CSS(style) },
	}).Parse(markup))
)

// Block is a finished part of a page: what the functions here return, or a chart's HTML.
// An empty one is left out.
type Block = template.HTML

// Page is a report.
type Page struct {
	// Kind is the verb, and Title names what it worked on.
	Kind, Title string
	// Facts is a line of small print under the title.
	Facts []string
	// Verdict is the outcome in a word or two, and Summary in a sentence. A page may have neither.
	Verdict, Summary string
	Color            chart.Color
	// Notices say why the figures must be read with care.
	Notices  []string
	Stats    []Stat
	Sections []Section
}

// Stat is a headline figure. Color is empty unless it should draw the eye.
type Stat struct {
	Label, Value, Note string
	Color              chart.Color
}

// Section is left out if it has no blocks.
type Section struct {
	Title, Intro string
	Blocks       []Block
}

// Write writes the whole file.
func (p Page) Write(w io.Writer) error {
	p.Sections = slices.DeleteFunc(slices.Clone(p.Sections), func(s Section) bool { return Stack(s.Blocks...) == "" })
	return templates.Execute(w, p)
}

// render cannot fail: the templates are fixed, and a Builder takes every write.
func render[T any](name string, data T) Block {
	var b strings.Builder
	if err := templates.ExecuteTemplate(&b, name, data); err != nil {
		panic(err)
	}
	return Block(b.String())
}

// Stack puts blocks one under another.
func Stack(blocks ...Block) Block {
	var b strings.Builder
	for _, block := range blocks {
		b.WriteString(string(block))
	}
	return Block(b.String())
}

// Columns puts blocks two to a row, which suits charts 560 wide.
func Columns(blocks ...Block) Block { return wrap("columns", blocks) }

// Thirds puts blocks three to a row, which suits charts 368 wide.
func Thirds(blocks ...Block) Block { return wrap("thirds", blocks) }

// WideAndNarrow puts blocks two to a row, which suits charts 700 and 420 wide.
func WideAndNarrow(blocks ...Block) Block { return wrap("uneven", blocks) }

func wrap(class Block, blocks []Block) Block {
	if all := Stack(blocks...); all != "" {
		return `<div class="` + class + `">` + all + "</div>"
	}
	return ""
}

// Heading stands over blocks within a section.
func Heading(text string) Block { return render("heading", text) }

// Text is a paragraph.
func Text(text string) Block { return render("text", text) }

// Code is text with its lines and spaces kept.
func Code(text string) Block { return render("code", text) }

// Folded hides blocks until the reader opens them.
func Folded(summary string, blocks ...Block) Block {
	if Stack(blocks...) == "" {
		return ""
	}
	return render("folded", Section{Title: summary, Blocks: blocks})
}

// Findings lists findings with their fixes.
func Findings(findings []result.Finding) Block {
	const most = 100
	if len(findings) > most {
		return Findings(findings[:most]) + Text("And "+advice.Count(len(findings)-most)+" more; the JSON lists each.")
	} else if len(findings) == 0 {
		return ""
	}
	return render("findings", findings)
}

// Cell is one entry of a Table. With a Color it is drawn as a tag.
type Cell struct {
	Text  string
	Color chart.Color
}

// Cells makes a row of plain text.
func Cells(texts ...string) []Cell {
	row := make([]Cell, len(texts))
	for i, text := range texts {
		row[i].Text = text
	}
	return row
}

// Table is left out if it has no rows.
type Table struct {
	Head []string
	// Align has a letter for each column: l for left, r for right.
	Align string
	Rows  [][]Cell
}

// HTML draws the table.
func (t Table) HTML() Block {
	if len(t.Rows) == 0 {
		return ""
	}
	return render("table", t)
}

// Right reports whether a column is set to the right.
func (t Table) Right(column int) bool { return column < len(t.Align) && t.Align[column] == 'r' }

// Map is a grid of coloured tiles. A tile's Note shows under the pointer.
type Map struct {
	// Down and Across say what the rows and the columns stand for.
	Down, Across  string
	Rows, Columns []string
	Tiles         [][]Stat
}

// HTML draws the map.
func (m Map) HTML() Block { return render("map", m) }

// VerdictColor is the colour of a run's verdict.
func VerdictColor(v result.Verdict) chart.Color {
	switch v {
	case result.Deadlocked:
		return chart.Purple
	case result.Lossy:
		return chart.Red
	case result.PFCBound:
		return chart.Orange
	case result.OverThrottled:
		return chart.Gold
	case result.Healthy:
		return chart.Green
	case result.Uncongested:
		return chart.Sky
	}
	return chart.Grey
}
