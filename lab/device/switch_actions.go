package device

import (
	"fmt"

	"rocelab/dataplane"
	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
	"rocelab/lab/watch"
)

// Steer implements watch.Steerable. Events name the switch "switch", and what is behind each port by its interface.
func (sw *Switch) Steer(c watch.Command) (*watch.Answer, error) { return sw.helm.Steer(c) }

// Actions implements watch.Steerable.
func (sw *Switch) Actions() []result.Action { return sw.helm.Actions() }

// Reload implements watch.Source. The links and switch.cell cannot change.
func (sw *Switch) Reload(s *scenario.Scenario) error {
	s, err := s.OnPorts(sw.names)
	if err != nil {
		return err
	}
	return sw.helm.Reload(s)
}

func (sw *Switch) checkSettings(s *scenario.Scenario) error {
	if key := s.Switch.FixedDifference(&sw.first); key != "" {
		return fmt.Errorf("switch.%s is fixed for as long as it runs; start again to change it", key)
	}
	for i, port := range portsOf(s) {
		if was := sw.links[i]; port.Link != was {
			return fmt.Errorf("link.rate and link.delay of %s are %v and %v for as long as it runs; start again to change them", sw.names[i], was.Rate, was.Delay)
		}
	}
	return checkRelay(s)
}

// portState is what the events and the carrier have done to one port.
type portState struct {
	cuts      int
	unplugged bool
	// filter, if set, sees the frames that the port receives.
	filter func(*link.Frame) bool
}

func (sw *Switch) setCarrier(now units.Time, port int, up bool) {
	sw.states[port].unplugged = !up
	sw.showState(now, port)
}

func (sw *Switch) showState(now units.Time, port int) {
	state := &sw.states[port]
	sw.model.Ports()[port].SetUp(now, state.cuts == 0 && !state.unplugged)
}

// stage is a Switch as an action.Stage.
type stage struct{ *Switch }

// index is the port on whose link an end lies, and ours says which end that is.
func (s stage) index(id scenario.PortID) (port int, ours bool) {
	if int(id.Node) < len(s.names) {
		return int(id.Node), false
	}
	return id.Port, true
}

func (s stage) Port(id scenario.PortID) *link.Port {
	if port, ours := s.index(id); ours {
		return &s.model.Ports()[port].Port
	}
	return nil
}

func (s stage) Cut(now units.Time, id scenario.PortID, change int) {
	port, _ := s.index(id)
	s.states[port].cuts += change
	s.showState(now, port)
}

func (s stage) Filter(id scenario.PortID, keep func(*link.Frame) bool) {
	if port, ours := s.index(id); ours {
		s.model.Ports()[port].SetTamper(keep)
	} else {
		s.states[port].filter = keep
	}
}

func (s stage) Configure(now units.Time, settings *scenario.Scenario) {
	plan.Resize(s.model, &settings.Switch)
	for i, port := range s.model.Ports() {
		port.Configure(now, s.portConfig(settings, i))
	}
	s.advise(settings)
}

func (sw *Switch) portConfig(s *scenario.Scenario, port int) *dataplane.PortConfig {
	a := sw.attachment(sw.ports[port])
	a.Link = sw.links[port]
	return new(plan.SwitchPort(portsOf(s)[port].Switch, a))
}

// gate is a bridge at whose ports an event can lose what arrives.
type gate struct {
	dataplane.Bridge
	states []portState
	frame  link.Frame
}

func (g *gate) Forward(now units.Time, in int, p *wire.Packet) (int, link.Reason) {
	if keep := g.states[in].filter; keep != nil {
		if g.frame.Packet = *p; !keep(&g.frame) {
			return 0, link.Injected
		}
	}
	return g.Bridge.Forward(now, in, p)
}
