package nic

import (
	"slices"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/nic/dcqcn"
)

// Fault names a defect that the agent can be given on purpose: one of the words
// that docs/scenario.md lists for nic.faults. Any other has no effect.
type Fault string

type faultSet uint16

const (
	noCNP faultSet = 1 << iota
	ignoreCNP
	cnpWrongQP
	cnpWrongDSCP
	cnpBadICRC
	extraCNPs
	noRecovery
	sharedRate
	ignorePFC
	pauseAll
)

// faultNames is in the order of the bits.
var faultNames = []Fault{
	"no-cnp", "ignore-cnp", "cnp-wrong-qp", "cnp-wrong-dscp", "cnp-bad-icrc",
	"extra-cnps", "no-recovery", "shared-rate", "ignore-pfc", "pause-all",
}

func newFaultSet(faults []Fault) (s faultSet) {
	for _, f := range faults {
		if i := slices.Index(faultNames, f); i >= 0 {
			s |= 1 << i
		}
	}
	return s
}

func (s faultSet) has(f faultSet) bool { return s&f != 0 }

// bend applies the faults that amount to wrong settings.
func (s faultSet) bend(pfc *link.PFC, reaction *dcqcn.Config) {
	if s.has(noRecovery) {
		reaction.RateTimer, reaction.ByteCounter = units.Never/2, 0
	}
	if s.has(pauseAll) {
		lossless := pfc.Obey
		pfc.Obey = 0xff
		pfc.OnPause = func(_ units.Time, p *wire.Pause) { spread(p, lossless) }
	}
	if s.has(ignorePFC) {
		pfc.Obey = 0
	}
}

// spread turns a pause of a lossless priority into one of all eight.
func spread(p *wire.Pause, lossless wire.PrioritySet) {
	var longest wire.Quanta
	for prio := range wire.Priority(wire.Priorities) {
		if (p.Enable & lossless).Has(prio) {
			longest = max(longest, p.Quanta[prio])
		}
	}
	if p.Enable &= lossless; p.Enable == 0 {
		return
	}
	p.Enable = 0xff
	for prio := range p.Quanta {
		p.Quanta[prio] = longest
	}
}

// spoil applies the faults that damage a CNP.
func (s faultSet) spoil(cnp *wire.Packet, data wire.TrafficClass) {
	if s.has(cnpWrongQP) {
		cnp.DestQP ^= 1 << 23
	}
	if s.has(cnpWrongDSCP) {
		wrong := data.DSCP()
		if wrong == cnp.Class.DSCP() {
			wrong ^= 8
		}
		cnp.Class = wire.NewTrafficClass(wrong, wire.ECT0)
	}
	cnp.BadICRC = s.has(cnpBadICRC)
}
