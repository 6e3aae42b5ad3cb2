package niccheck

import (
	"fmt"
	"slices"

	"rocelab/dataplane/units"
)

// A sender that has hung looks just like one that has no more to send. What tells them apart is when it fell silent.

// poke is the first frame of a kind that the sender was given.
type poke struct {
	what string
	// A flow whose last frame lies between from and to stopped at it.
	from, to units.Time
}

// poke notes that the sender is about to get something new, which would stop it within a time if at all.
func (s *suite) poke(what string, within units.Time) {
	// Traffic that ends by itself must be unlikely to do so just then.
	const odds = 20
	f := s.sending[0]
	gap := 2 * max(f.usualGap, s.orders.Spacing)
	s.pokes = append(s.pokes, poke{what, s.now() - gap - s.resolution, s.now() + 2*s.stated.cable + min(within, s.now()/odds)})
}

// sendsAgain waits for another frame of f, for longer than any floor in use leaves between two.
func (s *suite) sendsAgain(f *flow) bool {
	since := s.now()
	if f.silent && f.last().at < f.silentAt {
		return false
	}
	f.silent, f.silentAt = !s.await(s.window(f)/8, max(patience/4, s.longestStall()), func() bool { return f.last().at > since }), since
	return !f.silent
}

func (s *suite) checkAlive() (why string) {
	const id = "sender.alive"
	if len(s.pokes) == 0 {
		return "no CNP or pause was sent while it had traffic"
	}
	live := slices.DeleteFunc(slices.Clone(s.sending), func(f *flow) bool { return !s.sendsAgain(f) })
	s.each(s.sending, nil, func(f *flow) string {
		if slices.Contains(live, f) {
			s.judge(Check{ID: id, Got: "still sending"}, true, "")
			return ""
		}
		const hung = "it has hung: a CNP or a pause may slow a QP, but never stop it for good"
		last := f.last()
		c := Check{ID: id, Got: "silent for " + (s.now() - last.at).Approx()}
		if i := slices.IndexFunc(s.pokes, func(p poke) bool { return p.from <= last.at && last.at <= p.to }); i >= 0 {
			c.Got += " from " + s.pokes[i].what
			s.judge(c, false, hung)
		} else if f.slowed && slices.ContainsFunc(live, func(other *flow) bool { return other.last().bytes > last.bytes }) && f.crawled() {
			// It cannot have finished the same work before one that has sent more.
			s.judge(c, false, fmt.Sprintf("it stopped while CNPs held it down, and its other QPs went on, so %s", hung))
		} else {
			s.doubt(c, trafficStopped)
		}
		return ""
	})
	return ""
}

// crawled reports whether f was far below its usual rate when last seen.
func (f *flow) crawled() bool { return f.lastPace < f.usual/2 }
