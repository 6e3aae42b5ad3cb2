package catalog

import (
	"slices"

	"rocelab/dataplane/link"
)

// Run holds the findings about what a run measured, and the rest its parts, by topic.
var Run, OfPauses, OfLosses, OfShares, OfDoubts, OfTheModel Table

// The codes of Run, apart from those of drops.
var (
	PauseSource   = OfPauses.Add("pause-source", Warning, Pauses, "marks do not keep a queue below the pause line: this is the egress port at which steady pauses begin")
	StartupPauses = OfPauses.Add("startup-pauses", Note, Nothing, "pauses came during warm-up")
	SlowReceiver  = OfPauses.Add("slow-receiver", WarningOrNote, Pauses, "a NIC is slower than its link")
	PauseStorm    = OfPauses.Add("pause-storm", WarningOrNote, Victims, "a port sends pauses whatever it holds")
	VictimFlows   = OfPauses.Add("victim-flows", WarningOrNote, Nothing, "flows are paused for the congestion of others")
	PausesIgnored = OfPauses.Add("pauses-ignored", Note, Nothing, "a NIC's pauses stop nothing: that priority has no PFC at its switch")
	PFCUnfair     = OfPauses.Add("pfc-unfair", Warning, Nothing, "PFC shares a port unevenly: a flow gets 1.5 times another's rate because fewer flows share its ingress port")
	PauseCycle    = OfPauses.Add("pause-cycle", Warning, Nothing, "pauses go round a ring: it has not been found deadlocked")
	Deadlock      = OfPauses.Add("deadlock", ErrorOrWarning, Ring, "a ring of queues cannot drain: a warning if it was broken by the end")
	Watchdog      = OfPauses.Add("watchdog", Warning, Nothing, "a PFC watchdog fired")
	ResumeStorm   = OfPauses.Add("resume-storm", Warning, Nothing, "resume frames keep a watchdog from restoring a queue")

	OutOfOrder  = OfLosses.Add("out-of-order", Warning, Nothing, "packets that overtook others were taken for losses", OnGoodAndThrottled)
	FlowsFailed = OfLosses.Add("flows-failed", Error, Failures, "flows gave up: they passed the retry limit", OnGoodAndThrottled)
	Stalled     = OfLosses.Add("stalled", Error, Nothing, "the run was stopped as nothing could move again", OnGoodAndThrottled)
	TimeLimit   = OfLosses.Add("time-limit", Error, Nothing, "the run passed the longest time that a run can last", OnGoodAndThrottled)

	ThrottledByThresholds = OfShares.Add("throttled-by-thresholds", Warning, Throughput, "a port keeps marking although it idles: its thresholds are too low")
	SlowRecovery          = OfShares.Add("slow-recovery", Warning, Throughput, "senders are slow to come back from a cut")
	SlowCNPs              = OfShares.Add("slow-cnps", Warning, Throughput, "CNPs come late")
	ThrottledByNIC        = OfShares.Add("throttled-by-nic", Warning, Throughput, "a NIC's defect holds senders down")
	ThrottledElsewhere    = OfShares.Add("throttled-elsewhere", Note, Nothing, "a busy port holds the senders: the one with the longest queue idles, but the one that marks does not")
	ThrottledBriefly      = OfShares.Add("throttled-briefly", Note, Nothing, "DCQCN held senders back only briefly: for under 5% of the steady window")
	MarkedAtSeveralHops   = OfShares.Add("marked-at-several-hops", Note, Nothing, "a flow collects the marks of several ports: it gets less than its rivals")
	Unfair                = OfShares.Add("unfair", Warning, Nothing, "in a healthy run, one priority's flows have a fairness below 0.9")
	ECMPCollision         = OfShares.Add("ecmp-collision", Warning, Imbalance, "flows were hashed onto one link: they queued there while an equal link was at least 30% less busy")

	StarvedFlows      = OfDoubts.Add("starved-flows", Warning, Nothing, "a flow gets next to nothing: under a tenth of its fair share", OnGood)
	LongQueue         = OfDoubts.Add("long-queue", Warning, Queue, "a queue of many round trips stands: its mean takes over 20 of them, and over 100 us, to drain", OnGood)
	LowThroughput     = OfDoubts.Add("low-throughput", Warning, Nothing, "flows get far less than the fabric could carry: they take twice their ideal time, or get under 40% of their shares", OnGood)
	SlowCollective    = OfDoubts.Add("slow-collective", WarningOrNote, Nothing, "a collective gets far less than its NICs could carry: under 90%", OnGood)
	QueueGrowing      = OfDoubts.Add("queue-growing", Warning, Window, "a queue was still growing at the end: marks, pauses or drops may be yet to come")
	RunTooShort       = OfDoubts.Add("run-too-short", Warning, Window, "the figures are those of the start-up")
	WindowTooShort    = OfDoubts.Add("window-too-short", Warning, Window, "the steady window is too short for its figures: under ten round trips, thirty frames, or three ticks of DCQCN's rate timer")
	WarmupTooLong     = OfDoubts.Add("warmup-too-long", Warning, IdleWindow, "the traffic was over before the steady window")
	HiddenThrottling  = OfDoubts.Add("hidden-throttling", Warning, Throughput, "DCQCN holds RoCE below what a port would give it: under 90% of its share")
	MarksUnanswered   = OfDoubts.Add("marks-unanswered", Warning, Answers, "marks slowed nobody")
	LongUnmarkedQueue = OfDoubts.Add("long-unmarked-queue", Warning, Marks, "a long queue drew no mark: it passed ten bandwidth-delay products")
	NoRoCE            = OfDoubts.Add("no-roce", Note, Nothing, "the lab carried no RoCE, and other traffic was queued or dropped")
	EventMissed       = OfDoubts.Add("event-missed", Warning, Nothing, "an event did nothing: it was due after the end, or its packet never came by")
	PeakElsewhere     = OfDoubts.Add("peak-elsewhere", Note, Nothing, "another port's queue peaked higher: at four times the bottleneck's")
	UnfinishedFlows   = OfDoubts.Add("unfinished-flows", Warning, Unfinished, "completion times leave out the slow flows: over 1% of an entry's were still running at the end")

	GoBackCollapse  = OfTheModel.Add("go-back-n-collapse", Warning, Nothing, "real NICs lose less to go-back-N than these: they sent mostly repeats after a queue overflowed, so try the profile `connectx7`")
	OtherController = OfTheModel.Add("other-controller", Note, Nothing, "the causes of throttling are worked out only for DCQCN")
	DatedProfile    = OfTheModel.Add("dated-profile", Note, Nothing, "the NICs are older than their links: the profile `paper`, of 2015, runs at 200G or more")
)

// Each reason to drop is a finding, whose clause is why its frames were lost.
func init() {
	withFix := []link.Reason{link.OverHeadroom, link.QueueLimit, link.BufferFull, link.WRED, link.NotECT, link.BadICRC, link.UnknownQP}
	for why := range link.Reasons {
		about := Nothing
		if slices.Contains(withFix, why) {
			about = Drops
		}
		OfLosses.Add(DropCode(why.String()), ErrorOrNote, about, why.Meaning())
	}
	Run = slices.Concat(OfPauses, OfLosses, OfShares, OfDoubts, OfTheModel)
}
