package control

import "rocelab/dataplane/units"

// QCN is the settings of the reaction point of IEEE 802.1Qau. Timer and ByteCounter must be above zero.
type QCN struct {
	Timer       units.Time
	ByteCounter units.Bytes
	// Threshold is the stages of fast recovery. After those, the timer and the byte counter run twice as fast.
	Threshold        int
	AI, HAI, MinRate units.Rate
	// A message takes Gd times its feedback off the rate, and at most MaxCut.
	Gd     float64
	MaxCut units.Probability
}

// New is a control.Factory.
func (c QCN) New(p Path) Controller {
	return &qcn{config: c, line: p.Line, rate: p.Line, target: p.Line, tick: units.Never}
}

type qcn struct {
	Base
	config             QCN
	line, rate, target units.Rate

	tick                  units.Time // units.Never at line rate
	bytesLeft             units.Bytes
	timerStage, byteStage int
}

func (q *qcn) OnCNM(now units.Time, feedback int) {
	c := &q.config
	// Messages that come before the first byte stage are taken for one, and leave the target alone.
	if q.Rate(now); q.byteStage > 0 || q.tick == units.Never {
		q.target, q.bytesLeft = q.rate, c.ByteCounter
	}
	q.timerStage, q.byteStage, q.tick = 0, 0, now+c.Timer
	kept := 1 - min(float64(c.Gd*float64(feedback)), float64(c.MaxCut))
	q.rate = min(max(units.Rate(float64(q.rate)*kept), c.MinRate), q.line)
}

func (q *qcn) OnSent(now units.Time, bytes units.Bytes) {
	q.Rate(now)
	for q.bytesLeft -= bytes; q.bytesLeft <= 0 && q.tick != units.Never; q.increase() {
		q.byteStage++
		q.bytesLeft += period(q.config.ByteCounter, q.byteStage, q.config.Threshold)
	}
}

func (q *qcn) Rate(now units.Time) units.Rate {
	for ; q.tick <= now; q.increase() {
		q.timerStage++
		q.tick += period(q.config.Timer, q.timerStage, q.config.Threshold)
	}
	return q.rate
}

func (q *qcn) NextChange() units.Time { return q.tick }

func period[T ~int64](full T, stage, threshold int) T {
	if stage >= threshold {
		return (full + 1) / 2
	}
	return full
}

func (q *qcn) increase() {
	c := &q.config
	switch past := min(q.timerStage, q.byteStage) - c.Threshold; {
	case (q.timerStage == 1 || q.byteStage == 1) && q.target > 10*q.rate:
		q.target /= 8
	case past > 0:
		q.target += c.HAI * units.Rate(past)
	case max(q.timerStage, q.byteStage) > c.Threshold:
		q.target += c.AI
	}
	q.target = min(q.target, q.line)
	if q.rate = (q.rate + q.target + 1) / 2; q.rate == q.line {
		q.tick = units.Never
	}
}
