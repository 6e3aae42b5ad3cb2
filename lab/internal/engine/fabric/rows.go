package fabric

import (
	"math"

	"rocelab/dataplane"
	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/engine/fields"
	"rocelab/lab/result"
	"rocelab/nic"
)

// These fill the counters that lab/result declares from the model's.
var (
	nicCounters   = fields.Copier[result.NICCounters, nic.Counters]("Timeouts", "ICRCErrors")
	PortCounters  = fields.Copier[result.PortCounters, link.Counters]()
	QueueCounters = fields.Copier[result.QueueCounters, dataplane.QueueCounters]()
)

func (f *Fabric) portRow(i int, warm, end *snapshot) result.Port {
	e, zero, a, b := f.ends[i], new(endCounts), &warm.ends[i], &end.ends[i]
	row := result.Port{
		Link: linkRow(e, b), Load: load(zero, b, a.depths.Then(b.depths), end.at), CEMarked: b.marked,
		Steady: result.PortSteady{
			Load: load(a, b, b.depths, end.at-warm.at), Pauses: pauses(a, b),
			CEMarked: b.marked - a.marked, Drops: b.Drops.All - a.Drops.All,
		},
	}
	for prio := range wire.Priority(wire.Priorities) {
		p, q := priorityRow(b, prio, e.queues.Settings().PFC.Priorities), e.queues.Queue(prio)
		if !p.Lossless && p.Pauses == (result.Pauses{}) && q == (dataplane.QueueCounters{}) {
			continue
		}
		p.Queue = queueRow(e.queues, prio, f.nodes[e.id.Node].sw.Buffer()/units.Bytes(f.Plan.Port(e.id).Switch.Partitions))
		frames, bytes := b.sent[prio].Frames-a.sent[prio].Frames, b.sent[prio].Bytes-a.sent[prio].Bytes
		p.Share = min(share(e.link.TimeFor(bytes+units.Bytes(frames)*wire.Gap), end.at-warm.at), 1)
		p.QueueMean = units.Bytes(math.Round((b.area[prio] - a.area[prio]) / max(end.at-warm.at, 1).Seconds()))
		row.Priorities = append(row.Priorities, p)
	}
	return row
}

func queueRow(port *dataplane.Port, prio wire.Priority, pool units.Bytes) *result.Queue {
	q, settings := port.Queue(prio), port.Settings()
	row := &result.Queue{
		TxFrames: q.Sent.Frames, TxBytes: q.Sent.Bytes, CEMarked: q.Marked,
		IngressPeak: q.IngressPeak, HeadroomPeak: q.HeadroomPeak,
		WatchdogDetections: q.Watchdog.Detections, WatchdogRestorations: q.Watchdog.Restorations,
		QueueCounters: QueueCounters(&q),
	}
	if q.Watchdog.Detections > 0 {
		row.FirstDetection = new(result.NanosOf(q.Watchdog.FirstDetection))
	}
	if q.Watchdog.Restorations > 0 {
		row.LastRestoration = new(result.NanosOf(q.Watchdog.LastRestoration))
	}
	if pfc := &settings.PFC; pfc.Priorities.Has(prio) {
		row.PauseAt, row.Headroom = new(pfc.PauseAt.Shared(pool, 1)), new(pfc.Headroom)
	}
	if c := settings.ECN.Curves[prio]; c.On {
		bins := port.MarkBins(prio)
		row.ECN = &result.Marking{Kmin: c.Kmin, Kmax: c.Kmax, Pmax: c.Pmax, BelowKmin: bins[0].Frames}
		for _, bin := range bins[1:] {
			depth := units.Bytes(math.Round(bin.Depths / float64(bin.Frames)))
			row.ECN.Measured = append(row.ECN.Measured, result.MarkBin{Depth: depth, Frames: bin.Frames, Marked: bin.Marked})
		}
	}
	return row
}

func (f *Fabric) nicRow(i int, warm, end *snapshot) result.NIC {
	e, a, b := f.ends[i], &warm.ends[i], &end.ends[i]
	row := result.NIC{
		Link: linkRow(e, b), Port: e.link.Config().Name,
		NICCounters: NICCounters(b.nic, &b.Drops),
		Steady:      result.NICSteady{Pauses: pauses(a, b), Utilization: share(b.Busy-a.Busy, end.at-warm.at)},
	}
	node := &f.Plan.Nodes[e.id.Node]
	if row.Name = node.Name; f.nodes[e.id.Node].host != nil {
		c := f.nodes[e.id.Node].host.assist.Counters(end.at)
		row.Timeouts, row.Assist = nil, &result.Assist{Cuts: c.Cuts, EarlyMarks: c.EarlyMarks, QueueMax: c.Peak}
	}
	for prio := range wire.Priority(wire.Priorities) {
		if p := priorityRow(b, prio, node.Host.NIC.Lossless); p.Lossless || p.Pauses != (result.Pauses{}) {
			row.Priorities = append(row.Priorities, p)
		}
	}
	return row
}

// NICCounters names an agent's counters for users.
func NICCounters(c nic.Counters, drops *link.Drops) result.NICCounters {
	row := nicCounters(&c)
	row.Timeouts, row.ICRCErrors = new(c.Timeouts), drops.For(link.BadICRC)
	return row
}

func linkRow(e *end, c *endCounts) result.Link {
	config := e.link.Config()
	row := result.Link{
		Name: config.Name, Rate: config.Rate,
		TxFrames: c.Tx.Frames, TxBytes: c.Tx.Bytes, RxFrames: c.Rx.Frames, RxBytes: c.Rx.Bytes,
		Pauses: pauses(new(endCounts), c), ResumeFrames: c.TxPause.Resumes, ResumeFramesReceived: c.RxPause.Resumes, GlobalPauses: c.RxGlobalPauses,
		Drops: c.Drops.All, RoCEDrops: c.Drops.RoCE, DropReasons: result.DropCounts{}, Priorities: []result.Priority{},
		PortCounters: PortCounters(&c.Counters),
	}
	if c.FirstPause != units.Never {
		row.FirstPause = new(result.NanosOf(c.FirstPause))
	}
	for why, n := range c.Drops.ByReason {
		row.DropReasons[why.String()] = n
	}
	return row
}

func priorityRow(c *endCounts, prio wire.Priority, lossless wire.PrioritySet) result.Priority {
	return result.Priority{Priority: int(prio), Lossless: lossless.Has(prio), Pauses: result.Pauses{
		PauseFrames: c.TxPause.ByPriority[prio], PauseFramesReceived: c.RxPause.ByPriority[prio], Paused: result.NanosOf(c.Paused[prio]),
	}}
}
