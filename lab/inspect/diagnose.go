package inspect

import (
	"fmt"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/internal/judge/catalog/seen"
	"rocelab/lab/internal/judge/trace"
	"rocelab/lab/result"
)

// How much evidence a finding takes.
const (
	// fewPackets is too few to call "every packet".
	fewPackets = 8
	// storm is the shortest time after which a SONiC watchdog can fire.
	storm = 100 * units.Millisecond
	// missedFrames is how many frames a sender would have sent in the pauses, for its silence to count.
	missedFrames = 20
)

// diagnosis turns a summary into findings: one for each cause, however many flows show it.
type diagnosis struct {
	*scan
	sum *trace.Summary
}

func (s *scan) diagnose(sum *trace.Summary) []result.Finding {
	d := diagnosis{s, sum}
	d.evidence()
	d.classes()
	d.unanswered()
	d.notifications()
	d.unheeded()
	d.losses()
	d.pauses()
	d.advertisements()
	if s.sampled {
		d.sampling()
	}
	return s.findings.sorted()
}

// sampling takes back what comes of check-nic's own marks and drops, and of the frames that it left out.
func (d diagnosis) sampling() {
	d.findings = slices.DeleteFunc(d.findings, func(f result.Finding) bool {
		return slices.Contains([]string{seen.Unpaired, seen.CaptureGaps, seen.CNPWithoutCE, seen.AllCE, seen.CNPIgnored, seen.Loss, seen.NoResponse, seen.Reordered}, f.Code)
	})
	d.findings.add(result.Note, seen.Sampled, fmt.Sprintf("This is a capture of 'rocelab check-nic'. It holds only a sample of the data, so counts are too low and rates are left out. Its marks and losses were made on purpose. The %s that it injected count under frames alone.",
		advice.Some(d.sum.Injected, "frame")), "")
}

// match is the flows that show something.
type match struct {
	first *trace.Flow
	names []string
	total int64
}

func (m match) String() string { return advice.Some(len(m.names), "flow") }

// flows adds up a figure over the flows for which it is above zero.
func (d diagnosis) flows(figure func(*trace.Flow) int64) (m match, ok bool) {
	for i := range d.sum.Flows {
		f := &d.sum.Flows[i]
		if n := figure(f); n > 0 {
			if m.first == nil {
				m.first = f
			}
			m.names, m.total = append(m.names, flowName(f)), m.total+n
		}
	}
	return m, m.first != nil
}

func when(condition bool, n int64) int64 {
	if condition {
		return n
	}
	return 0
}

func dscpOf(c trace.Classes) wire.DSCP {
	d, _ := c.DSCP()
	return d
}

func packets(c trace.Classes) int64 { return c.ECN[0] + c.ECN[1] + c.ECN[2] + c.ECN[3] }

// evidence says how far the capture itself can be trusted.
func (d diagnosis) evidence() {
	t, add := &d.sum.Totals, d.findings.add
	if t.RoCE == 0 && d.blind == 0 {
		add(result.Note, seen.NoRoCE, fmt.Sprintf("There is no RoCEv2 in %s.", advice.Some(t.Frames, "frame")),
			"RDMA bypasses the kernel: capture on the RDMA device (tcpdump -i mlx5_0) or on a mirror port.")
	}
	if d.v1 > 0 {
		add(result.Warning, seen.RoCEV1, fmt.Sprintf("RoCE v1 (EtherType 0x8915) is in %s. It has no IP header, so it cannot be routed or marked, and is not analysed.", advice.Some(d.v1, "frame")),
			"Choose a RoCE v2 GID index.")
	}
	if t.ICRCErrors > 0 {
		add(result.Error, seen.ICRCErrors, fmt.Sprintf("The ICRC is wrong in %d of %s, and a NIC drops those.", t.ICRCErrors, advice.Some(t.RoCE-t.Unchecked, "checked frame")),
			"If it is all of them, look for NAT or anything else that rewrites addresses, ports or the IPv4 ID; if a few, for a faulty device.")
	}
	if d.malformed > 0 {
		add(result.Warning, seen.Malformed, fmt.Sprintf("%s could not be decoded; the first is %s.", advice.Some(d.malformed, "frame"), d.firstMalformed), "")
	}
	if d.blind > 0 {
		add(result.Warning, seen.HeadersCut, fmt.Sprintf("The capture ends inside the headers of %s, so RoCE frames and NAKs may have gone uncounted.", advice.Some(d.blind, "frame")),
			"Capture at least 128 bytes a frame, and 200 in a tunnel.")
	}
	if t.Unchecked > 0 {
		cause := "The snap length"
		if d.sliced > 0 {
			cause = "A mirror, or something else before the capture,"
		}
		add(result.Note, seen.ICRCUnchecked, fmt.Sprintf("%s cut the ICRC off %s. Sizes and rates come from the IP header.", cause, advice.Some(t.Unchecked, "RoCE frame")), "")
	}
	if d.strangeLinks > 0 {
		add(result.Warning, seen.LinkType, fmt.Sprintf("Link type %d cannot be read, which leaves out %s.", d.strangeLink, advice.Some(d.strangeLinks, "frame")), "")
	}
	if d.dropped > 0 {
		add(result.Warning, seen.CaptureDrops, fmt.Sprintf("The capturing host lost %s, so counts and rates are too low.", advice.Some(d.dropped, "frame")),
			"Use a short snap length and a larger buffer (tcpdump -s 128 -B 500000).")
	}
	if t.Duplicates > 0 {
		add(result.Note, seen.Duplicates, fmt.Sprintf("%s came twice, as with a mirror of both directions. The totals count both copies, the flows one.", advice.Some(t.Duplicates, "frame")), "")
	}
	if t.Elsewhere > 0 {
		add(result.Note, seen.SeveralPlaces, "Some flows were seen at more than one place. The totals count every sighting. A flow's row is from one place, the nearest to its receiver, so it falls short if the flow was spread over parallel links.", "")
	}
	if t.Unfollowed > 0 {
		add(result.Warning, seen.TooManyFlows, fmt.Sprintf("There are more flows or stations than can be followed, which leaves %s in the totals alone.", advice.Some(t.Unfollowed, "frame")),
			"Filter the capture by host.")
	}
	if d.cuts > 0 {
		add(result.Warning, seen.ClockLeap, fmt.Sprintf("The capture's clock leaps by over a day, or runs past 50 days, at %s. That time is left out.", advice.Some(d.cuts, "frame")), "")
	}
	if m, ok := d.flows(func(f *trace.Flow) int64 { return when(!f.HasDestQP, f.Responses+f.CNPs) }); ok {
		add(result.Note, seen.Unpaired, fmt.Sprintf("%s could not be matched to any data; see the flows whose destination QP is unknown. The data took another path, too few ACKs were seen, or several QPs kept level from the same PSN.",
			advice.Some(m.total, "returning packet")), "", m.names...)
	}
}

