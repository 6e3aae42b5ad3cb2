// Package seen declares each finding of inspect: what can be seen in a capture or in the counters
// of a NIC or a switch. Some share a code with a finding of a run. docs/inspect.md describes them.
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

// The codes.
var (
	TOSIsCE       = add("tos-is-ce", catalog.Error, "a priority was written as the whole TOS byte")
	AllCE         = add("all-ce", catalog.Warning, "nearly all of a flow is marked")
	DSCPZero      = add("dscp-zero", catalog.Warning, "data travels in the default class")
	NotECT        = add("not-ect", catalog.Warning, "data cannot be marked")
	ClassMismatch = add("class-mismatch", catalog.WarningOrNote, "the DSCP differs between the directions")
	ClassChanges  = add("class-changes", catalog.Warning, "the DSCP changes within a flow")
	PriorityZero  = add("priority-zero", catalog.Warning, "most RDMA bytes left in priority 0")

	CEWithoutCNP = add("ce-without-cnp", catalog.Warning, "marks drew no CNP")
	CEEchoed     = add("ce-echoed", catalog.Note, "marks were reported in ACKs, and not by CNPs")
	CNPWrongQP   = add("cnp-wrong-qp", catalog.Warning, "CNPs went to another queue pair than the sender's")
	CNPWithoutCE = add("cnp-without-ce", catalog.WarningOrNote, "there are more CNPs than marks and NAKs")
	CNPIgnored   = add("cnp-ignored", catalog.Warning, "CNPs did not slow a sender")
	CNPFormat    = add("cnp-format", catalog.Warning, "CNPs are not laid out as a ConnectX's")
	CNPClass     = add("cnp-class", catalog.Warning, "CNPs share the data's class")
	CNPSlow      = add("cnp-slow", catalog.Note, "CNPs follow their marks late")

	Loss             = add("loss", catalog.ErrorOrWarning, "packets were lost or reordered")
	Reordered        = add("reordered", catalog.Note, "packets overtook each other")
	NoResponse       = add("no-response", catalog.Error, "requests repeat and nothing comes back")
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
	SlowReceiver       = add("slow-receiver", catalog.Warning, "a host paused its switch")
	PauseWithoutECN    = add("pause-without-ecn", catalog.Warning, "there are pauses and no marks")
	PauseOtherPriority = add("pause-other-priority", catalog.Note, "the data is not in the priority that is paused")
	PauseStorm         = add("pause-storm", catalog.Error, "a pause hardly ever ends")
	GlobalPause        = add("global-pause", catalog.Warning, "802.3x pauses stop every priority")
	PauseObeyed        = add("pause-obeyed", catalog.Note, "a busy sender stopped while it was paused")
	PauseIgnored       = add("pause-ignored", catalog.Error, "a sender went on while it was paused")
	PauseAll           = add("pause-all", catalog.Warning, "a pause of one priority stopped another")
	LossyPriority      = add("lossy-priority", catalog.Warning, "the data is not in a priority that DCBX calls lossless")
	PFCOff             = add("pfc-off", catalog.Warning, "DCBX advertises PFC on no priority")
	DCBXMismatch       = add("dcbx-mismatch", catalog.Warning, "stations advertise PFC on different priorities")
	ETSShares          = add("ets-shares", catalog.Warning, "the advertised ETS shares do not add up")

	PauseSource     = add("pause-source", catalog.Warning, "pauses begin at a congested port of a switch")
	PauseRing       = add("pause-ring", catalog.Warning, "pauses lead round a ring of switches")
	Watchdog        = add("watchdog", catalog.Error, "a switch's PFC watchdog found a queue stuck")
	NoCabling       = add("no-cabling", catalog.Warning, "pauses came in at ports whose peers are not known")
	CablingAssumed  = add("cabling-assumed", catalog.Note, "ports were matched to a scenario's by their order")
	CablingMismatch = add("cabling-mismatch", catalog.Warning, "the two ends of a link disagree about its pauses")
	TableUnread     = add("table-unread", catalog.Warning, "a command's output was not understood")

	Sampled       = add("sampled", catalog.Note, "the capture is check-nic's, and holds a sample")
	Truncated     = add("truncated", catalog.Warning, "the capture file ends early")
	HeadersCut    = add("headers-cut", catalog.Warning, "the capture ends inside the headers of some frames")
	ICRCUnchecked = add("icrc-unchecked", catalog.Note, "the capture lacks the ICRC of some frames")
	CaptureDrops  = add("capture-drops", catalog.Warning, "the capturing host lost frames")
	CaptureGaps   = add("capture-gaps", catalog.Note, "PSNs are skipped and nothing is sent again")
	SeveralPlaces = add("several-places", catalog.Note, "flows were seen at more than one place")
	Unpaired      = add("unpaired", catalog.Note, "replies match no data")
	LinkType      = add("link-type", catalog.Warning, "a link type cannot be read")
	ClockLeap     = add("clock-leap", catalog.Warning, "the capture's clock leaps")
	TooManyFlows  = add("too-many-flows", catalog.Warning, "there are more flows than can be followed")
	NoRoCE        = add("no-roce", catalog.Note, "the capture has no RoCEv2")

	CounterReset    = add("counter-reset", catalog.Warning, "some counters fell")
	CounterMissing  = add("counter-missing", catalog.Warning, "some counters are in only one dump")
	CounterUnknown  = add("counter-unknown", catalog.Warning, "counters that are not known here rose")
	NoPauseCounters = add("no-pause-counters", catalog.Note, "the dumps do not show pauses")
	NoMarkCounters  = add("no-mark-counters", catalog.Note, "the dumps do not show marks or CNPs")
	NoLossCounters  = add("no-loss-counters", catalog.Note, "the dumps do not show lost packets")
	SinceBoot       = add("since-boot", catalog.Note, "one dump gives totals since the driver was loaded")
	NothingMoved    = add("nothing-moved", catalog.Note, "no counter moved")
)
