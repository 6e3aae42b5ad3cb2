package chart

import (
	"cmp"
	"fmt"
	"html"
	"html/template"
	"math"
	"slices"
	"strings"
)

// Style is how a Series is drawn.
type Style int

// The styles. With Steps and Area, X holds the edges of the intervals, so it has one more value than Y.
const (
	Line Style = iota
	Steps
	Area
	Dots
)

// Series is one line or set of dots. A NaN in Y leaves a gap.
type Series struct {
	// Name goes in the legend, unless it is empty.
	Name  string
	X, Y  []float64
	Style Style
	Color Color
	// Faint draws a thin line, or an area with no edge.
	Faint, Dashed bool
	// Low and High, if set, draw an interval through each of Dots.
	Low, High []float64
}

// Rule is a labelled line across a Chart.
type Rule struct {
	At    float64
	Label string
	Color Color
	// Under puts a level's label below it, for one that the data rides on.
	Under bool
}

// Chart is a plot with its title and legend. Charts of one Width and X range line up.
type Chart struct {
	// Note follows the title in lighter type.
	Title, Note string
	X, Y        Axis
	Series      []Series
	// Levels are values of Y, and Marks of X. They do not stretch an axis: a
	// level above the range is named at the top.
	Levels, Marks []Rule
	// ShadeTo shades X from its start to this value.
	ShadeTo float64
	// Empty is written across a chart whose values are all zero.
	Empty string
	// Width and Height are in pixels, where the page is 1140 wide; they default to 560 and 240.
	Width, Height float64
}

const (
	left, right, top, bottom = 62.0, 22.0, 8.0, 22.0
	lineHeight               = 13.0
	mostInLegend             = 8
)

// HTML draws the chart.
func (c Chart) HTML() template.HTML {
	width, height := cmp.Or(c.Width, 560), cmp.Or(c.Height, 240)
	var xs, ys []float64
	for _, s := range c.Series {
		xs, ys = append(xs, s.X...), append(append(ys, s.Y...), s.High...)
	}
	floor := height - bottom
	if c.X.Label != "" {
		floor -= lineHeight + 3
	}
	p := plot{Canvas: NewCanvas(width, height, c.Title), x: c.X.fit(xs, left, width-right, 75), y: c.Y.fit(ys, floor, top, 22)}
	if c.ShadeTo > max(p.x.Min, 0) {
		p.Box("shade", "", Point{left, top}, p.x.at(c.ShadeTo)-left, floor-top, 0)
	}
	if c.Empty != "" && !slices.ContainsFunc(ys, func(y float64) bool { return y > 0 }) {
		p.y.ticks, c.Series = []float64{p.y.Min}, nil
		p.Text("middle soft", Point{(left + width - right) / 2, (top+floor)/2 + 4}, c.Empty)
	}
	p.grid()
	for _, s := range c.Series {
		p.series(s)
	}
	p.marks(c.Marks)
	p.levels(c.Levels)
	var entries []Key
	for _, s := range c.Series {
		entries = append(entries, Key{s.Name, s.Color, s.Faint && s.Style == Area})
	}
	return Figure(c.Title, c.Note, entries, p.HTML())
}

// Key is an entry of a legend.
type Key struct {
	Name  string
	Color Color
	Faint bool
}

// Figure puts a title and a legend over a picture.
func Figure(title, note string, legend []Key, picture template.HTML) template.HTML {
	var b strings.Builder
	fmt.Fprintf(&b, `<figure><figcaption><b>%s</b> <span class="soft">%s</span><span class="legend">`, html.EscapeString(title), html.EscapeString(note))
	legend = slices.DeleteFunc(slices.Clone(legend), func(k Key) bool { return k.Name == "" })
	if len(legend) <= mostInLegend {
		for _, k := range legend {
			fmt.Fprintf(&b, `<span><i class="%s"></i>%s</span>`, html.EscapeString(classes(k.Color, k.Faint, false)), html.EscapeString(Shorten(k.Name, 40)))
		}
	}
	return template.HTML(b.String()+"</span></figcaption>") + picture + "</figure>"
}

func classes(c Color, faint, dashed bool) string {
	class := string(cmp.Or(c, Blue))
	if faint {
		class += " faint"
	}
	if dashed {
		class += " dashed"
	}
	return class
}

type plot struct {
	*Canvas
	x, y scale
}

func (p plot) grid() {
	var lines [][]Point
	for _, tick := range p.y.ticks {
		y := p.y.at(tick)
		lines = append(lines, []Point{{p.x.from, y}, {p.x.to, y}})
		p.Text("end soft", Point{p.x.from - 6, y + 4}, p.y.Unit.format(tick, 5))
	}
	for _, tick := range p.x.ticks {
		x := p.x.at(tick)
		lines = append(lines, []Point{{x, p.y.to}, {x, p.y.from + 4}})
		p.Text("middle soft", Point{x, p.y.from + 16}, p.x.name(tick))
	}
	p.Path("grid", "", lines...)
	p.Path("axis", "", []Point{{p.x.from, p.y.from}, {p.x.to, p.y.from}})
	if p.x.Label != "" {
		p.Text("middle soft", Point{(p.x.from + p.x.to) / 2, p.y.from + 20 + lineHeight}, p.x.Label)
	}
}