func (d diagnosis) classes() {
	add := d.findings.add
	// Some room is left for a queue that was filling as the capture began.
	allCE := func(f *trace.Flow) bool {
		n := packets(f.Classes)
		return n >= fewPackets && 100*f.Classes.ECN[wire.CE] >= 99*n
	}
	tosThree := func(f *trace.Flow) bool {
		return allCE(f) && dscpOf(f.Classes) == 0 && f.Classes.ECN[wire.CE] == packets(f.Classes)
	}
	if m, ok := d.flows(func(f *trace.Flow) int64 { return when(tosThree(f), 1) }); ok {
		add(result.Error, seen.TOSIsCE, fmt.Sprintf("Every packet of %v has TOS 3, which is DSCP 0 with CE. Most likely priority 3 was written as the whole TOS byte.", m),
			"Set the traffic class to DSCP x 4 + 2: 106 for DSCP 26.", m.names...)
	}
	if m, ok := d.flows(func(f *trace.Flow) int64 { return when(allCE(f) && !tosThree(f), 1) }); ok {
		add(result.Warning, seen.AllCE, fmt.Sprintf("All or nearly all data of %v is marked CE. Either a queue stays above kmax, or the sender's traffic class has both low bits set.", m),
			"Capture at the sender to tell which. The traffic class should be DSCP x 4 + 2.", m.names...)
	}
	if m, ok := d.flows(func(f *trace.Flow) int64 {
		return when(f.Bytes > 0 && packets(f.Reverse) > 0 && dscpOf(f.Classes) != dscpOf(f.Reverse), 1)
	}); ok {
		out, back := dscpOf(m.first.Classes), dscpOf(m.first.Reverse)
		severity, cause := result.Note, "That is sound only if it is meant, as with ACKs in a class of their own."
		if out == 0 || back == 0 {
			severity, cause = result.Warning, "The class never reached one of the two ends."
		}
		add(severity, seen.ClassMismatch, fmt.Sprintf("The two directions differ in %v, the first with DSCP %d one way and %d the other. %s", m, out, back, cause),
			"Set the traffic class on both hosts.", m.names...)
	}
	if m, ok := d.flows(func(f *trace.Flow) int64 {
		return when(f.Data > 0 && dscpOf(f.Classes) == 0 && f.Priorities == 1 && !tosThree(f), 1)
	}); ok {
		add(result.Warning, seen.DSCPZero, fmt.Sprintf("The data of %v has DSCP 0 and no PCP, so it travels in the default class, where PFC and ECN seldom apply.", m),
			"Set the application's traffic class: --tclass=106 for perftest, NCCL_IB_TC=106, UCX_IB_TRAFFIC_CLASS=106, or cma_roce_tos.", m.names...)
	}
	if m, ok := d.flows(func(f *trace.Flow) int64 { return when(f.Data > 0, f.Classes.ECN[wire.NotECT]) }); ok {
		add(result.Warning, seen.NotECT, fmt.Sprintf("ECN is off (Not-ECT) in %s of %v. No switch can mark those, and some drop them instead, even in a lossless queue.", advice.Some(m.total, "packet"), m),
			"Turn ECN on for this priority at the NIC, or add 2 to the traffic class.", m.names...)
	}
	if m, ok := d.flows(func(f *trace.Flow) int64 { return when(len(f.Classes.DSCPs()) > 1, 1) }); ok {
		add(result.Warning, seen.ClassChanges, fmt.Sprintf("The DSCP changes within %v, the first having %v. Packets of one QP in two queues can overtake each other.", m, m.first.Classes.DSCPs()),
			"Look for a switch that rewrites DSCP.", m.names...)
	}
}

