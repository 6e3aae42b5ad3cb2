package niccheck

import (
	"slices"
)

// stage is one experiment, which answers the checks that name it. Stages run in
// this order, which leaves each QP untouched for as long as it is needed so.
type stage int

const (
	watching stage = iota
	marking
	readingClass
	pausing
	notifying
	markingCNPs
)

// role is the part that the device plays in an experiment.
type role int

const (
	asReceiver role = iota
	asSender
)

// experiment is what a stage does. It returns the reason for any check that it leaves open.
type experiment struct {
	doing string
	role  role
	run   func(*suite) (why string)
}

var experiments = [...]experiment{
	watching:     {"watching for CNPs without a cause", asReceiver, (*suite).checkUnprovoked},
	marking:      {"marking", asReceiver, (*suite).checkReceiver},
	readingClass: {"reading the data's class", asSender, (*suite).checkClass},
	pausing:      {"pausing", asSender, (*suite).checkPFC},
	notifying:    {"sending CNPs", asSender, (*suite).checkSender},
	markingCNPs:  {"marking CNPs", asReceiver, (*suite).checkLoop},
}

// entry declares a check. The report, --skip, the baseline and the fingerprint all follow from it.
type entry struct {
	id, wanted string
	stage      stage
	// measures holds the keys of Measured that come with it.
	measures []string
	// setting says that a failure is only a setting, which the fingerprint then holds.
	setting bool
}

// catalogue is in the order of the report.
var catalogue = []entry{
	{id: "receiver.unprovoked", wanted: "no CNP without a cause", stage: watching},
	{id: "receiver.answers", wanted: "CE draws a CNP", stage: marking, setting: true},
	{id: "receiver.count", wanted: "at most one CNP a mark", stage: marking},
	{id: "receiver.delay", wanted: "nic.cnp.delay", stage: marking, setting: true, measures: []string{cnpDelay.key}},
	{id: "receiver.interval", wanted: "nic.cnp.interval", stage: marking, setting: true, measures: []string{cnpInterval.key, "cnp_pending"}},
	{id: "receiver.scope", wanted: "nic.cnp.scope", stage: marking, setting: true, measures: []string{"cnp_scope"}},
	{id: "receiver.no-loop", wanted: "no CNP for a marked CNP", stage: markingCNPs},

	{id: "cnp.opcode", wanted: "0x81", stage: marking},
	{id: "cnp.length", wanted: "16 bytes after the BTH", stage: marking},
	{id: "cnp.reserved", wanted: "all zero", stage: marking},
	{id: "cnp.icrc", wanted: "correct", stage: marking},
	{id: "cnp.dest-qp", wanted: "the sender's QP", stage: marking},
	{id: "cnp.dscp", wanted: "nic.cnp.dscp", stage: marking, setting: true, measures: []string{cnpDSCP.key}},

	{id: "sender.ect", wanted: "ECT(0) or ECT(1)", stage: readingClass},
	{id: "sender.dscp", wanted: "nic.data_dscp", stage: readingClass, setting: true, measures: []string{dataDSCP.key}},
	{id: "sender.cuts", wanted: "CNPs lower the rate", stage: notifying, setting: true},
	{id: "sender.first-cut", wanted: "nic.dcqcn.cut_scale", stage: notifying, setting: true, measures: []string{firstCut.key}},
	{id: "sender.reaction", wanted: "nic.dcqcn.cut_period", stage: notifying, measures: []string{reaction.key}},
	{id: "sender.floor", wanted: "the rate settles above zero", stage: notifying, setting: true, measures: []string{minRate.key}},
	{id: "sender.recovers", wanted: "the rate rises again", stage: notifying, measures: []string{recovery.key}},
	{id: "sender.rate-timer", wanted: "nic.dcqcn.rate_timer", stage: notifying, setting: true, measures: []string{rateTimer.key, fastSteps.key, aiStep.key, haiStep.key}},
	{id: "sender.other-qps", wanted: "other QPs keep their rate", stage: notifying},
	{id: "sender.bad-icrc", wanted: "such CNPs are ignored", stage: notifying},
	{id: "sender.unknown-qp", wanted: "such CNPs are ignored", stage: notifying},

	{id: "pfc.stops", wanted: "a pause stops the data", stage: pausing, measures: []string{pauseDelay.key}},
	{id: "pfc.quanta", wanted: "for the time given", stage: pausing},
	{id: "pfc.resumes", wanted: "a resume ends it early", stage: pausing},
	{id: "pfc.alone", wanted: "other priorities go on", stage: pausing},
	{id: "pfc.other-priority", wanted: "their pauses stop no data", stage: pausing},
}

// IDs lists the checks, in the order of a report.
func IDs() []string { return idsOf(func(entry) bool { return true }) }

func idsOf(chosen func(entry) bool) (ids []string) {
	for _, e := range catalogue {
		if chosen(e) {
			ids = append(ids, e.id)
		}
	}
	return ids
}

// checks lists those that the stage answers.
func (st stage) checks() []string { return idsOf(func(e entry) bool { return e.stage == st }) }

// declared is the first entry that is chosen, or an empty one.
func declared(chosen func(entry) bool) entry {
	if i := slices.IndexFunc(catalogue, chosen); i >= 0 {
		return catalogue[i]
	}
	return entry{}
}

func entryOf(id string) entry { return declared(func(e entry) bool { return e.id == id }) }

// measuredBy is the check that a measurement comes with.
func measuredBy(key string) string {
	return declared(func(e entry) bool { return slices.Contains(e.measures, key) }).id
}
