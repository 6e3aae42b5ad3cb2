package live

import (
	"fmt"
	"slices"
	"strings"

	"rocelab/dataplane"
	"rocelab/lab/scenario"
)

// Advice names the settings that suit a run, and mislead on real interfaces. A NIC has no ecn.
func Advice(s *scenario.Scenario, dilate float64, ecn *dataplane.ECN) []string {
	return AdviceAt(s, scenario.PortID{Node: -1}, dilate, ecn)
}

// AdviceAt is Advice for one port, which may have keys of its own.
func AdviceAt(s *scenario.Scenario, port scenario.PortID, dilate float64, ecn *dataplane.ECN) (warnings []string) {
	stated := func(key string) bool { return s.Origin(port, key).Stated }
	if !stated("link.rate") && dilate <= 1 {
		warnings = append(warnings, fmt.Sprintf("link.rate is the default, %s, so this host sets the pace and not the model; lower it, as with --set link.rate=500Mbps", s.Link.Rate.Approx()))
	}
	if ecn != nil && !stated("switch.ecn.kmin") {
		const frame = 1086 // at RoCE MTU 1024
		if i := slices.IndexFunc(ecn.Curves[:], func(c dataplane.Curve) bool { return c.On && c.Kmin < frame }); i >= 0 {
			warnings = append(warnings, fmt.Sprintf("the default thresholds scale with link.rate, and kmin is %s here, less than a frame; set switch.ecn.kmin and kmax", ecn.Curves[i].Kmin.Approx()))
		}
	}
	if stated("duration") {
		warnings = append(warnings, "the scenario key duration has no effect here; --duration does")
	}
	return warnings
}

// SwitchKeys are those that make a switch's port. The marks of CNPs say which priority ECN leaves alone.
var SwitchKeys = []string{"link", "switch", "nic.cnp.dscp", "nic.cnp.pcp"}

// NICKeys are those that make a NIC. Where its own are auto, it follows those of the switch.
var NICKeys = []string{"link", "nic", "switch.trust", "switch.dscp", "switch.pcp", "switch.ets", "switch.pfc.priorities"}

// PassedOver names the keys that were given to a verb which has a use only for these.
func PassedOver(s *scenario.Scenario, verb string, used ...string) []string {
	keys := s.Unused(used...)
	if keys == nil {
		return nil
	}
	return []string{fmt.Sprintf("%s ignores %s; for a whole scenario, use 'rocelab up' or 'rocelab run'", verb, strings.Join(keys, ", "))}
}
