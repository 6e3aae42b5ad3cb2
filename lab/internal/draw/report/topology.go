package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"rocelab/lab/internal/draw/chart"
	"rocelab/lab/internal/draw/page"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// state is the worst that happened to one direction of a link, worst first.
type state int

const (
	deadlocked state = iota
	dropped
	paused
	marking
	pausedEarly
	busy
	quiet
)

var stateKeys = [...]chart.Key{
	deadlocked:  {Name: "in the deadlock", Color: chart.Purple},
	dropped:     {Name: "dropped", Color: chart.Red},
	paused:      {Name: "paused", Color: chart.Orange},
	marking:     {Name: "marking", Color: chart.Green},
	pausedEarly: {Name: "paused in warm-up only", Color: chart.Gold},
	busy:        {Name: "over 90% busy", Color: chart.Blue},
}

const (
	hotUtilization = 0.9
	// mostArrows and mostWires keep the picture of a large fabric legible and small.
	mostArrows, mostWires = 160, 20_000
)

// arrow is the half of a link that stands for the port which sends on it.
type arrow struct {
	node     int
	from, to chart.Point
	state    state
	// weight ranks arrows of one state.
	weight float64
	tip    string
	// role is set on the few ports that the verdict speaks of.
	role string
}

func (r run) topology() page.Section {
	nodes := r.Scenario.Nodes
	if len(nodes) == 0 {
		return page.Section{}
	}
	l := layOut(nodes)
	var wires [][]chart.Point
	var arrows []arrow
	for id, n := range nodes {
		parallel, seen := map[scenario.NodeID]int{}, map[scenario.NodeID]int{}
		for _, p := range n.Ports {
			parallel[p.Peer.Node]++
		}
		for _, p := range n.Ports {
			peer := p.Peer.Node
			from, to := aside(l.at[id], l.at[peer], (float64(seen[peer])-float64(parallel[peer]-1)/2)*min(7, 24/float64(parallel[peer])), id < int(peer))
			if seen[peer]++; id < int(peer) {
				wires = append(wires, []chart.Point{from, to})
			}
			if a := r.judge(p.Name); a.state != quiet {
				a.node, a.from, a.to = id, from, from.Toward(to, 0.5)
				arrows = append(arrows, a)
			}
		}
	}
	slices.SortStableFunc(arrows, func(a, b arrow) int { return cmp.Or(cmp.Compare(a.state, b.state), cmp.Compare(b.weight, a.weight)) })
	slices.SortStableFunc(arrows, func(a, b arrow) int { return min(len(b.role), 1) - min(len(a.role), 1) })
	section := page.Section{Title: "Fabric", Intro: "Each half of a link stands for the port that sends from that end, coloured by the worst that happened there. Point at one for its figures."}
	if len(arrows) > mostArrows {
		section.Intro += fmt.Sprintf(" The worst %d of %s such ports are coloured.", mostArrows, advice.Count(len(arrows)))
		arrows = arrows[:mostArrows]
	}
	c, class := chart.NewCanvas(mapWidth, l.height, "The fabric's nodes and links"), "wire grey"
	if len(wires) > 200 {
		class += " faint"
	}
	if len(wires) <= mostWires {
		c.Path(class, "", wires...)
	} else {
		section.Intro += " There are too many links to draw the quiet ones."
	}
	var legend []chart.Key
	for i, a := range slices.Backward(arrows) {
		a.draw(c, len(wires) > 200 && a.role == "", i < 24)
		if !slices.Contains(legend, stateKeys[a.state]) {
			legend = append(legend, stateKeys[a.state])
		}
	}
	l.drawNodes(c, nodes, arrows)
	for _, a := range arrows {
		if a.role != "" {
			c.Label("ink", chart.Point{X: min(a.to.X+12, mapWidth-1.1*chart.TextWidth(a.role)), Y: a.to.Y + 2}, a.role)
		}
	}
	section.Blocks = []page.Block{chart.Figure("", "", legend, c.HTML())}
	return section
}

// aside moves a line sideways, to the same side from either end.
func aside(a, b chart.Point, by float64, forward bool) (chart.Point, chart.Point) {
	if !forward {
		by = -by
	}
	length := max(math.Hypot(b.X-a.X, b.Y-a.Y), 1)
	dx, dy := by*(a.Y-b.Y)/length, by*(b.X-a.X)/length
	return chart.Point{X: a.X + dx, Y: a.Y + dy}, chart.Point{X: b.X + dx, Y: b.Y + dy}
}

