package adapter

import (
	"regexp"
	"strings"

	"rocelab/lab/importer/internal/qos"
)

var (
	mlnxSigns = regexp.MustCompile(`^(Priority trust state:|PFC configuration:|prio:\d dscp:|tc: \d ratelimit:|Global tclass=)`)
	dscpRow   = regexp.MustCompile(`(?i)^prio:(\d+) dscp:([\d,]*)$`)
	classRow  = regexp.MustCompile(`^tc: (\d+) ratelimit: ([^,]+), tsa: (\w+)(?:, bw: (\d+)%)?`)
)

// mlnxQoS reads the output of mlnx_qos.
func (n *nic) mlnxQoS(f *qos.File) {
	in, class := n.in, -1
	if f.Count(mlnxSigns) == 0 {
		return
	}
	for _, l := range f.Lines {
		l = l.Bare()
		s := in.Statement(l)
		dscps, tc := dscpRow.FindStringSubmatch(l.Text), classRow.FindStringSubmatch(l.Text)
		switch {
		case s.Is("Priority trust state: dscp|pcp"):
			if n.Trust.Said() {
				in.Fail(l.From, "this is a second output of mlnx_qos, after %s: %s", n.Trust.From.Place(), oneAtATime)
			}
			n.isMLX5 = true
			set(n, "the trust", &n.Trust, qos.Of(qos.Trust(s.Words[3]), l.From))
		case s.Is("Priority trust state: ..."):
			in.Fail(l.From, "the trust state is neither dscp nor pcp")
		case s.Is("DCBX mode: Firmware controlled"):
			n.Note(l.From, "the firmware runs DCBX, so these settings may change to follow the switch")
		case s.Is("DCBX mode: OS controlled"), s.Is("priority 0 1 2 3 4 5 6 7"):
			n.heading(l)
		case strings.HasPrefix(l.Text, "Global tclass="):
			in.Claim(l.From)
			if dscp := in.Int(qos.Of(strings.TrimPrefix(l.Text, "Global tclass="), l.From), -1, 255) >> 2; dscp >= 0 && dscp != qos.RoCEDSCP {
				n.Note(l.From, "this traffic class puts all RoCE on DSCP %d, and rocelab's flows use 26: add --set nic.data_dscp=%[1]d", dscp)
			}
		case dscps != nil:
			n.isMLX5 = true
			n.mapDSCPs(dscps[2], n.number(dscps[1], l.From, 7))
		case s.Is("enabled _ _ _ _ _ _ _ _"):
			var on []int
			for priority := range s.Args {
				if s.Int(priority, 0, 1) == 1 {
					on = append(on, priority)
				}
			}
			n.setPFC(on, l.From)
		case s.Is("enabled 0|1 ..."):
			in.Fail(l.From, "want a value for each of the eight priorities")
		case tc != nil:
			class = n.number(tc[1], l.From, qos.Queues-1).V
			if n.setAlgorithm(class, tc[3], l.From); tc[3] == "ets" {
				n.setPercent(class, tc[4], l.From)
			}
			if tc[2] != "unlimited" {
				n.rateLimit(class, l.From)
			}
		case class >= 0 && s.Is("priority: _") && l.Text[0] == 'p':
			n.setClass(s.Int(0, 0, 7), qos.Of(class, l.From))
		case s.Is("Receive buffer size ..."), s.Is("Cable len: _"), s.Is("buffer _ _ _ _ _ _ _ _"), s.Is("default priority: ..."):
			in.Claim(l.From)
		case strings.HasPrefix(l.Text, "prio:"), s.Is("tc: ..."), s.Is("priority 0|1|2|3|4|5|6|7 _ _ ..."):
			in.Unknown(l)
		}
	}
}
