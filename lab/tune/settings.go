package tune

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// Settings is one choice of what tune searches.
type Settings struct {
	Kmin units.Bytes       `json:"kmin_bytes"`
	Kmax units.Bytes       `json:"kmax_bytes"`
	Pmax units.Probability `json:"pmax"`
	// DCQCN is zero unless the NIC's settings are searched too.
	DCQCN DCQCN `json:"dcqcn,omitzero"`
}

// DCQCN holds the keys under nic.dcqcn that tune searches.
type DCQCN struct {
	AI        units.Rate   `json:"ai_bps"`
	HAI       units.Rate   `json:"hai_bps"`
	RateTimer result.Nanos `json:"rate_timer_ns"`
	G         float64      `json:"g"`
}

// reach is where a curve has to be written for it to outrank what the scenario says.
type reach struct {
	priority    int
	perPriority bool
	switches    []string
	// ports holds peers by switch.
	ports map[string][]string
}

// findReach tries a curve that no scenario has, in ever narrower places, until every port takes it.
func findReach(s *scenario.Scenario, priority int) (reach, error) {
	probe := Settings{Kmin: 1237, Kmax: 4999, Pmax: 0.37}
	var failure error
	for _, perPriority := range []bool{false, true} {
		r := reach{priority: priority, perPriority: perPriority, ports: map[string][]string{}}
		for step := range 3 {
			tried, err := r.apply(s, probe)
			if err != nil {
				failure = err
				break
			}
			missed := 0
			for _, n := range tried.Nodes {
				for _, p := range n.Ports {
					if p.Switch == nil || probe.is(p.Switch.ECN.Curves[priority]) {
						continue
					}
					failure = fmt.Errorf("an override keeps %s on a curve of its own; remove it", p.Name)
					if missed++; !slices.Contains(r.switches, n.Name) {
						r.switches = append(r.switches, n.Name)
					}
					if step > 0 {
						r.ports[n.Name] = append(r.ports[n.Name], strings.TrimPrefix(p.Name, n.Name+":"))
					}
				}
			}
			if missed == 0 {
				return r, nil
			}
		}
	}
	return reach{}, fmt.Errorf("the thresholds cannot be set on every port: %w", failure)
}

func (v Settings) is(c *scenario.Curve) bool {
	return c != nil && *c == scenario.Curve{Kmin: scenario.Threshold{Bytes: v.Kmin}, Kmax: scenario.Threshold{Bytes: v.Kmax}, Pmax: v.Pmax}
}

// partial is the partial scenario that sets v.
func (r reach) partial(v Settings) string {
	ecn := fmt.Sprintf("{kmin: %v, kmax: %v, pmax: %v}", v.Kmin, v.Kmax, v.Pmax)
	if r.perPriority {
		ecn = fmt.Sprintf("{per_priority: {%d: %s}}", r.priority, ecn)
	}
	text := "switch:\n  ecn: " + ecn + "\n"
	if len(r.switches) > 0 {
		text += "switches:\n"
	}
	for _, name := range r.switches {
		text += "  " + quote(name) + ":\n    ecn: " + ecn + "\n"
		if len(r.ports[name]) > 0 {
			text += "    ports:\n"
		}
		for _, peer := range r.ports[name] {
			text += "      " + quote(peer) + ": {ecn: " + ecn + "}\n"
		}
	}
	if d := v.DCQCN; d != (DCQCN{}) {
		text += fmt.Sprintf("nic:\n  dcqcn: {ai: %v, hai: %v, rate_timer: %v, g: 1/%g}\n", d.AI, d.HAI, d.RateTimer.Time(), 1/d.G)
	}
	return text
}

// unchanged is a partial scenario that states the present curve, where one curve in bytes can, and changes nothing.
func (r reach) unchanged(s *scenario.Scenario, present *Settings) string {
	const heading = "# Keep the present settings.\n"
	if present == nil {
		return heading + "# The bottleneck does not mark.\nversion: 1\n"
	}
	v := Settings{Kmin: present.Kmin, Kmax: present.Kmax, Pmax: present.Pmax}
	if stated, err := r.apply(s, v); err == nil && slices.Equal(curvesOf(stated), curvesOf(s)) {
		return heading + r.partial(v)
	}
	return heading + fmt.Sprintf("# They differ by port or priority. The bottleneck has kmin %v, kmax %v and pmax %v.\nversion: 1\n", v.Kmin, v.Kmax, v.Pmax)
}

// curvesOf lists the curve of every priority of every switch port, in bytes.
func curvesOf(s *scenario.Scenario) (all []Settings) {
	for _, n := range s.Nodes {
		for _, p := range n.Ports {
			if p.Switch == nil {
				continue
			}
			for _, c := range p.Switch.ECN.Curves {
				if all = append(all, Settings{}); c != nil {
					all[len(all)-1] = Settings{Kmin: c.Kmin.Resolve(p.Link.Rate, p.Switch.Buffer), Kmax: c.Kmax.Resolve(p.Link.Rate, p.Switch.Buffer), Pmax: c.Pmax}
				}
			}
		}
	}
	return all
}

func quote(name string) string {
	text, _ := json.Marshal(name)
	return string(text)
}

// apply goes through the text, so that what is measured is what the user gets.
func (r reach) apply(s *scenario.Scenario, v Settings) (*scenario.Scenario, error) {
	layer, err := scenario.Parse("the tuned settings", []byte(r.partial(v)))
	if err != nil {
		return nil, err
	}
	return s.With(layer)
}
