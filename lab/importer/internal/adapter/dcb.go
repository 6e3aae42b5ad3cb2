package adapter

import (
	"regexp"
	"strconv"
	"strings"

	"rocelab/lab/importer/internal/qos"
)

var dcbSigns = regexp.MustCompile(`^((prio-pfc|prio-tc|tc-bw|tc-tsa|dscp-prio|(dgram-)?port-prio) \w+:\w|default-prio \d|pfc-cap \d|willing o(n|ff) ets-cap)`)

const rocePort = "4791"

// dcb reads the output of dcb pfc show, dcb ets show and dcb app show.
func (n *nic) dcb(f *qos.File) {
	if f.Count(dcbSigns) == 0 {
		return
	}
	for _, l := range f.Lines {
		s := n.in.Statement(l.Bare())
		index := func(key string) int { return n.number(key, l.From, qos.Queues-1).V }
		switch {
		case s.Is("prio-pfc _ _ _ _ _ _ _ _"):
			var on []int
			seen := map[string]bool{}
			n.pairs(s.Args, l.From, func(priority, state string, _ qos.Source) {
				if seen[priority] {
					n.in.Fail(l.From, "want a value for each of the eight priorities")
				}
				if seen[priority] = true; state != "on" && state != "off" {
					n.in.Fail(l.From, "%.20q is neither on nor off", state)
				}
				if i := index(priority); state == "on" {
					on = append(on, i)
				}
			})
			n.setPFC(on, l.From)
		case s.Is("prio-pfc ..."):
			n.in.Fail(l.From, "want a value for each of the eight priorities")
		case s.Is("prio-tc ..."):
			n.classMap(s)
		case s.Is("tc-tsa ..."):
			n.algorithmMap(s)
		case s.Is("tc-bw ..."):
			n.pairs(s.Args, l.From, func(class, percent string, from qos.Source) { n.setPercent(index(class), percent, from) })
		case s.Is("dscp-prio ..."):
			n.dcbDSCPs(s)
		case s.Is("default-prio _"):
			set(n, "the default priority", &n.unmapped, n.number(s.Args[0], l.From, 7))
		case s.Is("dgram-port-prio|port-prio ..."):
			n.pairs(s.Args, l.From, func(port, priority string, from qos.Source) {
				if port == rocePort {
					set(n, "RoCE's priority", &n.byPort, n.number(priority, from, 7))
				} else {
					n.Note(l.From, "the entry for port %.10s is not for RoCE, and is left out", port)
				}
			})
		case s.Is("willing on ..."):
			n.Note(l.From, "the NIC is willing, so DCBX may change these settings to follow the switch")
		case s.Is("willing|pfc-cap|pg-bw|reco-tc-bw|reco-tc-tsa|reco-prio-tc|ethtype-prio|stream-port-prio|pcp-prio|requests|indications ..."),
			s.Is("default-prio|prio-buffer|buffer-size|total-size|tc-maxrate ..."):
			n.in.Claim(l.From)
		}
	}
}

func (n *nic) classMap(s *qos.Statement) {
	n.pairs(s.Args, s.From, func(priority, class string, from qos.Source) {
		n.setClass(n.number(priority, s.From, 7).V, n.number(class, from, qos.Queues-1))
	})
}

func (n *nic) algorithmMap(s *qos.Statement) {
	n.pairs(s.Args, s.From, func(class, algorithm string, from qos.Source) {
		n.setAlgorithm(n.number(class, s.From, qos.Queues-1).V, algorithm, from)
	})
}

// dcbDSCPs reads the APP table, which may hold several entries for one DSCP.
func (n *nic) dcbDSCPs(s *qos.Statement) {
	var highest [64]qos.Value[int]
	n.pairs(s.Args, s.From, func(name, value string, _ qos.Source) {
		priority := n.number(value, s.From, 7)
		for _, dscp := range s.List([]string{strings.ToLower(name)}, 63) {
			if before := highest[dscp]; before.Said() && before.V != priority.V {
				n.Note(s.From, "DSCP %d has entries for priorities %d and %d; drivers differ in which they obey, and the higher is read", dscp, before.V, priority.V)
			}
			highest[dscp] = qos.Of(max(priority.V, highest[dscp].V), s.From)
		}
	})
	for dscp, priority := range highest {
		if priority.Said() {
			n.mapDSCPs(strconv.Itoa(dscp), priority)
		}
	}
}
