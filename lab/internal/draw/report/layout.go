package report

import (
	"cmp"
	"math"
	"slices"

	"rocelab/lab/internal/draw/chart"
	"rocelab/lab/scenario"
)

const mapWidth = 1140

// layout places the nodes of a fabric.
type layout struct {
	at []chart.Point
	// room is the width that each node has for itself.
	room   []float64
	height float64
}

// layOut draws tiers of switches over their hosts, or a ring where switches of one tier are joined.
func layOut(nodes []scenario.Node) layout {
	const largestRing = 48
	tier := tiers(nodes)
	switches, flat := 0, false
	for id, n := range nodes {
		if n.Host == nil {
			switches++
			flat = flat || slices.ContainsFunc(n.Ports, func(p scenario.Port) bool { return tier[p.Peer.Node] == tier[id] })
		}
	}
	l := layout{at: make([]chart.Point, len(nodes)), room: make([]float64, len(nodes))}
	if flat && switches <= largestRing {
		l.ring(nodes)
	} else {
		l.rows(nodes, tier)
	}
	return l
}

// tiers counts the links from each node to the nearest host.
func tiers(nodes []scenario.Node) []int {
	tier := make([]int, len(nodes))
	var queue []scenario.NodeID
	for id, n := range nodes {
		if n.Host != nil {
			queue = append(queue, scenario.NodeID(id))
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, p := range nodes[queue[0]].Ports {
			if peer := p.Peer.Node; nodes[peer].Host == nil && tier[peer] == 0 {
				tier[peer], queue = tier[queue[0]]+1, append(queue, peer)
			}
		}
	}
	return tier
}

func (l *layout) rows(nodes []scenario.Node, tier []int) {
	const margin = 26
	rows := make([][]int, slices.Max(tier)+1)
	for id := range nodes {
		rows[tier[id]] = append(rows[tier[id]], id)
	}
	// Hosts go under their switches.
	slices.SortStableFunc(rows[0], func(a, b int) int { return cmp.Compare(firstPeer(&nodes[a]), firstPeer(&nodes[b])) })
	gap := min(130, 800/float64(len(rows)))
	l.height = 2*margin + gap*float64(len(rows)-1)
	for t, row := range rows {
		room := min(mapWidth/float64(len(row)), 150*float64(t+1))
		for i, id := range row {
			l.at[id] = chart.Point{X: mapWidth/2 + room*(float64(i)-float64(len(row)-1)/2), Y: l.height - margin - gap*float64(t)}
			l.room[id] = room
		}
	}
}

func firstPeer(n *scenario.Node) scenario.NodeID {
	if len(n.Ports) == 0 {
		return -1
	}
	return n.Ports[0].Peer.Node
}

// ring puts the switches on an ellipse, and each one's hosts outside it.
func (l *layout) ring(nodes []scenario.Node) {
	l.height = 420
	on := func(angle, x, y float64) chart.Point {
		return chart.Point{X: mapWidth/2 - x*math.Cos(angle), Y: l.height/2 - y*math.Sin(angle)}
	}
	hosts := map[scenario.NodeID][]int{}
	var switches []int
	for id := range nodes {
		if n := &nodes[id]; n.Host == nil {
			switches = append(switches, id)
		} else {
			hosts[firstPeer(n)] = append(hosts[firstPeer(n)], id)
		}
	}
	sector := 2 * math.Pi / float64(len(switches))
	for i, id := range switches {
		angle := sector * float64(i)
		if len(switches) > 2 {
			angle += math.Pi/2 - sector/2*float64(1-len(switches)%2)
		}
		l.at[id], l.room[id] = on(angle, 230, 105), min(140*sector, 150)
		own := hosts[scenario.NodeID(id)]
		step := min(0.8*sector/float64(len(own)), 0.3)
		for k, host := range own {
			l.at[host], l.room[host] = on(angle+step*(float64(k)-float64(len(own)-1)/2), 470, 192), 300*step
		}
	}
	// A host with no switch waits in the corner.
	for id := range nodes {
		if l.room[id] == 0 {
			l.at[id], l.room[id] = chart.Point{X: 10, Y: 10}, 4
		}
	}
}
