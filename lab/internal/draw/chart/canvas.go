// Package chart draws SVG for the reports. The style sheet of package page
// gives it its colours and fonts.
package chart

import (
	"fmt"
	"html"
	"html/template"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Color is a class of the page's style sheet.
type Color string

// The colours. They stay apart for readers who confuse red and green.
const (
	Blue   Color = "blue"
	Orange Color = "orange"
	Green  Color = "green"
	Purple Color = "purple"
	Sky    Color = "sky"
	Gold   Color = "gold"
	Pink   Color = "pink"
	Red    Color = "red"
	Grey   Color = "grey"
	Ink    Color = "ink"
)

// Nth is the colour of one of many series.
func Nth(i int) Color {
	cycle := []Color{Blue, Orange, Green, Purple, Sky, Gold, Pink, Grey}
	return cycle[i%len(cycle)]
}

// Point is a place on a Canvas, in pixels from the top left.
type Point struct{ X, Y float64 }

// Toward is the point a share of the way to q.
func (p Point) Toward(q Point, share float64) Point {
	return Point{p.X + (q.X-p.X)*share, p.Y + (q.Y-p.Y)*share}
}

// Canvas builds one SVG picture. It escapes all text that it is given.
type Canvas struct{ b strings.Builder }

// NewCanvas starts a picture. The description is for readers who cannot see it.
func NewCanvas(width, height float64, description string) *Canvas {
	c := &Canvas{}
	fmt.Fprintf(&c.b, `<svg viewBox="0 0 %s %s" role="img" aria-label="%s">`, pixels(width), pixels(height), html.EscapeString(description))
	return c
}

// Path draws polylines. class holds names from the style sheet, and tip shows under the pointer.
func (c *Canvas) Path(class, tip string, lines ...[]Point) {
	var d strings.Builder
	for _, line := range lines {
		last := ""
		for i, p := range line {
			// Inside a level stretch only the ends matter.
			if i > 0 && i < len(line)-1 && pixels(line[i-1].Y) == pixels(p.Y) && pixels(line[i+1].Y) == pixels(p.Y) {
				continue
			}
			switch at := pixels(p.X) + " " + pixels(p.Y); {
			case i == 0:
				d.WriteString("M" + at)
				last = at
			case at != last:
				d.WriteString(" " + at)
				last = at
			}
		}
	}
	if d.Len() > 0 {
		c.shape("path", class, tip, fmt.Sprintf(`d="%s"`, d.String()))
	}
}

// Box draws a rectangle from its top left corner.
func (c *Canvas) Box(class, tip string, at Point, width, height, rounding float64) {
	c.shape("rect", class, tip, fmt.Sprintf(`x="%s" y="%s" width="%s" height="%s" rx="%s"`, pixels(at.X), pixels(at.Y), pixels(width), pixels(height), pixels(rounding)))
}

// Dot draws a circle.
func (c *Canvas) Dot(class, tip string, at Point, radius float64) {
	c.shape("circle", class, tip, fmt.Sprintf(`cx="%s" cy="%s" r="%s"`, pixels(at.X), pixels(at.Y), pixels(radius)))
}

// Text writes from a point on the baseline, or around it with the classes middle and end.
func (c *Canvas) Text(class string, at Point, text string) {
	fmt.Fprintf(&c.b, `<text class="%s" x="%s" y="%s">%s</text>`, html.EscapeString(class), pixels(at.X), pixels(at.Y), html.EscapeString(text))
}

// Label writes bold text on a plate, so that it can be read over lines.
func (c *Canvas) Label(class string, at Point, text string) {
	c.Box("plate", "", Point{at.X - 2, at.Y - 10}, labelWidth(text)+4, 13, 2)
	fmt.Fprintf(&c.b, `<text class="bold middle %s" x="%s" y="%s">%s</text>`, html.EscapeString(class), pixels(at.X+labelWidth(text)/2), pixels(at.Y), html.EscapeString(text))
}

func labelWidth(text string) float64 { return 1.1 * TextWidth(text) }

func (c *Canvas) shape(tag, class, tip, attributes string) {
	if tip == "" {
		fmt.Fprintf(&c.b, `<%s class="%s" %s/>`, tag, html.EscapeString(class), attributes)
		return
	}
	fmt.Fprintf(&c.b, `<%s class="%s" %s><title>%s</title></%[1]s>`, tag, html.EscapeString(class), attributes, html.EscapeString(tip))
}

// HTML is the finished picture.
func (c *Canvas) HTML() template.HTML { return template.HTML(c.b.String() + "</svg>") }

// TextWidth is about how wide Text draws.
func TextWidth(text string) float64 { return 6.3 * float64(utf8.RuneCountInString(text)) }

// Shorten cuts text to some letters.
func Shorten(text string, letters int) string {
	if runes := []rune(text); len(runes) > letters {
		return string(runes[:max(letters-1, 0)]) + "…"
	}
	return text
}

func pixels(x float64) string { return strconv.FormatFloat(math.Round(x*10)/10, 'f', -1, 64) }
