package niccheck

import (
	"slices"

	"rocelab/lab/internal/judge/trace"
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
	listening
	markingCNPs
	losingOurs
	losingTheirs
	vetting
)

// role is the part that the device plays in an experiment.
type role int

const (
	asReceiver role = iota
	asSender
	// inAnyRole needs no flow.
	inAnyRole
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
	listening:    {"listening for a hang", asSender, (*suite).checkAlive},
	markingCNPs:  {"marking CNPs", asReceiver, (*suite).checkLoop},
	losingOurs:   {"leaving a gap", asReceiver, (*suite).checkNAK},
	losingTheirs: {"losing its packets", asSender, (*suite).checkResending},
	vetting:      {"reading its data and ACKs", inAnyRole, (*suite).checkFrames},
}

// entry declares a check. The report, --skip, the baseline and the fingerprint all follow from it.
type entry struct {
	id, wanted string
	stage      stage
	// measures holds the keys of Measured that come with it.
	measures []string
	// setting says that a failure is only a setting, which the fingerprint then holds.
	setting bool
	// everyQP says that it is measured on each QP, so that a bound needs them all.
	everyQP bool
	// stated is set if only a stated setting can fail it, and reports whether there is one.
	stated func(*stated) bool
	// field is set if it is judged on one part of each CNP.
	field *field
}

