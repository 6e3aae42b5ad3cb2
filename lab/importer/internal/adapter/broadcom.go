package adapter

import (
	"regexp"
	"strings"

	"rocelab/lab/importer/internal/qos"
)

var (
	broadcomSigns = regexp.MustCompile(`^(IEEE 8021QAZ |PRIO_MAP:|TSA_MAP:|PFC enabled:|priority:\d\s+dscp:)`)
	broadcomDSCPs = regexp.MustCompile(`^priority:(\d+) dscp: ?([\d, ]*)$`)
	queueRow      = regexp.MustCompile(`^\d \d \d+$`)
	appHeading    = regexp.MustCompile(`(?i)^APP#\d+:$`)
)

// broadcom reads what niccli and bnxtqos print: the TLVs of IEEE 802.1Qaz, and the DSCP map.
func (n *nic) broadcom(f *qos.File) {
	if f.Count(broadcomSigns) == 0 {
		return
	}
	var inApp, inQueues, recommended bool
	var priority, selector qos.Value[int]
	// entry takes the last line of an APP entry, whose selector says what kind of number it holds.
	entry := func(l qos.Line, kind int) qos.Value[int] {
		if !priority.Said() || selector.V != kind {
			n.in.Fail(l.From, "this APP entry lacks its Priority line, or a Sel line that fits it")
		}
		n.Through(l.From, priority.From, selector.From)
		return qos.Of(priority.V, l.From)
	}
	for _, l := range f.Lines {
		l = l.Bare()
		s := n.in.Statement(l)
		switch dscps := broadcomDSCPs.FindStringSubmatch(l.Text); {
		case s.Is("IEEE 8021QAZ ..."):
			inApp, recommended = false, s.Has("Recommendation")
			n.heading(l)
		case recommended && s.Is("PRIO_MAP:|TSA_MAP:|TC ..."): // what the NIC asks of its peer
			n.in.Claim(l.From)
		case s.Is("PRIO_MAP: ..."):
			n.classMap(s)
		case s.Is("TSA_MAP: ..."):
			n.algorithmMap(s)
		case s.Is("TC Bandwidth: ...") && len(s.Args) <= qos.Queues:
			for class, percent := range s.Args {
				n.setPercent(class, percent, l.From)
			}
		case s.Is("TC Rate Limit: ..."):
			n.in.Claim(l.From)
			for class, percent := range s.Args {
				if percent != "100%" && percent != "0%" {
					n.rateLimit(class, l.From)
				}
			}
		case s.Is("PFC enabled: none"):
			n.setPFC(nil, l.From)
		case s.Is("PFC enabled: ..."):
			n.setPFC(s.List(s.Args, 7), l.From)
		case s.Is("Priority TC Queue ID"):
			inQueues = true
		case inQueues && queueRow.MatchString(l.Text), s.Is("Base Queue is ..."): // dump pri2cos, which adds only the hardware's queue
			n.in.Claim(l.From)
		case appHeading.MatchString(l.Text):
			inApp, priority, selector = true, qos.Value[int]{}, qos.Value[int]{}
		case inApp && s.Is("Priority: _"):
			priority = n.number(s.Args[0], l.From, 7)
			n.in.Claim(l.From)
		case inApp && s.Is("Sel: _"):
			selector = n.number(s.Args[0], l.From, 7)
			n.in.Claim(l.From)
		case inApp && s.Is("DSCP: _"):
			n.mapDSCPs(s.Args[0], entry(l, 5))
		case inApp && strings.Contains(l.Text, "UDP") && strings.HasSuffix(l.Text, ": "+rocePort):
			kind := 3
			if strings.Contains(l.Text, "TCP") {
				kind = 4
			}
			set(n, "RoCE's priority", &n.byPort, entry(l, kind))
		case dscps != nil:
			n.mapDSCPs(dscps[2], n.number(dscps[1], l.From, 7))
		case inApp && (strings.Contains(l.Text, "UDP") || strings.Contains(l.Text, "TCP") || s.Is("Ethertype: _")):
			n.in.Claim(l.From)
		case s.Is("TC Bandwidth: ..."), strings.HasPrefix(l.Text, "priority:") && s.Has("dscp:"):
			n.in.Unknown(l)
		}
	}
}
