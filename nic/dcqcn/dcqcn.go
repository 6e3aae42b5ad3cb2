// Package dcqcn is the reaction point of DCQCN: a sender's rate as a function
// of the CNPs it got, the bytes it sent and the time. It has no timers of its
// own; each call first runs the ticks that have fallen due.
package dcqcn

import (
	"math"

	"rocelab/dataplane/units"
	"rocelab/nic/control"
)

// Algorithm picks one of the state machines that go by the name DCQCN.
type Algorithm uint8

const (
	// Paper cuts at each CNP (Zhu et al., SIGCOMM 2015).
	Paper Algorithm = iota
	// Clocked notes each CNP and acts on free-running clocks, as the HPCC
	// authors' ns-3 does and as NVIDIA describes ConnectX-4 and later.
	Clocked
	// ClockedQCN cuts as Clocked does, and recovers as 802.1Qau does, whose names ConnectX's settings bear.
	ClockedQCN
)

// Config holds the settings. Both timers must be above zero.
type Config struct {
	Algorithm             Algorithm
	RateTimer, AlphaTimer units.Time
	// CutPeriod is the least time between cuts.
	CutPeriod units.Time
	// ByteCounter is how many bytes sent bring an increase; zero is never.
	ByteCounter     units.Bytes
	G, InitialAlpha float64
	// MinAlpha is the least that alpha counts for in a cut.
	MinAlpha          float64
	FastRecoverySteps int
	AI, HAI, MinRate  units.Rate
	// A cut sets the target to the current rate if ClampTarget is set, or if
	// ClampAfterIncrease is and the rate timer has fired since the last cut.
	ClampTarget, ClampAfterIncrease bool
	// A cut takes CutScale times alpha of the rate, and at most MaxCut.
	CutScale, MaxCut units.Probability
	// FirstRate is the share of line rate that the first CNP sets.
	FirstRate units.Probability
	// Release returns a flow that is back at line rate to its first state.
	Release bool
	// LossCut is the share of the rate that a loss takes, for good: the target falls with it.
	LossCut units.Probability
}

// ReactionPoint is the control.Controller of one flow. A copy is independent of the original.
type ReactionPoint struct {
	control.Base
	config *Config
	line   float64
	// current and target are the paper's RC and RT, in bits a second.
	current, target float64
	rate            units.Rate // current, rounded
	alpha           float64

	nextIncrease, nextAlpha, nextCut, nextLoss units.Time
	bytes                                      units.Bytes
	timerStage, byteStage                      int
	limiting, alphaFlag, cutFlag               bool
	cuts                                       uint64
}

// New returns a flow at line rate. It keeps c, and follows changes to it from its next tick.
func New(c *Config, line units.Rate) ReactionPoint {
	r := ReactionPoint{config: c, line: float64(line)}
	r.reset()
	return r
}

func (r *ReactionPoint) reset() {
	*r = ReactionPoint{config: r.config, line: r.line, target: r.line, alpha: r.config.InitialAlpha, nextIncrease: units.Never, cuts: r.cuts}
	r.setCurrent(r.line)
}

// OnCNP handles a congestion notification.
func (r *ReactionPoint) OnCNP(now units.Time) {
	r.advance(now)
	if r.config.Algorithm == Paper {
		r.paperCNP(now)
	} else {
		r.clockedCNP(now)
	}
}

// OnLoss handles a NAK or a timeout, as ConnectX's slow restart does. Losses within one period of the rate timer count as one.
func (r *ReactionPoint) OnLoss(now units.Time) {
	r.advance(now)
	c := r.config
	if c.LossCut == 0 || now < r.nextLoss {
		return
	}
	if !r.limiting {
		r.begin()
		r.nextAlpha, r.nextCut = now+c.AlphaTimer, now+c.CutPeriod
	}
	r.setCurrent(r.current * (1 - float64(c.LossCut)))
	r.target, r.nextLoss = max(r.target*(1-float64(c.LossCut)), r.current), now+c.RateTimer
	r.restart(now)
}

// OnSent counts bytes toward the byte counter.
func (r *ReactionPoint) OnSent(now units.Time, n units.Bytes) {
	if r.config.ByteCounter == 0 || r.nextIncrease == units.Never && !r.cutFlag {
		return
	}
	r.advance(now)
	for r.bytes += n; r.bytes >= r.config.ByteCounter && r.nextIncrease != units.Never; {
		r.bytes -= r.config.ByteCounter
		r.byteStage++
		r.increase()
	}
}

