package text

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"rocelab/dataplane"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/device"
	"rocelab/lab/scenario"
	"rocelab/lab/watch"
)

// SwitchSettings says what a switch on real interfaces has been set to.
func SwitchSettings(s *watch.Snapshot, sw *scenario.Switch, ports []dataplane.PortConfig) string {
	whole, buffer := sw.Buffer.Approx(), sw.Buffer/units.Bytes(sw.Partitions)
	if sw.Partitions > 1 {
		whole += fmt.Sprintf(" in %d partitions", sw.Partitions)
	}
	rate := func(p *watch.Port) string { return p.Rate.Approx() + dilated(p.Rate, s.Dilate) }
	alike := true
	for i := range ports {
		alike = alike && s.Ports[i].Rate == s.Ports[0].Rate && slices.Equal(portLines(&ports[i], buffer), portLines(&ports[0], buffer))
	}
	if !alike {
		lines := []string{fmt.Sprintf("switch with %d ports, and a buffer of %s", len(ports), whole)}
		for i, p := range s.Ports {
			lines = append(lines, fmt.Sprintf("  %s: %s, %s", p.Name, rate(&p), p.Mode))
			for _, line := range portLines(&ports[i], buffer) {
				lines = append(lines, "  "+line)
			}
		}
		return strings.Join(lines, "\n")
	}
	lines := []string{fmt.Sprintf("switch with %d ports of %s, and a buffer of %s", len(ports), rate(&s.Ports[0]), whole)}
	for _, p := range s.Ports {
		lines = append(lines, fmt.Sprintf("  %s: %s", p.Name, p.Mode))
	}
	return strings.Join(append(lines, portLines(&ports[0], buffer)...), "\n")
}

func portLines(c *dataplane.PortConfig, buffer units.Bytes) []string {
	lines := curveLines(&c.ECN)
	if pfc := &c.PFC; pfc.Priorities != 0 {
		lines = append(lines, fmt.Sprintf("  PFC on %s: one port alone is paused at %s, with %s of headroom", somePriorities(pfc.Priorities), pfc.PauseAt.Shared(buffer, 1).Approx(), pfc.Headroom.Approx()))
	} else {
		lines = append(lines, "  PFC off")
	}
	if c.PFC.Relay {
		lines = append(lines, "  pauses received are relayed, not obeyed")
	}
	return lines
}

func somePriorities(set wire.PrioritySet) string {
	switch bits.OnesCount8(uint8(set)) {
	case 0:
		return "no priority"
	case 1:
		return fmt.Sprint("priority ", set)
	}
	return fmt.Sprint("priorities ", set)
}

// curveLines has a line for each different curve.
func curveLines(ecn *dataplane.ECN) (lines []string) {
	var told wire.PrioritySet
	for prio, curve := range ecn.Curves {
		if !curve.On || told.Has(wire.Priority(prio)) {
			continue
		}
		var same wire.PrioritySet
		for other := range wire.Priority(wire.Priorities) {
			if ecn.Curves[other] == curve {
				same |= other.Set()
			}
		}
		told |= same
		lines = append(lines, fmt.Sprintf("  ECN on %s: kmin %s, kmax %s, pmax %s", somePriorities(same), curve.Kmin.Approx(), curve.Kmax.Approx(), curve.Pmax.Approx()))
	}
	if told == 0 {
		lines = append(lines, "  ECN off")
	}
	return lines
}

// dilated says what a rate comes to on the wall clock, if that differs.
func dilated(rate units.Rate, dilate float64) string {
	if dilate <= 1 {
		return ""
	}
	return fmt.Sprintf(" (%s on the wall clock)", units.Rate(float64(rate)/dilate).Approx())
}

// NICSettings says what a NIC on a real interface has been set to.
func NICSettings(s *watch.Snapshot, c *scenario.NIC, class wire.TrafficClass, o device.NICOptions) string {
	port, dcqcn, cnps := &s.Ports[0], "DCQCN off", "CNPs off"
	if c.DCQCN != nil {
		dcqcn = "DCQCN as in the profile " + c.Profile
	}
	if c.Controller != "dcqcn" {
		dcqcn, cnps = "the controller "+c.Controller, "marks echoed in ACKs"
	} else if c.CNP != nil {
		cnps = fmt.Sprintf("CNPs on DSCP %d, %s apart or more for each %s", c.CNP.DSCP, c.CNP.Interval.Approx(), c.CNP.Scope)
	}
	lines := []string{
		fmt.Sprintf("nic of %s%s on %s: %s", port.Rate.Approx(), dilated(port.Rate, s.Dilate), port.Name, port.Mode),
		fmt.Sprintf("  tclass %d (DSCP %d), PFC on %s", class, class.DSCP(), somePriorities(c.Lossless)),
		"  " + dcqcn + "; " + cnps,
	}
	if len(c.Faults) > 0 {
		lines = append(lines, "  faults: "+strings.Join(c.Faults, ", "))
	}
	switch t := o.Send; {
	case t == nil && o.Fixed != nil:
		lines = append(lines, fmt.Sprintf("  receiving from %v, with an MTU of %d; fixed queue pairs: %s", o.Fixed.Peer, c.MTU, Count(len(o.Fixed.Pairs))))
	case t == nil:
		lines = append(lines, fmt.Sprintf("  serving on TCP port %d, with an MTU of up to %d", o.TCPPort, c.MTU))
	case t.Iters == 0:
		lines = append(lines, fmt.Sprintf("  writing messages of %v until stopped; queue pairs: %s", t.Size, Count(t.QPs)))
	default:
		lines = append(lines, fmt.Sprintf("  writing %s x %v on each queue pair; queue pairs: %s", Count(t.Iters), t.Size, Count(t.QPs)))
	}
	return strings.Join(lines, "\n")
}
