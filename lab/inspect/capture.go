package inspect

import (
	"fmt"
	"net/netip"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/judge/trace"
	"rocelab/lab/result"
)

// Capture is what some captures show. Its counts take in every frame, as a
// capture viewer's would; its flows count a frame once however often it was seen.
type Capture struct {
	Schema     int   `json:"schema"`
	Frames     int64 `json:"frames"`
	RoCEFrames int64 `json:"roce_frames"`
	ICRCErrors int64 `json:"icrc_errors"`
	// ICRCUnchecked counts the RoCE frames whose end was not captured.
	ICRCUnchecked int64 `json:"icrc_unchecked"`
	CEPackets     int64 `json:"ce_packets"`
	CNPs          int64 `json:"cnps"`
	NAKs          int64 `json:"naks"`
	RNRNAKs       int64 `json:"rnr_naks"`
	// PauseFrames counts all PFC and 802.3x frames, and ResumeFrames those of them that pause nothing.
	PauseFrames  int64        `json:"pause_frames"`
	ResumeFrames int64        `json:"resume_frames"`
	Malformed    int64        `json:"malformed_frames"`
	Duration     result.Nanos `json:"duration_ns"`
	// Truncated is set if a file was not read to a proper end.
	Truncated bool `json:"truncated"`

	Flows    []Flow           `json:"flows"`
	Pauses   []Pause          `json:"pauses"`
	DCBX     []DCBX           `json:"dcbx"`
	Findings []result.Finding `json:"findings"`
}

// Flow is one direction of a connection, with what came back about it. What
// the capture does not show is nil.
type Flow struct {
	Name       string         `json:"name"`
	From       netip.Addr     `json:"from"`
	To         netip.Addr     `json:"to"`
	FromQP     *wire.QPN      `json:"from_qp"`
	ToQP       *wire.QPN      `json:"to_qp"`
	Operations []Operation    `json:"operations"`
	VLAN       *uint16        `json:"vlan"`
	PCP        *wire.Priority `json:"pcp"`

	// Packets leaves out CNPs, and DataPackets also ACKs and requests that carry no payload.
	Packets     int64       `json:"packets"`
	DataPackets int64       `json:"data_packets"`
	Payload     units.Bytes `json:"payload_bytes"`
	// Rate is the load on a link and PayloadRate the payload's share, from the
	// flow's first packet to its last, retransmissions included.
	Rate        *units.Rate `json:"rate_bps"`
	PayloadRate *units.Rate `json:"payload_bps"`

	Class        *Class `json:"class"`
	ReverseClass *Class `json:"reverse_class"`
	CNPClass     *Class `json:"cnp_class"`

	CEPackets   int64      `json:"ce_packets"`
	CNPs        int64      `json:"cnps"`
	CNPsWithNAK int64      `json:"cnps_with_nak"`
	CNPDelay    *Spread    `json:"cnp_delay"`
	CNPSpacing  *Spread    `json:"cnp_spacing"`
	CNPFaults   []CNPFault `json:"cnp_faults"`

	NAKs    int64 `json:"naks"`
	RNRNAKs int64 `json:"rnr_naks"`
	// Retransmits counts the packets seen to be sent again, and Reordered those that later ones overtook.
	// Beyond the place of a loss, not every retransmission shows.
	Retransmits int64 `json:"retransmits"`
	Reordered   int64 `json:"reordered"`
	// Gaps counts the times that PSNs were skipped.
	Gaps int64 `json:"gaps"`
}

// Operation is a kind of packet that a flow carried: send, write, read-request, read-response, atomic or flush.
type Operation string

// CNPFault is a way in which a CNP differs from the standard's and a ConnectX's:
// bad-length, bad-reserved, bad-icrc, no-becn, nonzero-psn, bad-mac, bad-ip, bad-udp, bad-version or bad-pkey.
type CNPFault string

// Class is the traffic class of some packets.
type Class struct {
	// DSCP is that of most of them, and DSCPs lists all.
	DSCP  int   `json:"dscp"`
	DSCPs []int `json:"dscps"`
	// The rest count packets by ECN code point.
	NotECT int64 `json:"not_ect"`
	ECT0   int64 `json:"ect0"`
	ECT1   int64 `json:"ect1"`
	CE     int64 `json:"ce"`
}

// Spread sums up some spans of time. Beyond 255 samples the median is that of a random 255.
type Spread struct {
	Samples int64        `json:"samples"`
	Min     result.Nanos `json:"min_ns"`
	Median  result.Nanos `json:"median_ns"`
	Max     result.Nanos `json:"max_ns"`
}

// Pause is what one station asked of one priority.
type Pause struct {
	From      string `json:"from"`
	Interface string `json:"interface,omitempty"`
	// Priority is nil for 802.3x, which stops them all.
	Priority *wire.Priority `json:"priority"`
	Pauses   int64          `json:"pauses"`
	Resumes  int64          `json:"resumes"`
	// Paused is the time paused within the capture, and needs the link's rate.
	// PausedMax does not: it has each pause last until a resume.
	Paused    *result.Nanos `json:"paused_ns"`
	PausedMax result.Nanos  `json:"paused_max_ns"`
}

