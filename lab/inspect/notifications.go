package inspect

import (
	"fmt"
	"math"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/internal/judge/catalog/seen"
	"rocelab/lab/internal/judge/trace"
	"rocelab/lab/result"
)

const (
	// slowCNP is several round trips of a data centre's fabric.
	slowCNP = 40 * units.Microsecond
	// fewDelays is too few to call a NIC slow.
	fewDelays = 3
	// heedPackets is how many packets must pass under a run of CNPs to give a rate.
	heedPackets = 200
)

// unanswered accuses a receiver only on its own link, since CNPs may take another path than
// ACKs, and only of marks that it is known to have taken in some time before the capture ended.
func (d diagnosis) unanswered() {
	type hosts struct{ src, dst wire.Addr }
	// stray CNPs went to a QP that matches no data, and an unpaired flow could be theirs.
	stray, unpaired := map[hosts]bool{}, map[hosts]bool{}
	for i := range d.sum.Flows {
		f := &d.sum.Flows[i]
		between := hosts{f.Src, f.Dst}
		stray[between] = stray[between] || !f.HasDestQP && f.CNPs > 0
		unpaired[between] = unpaired[between] || !f.HasSrcQP && f.CE > 0
	}
	silent := func(f *trace.Flow) bool {
		return f.CNPs == 0 && f.Near && f.Owed.Taken > 0 && d.sum.Last-f.Owed.Taken >= trace.SharedInterval
	}
	owed := func(f *trace.Flow) int64 {
		return when(silent(f) && (f.Owed.Mute || f.Owed.Clear >= trace.FewMarks) && !stray[hosts{f.Src, f.Dst}], f.Owed.Marks)
	}
	if m, ok := d.flows(func(f *trace.Flow) int64 { return when(f.Echoes > 0, owed(f)) }); ok {
		d.findings.add(result.Note, seen.CEEchoed, fmt.Sprintf("%s of %v drew no CNP, but the receiver's ACKs report marks by BECN. That is how DCTCP works, and TIMELY and QCN need no CNP either. A capture does not show which controller a sender runs.", advice.Some(m.total, "marked packet"), m),
			"If the senders run DCQCN, turn on the receiver's notification point for this priority.", m.names...)
	}
	if m, ok := d.flows(func(f *trace.Flow) int64 { return when(f.Echoes == 0, owed(f)) }); ok {
		d.findings.add(result.Warning, seen.CEWithoutCNP, fmt.Sprintf("%s of %v drew no CNP, so a sender that runs DCQCN was never told to slow down. Either the receiver sends none, or they bypass this capture. Under a controller that needs none, that is no fault.", advice.Some(m.total, "marked packet"), m),
			"For DCQCN, turn on the receiver's notification point for this priority, and see whether np_cnp_sent rises. Soft-RoCE has none.", m.names...)
	}
	if m, ok := d.flows(func(f *trace.Flow) int64 {
		return when(silent(f) && stray[hosts{f.Src, f.Dst}] && !unpaired[hosts{f.Src, f.Dst}], f.Owed.Marks)
	}); ok {
		d.findings.add(result.Warning, seen.CNPWrongQP, fmt.Sprintf("%s of %v drew no CNP to the sender's QP, though CNPs went to a QP of that host that matches no data here.", advice.Some(m.total, "marked packet"), m),
			"Test the receiver with rocelab check-nic.", m.names...)
	}
}

