package catalog

import (
	"slices"

	"rocelab/dataplane/link"
)

// Run holds the findings about what a run measured.
var Run Table

// The codes of Run, apart from those of drops.
var (
	PauseSource   = Run.Add("pause-source", Warning, Pauses, "marks do not keep a queue below the pause line")
	StartupPauses = Run.Add("startup-pauses", Note, Nothing, "pauses came during warm-up")
	SlowReceiver  = Run.Add("slow-receiver", WarningOrNote, Pauses, "a NIC is slower than its link")
	PauseStorm    = Run.Add("pause-storm", WarningOrNote, Victims, "a port sends pauses whatever it holds")
	VictimFlows   = Run.Add("victim-flows", WarningOrNote, Nothing, "flows are paused for the congestion of others")
	PausesIgnored = Run.Add("pauses-ignored", Note, Nothing, "a NIC's pauses stop nothing")
	PFCUnfair     = Run.Add("pfc-unfair", Warning, Nothing, "PFC shares a port unevenly")
	PauseCycle    = Run.Add("pause-cycle", Warning, Nothing, "pauses go round a ring")
	Deadlock      = Run.Add("deadlock", ErrorOrWarning, Ring, "a ring of queues cannot drain")
	Watchdog      = Run.Add("watchdog", Warning, Nothing, "a PFC watchdog fired")
	ResumeStorm   = Run.Add("resume-storm", Warning, Nothing, "resume frames keep a watchdog from restoring a queue")

	OutOfOrder  = Run.Add("out-of-order", Warning, Nothing, "packets that overtook others were taken for losses", OnGoodAndThrottled)
	FlowsFailed = Run.Add("flows-failed", Error, Failures, "flows gave up", OnGoodAndThrottled)
	Stalled     = Run.Add("stalled", Error, Nothing, "the run was stopped as nothing could move again", OnGoodAndThrottled)
	TimeLimit   = Run.Add("time-limit", Error, Nothing, "the run passed the longest time that a run can last", OnGoodAndThrottled)

	ThrottledByThresholds = Run.Add("throttled-by-thresholds", Warning, Throughput, "a port keeps marking although it idles")
	SlowRecovery          = Run.Add("slow-recovery", Warning, Throughput, "senders are slow to come back from a cut")
	SlowCNPs              = Run.Add("slow-cnps", Warning, Throughput, "CNPs come late")
	ThrottledByNIC        = Run.Add("throttled-by-nic", Warning, Throughput, "a NIC's defect holds senders down")
	ThrottledElsewhere    = Run.Add("throttled-elsewhere", Note, Nothing, "a busy port holds the senders")
	ThrottledBriefly      = Run.Add("throttled-briefly", Note, Nothing, "DCQCN held senders back only briefly")
	MarkedAtSeveralHops   = Run.Add("marked-at-several-hops", Note, Nothing, "a flow collects the marks of several ports")
	Unfair                = Run.Add("unfair", Warning, Nothing, "flows get unequal shares")
	ECMPCollision         = Run.Add("ecmp-collision", Warning, Imbalance, "flows were hashed onto one link")

	StarvedFlows      = Run.Add("starved-flows", Warning, Nothing, "a flow gets next to nothing", OnGood)
	LongQueue         = Run.Add("long-queue", Warning, Queue, "a queue of many round trips stands", OnGood)
	LowThroughput     = Run.Add("low-throughput", Warning, Nothing, "flows get far less than the fabric could carry", OnGood)
	SlowCollective    = Run.Add("slow-collective", WarningOrNote, Nothing, "a collective gets far less than its NICs could carry", OnGood)
	QueueGrowing      = Run.Add("queue-growing", Warning, Window, "a queue was still growing at the end")
	RunTooShort       = Run.Add("run-too-short", Warning, Window, "the figures are those of the start-up")
	WindowTooShort    = Run.Add("window-too-short", Warning, Window, "the steady window is too short for its figures")
	WarmupTooLong     = Run.Add("warmup-too-long", Warning, IdleWindow, "the traffic was over before the steady window")
	HiddenThrottling  = Run.Add("hidden-throttling", Warning, Throughput, "DCQCN holds RoCE below what a port would give it")
	MarksUnanswered   = Run.Add("marks-unanswered", Warning, Answers, "marks slowed nobody")
	LongUnmarkedQueue = Run.Add("long-unmarked-queue", Warning, Marks, "a long queue drew no mark")
	NoRoCE            = Run.Add("no-roce", Note, Nothing, "the lab carried no RoCE, and other traffic was queued or dropped")
	EventMissed       = Run.Add("event-missed", Warning, Nothing, "an event did nothing")
	PeakElsewhere     = Run.Add("peak-elsewhere", Note, Nothing, "another port's queue peaked higher")
	UnfinishedFlows   = Run.Add("unfinished-flows", Warning, Unfinished, "completion times leave out the slow flows")

	GoBackCollapse  = Run.Add("go-back-n-collapse", Warning, Nothing, "real NICs lose less to go-back-N than these")
	OtherController = Run.Add("other-controller", Note, Nothing, "the causes of throttling are worked out only for DCQCN")
	DatedProfile    = Run.Add("dated-profile", Note, Nothing, "the NICs are older than their links")
)

// Each reason to drop is a finding, whose clause is why its frames were lost.
func init() {
	withFix := []link.Reason{link.OverHeadroom, link.QueueLimit, link.BufferFull, link.WRED, link.NotECT, link.BadICRC, link.UnknownQP}
	for why := range link.Reasons {
		about := Nothing
		if slices.Contains(withFix, why) {
			about = Drops
		}
		Run.Add(DropCode(why.String()), ErrorOrNote, about, why.Meaning())
	}
}
