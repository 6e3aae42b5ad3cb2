package niccheck

import (
	"fmt"
	"slices"

	"rocelab/dataplane/wire"
	"rocelab/lab/internal/judge/trace"
)

// field is a part of a CNP that package trace judges, for inspect as for us.
type field struct {
	fault   trace.CNPFaults
	failure string
	// shown is what a faulty CNP has there.
	shown func(*cnp) string
	// ofLayout is set where it follows the BTH, and so depends on the opcode.
	ofLayout bool
}

const dropped = "a sender drops such a CNP without a word, and never slows"

func says(what string) func(*cnp) string { return func(*cnp) string { return what } }

func showMACs(c *cnp) string {
	text := fmt.Sprintf("%s to %s", c.packet.SrcMAC, c.packet.DstMAC)
	if c.packet.Tagged {
		text += fmt.Sprint(" on VLAN ", c.packet.Tag.VLAN())
	}
	return text
}

func showLength(c *cnp) string { return fmt.Sprintf("a frame of %d bytes", c.packet.Length) }
func showPSN(c *cnp) string    { return fmt.Sprintf("%#x", uint32(c.packet.PSN)) }
func showKey(c *cnp) string    { return fmt.Sprintf("%#x", uint16(c.key)) }

// judgeAll passes a check if wrong has nothing to say of any CNP.
func (s *suite) judgeAll(id string, cnps []cnp, good, failure string, wrong func(*cnp) string) {
	c, bad := Check{ID: id, Got: fmt.Sprintf("%s in all %d", good, len(cnps))}, 0
	for i := range cnps {
		if what := wrong(&cnps[i]); what != "" {
			bad++
			c.Got = fmt.Sprintf("%s in %d of %d", what, bad, len(cnps))
		}
	}
	s.judge(c, bad == 0, failure)
}

func when(wrong bool, what string) string {
	if wrong {
		return what
	}
	return ""
}

func (c *cnp) names(f *flow) bool { return c.packet.DstIP == f.id.Src && c.packet.DestQP == f.srcQP }

// namesAnother reports whether a CNP is about one of the receiver's flows other than f.
func (s *suite) namesAnother(c *cnp, f *flow) bool {
	return slices.ContainsFunc(s.received, func(other *flow) bool { return other != f && c.names(other) })
}

// checkFormat reads the CNPs that marks on f drew. With others set, some may be about other flows.
func (s *suite) checkFormat(f *flow, cnps []cnp, others bool) {
	s.judgeAll("cnp.opcode", cnps, "0x81", "RoCEv2 senders know a CNP by opcode 0x81 alone", func(c *cnp) string {
		return when(c.packet.Opcode != wire.CNP, fmt.Sprintf("%#x", uint8(c.packet.Opcode)))
	})
	for _, e := range catalogue {
		switch {
		case e.field == nil:
		case e.field.ofLayout && s.failed("cnp.opcode"):
			s.open("with another opcode its layout is not known", e.id)
		default:
			s.judgeAll(e.id, cnps, "correct", e.field.failure, func(c *cnp) string { return when(c.faults&e.field.fault != 0, e.field.shown(c)) })
		}
	}
	if slices.ContainsFunc(cnps, func(c cnp) bool { return c.unchecked }) {
		s.open("the CNPs are too long for the probe to see their ICRC", "cnp.icrc")
	}
	if others {
		cnps = slices.DeleteFunc(slices.Clone(cnps), func(c cnp) bool { return s.namesAnother(&c, f) })
	}
	if len(cnps) == 0 {
		s.open("every CNP named another QP, but NAKs or other marks may be their cause", "cnp.dest-qp")
		return
	}
	// Only we know which flow was marked, and so whom its CNPs are for.
	s.judgeAll("cnp.ip", cnps, "correct", fmt.Sprintf("the marked data went from %s to %s, and its CNP must go the other way", f.id.Src, f.id.Dst), func(c *cnp) string {
		p := &c.packet
		return when(p.SrcIP != f.id.Dst || p.DstIP != f.id.Src && !s.namesAnother(c, f), fmt.Sprintf("%s to %s", p.SrcIP, p.DstIP))
	})
	s.judgeAll("cnp.dest-qp", cnps, fmt.Sprintf("%#x", f.srcQP), fmt.Sprintf("the marked data came from QP %#x of %s, which such a CNP does not slow", f.srcQP, f.id.Src), func(c *cnp) string {
		return when(c.packet.DestQP != f.srcQP || s.namesAnother(c, f), fmt.Sprintf("%#x", c.packet.DestQP))
	})
	var dscps []wire.DSCP
	for _, c := range cnps {
		dscps = append(dscps, c.packet.Class.DSCP())
	}
	s.checkDSCP("cnp.dscp", cnpDSCP, dscps, s.stated.cnpDSCP, "CNPs in another class miss their strict priority, and queue behind the congestion that they report")
}

func (s *suite) checkDSCP(id string, q quantity, seen []wire.DSCP, want *wire.DSCP, failure string) {
	slices.Sort(seen)
	seen = slices.Compact(seen)
	c := Check{ID: id, Got: "DSCP"}
	for _, d := range seen {
		c.Got += fmt.Sprint(" ", d)
	}
	if len(seen) == 1 {
		s.measure(q, estimate{value: float64(seen[0])})
	}
	if want == nil {
		s.unstated(c)
		return
	}
	c.Wanted = fmt.Sprint("DSCP ", *want)
	s.judge(c, slices.Equal(seen, []wire.DSCP{*want}), failure)
}
