// Package fluid solves for the fixed point of DCQCN's fluid model (Zhu et al.,
// "ECN or Delay", CoNEXT 2016): the chance of a mark at which the cuts and the
// increases of equal flows through one port balance. It describes the profile
// "paper" alone.
package fluid

import (
	"math"

	"rocelab/dataplane/units"
	"rocelab/lab/scenario"
	"rocelab/nic/dcqcn"
)

// Model is some endless flows that share one port.
type Model struct {
	Rate  units.Rate
	Flows int
	// Packet is what one packet takes of the link.
	Packet units.Bytes
	// CNPInterval must be above zero, and so must both timers and AI.
	CNPInterval units.Time
	DCQCN       *dcqcn.Config
}

// Applies reports whether the model describes this sender and this receiver.
func Applies(sender, receiver *scenario.NIC) bool {
	rp, np := sender.DCQCN, receiver.CNP
	return sender.Profile == "paper" && rp != nil && np != nil && np.Interval > 0 && np.Scope == "qp" &&
		rp.AI > 0 && rp.ClampTarget && rp.CutScale == 0.5 && rp.MaxCut >= 0.5 && rp.CutPeriod <= np.Interval
}

// Marking is the fixed point p*. It is 1 where even marking every packet
// cannot balance the increases.
func (m Model) Marking() units.Probability {
	// The excess rises with p, so halve the range of its logarithm.
	low, high := 1e-12, 1.0
	for range 50 {
		if mid := math.Sqrt(low * high); m.excess(mid) < 0 {
			low = mid
		} else {
			high = mid
		}
	}
	return units.Probability(high)
}

// Queue is the depth q* at which a curve marks with chance p*. Where p* is
// above pmax there is none: the queue then hovers at kmax, and held is false.
func (m Model) Queue(kmin, kmax units.Bytes, pmax units.Probability) (depth units.Bytes, held bool) {
	p := m.Marking()
	if p > pmax {
		return kmax, false
	}
	return kmin + units.Bytes(math.Round(float64(p/pmax)*float64(kmax-kmin))), true
}

// MostFlows is how many flows, up to m.Flows, a marking chance of pmax holds.
func (m Model) MostFlows(pmax units.Probability) int {
	held, beyond := 0, m.Flows+1
	for beyond-held > 1 {
		if m.Flows = (held + beyond) / 2; m.excess(float64(pmax)) >= 0 {
			held = m.Flows
		} else {
			beyond = m.Flows
		}
	}
	return held
}

// excess is a²α − τ²·AI·RC·(b+d)(c+e), in the paper's letters, with rates in
// packets a second. It is above zero where the cuts outweigh the increases.
func (m Model) excess(p float64) float64 {
	rp, bits := m.DCQCN, 8*float64(m.Packet)
	rc, ai := float64(m.Rate)/bits/float64(m.Flows), float64(rp.AI)/bits
	tau, logClean := m.CNPInterval.Seconds(), math.Log1p(-p)

	// marked is the chance of a mark among n packets.
	marked := func(n float64) float64 { return -math.Expm1(n * logClean) }
	// increases is how many fall due for each packet sent, where one takes n
	// unmarked packets: all of them, and those that are past fast recovery.
	increases := func(n float64) (all, additive float64) {
		if n == 0 || p >= 1 {
			return 0, 0
		}
		all = p / math.Expm1(-n*logClean)
		return all, all * math.Exp(float64(rp.FastRecoverySteps)*n*logClean)
	}
	a, alpha := marked(tau*rc), marked(rp.AlphaTimer.Seconds()*rc)
	b, c := increases(float64(rp.ByteCounter) / float64(m.Packet))
	d, e := increases(rp.RateTimer.Seconds() * rc)
	return a*a*alpha - tau*tau*ai*rc*(b+d)*(c+e)
}