func (d diagnosis) losses() {
	add := d.findings.add
	answered := map[[2]wire.Addr]bool{}
	for i := range d.sum.Flows {
		if f := &d.sum.Flows[i]; f.Responses > 0 {
			answered[[2]wire.Addr{f.Src, f.Dst}] = true
		}
	}
	unanswered := func(f *trace.Flow) bool {
		// It has sent everything twice or more, and got no further.
		return f.Requests > 0 && 2*f.Retransmits >= f.Requests && !answered[[2]wire.Addr{f.Src, f.Dst}]
	}
	if m, ok := d.flows(func(f *trace.Flow) int64 { return when(unanswered(f), f.Retransmits) }); ok {
		add(result.Error, seen.NoResponse, fmt.Sprintf(`The requests of %v are sent again and again, and nothing comes back. This ends in "retry count exceeded", and is not congestion.`, m),
			"If the capture holds both directions, check the route, VLAN, MTU, GID index, and any filter on UDP port 4791.", m.names...)
	}
	d.resent(unanswered)
	if m, ok := d.flows(func(f *trace.Flow) int64 { return f.Fatal }); ok {
		add(result.Error, seen.FatalNAK, fmt.Sprintf("%s reported an invalid request, an access error or an operational error. That ends the connection, and is not congestion.", advice.Some(m.total, "NAK")),
			"Check the application's keys, lengths and path MTU.", m.names...)
	}
	if m, ok := d.flows(func(f *trace.Flow) int64 { return f.RNRs }); ok {
		add(result.Warning, seen.ReceiverNotReady, fmt.Sprintf("%s said that no receive buffer was posted. The application is slow, not the network.", advice.Some(m.total, "RNR NAK")), "", m.names...)
	}
	if m, ok := d.flows(func(f *trace.Flow) int64 { return f.Reordered }); ok {
		add(result.Note, seen.Reordered, fmt.Sprintf("%s of %v came after later ones, as when switches pick a path for each packet. A NIC that places packets out of order takes no harm from that.", advice.Some(m.total, "packet"), m), "", m.names...)
	}
	// Where packets are reordered, some are still on their way when the capture ends.
	if m, ok := d.flows(func(f *trace.Flow) int64 {
		return when(f.NAKs == 0 && f.Retransmits == 0 && f.Skipped >= 2*f.Reordered, f.Gaps)
	}); ok {
		add(result.Note, seen.CaptureGaps, fmt.Sprintf("PSNs are skipped %s in %v, yet nothing is sent again. The capture probably missed those frames, or they took another path, so counts and rates are too low.", advice.Some(m.total, "time"), m), "", m.names...)
	}
}

// resent explains the NAKs and retransmissions of the flows that got some answer.
func (d diagnosis) resent(unanswered func(*trace.Flow) bool) {
	var naks, again, reordered, guessed, skipped int64
	m, ok := d.flows(func(f *trace.Flow) int64 {
		n, r := f.NAKs-f.Fatal, when(f.RNRs == 0 && !unanswered(f), f.Retransmits)
		if n+r > 0 {
			naks, again, reordered, guessed, skipped = naks+n, again+r, reordered+f.Reordered, guessed+f.Guessed, skipped+f.Skipped
		}
		return n + r
	})
	if !ok {
		return
	}
	severity, cause := result.Error, "No pause was seen, so the class may be lossy; but a NIC hides pause frames from a capture on its host."
	fix := "Check that every switch maps this DSCP to a priority with PFC. Stock SONiC leaves DSCP 26 lossy."
	if d.sum.Totals.Pauses > d.sum.Resumes {
		cause = "Pauses were seen as well."
		fix = "If they are in the data's priority, the headroom is too small for the speed and cable, a watchdog dropped the queue, or a link corrupts frames."
	}
	// A few of the skipped may be on their way as the capture ends.
	missing := skipped-reordered > reordered/10
	if naks == 0 {
		severity, cause = result.Warning, "Without a NAK, this is a timeout, a READ that was asked for again, or a capture that shows frames twice."
	}
	if reordered >= max(naks, 1) && !missing {
		cause = advice.Some(reordered, "packet") + " came out of order, which may be the cause."
		fix = "Have the switches keep each flow on one path, or the NICs place packets out of order. If they do, look for drops."
	}
	if guessed > 0 {
		cause += fmt.Sprintf(" With no IPv4 ID to go by, %s may have been reordered or sent again.", advice.Some(guessed, "late packet"))
	}
	if missing && !d.sampled {
		cause += " Some packets never reached this capture, so more may have been sent again than it shows."
	}
	d.findings.add(severity, seen.Loss, fmt.Sprintf("Packets were lost or reordered in %v: %s and %s. %s", m, advice.Some(naks, "sequence NAK"), advice.Some(again, "retransmitted packet"), cause), fix, m.names...)
}