// notifications judges the CNPs that did come.
func (d diagnosis) notifications() {
	add := d.findings.add
	// One can be the answer to a mark from just before the capture, and each NAK may bring one later.
	extra := func(f *trace.Flow) int64 {
		n := min(f.Unexplained, f.CNPs-f.CE) - max(f.NAKs-f.WithNAK, 0)
		return when(f.Bytes > 0 && n > 1, n)
	}
	allMarksSeen := func(f *trace.Flow) bool { return f.Near && f.CE > 0 && f.Gaps == 0 && d.dropped == 0 }
	if m, ok := d.flows(func(f *trace.Flow) int64 { return when(allMarksSeen(f), extra(f)) }); ok {
		add(result.Warning, seen.CNPWithoutCE, fmt.Sprintf("%s of %v had neither a mark nor a NAK to explain them. No router lies between this capture and the receiver, so unless a switch there marks, it sends too many.", advice.Some(m.total, "CNP"), m),
			"Test the receiver with rocelab check-nic.", m.names...)
	} else if m, ok := d.flows(extra); ok {
		add(result.Note, seen.CNPWithoutCE, fmt.Sprintf("%s of %v had neither a mark nor a NAK to explain them. That is normal where the capture is upstream of the switch that marks.", advice.Some(m.total, "CNP"), m), "", m.names...)
	}
	var faults trace.CNPFaults
	if m, ok := d.flows(func(f *trace.Flow) int64 { faults |= f.Faults; return f.Faulty }); ok {
		add(result.Warning, seen.CNPFormat, fmt.Sprintf("The format of %s is not a ConnectX's: %v. A sender may ignore them.", advice.Some(m.total, "CNP"), faults),
			"See whether rp_cnp_handled rises at the sender.", m.names...)
	}
	if m, ok := d.flows(func(f *trace.Flow) int64 {
		return when(f.Data > 0 && dscpOf(f.CNPClasses) == dscpOf(f.Classes), f.CNPs)
	}); ok {
		add(result.Warning, seen.CNPClass, fmt.Sprintf("The CNPs of %v share DSCP %d with the data, so they can be queued and paused with it.", m, dscpOf(m.first.Classes)),
			"Give CNPs a strict priority of their own, such as DSCP 48.", m.names...)
	}
	d.slowCNPs()
}

// slowCNPs goes by a receiver's quickest answer, since a queue or a CNP interval can lengthen any other.
func (d diagnosis) slowCNPs() {
	samples := map[wire.Addr]int64{}
	for i := range d.sum.Flows {
		samples[d.sum.Flows[i].Dst] += d.sum.Flows[i].Delay.Count
	}
	if m, ok := d.flows(func(f *trace.Flow) int64 {
		return when(f.Near && f.Quickest >= slowCNP && samples[f.Dst] >= fewDelays, f.Delay.Count)
	}); ok {
		d.findings.add(result.Note, seen.CNPSlow, fmt.Sprintf("The CNPs of %v follow their mark by %s or more, in all of %s, counting the way from here to the receiver and back. Queues grow meanwhile, so a fabric pauses where a simulator would not.",
			m, m.first.Quickest.Approx(), advice.Some(m.total, "sample")), "To emulate it, set nic.cnp.delay.", m.names...)
	}
}

var ethernetGbps = []units.Rate{10, 25, 40, 50, 100, 200, 400, 800}

// unheeded finds the senders that kept their link full through a long run of CNPs.
func (d diagnosis) unheeded() {
	near := func(a, b units.Rate) bool { return math.Abs(float64(a-b)) <= 0.02*float64(b) }
	atLineRate := func(h trace.Heed) bool {
		rate := h.Bytes.Per(h.Free)
		if d.linkRate != 0 {
			return near(rate, d.linkRate)
		}
		return near(rate, h.Peak) && slices.ContainsFunc(ethernetGbps, func(n units.Rate) bool { return near(rate, n*units.Gbps) })
	}
	if m, ok := d.flows(func(f *trace.Flow) int64 { return when(f.Heed.Packets >= heedPackets && atLineRate(f.Heed), f.CNPs) }); ok {
		h := m.first.Heed
		d.findings.add(result.Warning, seen.CNPIgnored, fmt.Sprintf("%s did not slow %v. Whenever it was not paused, the first went on at %s, as fast as it ever sent.", advice.Some(m.total, "CNP"), m, h.Bytes.Per(h.Free).Approx()),
			"Turn on the sender's reaction point for this priority, and see whether rp_cnp_handled rises.", m.names...)
	}
}
