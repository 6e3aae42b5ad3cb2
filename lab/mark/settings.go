package mark

import (
	"fmt"
	"slices"
	"strings"

	"rocelab/bpf"
	"rocelab/dataplane"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/internal/host/live"
	"rocelab/lab/scenario"
)

func portOf(s *scenario.Scenario) dataplane.PortConfig {
	return plan.SwitchPort(&s.Switch, plan.Attachment{Link: s.Link})
}

// settingsOf gives the program what the userspace switch would get for the same keys.
func settingsOf(s *scenario.Scenario) (bpf.MarkSettings, error) {
	port := portOf(s)
	settings := bpf.MarkSettings{
		RateBps: int64(s.Link.Rate), BufferBytes: int64(plan.Partition(&s.Switch)), CellBytes: int64(s.Switch.Cell),
		TrustPCP: port.QoS.TrustPCP, DropNotECT: port.ECN.DropNotECT,
	}
	for dscp, priority := range port.QoS.DSCP {
		settings.DSCP[dscp] = uint8(priority)
	}
	for i, curve := range port.ECN.Curves {
		settings.PCP[i] = uint8(port.QoS.PCP[i])
		settings.Priorities[i] = bpf.MarkPriority{
			Marks: curve.On, KminBytes: int64(curve.Kmin), KmaxBytes: int64(curve.Kmax), Pmax: float64(curve.Pmax),
			Strict: port.QoS.Strict.Has(wire.Priority(i)), Weight: float64(port.QoS.Weights[i]),
		}
	}
	if s.Link.Rate < bpf.MinMarkRateBps {
		return settings, fmt.Errorf("%s: link.rate %v is too low for mark; the least is %v", origin(s, "link.rate").Place, s.Link.Rate, units.Rate(bpf.MinMarkRateBps))
	}
	if s.Switch.Buffer > bpf.MaxMarkBufferBytes {
		return settings, fmt.Errorf("%s: switch.buffer %v is too large for mark; the most is 2GiB", origin(s, "switch.buffer").Place, s.Switch.Buffer)
	}
	return settings, nil
}

func origin(s *scenario.Scenario, key string) scenario.Origin {
	return s.Origin(scenario.PortID{Node: -1}, key)
}

// ignored warns of keys that the user gave and that need a real queue, or are no switch's.
func ignored(s *scenario.Scenario) (warnings []string) {
	warnings = live.PassedOver(s, "mark", append([]string{"duration"}, live.SwitchKeys...)...) // Advice speaks of duration
	onlyRelays := s.Switch.PFC.Forward && !slices.ContainsFunc(s.Unused("switch.pfc.forward"), func(key string) bool { return strings.HasPrefix(key, "switch.pfc.") })
	curves := portOf(s).ECN.Curves
	marks := slices.ContainsFunc(curves[:], func(c dataplane.Curve) bool { return c.On })
	for _, key := range []struct {
		name    string
		matters bool
		why     string
	}{
		{"link.delay", s.Link.Delay > 0, "it delays nothing"},
		{"switch.pfc", s.Switch.PFC.Priorities != 0 && !onlyRelays, "it relays PFC frames, and neither sends nor obeys them"},
		{"switch.qcn", portOf(s).QCN.Priorities != 0, "it sends no frames of its own"},
		{"switch.lossy", true, "it drops only above switch.buffer"},
		{"switch.ecn.at", marks && !s.Switch.ECN.AtEnqueue, "it always marks at enqueue"},
	} {
		if from := origin(s, key.name); from.Stated && key.matters {
			warnings = append(warnings, fmt.Sprintf("%s: mark ignores %s, since %s; 'rocelab switch' honours it", from.Place, key.name, key.why))
		}
	}
	return warnings
}