func (r run) judge(name string) arrow {
	var link *result.Link
	var steady result.PortSteady
	if p := r.ports[name]; p != nil {
		link, steady = &p.Link, p.Steady
	} else if n := r.nics[name]; n != nil {
		link, steady.Pauses, steady.Utilization = &n.Link, n.Steady.Pauses, n.Steady.Utilization
	} else {
		return arrow{state: quiet}
	}
	a := arrow{state: quiet}
	if len(r.PauseTrees) > 0 && r.PauseTrees[0].Name == name && r.PauseTrees[0].Cause == result.ByCongestion {
		a.role = "pauses begin here"
	} else if name == r.Bottleneck {
		a.role = "longest queue"
	}
	switch {
	case r.Deadlock != nil && slices.Contains(r.Deadlock.Cycle, name):
		a.state = deadlocked
	case link.Drops > 0:
		a.state, a.weight = dropped, float64(link.Drops)
	case steady.Paused > 0:
		a.state, a.weight = paused, float64(steady.Paused)
	case steady.CEMarked > 0:
		a.state, a.weight = marking, float64(steady.CEMarked)
	case link.Paused > 0:
		a.state, a.weight = pausedEarly, float64(link.Paused)
	case steady.Utilization > hotUtilization:
		a.state, a.weight = busy, float64(steady.Utilization)
	default:
		return a
	}
	a.tip = fmt.Sprintf("%s\n%s busy, %s paused\nmean queue %s\n%s marks, %s drops", name, percent(steady.Utilization),
		percent(r.steadyShare(steady.Paused)), steady.QueueMean.Approx(), advice.Count(steady.CEMarked), advice.Count(link.Drops))
	return a
}

func (a arrow) draw(c *chart.Canvas, crowded, amongWorst bool) {
	color, class, head := string(stateKeys[a.state].Color), " thick", 12.0
	if crowded && amongWorst {
		class, head = "", 7
	} else if crowded {
		class, head = " faint", 4
	}
	neck := a.to.Toward(a.from, min(head/max(math.Hypot(a.to.X-a.from.X, a.to.Y-a.from.Y), 1), 1))
	c.Path("wire hot "+color+class, a.tip, []chart.Point{a.from, neck})
	left, _ := aside(neck, a.to, head/2, true)
	right, _ := aside(neck, a.to, head/2, false)
	c.Path("solid "+color, "", []chart.Point{left, a.to, right})
}

// drawNodes names every node that has room, and among the rest those of the worst ports.
func (l layout) drawNodes(c *chart.Canvas, nodes []scenario.Node, arrows []arrow) {
	const named, mostTips, mostCallouts = 30, 2500, 12
	box := func(id int, name, class string) {
		width := chart.TextWidth(name) + 10
		x := min(max(l.at[id].X, width/2), mapWidth-width/2)
		rounding := 3.0
		if nodes[id].Host != nil {
			rounding = 10
		}
		c.Box("node "+class, nodes[id].Name, chart.Point{X: x - width/2, Y: l.at[id].Y - 10}, width, 20, rounding)
		c.Text("middle", chart.Point{X: x, Y: l.at[id].Y + 4}, name)
	}
	var ticks [][]chart.Point
	for id, n := range nodes {
		at := l.at[id]
		switch room := l.room[id]; {
		case room >= named && (room >= 2*named || chart.TextWidth(n.Name)+10 < room):
			box(id, chart.Shorten(n.Name, int((room-12)/chart.TextWidth("n"))), "grey")
		case room >= 3 && len(nodes) <= mostTips:
			c.Dot("solid grey", n.Name, at, min(room/2.6, 5))
		case len(nodes) <= mostWires:
			ticks = append(ticks, []chart.Point{{X: at.X, Y: at.Y}, {X: at.X, Y: at.Y + 5}})
		}
	}
	c.Path("wire grey", "", ticks...)
	var called []int
	for _, a := range arrows {
		near := func(id int) bool { return l.at[id].Y == l.at[a.node].Y && math.Abs(l.at[id].X-l.at[a.node].X) < 90 }
		if l.room[a.node] < 2*named && chart.TextWidth(nodes[a.node].Name)+10 >= l.room[a.node] && len(called) < mostCallouts && !slices.ContainsFunc(called, near) {
			called = append(called, a.node)
			box(a.node, chart.Shorten(nodes[a.node].Name, 12), string(stateKeys[a.state].Color))
		}
	}
}