func (s *scan) report(sum *trace.Summary, o Options) *Capture {
	t := &sum.Totals
	c := &Capture{
		Schema: schema, Frames: t.Frames, RoCEFrames: t.RoCE, ICRCErrors: t.ICRCErrors, ICRCUnchecked: t.Unchecked,
		CEPackets: t.CE, CNPs: t.CNPs, NAKs: t.NAKs, RNRNAKs: t.RNRs, PauseFrames: t.Pauses, ResumeFrames: t.Resumes,
		Malformed: s.malformed, Duration: result.NanosOf(sum.Last - sum.First), Truncated: s.truncated,
		Flows: make([]Flow, len(sum.Flows)), Pauses: []Pause{}, DCBX: append([]DCBX{}, s.neighbours...),
	}
	for i := range sum.Flows {
		if c.Flows[i] = flowOf(&sum.Flows[i]); s.sampled {
			c.Flows[i].Rate, c.Flows[i].PayloadRate = nil, nil
		}
	}
	for _, p := range sum.Pauses {
		out := Pause{From: p.From.String(), Interface: s.portNames[p.Port], Pauses: p.Pauses, Resumes: p.Resumes, PausedMax: result.NanosOf(p.Most)}
		if !p.Global {
			out.Priority = new(p.Priority)
		}
		if o.LinkRate != 0 {
			out.Paused = new(result.NanosOf(p.Least))
		}
		c.Pauses = append(c.Pauses, out)
	}
	c.Findings = s.diagnose(sum)
	return c
}

func flowName(f *trace.Flow) string {
	end := func(a wire.Addr, qp wire.QPN, known bool) string {
		if !known {
			return a.String() + "/?"
		}
		return fmt.Sprintf("%v/%#x", a, uint32(qp))
	}
	return end(f.Src, f.SrcQP, f.HasSrcQP) + " > " + end(f.Dst, f.DestQP, f.HasDestQP)
}

func flowOf(f *trace.Flow) Flow {
	out := Flow{
		Name: flowName(f), From: f.Src.IP(), To: f.Dst.IP(), Operations: operations(f.Operations),
		Packets: f.Packets, DataPackets: f.Data, Payload: f.Payload,
		Class: classOf(f.Classes), ReverseClass: classOf(f.Reverse), CNPClass: classOf(f.CNPClasses),
		CEPackets: f.CE, CNPs: f.CNPs, CNPsWithNAK: f.WithNAK, CNPDelay: spreadOf(f.Delay), CNPSpacing: spreadOf(f.Spacing),
		CNPFaults: faultsOf(f.Faults),
		NAKs:      f.NAKs, RNRNAKs: f.RNRs, Retransmits: f.Retransmits, Reordered: f.Reordered, Gaps: f.Gaps,
	}
	if f.HasSrcQP {
		out.FromQP = new(f.SrcQP)
	}
	if f.HasDestQP {
		out.ToQP = new(f.DestQP)
	}
	if f.Tagged {
		out.VLAN, out.PCP = new(f.Tag.VLAN()), new(f.Tag.PCP())
	}
	if link, payload, ok := f.Rates(); ok {
		out.Rate, out.PayloadRate = &link, &payload
	}
	return out
}

func operations(seen uint32) []Operation {
	between := func(first, last wire.Opcode) uint32 { return 2<<last - 1<<first }
	names := []Operation{}
	for _, kind := range []struct {
		name    Operation
		opcodes uint32
	}{
		{"send", between(wire.SendFirst, wire.SendOnlyImm) | between(wire.SendLastInvalidate, wire.SendOnlyInvalidate)},
		{"write", between(wire.WriteFirst, wire.WriteOnlyImm)},
		{"read-request", 1 << wire.ReadRequest},
		{"read-response", between(wire.ReadResponseFirst, wire.ReadResponseOnly)},
		{"atomic", 1<<wire.CompareSwap | 1<<wire.FetchAdd | 1<<wire.AtomicWrite},
		{"flush", 1 << wire.Flush},
	} {
		if seen&kind.opcodes != 0 {
			names = append(names, kind.name)
		}
	}
	return names
}

func faultsOf(seen trace.CNPFaults) []CNPFault {
	names := []CNPFault{}
	for _, key := range seen.Keys() {
		names = append(names, CNPFault(key))
	}
	return names
}

func classOf(c trace.Classes) *Class {
	dscp, ok := c.DSCP()
	if !ok {
		return nil
	}
	out := &Class{DSCP: int(dscp), NotECT: c.ECN[wire.NotECT], ECT0: c.ECN[wire.ECT0], ECT1: c.ECN[wire.ECT1], CE: c.ECN[wire.CE]}
	for _, d := range c.DSCPs() {
		out.DSCPs = append(out.DSCPs, int(d))
	}
	return out
}

func spreadOf(s trace.Spread) *Spread {
	if s.Count == 0 {
		return nil
	}
	return &Spread{s.Count, result.NanosOf(s.Min), result.NanosOf(s.Median), result.NanosOf(s.Max)}
}
