package plan

import (
	"fmt"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/lab/scenario"
)

// Live is what a lab that stays up adds to its plan.
type Live struct {
	// Reaction is how long a real host without assist gets to obey a pause.
	Reaction units.Time
	// Idle is how long a real host's queue pair may be silent before what is kept for it is freed; zero is for ever.
	Idle units.Time
}

// NewLive is New for a lab that runs until it is stopped, and whose namespaces
// and interfaces are real. The scenario's duration bounds only the flows that repeat.
func NewLive(s *scenario.Scenario, live Live) (*Plan, error) {
	if err := checkLive(s); err != nil {
		return nil, err
	}
	p, err := build(s, &live)
	if err != nil {
		return nil, err
	}
	open := *s
	open.Duration, p.Scenario = 0, &open
	return p, nil
}

// IsReal reports whether the frames of a node come from outside the model.
func (p *Plan) IsReal(n scenario.NodeID) bool { return p.Live != nil && p.Nodes[n].Host.IsReal() }

func checkLive(s *scenario.Scenario) error {
	for _, n := range s.Nodes {
		if n.Host.IsReal() && (len(n.Ports) == 0 || s.Nodes[n.Ports[0].Peer.Node].Host != nil) {
			return fmt.Errorf("host %s is a namespace or an interface, so it needs a link to a switch; add one under links", n.Name)
		}
	}
	for i := range s.Flows {
		if err := checkLiveFlow(s, &s.Flows[i]); err != nil {
			return err
		}
	}
	return nil
}

func checkLiveFlow(s *scenario.Scenario, f *scenario.Flow) error {
	for _, id := range slices.Concat(f.From, f.To, f.Among) {
		switch n := s.Nodes[id]; {
		case f.StandIn && !n.Host.IsReal():
			return fmt.Errorf("flow %q stands in for real programs, but %s is emulated; give the host a netns or an interface, or remove stand_in", f.Name, n.Name)
		case !f.StandIn && n.Host.IsReal():
			return fmt.Errorf("flow %q includes %s, a real host, but flows run between emulated hosts; remove the flow and start your own program on %s", f.Name, n.Name, n.Name)
		}
	}
	if !f.StandIn && s.Duration == 0 && f.Duration == 0 && (f.Pattern == scenario.Poisson || f.Every > 0 && f.Count == 0) {
		return fmt.Errorf("flow %q starts new transfers without end, and each is planned beforehand; give the scenario a duration, after which it starts no more", f.Name)
	}
	return nil
}
