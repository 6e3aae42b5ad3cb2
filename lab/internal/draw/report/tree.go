package report

import (
	"cmp"
	"fmt"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/draw/chart"
	"rocelab/lab/internal/draw/page"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/result"
)

const (
	mostTrees, mostChildren, mostTreeRows = 5, 4, 10
	mostHops                              = 16
	rowHeight, twigWidth                  = 28.0, 190.0
)

func (r run) pauseTrees() page.Section {
	section := page.Section{Title: "How the pauses spread", Intro: "Each port was paused because of the one on its left. A victim is held up by these pauses, though it never crosses the place where they began."}
	var drawn []page.Block
	for _, tree := range r.PauseTrees[:min(len(r.PauseTrees), mostTrees)] {
		victims := page.Table{Head: []string{plural(tree.VictimCount, "victim", "victims"), "From", "To", "Held up at", "Goodput"}, Align: "llllr"}
		for _, v := range tree.Victims {
			victims.Rows = append(victims.Rows, page.Cells(v.Name, v.From, v.To, v.At, or(v.Goodput, units.Rate.Approx)))
		}
		drawn = append(drawn, r.drawTree(&tree)+firstRows(victims, "victims"))
	}
	if len(r.PauseTrees) > mostTrees {
		drawn = append(drawn, page.Text("The smallest are left out; result.json has each."))
	}
	if len(drawn) > 0 {
		section.Blocks = []page.Block{drawn[0], page.Folded(plural(len(r.PauseTrees)-1, "more tree", "more trees"), drawn[1:]...)}
	}
	return section
}

// twig is a box of a drawn tree. One with no link counts what was left out.
type twig struct {
	link       *result.PauseLink
	more       int
	depth, row int
	// parent is the row of the box to its left.
	parent int
}

// twigs lays a tree out with each port's first child beside it, the largest branches first.
func twigs(tree *result.PauseTree) (all []twig, rows int) {
	children, seen := map[string][]*result.PauseLink{}, map[*result.PauseLink]bool{}
	for i := range tree.Links {
		l := &tree.Links[i]
		parent := l.Behind
		if l.Hops <= 1 {
			parent = ""
		}
		children[parent] = append(children[parent], l)
	}
	var grow func(port string, depth int)
	grow = func(port string, depth int) {
		parent := rows
		own := sorted(children[port], func(a, b *result.PauseLink) int {
			return cmp.Or(len(children[b.Port])-len(children[a.Port]), cmp.Compare(b.Paused, a.Paused))
		})
		for i, l := range own {
			if i > 0 {
				rows++
			}
			if i > 0 && i < len(own)-1 && (i >= mostChildren || rows >= mostTreeRows) {
				all = append(all, twig{more: len(own) - i, depth: depth, row: rows, parent: parent})
				return
			}
			// The links of a deadlock close a ring.
			if all = append(all, twig{link: l, depth: depth, row: rows, parent: parent}); !seen[l] && l.Port != tree.Name && depth < mostHops {
				seen[l] = true
				grow(l.Port, depth+1)
			}
		}
	}
	grow("", 1)
	return all, rows + 1
}

func (r run) drawTree(tree *result.PauseTree) page.Block {
	all, rows := twigs(tree)
	columns, when, span := 1, "steady window", r.Duration-r.Warmup
	if !tree.Steady {
		when, span = "warm-up only", r.Warmup
	}
	for _, t := range all {
		columns = max(columns, t.depth+1)
	}
	const gap = 30
	c := chart.NewCanvas(max(mapWidth, float64(columns)*(twigWidth+gap)-gap), float64(rows)*rowHeight+6, "The pause tree of "+tree.Name)
	corner := func(depth, row int) chart.Point {
		return chart.Point{X: float64(depth) * (twigWidth + gap), Y: float64(row)*rowHeight + 6}
	}
	box := func(at chart.Point, color chart.Color, name, note, tip string) {
		c.Box("node "+string(color), tip, at, twigWidth, 22, 4)
		c.Text("bold", chart.Point{X: at.X + 7, Y: at.Y + 15}, chart.Shorten(name, int((twigWidth-20-chart.TextWidth(note))/7)))
		c.Text("end soft", chart.Point{X: at.X + twigWidth - 7, Y: at.Y + 15}, note)
	}
	for _, t := range all {
		at, from := corner(t.depth, t.row), corner(t.depth, t.parent)
		c.Path("line grey", "", []chart.Point{{X: at.X - gap, Y: from.Y + 11}, {X: at.X - gap/2, Y: from.Y + 11}, {X: at.X - gap/2, Y: at.Y + 11}, {X: at.X, Y: at.Y + 11}})
		if t.link == nil {
			c.Text("soft", chart.Point{X: at.X + 7, Y: at.Y + 15}, "and "+advice.Count(t.more)+" more")
			continue
		}
		share := float64(t.link.Paused) / float64(max(span, 1))
		box(at, chart.Orange, t.link.Port, chart.Share.Format(share), fmt.Sprintf("%s\n%s pauses from %s", t.link.Port, advice.Count(t.link.PauseFrames), t.link.By))
	}
	box(corner(0, 0), chart.Red, tree.Name, chart.Shorten(string(tree.Cause), 16), tree.Name)
	note := fmt.Sprintf("priority %d, %s: %s pauses on %s, the first at %s", tree.Priority, when, advice.Count(tree.PauseFrames), plural(len(tree.Links), "link", "links"), nanos(tree.Began))
	legend := []chart.Key{{Name: "where they began", Color: chart.Red}, {Name: "share of the time paused", Color: chart.Orange}}
	return chart.Figure("From "+tree.Name, note, legend, c.HTML())
}
