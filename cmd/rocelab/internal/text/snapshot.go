package text

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/result"
	"rocelab/lab/watch"
)

func upOrDown(up bool) string {
	if up {
		return "up"
	}
	return "down"
}

func wallSeconds(n result.Nanos) string { return fmt.Sprintf("%.2f", float64(n)/1e9) }

// liveTable is a whole snapshot: rates and depths over its interval, and counts from the start.
func liveTable(s *watch.Snapshot) string {
	var b strings.Builder
	if b.WriteString(wallSeconds(s.Wall) + " s"); s.Final {
		b.WriteString(" in all")
	}
	if s.Dilate != 1 {
		fmt.Fprintf(&b, ", dilated %g times", s.Dilate)
	}
	e := &s.Emulator
	if e.LateP50 != nil {
		fmt.Fprintf(&b, "; frames left late by %s (p50), %s (p99), %s (max)", nanos(*e.LateP50), nanos(*e.LateP99), nanos(*e.LateMax))
	}
	if e.Skipped > 0 {
		b.WriteString("; " + nanos(e.Skipped) + " skipped")
	}
	b.WriteString("\n" + portTable(s))
	for _, p := range s.Ports {
		b.WriteString(portRemarks(&p, s.Final))
	}
	if e.CaptureMissed > 0 {
		b.WriteString("the capture lacks " + Count(e.CaptureMissed) + " frames\n")
	}
	return b.String() + nicTable(s.NICs) + qpTable(s.QPs)
}

func portTable(s *watch.Snapshot) string {
	rows := [][]string{{"port", "rx", "tx", "queue", "peak", "marks", "pauses out", "in", "drops", "host"}}
	for _, p := range s.Ports {
		rows = append(rows, []string{
			p.Name, p.RxRate.Approx(), p.TxRate.Approx(), depth(&p), p.QueueMax.Approx(), Count(p.CEMarked),
			Count(p.PauseFrames), Count(p.PauseFramesReceived), Count(p.Drops), Count(p.HostDrops),
		})
	}
	return Table("", "lrrrrrrrrr", rows)
}

// depth is the mean where there is one, and otherwise the depth now.
func depth(p *watch.Port) string { return cmp.Or(p.QueueMean, &p.Queue).Approx() }

func portRemarks(p *watch.Port, final bool) (lines string) {
	remark := func(text string) { lines += Safe(p.Name) + ": " + text + "\n" }
	if final {
		remark(fmt.Sprintf("%s frames in, %s out", Count(p.RxFrames), Count(p.TxFrames)))
	}
	if !p.Up || p.LinkDowns > 0 {
		remark(fmt.Sprintf("link %s (carrier losses: %s)", upOrDown(p.Up), Count(p.LinkDowns)))
	}
	for _, q := range p.Priorities {
		if q.Stopped {
			remark(fmt.Sprintf("priority %d is paused by the peer, with %s waiting", q.Priority, q.Queue.Approx()))
		}
		if q.WatchdogDetections > 0 {
			remark(fmt.Sprintf("pause storms that the watchdog found on priority %d: %s", q.Priority, Count(q.WatchdogDetections)))
		}
	}
	for i, counts := range []watch.Counts{p.DropReasons, p.HostDropReasons, p.MalformedReasons} {
		var parts []string
		for _, why := range slices.Sorted(maps.Keys(counts)) {
			parts = append(parts, Count(counts[why])+" "+why)
		}
		if parts != nil {
			remark([]string{"dropped ", "the host lost ", "malformed: "}[i] + strings.Join(parts, ", "))
		}
	}
	return lines
}

