package control

import (
	"cmp"

	"rocelab/dataplane/units"
)

// TIMELY is the settings of Mittal et al.'s controller (SIGCOMM 2015), which goes by the round-trip time
// and its gradient, here once a round. A zero rate is worked out from the link's.
type TIMELY struct {
	// Below Low the rate always rises, and above High it always falls. MinRTT scales the gradient.
	Low, High, MinRTT units.Time
	// Alpha is the weight of the newest difference, and Beta the depth of a cut.
	Alpha, Beta      float64
	AI, HAI, MinRate units.Rate
}

// New is a control.Factory.
func (c TIMELY) New(p Path) Controller {
	c.AI, c.HAI, c.MinRate = cmp.Or(c.AI, p.Line/1000), cmp.Or(c.HAI, p.Line/200), cmp.Or(c.MinRate, p.Line/100)
	return &timely{config: c, line: p.Line, rate: p.Line}
}

type timely struct {
	Base
	config     TIMELY
	line, rate units.Rate

	round      Round
	rtt        units.Time
	difference float64
	increases  int // in a row
}

func (t *timely) OnAck(_ units.Time, a Ack) {
	if a.RTT == 0 || !t.round.Ends(a) {
		return
	}
	c, before := &t.config, t.rtt
	if t.rtt = a.RTT; before == 0 {
		return
	}
	t.difference = float64((1-c.Alpha)*t.difference) + float64(c.Alpha*float64(a.RTT-before))
	switch gradient := t.difference / float64(c.MinRTT); {
	case a.RTT < c.Low:
		t.increase()
	case a.RTT > c.High:
		t.cut(1 - float64(c.High)/float64(a.RTT))
	case gradient <= 0:
		t.increase()
	default:
		t.cut(gradient)
	}
}

func (t *timely) increase() {
	const beforeHyper = 5
	step := t.config.AI
	if t.increases++; t.increases > beforeHyper {
		step = t.config.HAI
	}
	t.rate = min(t.rate+step, t.line)
}

func (t *timely) cut(by float64) {
	kept := max(1-float64(t.config.Beta*by), 0)
	t.rate, t.increases = min(max(units.Rate(float64(t.rate)*kept), t.config.MinRate), t.line), 0
}

func (t *timely) Rate(units.Time) units.Rate { return t.rate }