func (p plot) series(s Series) {
	class := classes(s.Color, s.Faint, s.Dashed)
	if s.Style == Dots {
		p.dots(s, class)
		return
	}
	lines := [][]Point{nil}
	for i, v := range s.Y {
		line := &lines[len(lines)-1]
		switch {
		case !finite(v) || !finite(s.X[i]):
			if len(*line) > 0 {
				lines = append(lines, nil)
			}
		case s.Style == Line:
			*line = append(*line, Point{p.x.at(s.X[i]), p.y.at(v)})
		default:
			*line = append(*line, Point{p.x.at(s.X[i]), p.y.at(v)}, Point{p.x.at(s.X[i+1]), p.y.at(v)})
		}
	}
	if s.Style == Area {
		var shapes [][]Point
		for _, line := range lines {
			if len(line) > 0 {
				shapes = append(shapes, slices.Concat([]Point{{line[0].X, p.y.from}}, line, []Point{{line[len(line)-1].X, p.y.from}}))
			}
		}
		if p.Path("area "+class, s.Name, shapes...); s.Faint {
			return
		}
	}
	if slices.ContainsFunc(s.Y, func(v float64) bool { return v > p.y.Max }) {
		lines = p.leaveTop(lines)
	}
	p.Path("line "+class, s.Name, lines...)
}

// leaveTop breaks lines where they are off the scale, since they would look like a plateau.
func (p plot) leaveTop(lines [][]Point) (broken [][]Point) {
	for _, line := range lines {
		start := 0
		for i := 1; i < len(line); i++ {
			if line[i].Y == p.y.to && line[i-1].Y == p.y.to {
				if i-start > 1 {
					broken = append(broken, line[start:i])
				}
				start = i
			}
		}
		broken = append(broken, line[start:])
	}
	return broken
}

func (p plot) dots(s Series, class string) {
	for i, v := range s.Y {
		if !finite(v) || !finite(s.X[i]) {
			continue
		}
		x := p.x.at(s.X[i])
		if s.Low != nil && finite(s.Low[i]) && finite(s.High[i]) {
			p.Path("line "+class, "", []Point{{x, p.y.at(s.Low[i])}, {x, p.y.at(s.High[i])}})
		}
		p.Dot("solid "+class, p.x.tip(s.X[i])+": "+p.y.Unit.Format(v), Point{x, p.y.at(v)}, 3)
	}
}

// marks draws upright rules. A label that would cover another drops a line.
func (p plot) marks(rules []Rule) {
	var ends []float64
	for _, r := range slices.SortedStableFunc(slices.Values(rules), func(a, b Rule) int { return cmp.Compare(a.At, b.At) }) {
		if !(r.At >= p.x.Min && r.At <= p.x.Max) {
			continue
		}
		x, class := p.x.at(r.At), classes(cmp.Or(r.Color, Grey), false, false)
		p.Path("rule "+class, r.Label, []Point{{x, p.y.to}, {x, p.y.from}})
		if x += 4; x+labelWidth(r.Label) > p.x.to {
			x -= labelWidth(r.Label) + 8
		}
		row := slices.IndexFunc(ends, func(end float64) bool { return end < x })
		if row < 0 {
			row, ends = len(ends), append(ends, 0)
		}
		if y := p.y.to + 11 + lineHeight*float64(row); r.Label != "" && y < p.y.from {
			ends[row] = x + labelWidth(r.Label)
			p.Label(class, Point{x, y}, r.Label)
		}
	}
}

// levels draws level rules, with labels at the right. One that would cover another moves left.
func (p plot) levels(rules []Rule) {
	type span struct{ y, from float64 }
	var taken []span
	for _, r := range slices.SortedStableFunc(slices.Values(rules), func(a, b Rule) int { return cmp.Compare(b.At, a.At) }) {
		if !finite(r.At) || r.At < p.y.Min {
			continue
		}
		class, at := classes(cmp.Or(r.Color, Grey), false, false), Point{p.x.to - 3, p.y.at(r.At) - 5}
		if r.At > p.y.Max {
			r.Label = "↑ " + r.Label
		} else {
			p.Path("rule "+class, r.Label, []Point{{p.x.from, at.Y + 5}, {p.x.to, at.Y + 5}})
		}
		if at.Y < p.y.to+6 || r.Under && at.Y+2*lineHeight < p.y.from {
			at.Y += 17
		}
		for tries := 0; tries < len(rules); tries++ {
			for _, t := range taken {
				if math.Abs(t.y-at.Y) < lineHeight-1 {
					at.X = min(at.X, t.from-8)
				}
			}
			if at.X-labelWidth(r.Label) >= p.x.from {
				break
			}
			at = Point{p.x.to - 3, at.Y + lineHeight}
		}
		taken = append(taken, span{at.Y, at.X - labelWidth(r.Label)})
		p.Label(class, Point{at.X - labelWidth(r.Label), at.Y}, r.Label)
	}
}