// catalogue is in the order of the report.
var catalogue = []entry{
	{id: "receiver.unprovoked", wanted: "no CNP without a cause", stage: watching},
	{id: "receiver.answers", wanted: "CE draws a CNP", stage: marking, setting: true},
	{id: "receiver.ect", wanted: "none for ECT(0), ECT(1), Not-ECT", stage: marking},
	{id: "receiver.position", wanted: "a CNP for CE on any packet", stage: marking},
	{id: "receiver.count", wanted: "at most one CNP a mark", stage: marking},
	{id: "receiver.delay", wanted: "nic.cnp.delay", stage: marking, setting: true, measures: []string{cnpDelay.key}, everyQP: true,
		stated: func(st *stated) bool { return st.delay != nil }},
	{id: "receiver.interval", wanted: "nic.cnp.interval", stage: marking, setting: true, measures: []string{cnpInterval.key, "cnp_pending"}, everyQP: true,
		stated: func(st *stated) bool { return st.interval != nil }},
	{id: "receiver.scope", wanted: "nic.cnp.scope", stage: marking, setting: true, measures: []string{"cnp_scope"},
		stated: func(st *stated) bool { return st.scope != nil }},
	{id: "receiver.no-loop", wanted: "no CNP for a marked CNP", stage: markingCNPs},
	{id: "receiver.acks", wanted: "ACKs that a sender would take", stage: vetting},

	{id: "cnp.mac", wanted: "addressed as its other frames", stage: marking,
		field: &field{fault: trace.BadMAC, shown: showMACs, failure: "such a CNP does not reach the sender; it needs the MACs and the VLAN of the connection"}},
	{id: "cnp.ip", wanted: "a sound header, to the sender", stage: marking,
		field: &field{fault: trace.BadIP, shown: says("a bad header"), failure: "its IP checksum, length, version, protocol, TTL or fragment bits are wrong, and " + dropped}},
	{id: "cnp.udp", wanted: "a sound header, to port 4791", stage: marking,
		field: &field{fault: trace.BadUDP, shown: says("a bad header"), failure: "its UDP port or length is wrong, or its checksum is neither zero nor right, and " + dropped}},
	{id: "cnp.opcode", wanted: "0x81", stage: marking},
	{id: "cnp.version", wanted: "BTH version 0", stage: marking, field: &field{fault: trace.BadVersion, shown: says("another version"), failure: dropped}},
	{id: "cnp.pkey", wanted: "the data's partition", stage: marking, field: &field{fault: trace.BadPKey, shown: showKey, failure: dropped}},
	{id: "cnp.becn", wanted: "set", stage: marking, field: &field{fault: trace.NoBECN, shown: says("clear"), failure: "a CNP has BECN set, and a sender may ignore one without"}},
	{id: "cnp.psn", wanted: "zero", stage: marking, field: &field{fault: trace.NonZeroPSN, shown: showPSN, failure: "a CNP has PSN 0, and a sender may ignore one with another"}},
	{id: "cnp.length", wanted: "16 bytes after the BTH", stage: marking,
		field: &field{fault: trace.BadLength, shown: showLength, ofLayout: true, failure: "a CNP is a BTH, 16 reserved bytes and the ICRC, with no pad"}},
	{id: "cnp.reserved", wanted: "all zero", stage: marking,
		field: &field{fault: trace.BadReserved, shown: says("not zero"), ofLayout: true, failure: "the 16 bytes after the BTH are reserved"}},
	{id: "cnp.icrc", wanted: "correct", stage: marking, field: &field{fault: trace.BadICRC, shown: says("wrong"), failure: dropped}},
	{id: "cnp.dest-qp", wanted: "the sender's QP", stage: marking},
	{id: "cnp.dscp", wanted: "nic.cnp.dscp", stage: marking, setting: true, measures: []string{cnpDSCP.key}, everyQP: true,
		stated: func(st *stated) bool { return st.cnpDSCP != nil }},

	{id: "sender.data", wanted: "data that a receiver would take", stage: vetting},
	{id: "sender.ect", wanted: "ECT(0) or ECT(1)", stage: readingClass},
	{id: "sender.dscp", wanted: "nic.data_dscp", stage: readingClass, setting: true, measures: []string{dataDSCP.key}, everyQP: true,
		stated: func(st *stated) bool { return st.dataDSCP != nil }},
	{id: "sender.cuts", wanted: "CNPs lower the rate", stage: notifying, setting: true},
	{id: "sender.first-cut", wanted: "nic.dcqcn.cut_scale", stage: notifying, setting: true, measures: []string{firstCut.key},
		stated: func(st *stated) bool { return st.firstCut != nil }},
	{id: "sender.reaction", wanted: "nic.dcqcn.cut_period", stage: notifying, measures: []string{reaction.key},
		stated: func(st *stated) bool { return st.cutPeriod != nil }},
	{id: "sender.floor", wanted: "the rate settles above zero", stage: notifying, setting: true, measures: []string{minRate.key}, everyQP: true,
		stated: func(st *stated) bool { return st.floor != nil }},
	{id: "sender.recovers", wanted: "back to its earlier rate", stage: notifying, measures: []string{recovery.key}},
	{id: "sender.rate-timer", wanted: "nic.dcqcn.rate_timer", stage: notifying, setting: true, measures: []string{rateTimer.key, fastSteps.key, aiStep.key, haiStep.key},
		stated: func(st *stated) bool { return st.timer != nil }},
	{id: "sender.alive", wanted: "it does not hang", stage: listening},
	{id: "sender.other-qps", wanted: "other QPs keep their rate", stage: notifying},
	{id: "sender.bad-icrc", wanted: "such CNPs are ignored", stage: notifying},
	{id: "sender.unknown-qp", wanted: "such CNPs are ignored", stage: notifying},

	{id: "pfc.stops", wanted: "a pause stops the data", stage: pausing, measures: []string{pauseDelay.key}},
	{id: "pfc.quanta", wanted: "for the time given", stage: pausing},
	{id: "pfc.resumes", wanted: "a resume ends it early", stage: pausing},
	{id: "pfc.alone", wanted: "other priorities go on", stage: pausing},
	{id: "pfc.other-priority", wanted: "their pauses stop no data", stage: pausing},

	{id: "recovery.nak", wanted: "a gap draws a NAK", stage: losingOurs},
	{id: "recovery.go-back", wanted: "a NAK has it go back", stage: losingTheirs},
	{id: "recovery.timeout", wanted: "it resends without an ACK", stage: losingTheirs},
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