// nicTable puts one NIC's counters in two columns, and gives many a row each.
func nicTable(nics []watch.NIC) string {
	switch len(nics) {
	case 0:
		return ""
	case 1:
		n := nics[0]
		return "\n" + Table("", "lrlr", [][]string{
			{"np_ecn_marked_roce_packets", Count(n.Marked), "out_of_sequence", Count(n.OutOfSequence)},
			{"np_cnp_sent", Count(n.CNPSent), "duplicate_request", Count(n.Duplicates)},
			{"rp_cnp_handled", Count(n.CNPHandled), "packet_seq_err", Count(n.NaksReceived)},
			{"rp_cnp_ignored", Count(n.CNPIgnored), "local_ack_timeout_err", or(n.Timeouts, Count)},
			{"rx_icrc_encapsulated", Count(n.ICRCErrors), "retransmits", Count(n.Retransmits)},
		})
	}
	rows := [][]string{{"nic", "CE in", "CNPs sent", "handled", "ignored", "out of sequence", "timeouts", "retransmits"}}
	for _, n := range nics {
		rows = append(rows, []string{
			n.Name, Count(n.Marked), Count(n.CNPSent), Count(n.CNPHandled), Count(n.CNPIgnored),
			Count(n.OutOfSequence), or(n.Timeouts, Count), Count(n.Retransmits),
		})
	}
	return "\n" + Table("", "lrrrrrrr", rows)
}

func qpName(n wire.QPN) string { return fmt.Sprintf("0x%06x", uint32(n)) }

func qpPeer(qp *watch.QP) string {
	if qp.Sends {
		return "to " + qp.Peer
	}
	return "from " + qp.Peer
}

func qpTable(qps []watch.QP) string {
	if len(qps) == 0 {
		return ""
	}
	rows := [][]string{{"qp", "peer", "state", "payload", "goodput", "allowed rate", "CE", "resent"}}
	for _, qp := range qps {
		// Each end knows only one of these, and a 0 would say that there were none.
		marked, resent := Count(qp.Marked), "-"
		if qp.Sends {
			marked, resent = "-", Count(qp.Retransmits)
		}
		rows = append(rows, []string{
			qpName(qp.Number), qpPeer(&qp), string(qp.State), qp.Bytes.Approx(), qp.Goodput.Approx(),
			or(qp.Rate, units.Rate.Approx), marked, resent,
		})
	}
	return "\n" + Table("", "lllrrrrr", rows)
}

// intervalLines says what happened between two snapshots, in a line for each port, NIC and busy queue pair.
func intervalLines(s, last *watch.Snapshot) string {
	var b strings.Builder
	span := fmt.Sprintf("%13s s", wallSeconds(last.Wall)+"-"+wallSeconds(s.Wall))
	widest := 0
	for _, p := range s.Ports {
		widest = max(widest, len(p.Name))
	}
	for _, p := range s.Ports {
		was := cmp.Or(last.Port(p.Name), new(watch.Port))
		fmt.Fprintf(&b, "%s  %-*s  rx %9s  tx %9s  queue %7s  peak %7s  marks %d  pauses out %d in %d  drops %d  host %d\n",
			span, widest, Safe(p.Name), p.RxRate.Approx(), p.TxRate.Approx(), depth(&p), p.QueueMax.Approx(), p.CEMarked-was.CEMarked,
			p.PauseFrames-was.PauseFrames, p.PauseFramesReceived-was.PauseFramesReceived, p.Drops-was.Drops, p.HostDrops-min(was.HostDrops, p.HostDrops))
	}
	for i, n := range s.NICs {
		var was watch.NIC
		if i < len(last.NICs) {
			was = last.NICs[i]
		}
		fmt.Fprintf(&b, "%s  %-*s  CE in %d  CNPs sent %d handled %d  retransmits %d\n", span, widest, Safe(n.Name),
			n.Marked-was.Marked, n.CNPSent-was.CNPSent, n.CNPHandled-was.CNPHandled, n.Retransmits-was.Retransmits)
	}
	for _, qp := range s.QPs {
		if qp.State != watch.Running && qp.Goodput == 0 {
			continue
		}
		fmt.Fprintf(&b, "%s  qp %s %s  goodput %s", span, qpName(qp.Number), qpPeer(&qp), qp.Goodput.Approx())
		if qp.Rate != nil {
			b.WriteString("  allowed rate " + qp.Rate.Approx())
		}
		b.WriteString("\n")
	}
	return b.String()
}