// Rate is the rate at which the flow may send.
func (r *ReactionPoint) Rate(now units.Time) units.Rate {
	if now >= r.NextChange() {
		r.advance(now)
	}
	return r.rate
}

// NextChange is the first time at which the rate may change with no further CNP or byte, or units.Never.
func (r *ReactionPoint) NextChange() units.Time {
	if r.cutFlag {
		return min(r.nextIncrease, r.nextCut)
	}
	return r.nextIncrease
}

// Warm reads what Rate and OnSent need, to bring it into the CPU's cache.
func (r *ReactionPoint) Warm() int { return int(r.rate) + int(r.bytes) + r.byteStage }

// State is a view of a reaction point.
type State struct {
	Rate, Target units.Rate
	Alpha        float64
	Cuts         uint64
}

// Peek reads the state on a copy, so that watching a flow cannot change its rounding.
func (r ReactionPoint) Peek(now units.Time) State {
	r.advance(now)
	r.decayAlpha(now)
	return State{Rate: r.rate, Target: units.Rate(math.Round(r.target)), Alpha: r.alpha, Cuts: r.cuts}
}

// advance runs the rate timer and the cut clock up to now. At one instant an
// increase comes before a cut, as in ns-3.
func (r *ReactionPoint) advance(now units.Time) {
	for {
		switch cutDue := r.cutFlag && r.nextCut <= now; {
		case r.nextIncrease <= now && !(cutDue && r.nextCut < r.nextIncrease):
			r.nextIncrease += r.config.RateTimer
			r.timerStage++
			r.increase()
		case cutDue:
			r.clockedCut()
		default:
			return
		}
	}
}

// cut lowers the rate by alpha, and restarts the recovery.
func (r *ReactionPoint) cut(now units.Time) {
	c := r.config
	if c.ClampTarget || c.ClampAfterIncrease && r.timerStage > 0 {
		r.target = r.current
	}
	share := min(float64(float64(c.CutScale)*max(r.alpha, c.MinAlpha)), float64(c.MaxCut))
	r.setCurrent(r.current * (1 - share))
	r.restart(now)
}

func (r *ReactionPoint) restart(now units.Time) {
	r.timerStage, r.byteStage, r.bytes = 0, 0, 0
	r.nextIncrease = now + r.config.RateTimer
	r.cuts++
}

// increase raises the target by the stage's step, and goes half way to it.
func (r *ReactionPoint) increase() {
	var step float64
	switch r.config.Algorithm {
	case Paper:
		step = r.paperStep()
	case Clocked:
		step = r.clockedStep()
	default:
		step = r.qcnStep()
	}
	r.target = min(r.target+step, r.line)
	r.setCurrent((r.current + r.target) / 2)
	if float64(r.rate) < r.line {
		return
	}
	// No further tick can change anything, so an idle flow costs nothing.
	r.nextIncrease = units.Never
	if r.config.Release && !r.cutFlag {
		r.reset()
	}
}

func (r *ReactionPoint) setCurrent(rate float64) {
	r.current = min(max(rate, float64(r.config.MinRate), 1), r.line)
	r.rate = units.Rate(r.current + 0.5)
}

// begin handles what is special about the first CNP.
func (r *ReactionPoint) begin() {
	r.limiting = true
	r.alpha = r.config.InitialAlpha
	r.setCurrent(r.line * float64(r.config.FirstRate))
	r.target = r.current
}

// decayAlpha runs the alpha timer up to now, all its ticks in one step.
func (r *ReactionPoint) decayAlpha(now units.Time) {
	if !r.limiting || now < r.nextAlpha {
		return
	}
	ticks := int64((now-r.nextAlpha)/r.config.AlphaTimer) + 1
	r.nextAlpha += units.Time(ticks) * r.config.AlphaTimer
	if r.alphaFlag {
		r.alphaFlag = false
		r.raiseAlpha()
		ticks--
	}
	// Squaring, unlike math.Pow, gives the same bits on every CPU.
	for factor := 1 - r.config.G; ticks > 0; ticks, factor = ticks>>1, factor*factor {
		if ticks&1 != 0 {
			r.alpha *= factor
		}
	}
}

func (r *ReactionPoint) raiseAlpha() { r.alpha = float64((1-r.config.G)*r.alpha) + r.config.G }
