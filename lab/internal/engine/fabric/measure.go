package fabric

import (
	"cmp"
	"math"
	"slices"

	"rocelab/dataplane"
	"rocelab/dataplane/units"
	"rocelab/lab/result"
)

// Result measures a run that is over. Call it once. It leaves out the verdict,
// the findings and the expectations, and all that depends on the host but the
// count of frames.
func (f *Fabric) Result() *result.Result {
	now := f.endAt
	f.traffic.settle(now)
	f.sampler.sample(now)
	end := f.snapshot(now)
	start := &snapshot{ends: make([]endCounts, len(f.ends))}
	warm := f.warm
	if warm == nil || warm.at == now {
		// The run ended within its warm-up, so all of it counts.
		warm = f.forgetWarmup(start, end)
	}
	r := &result.Result{
		Schema: result.Schema, Name: f.Plan.Name, Seed: f.Plan.Seed, Scenario: f.Plan.Scenario,
		Duration: result.NanosOf(now), Warmup: result.NanosOf(warm.at), Ended: f.ended,
		Ports: []result.Port{}, NICs: []result.NIC{}, Findings: []result.Finding{}, Expect: []result.Check{},
		Steady: f.window(warm, end), Total: f.window(start, end), Deadlock: f.deadlock.result(),
	}
	bottleneck := -1
	for i, e := range f.ends {
		r.Emulator.Frames += end.ends[i].Tx.Frames - end.ends[i].lost
		if e.queues == nil {
			if e.link != nil {
				r.NICs = append(r.NICs, f.nicRow(i, warm, end))
			}
			continue
		}
		row := f.portRow(i, warm, end)
		if r.Ports = append(r.Ports, row); bottleneck < 0 || f.worse(i, bottleneck, warm, end) {
			bottleneck, r.Bottleneck, r.Steady.Load, r.Total.Load = i, row.Name, row.Steady.Load, row.Load
		}
	}
	if f.Plan.Live == nil {
		f.traffic.release()
	}
	f.addFlows(r, warm.at, end)
	r.Series = f.sampler.result(r.Bottleneck)
	return r
}

func (f *Fabric) forgetWarmup(start, end *snapshot) *snapshot {
	for i := range f.traffic.transfers {
		f.traffic.transfers[i].atWarmup = 0
	}
	f.observer.ForgetWarmup()
	for i := range end.ends {
		if f.warm != nil {
			end.ends[i].depths = f.warm.ends[i].depths
		}
	}
	return start
}

// worse reports whether port a had the longer mean queue, or the same and was
// busier. Means under one frame tie: they come of frames that happen to meet,
// and say nothing of load.
func (f *Fabric) worse(a, b int, from, to *snapshot) bool {
	queue := func(i int) float64 { return max(to.ends[i].depths.Mean(), float64(f.Plan.Largest)) }
	busy := func(i int) units.Time { return to.ends[i].Busy - from.ends[i].Busy }
	return cmp.Or(cmp.Compare(queue(a), queue(b)), cmp.Compare(busy(a), busy(b)), cmp.Compare(from.ends[a].depths.Mean(), from.ends[b].depths.Mean())) > 0
}

func (f *Fabric) window(from, to *snapshot) (w result.Window) {
	var delivered units.Bytes
	for i, e := range f.ends {
		a, b := &from.ends[i], &to.ends[i]
		delivered += b.nic.Delivered - a.nic.Delivered
		w.DataPackets += b.nic.DataReceived - a.nic.DataReceived + b.others.packets - a.others.packets
		w.CEPackets += b.nic.Marked - a.nic.Marked + b.others.marked - a.others.marked
		w.CNPs += b.nic.CNPSent - a.nic.CNPSent
		w.Retransmits += b.nic.Retransmits - a.nic.Retransmits
		w.Drops += b.Drops.All - a.Drops.All
		w.RoCEDrops += b.Drops.RoCE - a.Drops.RoCE
		if pauses := b.TxPause.Frames - a.TxPause.Frames; e.queues != nil {
			w.PauseFrames += pauses
			if f.Port(f.Plan.Port(e.id).Peer) == nil {
				w.NICPauseFrames += b.RxPause.Frames - a.RxPause.Frames
			}
		} else {
			w.NICPauseFrames += pauses
		}
	}
	w.Goodput, w.Background = delivered.Per(to.at-from.at), (to.udp - from.udp).Per(to.at-from.at)
	return w
}

func load(a, b *endCounts, depths dataplane.Depths, span units.Time) result.Load {
	l := result.Load{
		Utilization: share(b.Busy-a.Busy, span),
		QueueMean:   units.Bytes(math.Round(depths.Mean())), QueueP99: depths.Quantile(0.99), QueueMax: depths.Quantile(1),
		Throttled: result.NanosOf(b.throttled - a.throttled),
	}
	if l.Throttled > 0 {
		l.ThrottledUtilization = new(share(b.throttledBusy-a.throttledBusy, b.throttled-a.throttled))
	}
	return l
}

func pauses(a, b *endCounts) result.Pauses {
	paused := b.Paused
	for prio := range paused {
		paused[prio] -= a.Paused[prio]
	}
	return result.Pauses{
		PauseFrames: b.TxPause.Frames - a.TxPause.Frames, PauseFramesReceived: b.RxPause.Frames - a.RxPause.Frames,
		Paused: result.NanosOf(slices.Max(paused[:])),
	}
}
