// Package catalog declares each finding of lint and of a run, once.
// docs/lint.md and docs/diagnosis.md describe them.
package catalog

import (
	"slices"
	"strings"

	"rocelab/lab/result"
)

// Kind is what the findings with one code have in common.
type Kind struct {
	Code string
	// Severities lists those that it can have, the worst first.
	Severities []result.Severity
	// About is what a fix for it must improve.
	About Subject
	// Says is the finding in a clause.
	Says string
}

// Subject is a figure by which a finding gets better or worse.
type Subject uint8

// The subjects.
const (
	Nothing    Subject = iota // it has no fix that can be pasted
	Settings                  // the ports at which lint finds it
	Drops                     // the RoCE lost for its reason
	Pauses                    // how long its ports' pauses stop others
	Victims                   // how long a storm stops the ports behind the one that it faces
	Deadlock                  // whether the ring stands
	Failures                  // the flows that give up
	Throughput                // the goodput of RoCE
	Queue                     // the depth of its ports' queues
	Imbalance                 // its ports' part of what their switches send to other switches
	Marks                     // its ports that mark nothing
	Answers                   // the flows whose marks slow nobody
	Unfinished                // the share of flows that the end cuts off
	Window                    // the length of the run and of its steady window
	IdleWindow                // whether the steady window holds traffic
)

var (
	errors       = []result.Severity{result.Error}
	warnings     = []result.Severity{result.Warning}
	notes        = []result.Severity{result.Note}
	errorOrWarns = []result.Severity{result.Error, result.Warning}
	errorOrNote  = []result.Severity{result.Error, result.Note}
	warnsOrNote  = []result.Severity{result.Warning, result.Note}
)

// Lint holds the findings about settings, which a run also shows.
var Lint = []Kind{
	{"ecn-above-pause", errors, Settings, "PFC starts before marking is complete"},
	{"ecn-above-buffer", errors, Settings, "a queue is full before marking is complete"},
	{"ecn-off", errors, Settings, "a RoCE queue is not marked"},
	{"headroom-short", errorOrWarns, Settings, "headroom cannot hold what follows a pause"},
	{"roce-lossy", errors, Settings, "RoCE travels without PFC"},
	{"pfc-mismatch", errorOrWarns, Settings, "the ends of a link disagree on PFC"},
	{"headroom-thin", warnings, Settings, "headroom has no margin"},
	{"ecn-too-low", warnings, Settings, "a ramp is shorter than its loop"},
	{"pmax-too-low", warnings, Settings, "pmax cannot hold a port's flows"},
	{"min-rate-too-high", warnings, Settings, "flows overload a port at their least rate"},
	{"cnp-behind-data", warnings, Settings, "CNPs wait for data"},
	{"ets-starved", warnings, Settings, "the scheduler may never serve a queue"},
	{"pfc-cycle", warnings, Nothing, "lossless queues form a ring"},
	{"not-ect", warnings, Settings, "a flow cannot be marked"},
	{"dcqcn-off", warnings, Settings, "a NIC takes no part in DCQCN"},
	{"nic-fault", warnings, Settings, "a NIC has a planted defect"},
	{"assumed-tag", warnings, Nothing, "RoCE is taken to be tagged"},
	{"changes-unchecked", notes, Nothing, "some set events were not checked"},
	{"assumed", notes, Nothing, "the result rests on default buffers"},
}

