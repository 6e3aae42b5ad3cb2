package device

import (
	"errors"
	"fmt"

	"rocelab/dataplane"
	"rocelab/dataplane/units"
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/internal/host/live"
	"rocelab/lab/internal/host/netdev"
	"rocelab/lab/scenario"
	"rocelab/lab/watch"
)

// maxPorts bounds the memory of the rings, and the work of a turn.
const maxPorts = 64

// SwitchOptions says how a switch runs.
type SwitchOptions struct {
	Realtime Realtime
}

// Switch is a learning bridge with the queues, marking and PFC of a scenario's
// switch. It is a watch.Source.
type Switch struct {
	base
	model *dataplane.Switch
	cell  units.Bytes
}

// StartSwitch takes the interfaces and forwards between them until Stop or Close.
func StartSwitch(s *scenario.Scenario, interfaces []string, o SwitchOptions) (*Switch, error) {
	if n := len(interfaces); n < 2 || n > maxPorts {
		return nil, fmt.Errorf("a switch has 2 to %d ports, not %d; give --port IF for each", maxPorts, n)
	}
	if err := checkRelay(s, len(interfaces)); err != nil {
		return nil, err
	}
	sw := &Switch{cell: s.Switch.Cell}
	if err := sw.open("switch", s, o.Realtime, interfaces, func(o *netdev.Options) { o.Kept = live.Lent }); err != nil {
		return nil, err
	}
	sw.model = dataplane.New(sw.world, dataplane.Config{Buffer: s.Switch.Buffer, Cell: sw.cell, Forwarder: new(dataplane.Bridge)})
	for _, device := range sw.ports {
		port := sw.model.AddPort(sw.linkConfig(device), new(plan.SwitchPort(&s.Switch, sw.attachment(device))))
		sw.loop.Attach(&port.Port, device, live.WireOptions{SetUp: port.SetUp})
	}
	sw.advise(s)
	if err := sw.loop.Start(); err != nil {
		return nil, errors.Join(err, sw.release())
	}
	return sw, nil
}

func (sw *Switch) advise(s *scenario.Scenario) {
	sw.advice = append(live.Advice(s, sw.options.Dilate, &sw.model.Ports()[0].Settings().ECN), sw.passedOver(s, live.SwitchKeys...)...)
}

func checkRelay(s *scenario.Scenario, ports int) error {
	if s.Switch.PFC.Forward && ports != 2 {
		return fmt.Errorf("switch.pfc.forward relays pauses from one port to the other, so it needs 2 ports, not %d", ports)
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

// Reload implements watch.Source. The link and switch.cell cannot change.
func (sw *Switch) Reload(s *scenario.Scenario) error {
	if s.Switch.Cell != sw.cell {
		return fmt.Errorf("switch.cell is %v for as long as it runs; start again to change it", sw.cell)
	}
	if err := errors.Join(sw.sameLink(s), checkRelay(s, len(sw.ports))); err != nil {
		return err
	}
	sw.loop.Do(func(now units.Time) {
		sw.model.SetBuffer(s.Switch.Buffer)
		for i, port := range sw.model.Ports() {
			port.Configure(now, new(plan.SwitchPort(&s.Switch, sw.attachment(sw.ports[i]))))
		}
		sw.advise(s)
	})
	return nil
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
