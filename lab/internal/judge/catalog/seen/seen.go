// Package seen declares each finding of inspect: what can be seen in a capture or in the counters
// of a NIC or a switch. Some share a code with a finding of a run. The tables of docs/inspect.md are made from it.
package seen

import (
	"rocelab/lab/internal/judge/catalog"
	"rocelab/lab/result"
)

// All holds them.
var All catalog.Table

// No fix of inspect's can be pasted over a scenario.
func add(code string, severities []result.Severity, says string) string {
	return All.Add(code, severities, catalog.Nothing, says)
}

func limit(code string, severities []result.Severity) string {
	return add(code, severities, "a limit of the capture or of the dumps, which its message explains")
}

// The codes.
var (
	TOSIsCE       = add("tos-is-ce", catalog.Error, "a priority was written as the whole TOS byte")
	AllCE         = add("all-ce", catalog.Warning, "99% or more of a flow is marked")
	DSCPZero      = add("dscp-zero", catalog.Warning, "data travels in the default class")
	NotECT        = add("not-ect", catalog.Warning, "data cannot be marked")
	ClassMismatch = add("class-mismatch", catalog.WarningOrNote, "the DSCP differs between the directions")
	ClassChanges  = add("class-changes", catalog.Warning, "the DSCP changes within a flow")
	PriorityZero  = add("priority-zero", catalog.Warning, "most RDMA bytes left in priority 0")

	CEWithoutCNP = add("ce-without-cnp", catalog.Warning, "marks drew no CNP: in a capture, eight or more")
	CEEchoed     = add("ce-echoed", catalog.Note, "marks were reported in ACKs, which is a fault only under DCQCN")
	CNPWrongQP   = add("cnp-wrong-qp", catalog.Warning, "CNPs went to another queue pair than the sender's")
	CNPWithoutCE = add("cnp-without-ce", catalog.WarningOrNote, "there are more CNPs than marks, which is normal upstream of the marking switch")
	CNPIgnored   = add("cnp-ignored", catalog.Warning, "CNPs did not slow a sender: in a capture, one QP kept its link full through 24. Several that fill it together are not caught")
	CNPFormat    = add("cnp-format", catalog.Warning, "CNPs are not laid out as a ConnectX's")
	CNPClass     = add("cnp-class", catalog.Warning, "CNPs share the data's class")
	CNPSlow      = add("cnp-slow", catalog.Note, "CNPs follow their marks by 40 us or more")

	Loss             = add("loss", catalog.ErrorOrWarning, "there are sequence errors or retransmissions")
	Reordered        = add("reordered", catalog.Note, "packets overtook each other")
	NoResponse       = add("no-response", catalog.Error, "requests repeat and nothing comes back, with no sign of congestion")
	FatalNAK         = add("fatal-nak", catalog.Error, "a NAK ended a connection")
	ReceiverNotReady = add("receiver-not-ready", catalog.Warning, "a receiver had no buffer posted")
	Duplicates       = add("duplicates", catalog.Note, "frames or requests came twice")
	Discards         = add("discards", catalog.Warning, "a port dropped frames for want of buffer")
	RoCEDiscards     = add("roce-discards", catalog.Error, "the RDMA device dropped packets")
	CorruptFrames    = add("corrupt-frames", catalog.Error, "frames came with a bad CRC or ICRC")
	LinkDown         = add("link-down", catalog.Error, "the link went down")
	ICRCErrors       = add("icrc-errors", catalog.Error, "the ICRC of some frames is wrong")
	Malformed        = add("malformed", catalog.Warning, "frames could not be decoded")
	RoCEV1           = add("roce-v1", catalog.Warning, "some frames are RoCE v1")

	Pauses             = add("pauses", catalog.Warning, "PFC paused a sender")
	PausesSlight       = add("pauses-slight", catalog.Note, "there were too few pauses to call for a change")
	SlowReceiver       = add("slow-receiver", catalog.Warning, "a host paused its switch. Without the watchdog's table, a storm looks like this too")
	PauseWithoutECN    = add("pause-without-ecn", catalog.Warning, "there are pauses and no marks")
	PauseOtherPriority = add("pause-other-priority", catalog.Note, "the data is not in the priority that is paused")
	PauseStorm         = add("pause-storm", catalog.Error, "a pause lasted 100 ms or more, or a watchdog fired")
	GlobalPause        = add("global-pause", catalog.Warning, "802.3x pauses stop every priority")
	PauseObeyed        = add("pause-obeyed", catalog.Note, "a busy sender stopped while it was paused")
	PauseIgnored       = add("pause-ignored", catalog.Error, "a sender went on while it was paused")
	PauseAll           = add("pause-all", catalog.Warning, "a pause of one priority stopped another")
	LossyPriority      = add("lossy-priority", catalog.Warning, "the data is not in a priority that DCBX calls lossless")
	PFCOff             = add("pfc-off", catalog.Warning, "DCBX advertises PFC on no priority. Its older CEE dialect is not read")
	DCBXMismatch       = add("dcbx-mismatch", catalog.Warning, "stations advertise PFC on different priorities")
	ETSShares          = add("ets-shares", catalog.Warning, "the advertised ETS shares do not add up")

	PauseSource     = add("pause-source", catalog.Warning, "pauses begin at a switch that received almost none. The port that marked or sent most is named")
	PauseRing       = add("pause-ring", catalog.Warning, "pauses lead round a ring of switches")
	Watchdog        = add("watchdog", catalog.Error, "a switch's PFC watchdog found a queue stuck")
	NoCabling       = add("no-cabling", catalog.Warning, "pauses came in at ports whose peers are not known")
	CablingAssumed  = add("cabling-assumed", catalog.Note, "ports were matched to a scenario's by their order")
	CablingMismatch = add("cabling-mismatch", catalog.Warning, "the two ends of a link disagree about its pauses")
	TableUnread     = add("table-unread", catalog.Warning, "a command's output was not understood")
)

// The codes that tell only of the limits of a capture or of dumps.
var (
	Sampled       = limit("sampled", catalog.Note)
	Truncated     = limit("truncated", catalog.Warning)
	HeadersCut    = limit("headers-cut", catalog.Warning)
	ICRCUnchecked = limit("icrc-unchecked", catalog.Note)
	CaptureDrops  = limit("capture-drops", catalog.Warning)
	CaptureGaps   = limit("capture-gaps", catalog.Note)
	SeveralPlaces = limit("several-places", catalog.Note)
	Unpaired      = limit("unpaired", catalog.Note)
	LinkType      = limit("link-type", catalog.Warning)
	ClockLeap     = limit("clock-leap", catalog.Warning)
	TooManyFlows  = limit("too-many-flows", catalog.Warning)
	NoRoCE        = limit("no-roce", catalog.Note)

	CounterReset    = limit("counter-reset", catalog.Warning)
	CounterMissing  = limit("counter-missing", catalog.Warning)
	CounterUnknown  = limit("counter-unknown", catalog.Warning)
	NoPauseCounters = limit("no-pause-counters", catalog.Note)
	NoMarkCounters  = limit("no-mark-counters", catalog.Note)
	NoLossCounters  = limit("no-loss-counters", catalog.Note)
	SinceBoot       = limit("since-boot", catalog.Note)
	NothingMoved    = limit("nothing-moved", catalog.Note)
)
