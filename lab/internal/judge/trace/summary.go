package trace

import (
	"slices"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/nic/pairing"
)

// Summary is what a trace has shown so far.
type Summary struct {
	Totals
	First, Last units.Time
	// Flows are in the order first seen.
	Flows  []Flow
	Pauses []Pause
}

// Flow is one direction of a connection, with what came back about it.
//
// Where the QPs were never paired, what was sent and what came back are two
// flows: one lacks SrcQP, and the other DestQP and any Traffic.
type Flow struct {
	Src, Dst            wire.Addr
	SrcQP, DestQP       wire.QPN
	HasSrcQP, HasDestQP bool

	// Traffic is as seen nearest the receiver, but for Retransmits, the most seen anywhere.
	Traffic
	// CE counts its marked packets, ACKs too, whoever marked them.
	CE int64
	// Owed is how its marked data stood to the receiver's CNPs, and Heed how its sender took them.
	Owed Owed
	Heed Heed

	Answers
	// Delay runs from a mark to its CNP, at the place of the trace; see quietSpell.
	Delay Spread
	// Quickest is the least delay of any flow to its receiver, or units.Never.
	Quickest units.Time
	// Spacing runs from one CNP to the next.
	Spacing Spread
}

// Summary can be taken at any time, and more events added afterwards.
func (a *Analyzer) Summary() Summary {
	sum := Summary{Totals: a.totals, First: a.first, Last: a.last, Pauses: a.pauses.summary(a.last)}
	sum.Flows = make([]Flow, 0, len(a.order))
	// A pair that was in doubt at the end, and that nothing has replaced, still stands.
	rightful := func(s *stream) bool { return s.reverse != nil && s.reverse.reverse == s }
	for _, s := range a.order {
		heard := s.heard
		if rightful(s) {
			heard.spacing.kept = slices.Clone(heard.spacing.kept)
			heard.merge(&s.reverse.said)
		}
		if f := s.flow(&heard); f.Bytes > 0 || f.CNPs > 0 || f.Responses > 0 {
			sum.Flows = append(sum.Flows, f)
		}
		if said := &s.said; !rightful(s) && (said.CNPs > 0 || said.Responses > 0) {
			sum.Flows = append(sum.Flows, Flow{
				Src: s.id.Dst, Dst: s.id.Src, SrcQP: s.id.DestQP, HasSrcQP: true,
				Answers: said.Answers, Spacing: said.spacing.spread(),
			})
		}
	}
	return sum
}

func (s *stream) flow(heard *answers) Flow {
	v := s.downstream()
	f := Flow{
		Src: s.id.Src, Dst: s.id.Dst, DestQP: s.id.DestQP, HasDestQP: true,
		Traffic: v.settled(&heard.Answers), CE: v.marks, Owed: v.owed.Owed, Quickest: s.to.quickest,
		Answers: heard.Answers, Delay: s.delay.spread(), Spacing: heard.spacing.spread(),
	}
	f.Owed.Mute = !s.to.lastCNP.seen
	// Behind a queue, a flow can fill a link however it is paced.
	if len(s.views) > 0 && s.views[0].marks == 0 {
		f.Heed = s.heed.Heed
	}
	if s.reverse != nil {
		f.SrcQP, f.HasSrcQP = s.reverse.id.DestQP, true
	}
	if f.Delay.Count == 0 {
		f.Delay = s.earlyDelay.spread()
	}
	// One that is no slower than the receiver's others was not held up by them.
	if c := s.crowded; f.Delay.Count == 0 && c > 0 && c <= s.to.quickest+s.to.quickest/10+units.Microsecond {
		f.Delay = Spread{1, c, c, c}
	}
	for _, v := range s.views {
		f.Retransmits = max(f.Retransmits, v.settled(&heard.Answers).Retransmits)
	}
	return f
}

// ID is the flow's key, which is whole only where HasDestQP is set.
func (f *Flow) ID() pairing.Flow { return pairing.Flow{Src: f.Src, Dst: f.Dst, DestQP: f.DestQP} }