// Run holds the findings about what a run measured. A drop's clause is why its frames were lost.
var Run = []Kind{
	{"pause-source", warnings, Pauses, "marks do not keep a queue below the pause line"},
	{"startup-pauses", notes, Nothing, "pauses came during warm-up"},
	{"slow-receiver", warnsOrNote, Pauses, "a NIC is slower than its link"},
	{"pause-storm", warnsOrNote, Victims, "a port sends pauses whatever it holds"},
	{"victim-flows", warnsOrNote, Nothing, "flows are paused for the congestion of others"},
	{"pauses-ignored", notes, Nothing, "a NIC's pauses stop nothing"},
	{"pfc-unfair", warnings, Nothing, "PFC shares a port unevenly"},
	{"pause-cycle", warnings, Nothing, "pauses go round a ring"},
	{"deadlock", errorOrWarns, Deadlock, "a ring of queues cannot drain"},
	{"watchdog", warnings, Nothing, "a PFC watchdog fired"},

	{"drop-headroom", errorOrNote, Drops, "frames kept coming after the pause until the headroom was full"},
	{"drop-queue-limit", errorOrNote, Drops, "a queue without PFC was at its limit"},
	{"drop-buffer-full", errorOrNote, Drops, "the buffer was full, and their priority has no PFC"},
	{"drop-wred", errorOrNote, Drops, "WRED dropped them early from a queue without PFC"},
	{"drop-not-ect", errorOrNote, Drops, "they were chosen for a mark but are not ECN-capable, and ecn.not_ect is drop"},
	{"drop-watchdog", errorOrNote, Nothing, "the PFC watchdog was discarding their priority"},
	{"drop-link-down", errorOrNote, Nothing, "a link_down event had cut the link"},
	{"drop-injected", errorOrNote, Nothing, "a loss or drop event took them"},
	{"drop-no-route", errorOrNote, Nothing, "no link that was up led to their destination"},
	{"drop-ttl-expired", errorOrNote, Nothing, "they went round a routing loop"},
	{"drop-filtered", errorOrNote, Nothing, "their destination lies behind the port that they came in on"},
	{"drop-malformed", errorOrNote, Nothing, "their headers made no sense"},
	{"drop-bad-icrc", errorOrNote, Drops, "their ICRC was wrong"},
	{"drop-unknown-qp", errorOrNote, Drops, "the NIC has no such queue pair"},
	{"drop-not-for-us", errorOrNote, Nothing, "they were for another address or protocol"},
	{"flows-failed", errors, Failures, "flows gave up"},
	{"stalled", errors, Nothing, "the run was stopped as nothing could move again"},
	{"time-limit", errors, Nothing, "the run passed the longest time that a run can last"},

	{"throttled-by-thresholds", warnings, Throughput, "a port keeps marking although it idles"},
	{"slow-recovery", warnings, Throughput, "senders are slow to come back from a cut"},
	{"slow-cnps", warnings, Throughput, "CNPs come late"},
	{"throttled-by-nic", warnings, Throughput, "a NIC's defect holds senders down"},
	{"throttled-elsewhere", notes, Nothing, "a busy port holds the senders"},
	{"throttled-briefly", notes, Nothing, "DCQCN held senders back only briefly"},
	{"marked-at-several-hops", notes, Nothing, "a flow collects the marks of several ports"},
	{"unfair", warnings, Nothing, "flows get unequal shares"},
	{"ecmp-collision", warnings, Imbalance, "flows were hashed onto one link"},

	{"starved-flows", warnings, Nothing, "a flow gets next to nothing"},
	{"long-queue", warnings, Queue, "a queue of many round trips stands"},
	{"low-throughput", warnings, Nothing, "flows get far less than the fabric could carry"},
	{"queue-growing", warnings, Window, "a queue was still growing at the end"},
	{"run-too-short", warnings, Window, "the figures are those of the start-up"},
	{"window-too-short", warnings, Window, "the steady window is too short for its figures"},
	{"warmup-too-long", warnings, IdleWindow, "the traffic was over before the steady window"},
	{"hidden-throttling", warnings, Throughput, "DCQCN holds RoCE below what a port would give it"},
	{"marks-unanswered", warnings, Answers, "marks slowed nobody"},
	{"long-unmarked-queue", warnings, Marks, "a long queue drew no mark"},
	{"no-roce", notes, Nothing, "the lab carried no RoCE, and other traffic was queued or dropped"},
	{"event-missed", warnings, Nothing, "an event did nothing"},
	{"peak-elsewhere", notes, Nothing, "another port's queue peaked higher"},
	{"unfinished-flows", warnings, Unfinished, "completion times leave out the slow flows"},
}

var all = slices.Concat(Lint, Run)

// Of is the kind with a code, and the zero Kind if there is none.
func Of(code string) Kind {
	if i := slices.IndexFunc(all, func(k Kind) bool { return k.Code == code }); i >= 0 {
		return all[i]
	}
	return Kind{}
}

// Codes lists those of some kinds, in order of their names.
func Codes(kinds ...[]Kind) (codes []string) {
	for _, k := range slices.Concat(kinds...) {
		codes = append(codes, k.Code)
	}
	slices.Sort(codes)
	return codes
}

// DropCode is the code for a reason to drop.
func DropCode(reason string) string { return "drop-" + strings.ReplaceAll(reason, "_", "-") }

// DropReason is the reverse of DropCode, and is empty for any other code.
func DropReason(code string) string {
	if reason, ok := strings.CutPrefix(code, "drop-"); ok {
		return strings.ReplaceAll(reason, "-", "_")
	}
	return ""
}

// Questioning lists the doubts of a run that make its verdict mislead. Under a verdict
// that already tells of a fault, errors and harm only add to it, and are left out.
func Questioning(r *result.Result) []string {
	good := r.Verdict == result.Healthy || r.Verdict == result.Uncongested
	return slices.DeleteFunc(slices.Clone(r.Doubts), func(code string) bool {
		switch code {
		case "flows-failed", "stalled", "time-limit":
			return !good && r.Verdict != result.OverThrottled
		case "starved-flows", "long-queue", "low-throughput":
			return !good
		}
		return !good && slices.Contains(Of(code).Severities, result.Error)
	})
}
