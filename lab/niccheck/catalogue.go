package niccheck

import (
	"slices"
)

// entry is a check before it has run.
type entry struct{ id, wanted string }

// catalogue is in the order of the report.
var catalogue = []entry{
	{"receiver.unprovoked", "no CNP without a cause"},
	{"receiver.answers", "CE draws a CNP"},
	{"receiver.count", "at most one CNP a mark"},
	{"receiver.delay", "nic.cnp.delay"},
	{"receiver.interval", "nic.cnp.interval"},
	{"receiver.scope", "nic.cnp.scope"},
	{"receiver.no-loop", "no CNP for a marked CNP"},
	{"cnp.opcode", "0x81"},
	{"cnp.length", "16 bytes after the BTH"},
	{"cnp.reserved", "all zero"},
	{"cnp.icrc", "correct"},
	{"cnp.dest-qp", "the sender's QP"},
	{"cnp.dscp", "nic.cnp.dscp"},
	{"sender.ect", "ECT(0) or ECT(1)"},
	{"sender.dscp", "nic.data_dscp"},
	{"sender.cuts", "CNPs lower the rate"},
	{"sender.first-cut", "nic.dcqcn.cut_scale"},
	{"sender.reaction", "nic.dcqcn.cut_period"},
	{"sender.floor", "the rate settles above zero"},
	{"sender.recovers", "the rate rises again"},
	{"sender.rate-timer", "nic.dcqcn.rate_timer"},
	{"sender.other-qps", "other QPs keep their rate"},
	{"sender.bad-icrc", "such CNPs are ignored"},
	{"sender.unknown-qp", "such CNPs are ignored"},
	{"pfc.stops", "a pause stops the data"},
	{"pfc.quanta", "for the time given"},
	{"pfc.resumes", "a resume ends it early"},
	{"pfc.alone", "other priorities go on"},
	{"pfc.other-priority", "their pauses stop no data"},
}

// IDs lists the checks, in the order of a report.
func IDs() (ids []string) {
	for _, e := range catalogue {
		ids = append(ids, e.id)
	}
	return ids
}

func wantedOf(id string) string {
	return catalogue[slices.IndexFunc(catalogue, func(e entry) bool { return e.id == id })].wanted
}
