package switchcheck

import (
	"cmp"
	"math"
	"slices"

	"rocelab/dataplane/wire"
)

// reading is one account of the depth that decides a frame's mark, and the marks seen by it.
type reading struct {
	atEnqueue bool
	// memory is how many frames the depth is averaged over, as RED does it; 1 is the depth of the moment.
	memory, average float64
	tally           tally
}

// marks is what is known of the marking.
type marks struct {
	readings []*reading
	// chosen explains the marks best, with curve. sure is set if no reading with the other moment comes near.
	chosen *reading
	curve  curve
	sure   bool
	noise  noise

	frames, marked int
	// reach is the greatest depth that can be had, and limit says what sets it.
	reach float64
	limit string
	// overflowed is set if that is all that the switch can queue.
	overflowed bool
	// quotas has the full frames that each way in can add to a held queue, in turn.
	quotas []int
	// belowPause is set once a frame was marked in a queue that had drawn no pause.
	belowPause bool
	gaps       gaps
	// slack is how many frames are on their way, and not in the queue, when the egress is overloaded.
	slack float64
}

// gaps has the distances between marks on the ramp, each in marks expected. Independent draws
// spread them widely. RED as Floyd and Jacobson describe it counts frames, and spaces its marks more evenly.
type gaps struct{ open, n, sum, squares, chances float64 }

func (g *gaps) add(chance float64, marked bool) {
	if chance < 0.01 || chance > 0.5 {
		return
	}
	if g.open += chance; marked {
		*g = gaps{0, g.n + 1, g.sum + g.open, g.squares + g.open*g.open, g.chances + chance}
	}
}

func (g *gaps) even() bool {
	const fewest = 400
	return g.n >= fewest && g.squares*g.n/(g.sum*g.sum)-1 < 0.6*(1-g.chances/g.n)
}

// take counts a frame that found so many bytes ahead of it, and left so many behind. Frames come in their order.
func (m *marks) take(ahead, behind float64, s *shot, counts bool) {
	counts = counts && s.class.ECN() == wire.ECT0
	marked := s.ecn == wire.CE
	for _, r := range m.readings {
		depth := behind
		if r.atEnqueue {
			depth = ahead
		}
		if r.memory > 1 {
			r.average += (depth - r.average) / r.memory
			depth = r.average
		}
		if !counts {
			continue
		}
		if r.tally.add(depth, marked); r == m.chosen && !m.curve.nearTop(depth) {
			m.gaps.add(m.curve.at(depth), marked)
		}
	}
	if counts {
		if m.frames++; marked {
			m.marked++
		}
	}
}

// choose finds the best reading, and with enough frames drops the hopeless. One with a memory must do clearly better than those without.
func (m *marks) choose() {
	const clearly, hopeless, enough = 15, 500, 8000
	scores := map[*reading]float64{}
	for _, r := range m.readings {
		scores[r] = m.noise.ceiling(r.tally.points())
	}
	slices.SortStableFunc(m.readings, func(a, b *reading) int { return cmp.Compare(scores[b], scores[a]) })
	best := map[bool]float64{true: math.Inf(-1), false: math.Inf(-1)}
	for _, r := range m.readings {
		// A fit is slow, and cannot beat its ceiling.
		if leader := max(best[true], best[false]); scores[r] >= leader-clearly {
			c := fit(r.tally.points(), m.noise)
			if scores[r] = c.likelihood; r.memory > 1 {
				scores[r] -= clearly
			}
			if scores[r] > leader {
				m.chosen, m.curve = r, c
			}
		}
		best[r.atEnqueue] = max(best[r.atEnqueue], scores[r])
	}
	m.sure = math.Abs(best[true]-best[false]) > clearly
	m.readings = slices.DeleteFunc(m.readings, func(r *reading) bool { return m.frames > enough && scores[r] < scores[m.chosen]-hopeless })
}

func (m *marks) explained() bool { return m.curve.explains(m.chosen.tally.points()) }
