package device

import (
	"errors"
	"fmt"
	"slices"

	"rocelab/dataplane"
	"rocelab/dataplane/units"
	"rocelab/lab/internal/engine/action"
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/internal/host/live"
	"rocelab/lab/internal/host/netdev"
	"rocelab/lab/internal/host/steer"
	"rocelab/lab/scenario"
	"rocelab/lab/watch"
)

// maxPorts bounds the memory of the rings, and the work of a turn.
const maxPorts = 64

// SwitchOptions says how a switch runs.
type SwitchOptions struct {
	Realtime Realtime
	// Name is what up.Down knows it by if it is killed; empty means "switch".
	Name string
}

// Switch is a learning bridge with the queues, marking and PFC of a scenario's
// switch. It is a watch.Steerable.
type Switch struct {
	base
	model *dataplane.Switch
	first scenario.Switch // the settings that it started with
	helm  *steer.Helm
	// names, links and states are by port.
	names  []string
	links  []scenario.Link
	states []portState
}

// StartSwitch takes the interfaces and forwards between them until Stop or Close.
// For settings by port, make s with scenario.ResolvePorts.
func StartSwitch(s *scenario.Scenario, interfaces []string, o SwitchOptions) (*Switch, error) {
	if n := len(interfaces); n < 2 || n > maxPorts {
		return nil, fmt.Errorf("a switch has 2 to %d ports, not %d; give --port IF for each", maxPorts, n)
	}
	s, err := s.OnPorts(interfaces)
	if err == nil {
		err = checkRelay(s)
	}
	if err != nil {
		return nil, err
	}
	sw := &Switch{first: s.Switch, names: slices.Clone(interfaces), states: make([]portState, len(interfaces))}
	if err := sw.open("switch", o.Name, s, o.Realtime, interfaces, func(o *netdev.Options) { o.Kept = live.Lent }); err != nil {
		return nil, err
	}
	sw.model = dataplane.New(sw.world, plan.Switch(&s.Switch, &gate{states: sw.states}))
	for i, device := range sw.ports {
		cable, config := portsOf(s)[i].Link, sw.linkConfig(device)
		sw.links, config.Rate, config.Delay = append(sw.links, cable), cable.Rate, cable.Delay
		port := sw.model.AddPort(config, sw.portConfig(s, i))
		sw.loop.Attach(&port.Port, device, live.WireOptions{SetUp: func(now units.Time, up bool) { sw.setCarrier(now, i, up) }})
	}
	sw.advise(s)
	player := action.NewPlayer(sw.world, &plan.Plan{Scenario: s}, stage{sw})
	player.Receive = sw.loop.Receive
	sw.helm = steer.New(steer.Target{Scenario: s, Player: player, Do: sw.loop.Do, Done: sw.loop.Done(), Keys: switchKeys, CheckSettings: sw.checkSettings})
	if err := sw.loop.Start(); err != nil {
		return nil, errors.Join(err, sw.release())
	}
	return sw, nil
}

var switchKeys = append([]string{"ports"}, live.SwitchKeys...)

// portsOf gives the switch's ports in a scenario made by ResolvePorts.
func portsOf(s *scenario.Scenario) []scenario.Port { return s.Nodes[len(s.Nodes)-1].Ports }

func (sw *Switch) advise(s *scenario.Scenario) {
	sw.advice = nil
	for i, port := range sw.model.Ports() {
		for _, line := range live.AdviceAt(s, scenario.PortID{Node: scenario.NodeID(len(sw.names)), Port: i}, sw.options.Dilate, &port.Settings().ECN) {
			if !slices.Contains(sw.advice, line) {
				sw.advice = append(sw.advice, line)
			}
		}
	}
	sw.advice = append(sw.advice, sw.passedOver(s, switchKeys...)...)
}

func checkRelay(s *scenario.Scenario) error {
	if ports := portsOf(s); len(ports) != 2 && slices.ContainsFunc(ports, func(p scenario.Port) bool { return p.Switch.PFC.Forward }) {
		return fmt.Errorf("switch.pfc.forward relays pauses from one port to the other, so it needs 2 ports, not %d", len(ports))
	}
	return nil
}

// Settings is what each port is configured with, in bytes, in the order of the interfaces.
func (sw *Switch) Settings() (settings []dataplane.PortConfig) {
	sw.loop.Do(func(units.Time) {
		for _, port := range sw.model.Ports() {
			settings = append(settings, *port.Settings())
		}
	})
	return settings
}

// Snapshot implements watch.Source.
func (sw *Switch) Snapshot() (*watch.Snapshot, error) {
	return sw.snapshot(func(now units.Time, s *watch.Snapshot) {
		for _, port := range sw.model.Ports() {
			s.Ports = append(s.Ports, live.SwitchRow(now, port))
		}
	})
}

// Done implements watch.Source.
func (sw *Switch) Done() <-chan struct{} { return sw.loop.Done() }

// Stop implements watch.Source.
func (sw *Switch) Stop() error { return sw.loop.Stop() }

// Close stops the switch, and puts the interfaces back as they were.
func (sw *Switch) Close() error {
	_ = sw.Stop() // that error is Stop's to tell
	return sw.release()
}
