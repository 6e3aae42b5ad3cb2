package live

import (
	"fmt"
	"time"

	"rocelab/dataplane"
	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/engine/fabric"
	"rocelab/lab/internal/host/netdev"
	"rocelab/lab/internal/host/words"
	"rocelab/lab/result"
	"rocelab/lab/watch"
	"rocelab/nic"
)

// TooLate is how late the median frame may leave. Stalls hold back a few
// frames; beyond this the hosts saw a slower network than the scenario's.
const TooLate = 10 * time.Millisecond

// Snapshot reads the model at one instant. fill runs on the loop, and adds rows
// made by SwitchRow, LinkRow and NICRow. A port that has a Wire then gets what
// the wire and the host have counted.
func (l *Loop) Snapshot(fill func(now units.Time, s *watch.Snapshot)) (*watch.Snapshot, error) {
	s := &watch.Snapshot{Dilate: l.options.Dilate}
	rows := make([]*watch.Port, len(l.wires))
	atEnd := make([]*netdev.Losses, len(l.wires))
	l.Do(func(now units.Time) {
		s.Wall = result.Nanos(l.Elapsed(now))
		l.report(&s.Emulator)
		fill(now, s)
		for i, w := range l.wires {
			if rows[i] = s.Port(w.port.Config().Name); rows[i] != nil {
				w.report(rows[i])
				atEnd[i] = w.atEnd
			}
		}
	})
	for i, row := range rows {
		if row == nil {
			continue
		}
		device := l.wires[i].device
		stats, err := device.Stats()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", device.Name(), err)
		}
		if lost, end := &stats.Lost, atEnd[i]; end != nil {
			lost.RxNoBuffer, lost.RxRingFull, lost.RxNoSocket, lost.RxDriver = end.RxNoBuffer, end.RxRingFull, end.RxNoSocket, end.RxDriver
		}
		row.Mode, row.LinkDowns = modeOf(device.Mode()), stats.Link.Downs
		for why, n := range stats.Lost.ByReason() {
			row.HostDropReasons[why] += n
		}
		if stats.Link.Gone {
			s.Emulator.Warnings = append(s.Emulator.Warnings, netdev.GoneWarning(device.Name()))
		}
	}
	return s, nil
}

func modeOf(m netdev.Mode) watch.Mode {
	switch {
	case m.ZeroCopy:
		return watch.NativeZeroCopy
	case m.Native:
		return watch.NativeCopy
	}
	return watch.GenericCopy
}

func (l *Loop) report(e *watch.Emulator) {
	if h := l.late.histogram; h.TotalCount() > 0 {
		at := h.ValueAtPercentiles([]float64{50, 99, 100})
		e.LateP50, e.LateP99, e.LateMax = new(result.Nanos(at[50])), new(result.Nanos(at[99])), new(result.Nanos(at[100]))
		// One stall can hold back most of the first few frames.
		const enough = 1000
		if time.Duration(at[50]) > TooLate && h.TotalCount() >= enough {
			e.Warnings = append(e.Warnings, fmt.Sprintf("half the frames have left over %v late, pauses and CNPs among them, so queues, marks and drops may be this host's doing; raise --dilate or lower link.rate", TooLate))
		}
	}
	if e.Skipped = result.Nanos(l.skipped); l.skipped > 0 {
		e.Warnings = append(e.Warnings, fmt.Sprintf("the host fell more than %v behind, and that time was skipped; if it goes on, raise --dilate or lower link.rate", Allowance))
	}
	l.capture.report(e)
}

func (w *Wire) report(row *watch.Port) {
	row.RxFrames += w.refused.Frames
	row.RxBytes += w.refused.Bytes
	for i, n := range w.malformed {
		if n > 0 {
			row.MalformedReasons[malformedAs[i]] = n
		}
	}
	if w.overflowed > 0 {
		row.HostDropReasons[words.TxRingFull] = w.overflowed
	}
}

// LinkRow is a port without queues, such as a NIC's. Call it on the loop.
func LinkRow(now units.Time, p *link.Port) watch.Port {
	c := p.Counters(now)
	row := watch.Port{
		Name: p.Config().Name, Up: p.Up(), Rate: p.Config().Rate,
		TxFrames: c.Tx.Frames, TxBytes: c.Tx.Bytes, RxFrames: c.Rx.Frames, RxBytes: c.Rx.Bytes,
		Pauses:       result.Pauses{PauseFrames: c.TxPause.Frames, PauseFramesReceived: c.RxPause.Frames},
		ResumeFrames: c.TxPause.Resumes, GlobalPauses: c.RxGlobalPauses, PortCounters: fabric.PortCounters(&c),
		DropReasons: watch.Counts{}, MalformedReasons: watch.Counts{}, HostDropReasons: watch.Counts{},
	}
	for why, n := range c.Drops.ByReason {
		row.DropReasons[why.String()] = n
	}
	for prio := range wire.Priority(wire.Priorities) {
		paused := result.NanosOf(c.Paused[prio])
		row.Paused = max(row.Paused, paused)
		row.Priorities = append(row.Priorities, watch.Priority{
			Priority: int(prio), Stopped: p.Paused().Has(prio), Holding: p.Holding().Has(prio),
			Pauses: result.Pauses{PauseFrames: c.TxPause.ByPriority[prio], PauseFramesReceived: c.RxPause.ByPriority[prio], Paused: paused},
		})
	}
	return row
}

// SwitchRow is a port of a switch. Call it on the loop. It takes the port's peak
// depth through SampleDepth, so a second caller of that sees only part of it.
func SwitchRow(now units.Time, p *dataplane.Port) watch.Port {
	row := LinkRow(now, &p.Port)
	area, peak := p.SampleDepth(now)
	row.Queue, row.QueueMax, row.QueueArea, row.CEMarked = p.Depth(), peak, &area, p.Marked()
	for i := range row.Priorities {
		r, q := &row.Priorities[i], p.Queue(wire.Priority(i))
		r.Queue, r.TxFrames, r.TxBytes, r.CEMarked = q.Depth, q.Sent.Frames, q.Sent.Bytes, q.Marked
		r.HeadroomPeak, r.WatchdogDetections, r.QueueCounters = q.HeadroomPeak, q.Watchdog.Detections, fabric.QueueCounters(&q)
	}
	return row
}

// NICRow is an agent's own counters. Call it on the loop.
func NICRow(now units.Time, name string, n *nic.NIC) watch.NIC {
	c, drops := n.Counters(), n.Port.Counters(now).Drops
	return watch.NIC{Name: name, NICCounters: fabric.NICCounters(c, &drops)}
}
