package tune

import (
	"context"
	"fmt"

	"rocelab/lab/scenario"
)

// Assumption is a value that the scenario does not state, and what became of the answer under another.
type Assumption struct {
	Key   string `json:"key"`
	Value string `json:"value"`
	Tried string `json:"tried"`
	// Effect is empty where the answer still held. Otherwise the answer rests on Value, and Effect says how.
	Effect string `json:"effect"`
}

// assumptions tries the answer with each default that decides a pause or a NIC's reaction moved to another that real devices have.
func (s *search) assumptions(ctx context.Context, v Settings, at place, seeds []uint64) ([]Assumption, error) {
	sc := s.given.scenario
	port := sc.Nodes[at.port.Node].Ports[at.port.Port]
	otherProfile := "connectx"
	if sc.NIC.Profile != "paper" {
		otherProfile = "paper"
	}
	doubts := []Assumption{
		{Key: "nic.profile", Value: sc.NIC.Profile, Tried: otherProfile},
		{Key: "switch.buffer", Value: at.pool.String(), Tried: (at.pool / 4).String()},
		{Key: "link.delay", Value: port.Link.Delay.String(), Tried: (4 * port.Link.Delay).String()},
	}
	if pfc := port.Switch.PFC; pfc.Priorities != 0 && pfc.PauseAt == nil {
		doubts = append(doubts, Assumption{Key: "switch.pfc.dynamic_alpha", Value: fmt.Sprint(pfc.DynamicAlpha), Tried: fmt.Sprint(pfc.DynamicAlpha / 4)})
	}
	all := []Assumption{}
	for _, a := range doubts {
		if sc.Origin(at.port, a.Key).Stated || a.Key == "nic.profile" && sc.Origin(scenario.PortID{Node: -1}, a.Key).Stated {
			continue
		} else if a.Key == "switch.buffer" && port.Switch.Chip != "" {
			continue // naming the chip states it
		}
		layer, err := scenario.Set(a.Key + "=" + a.Tried)
		if err != nil {
			return nil, err
		}
		other, err := sc.With(layer)
		if err == nil && v != (Settings{}) {
			_, err = s.reach.apply(other, v)
		}
		if err != nil {
			// What the scenario does state rules this value out.
			continue
		}
		m, err := s.margin(ctx, &condition{name: a.Key + "=" + a.Tried, scenario: other}, v, seeds)
		if err != nil {
			return nil, err
		}
		if !m.After.Met {
			a.Effect = "the answer " + m.After.fault(s.aim.goal)
		} else if m.Harm != "" {
			a.Effect = "the answer does harm: " + m.Harm
		}
		all = append(all, a)
	}
	return all, nil
}
