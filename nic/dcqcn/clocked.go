package dcqcn

import "rocelab/dataplane/units"

// clockedCNP only sets a flag for each clock. The first CNP starts the clocks,
// and counts toward the first cut but not toward alpha.
func (r *ReactionPoint) clockedCNP(now units.Time) {
	c := r.config
	if !r.limiting {
		r.begin()
		r.nextAlpha, r.nextCut = now+c.AlphaTimer, now+c.CutPeriod
		r.cutFlag = true
		return
	}
	r.decayAlpha(now)
	r.alphaFlag = true
	if r.cutFlag {
		return
	}
	r.cutFlag = true
	// The cut clock has run on with nothing to do: find its next tick.
	if c.CutPeriod == 0 {
		r.nextCut = now
	} else if r.nextCut <= now {
		r.nextCut += ((now-r.nextCut)/c.CutPeriod + 1) * c.CutPeriod
	}
}

// clockedCut is a tick of the cut clock with its flag set. An alpha tick of the
// same instant comes first.
func (r *ReactionPoint) clockedCut() {
	r.decayAlpha(r.nextCut)
	r.cut(r.nextCut)
	r.cutFlag = false
	r.nextCut += r.config.CutPeriod
}

// clockedStep is what a tick adds to the target. The timer and the byte
// counter share one stage, which has just been counted.
func (r *ReactionPoint) clockedStep() float64 {
	switch stage := r.timerStage + r.byteStage - 1; {
	case stage < r.config.FastRecoverySteps:
		return 0
	case stage == r.config.FastRecoverySteps:
		return float64(r.config.AI)
	}
	return float64(r.config.HAI)
}

// qcnStep takes hyper steps only once the timer and the byte counter are both past fast recovery.
// The first tick after a run of cuts gives up most of a target that they have left far behind.
// QCN does that from ten times the rate, which here would leave a flow slow for a second after one burst.
func (r *ReactionPoint) qcnStep() float64 {
	const farAbove, kept = 1000, 1.0 / 8
	switch f := r.config.FastRecoverySteps; {
	case r.timerStage+r.byteStage == 1 && r.target > farAbove*r.current:
		return float64(r.target * (kept - 1))
	case min(r.timerStage, r.byteStage) > f:
		return float64(r.config.HAI)
	case max(r.timerStage, r.byteStage) > f:
		return float64(r.config.AI)
	}
	return 0
}
