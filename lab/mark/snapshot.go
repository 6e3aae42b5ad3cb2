package mark

import (
	"slices"
	"time"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/lab/internal/host/live"
	"rocelab/lab/internal/host/words"
	"rocelab/lab/result"
	"rocelab/lab/watch"
)

// Snapshot implements watch.Source. Its depths are those of the virtual queues.
func (m *Marker) Snapshot() (*watch.Snapshot, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := m.ended
	if now.IsZero() {
		if err := m.readCounts(); err != nil {
			return nil, err
		}
		now = time.Now()
	}
	s := &watch.Snapshot{Wall: result.Nanos(now.Sub(m.began)), Ports: []watch.Port{m.row(0), m.row(1)}}
	s.Emulator.Warnings = slices.Concat(live.Advice(m.settings, 1, new(portOf(m.settings).ECN)), ignored(m.settings), m.warnings)
	m.counts[0].PeakBytes, m.counts[1].PeakBytes = 0, 0
	return s, nil
}

func (m *Marker) row(i int) watch.Port {
	// What one port receives is what the other is offered.
	out, in, state := &m.counts[i], &m.counts[1-i], m.links[i]
	lost := m.lost[i]
	lost.TxInvalid = out.TooLong
	p := watch.Port{
		Name: m.ports.Claims[i].Name(), Mode: watch.GenericInKernel, Up: state.Up && m.cuts[i] == 0, LinkDowns: state.Downs, Rate: m.settings.Link.Rate,
		RxFrames: in.OfferedFrames, RxBytes: units.Bytes(in.OfferedBytes),
		TxFrames: forwarded(out), TxBytes: units.Bytes(out.PFCBytes),
		QueueMax:     units.Bytes(out.PeakBytes),
		Pauses:       result.Pauses{PauseFrames: out.Pauses, PauseFramesReceived: in.Pauses},
		ResumeFrames: out.Resumes,
		DropReasons: watch.Counts{
			link.BufferFull.String(): out.BufferFull, link.NotECT.String(): out.NotECT, link.LinkDown.String(): out.LinkDown,
		},
		HostDropReasons: lost.ByReason(),
		MalformedReasons: watch.Counts{
			words.Truncated: in.Malformed.Truncated, words.IPHeader: in.Malformed.IPHeader, words.UDPLength: in.Malformed.UDPLength, words.BTH: in.Malformed.BTH,
		},
	}
	if m.native {
		p.Mode = watch.NativeInKernel
	}
	for priority, q := range out.Queues {
		p.Queue += units.Bytes(q.DepthBytes)
		p.TxBytes += units.Bytes(q.SentBytes)
		p.CEMarked += q.Marked
		p.Priorities = append(p.Priorities, watch.Priority{
			Priority: priority, Queue: units.Bytes(q.DepthBytes), TxFrames: q.SentFrames, TxBytes: units.Bytes(q.SentBytes), CEMarked: q.Marked,
			Pauses: result.Pauses{PauseFrames: q.Pauses, PauseFramesReceived: in.Queues[priority].Pauses},
		})
	}
	return p
}
