package up

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/host/live"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
	"rocelab/lab/watch"
)

// Snapshot implements watch.Source. It has each switch's ports, and for a host
// with assist a port of the host's name: the assist's end of its link.
func (l *Lab) Snapshot() (*watch.Snapshot, error) {
	return l.loop.Snapshot(func(now units.Time, s *watch.Snapshot) {
		s.Emulator.Warnings = slices.Concat(l.warnings, s.Emulator.Warnings)
		for id := range l.plan.Ports {
			if port := l.fabric.Queues(id); port != nil {
				row := live.SwitchRow(now, port)
				row.QueueMax = l.fabric.SharePeak(id, row.QueueMax)
				s.Ports = append(s.Ports, row)
			}
		}
		for n, h := range l.hosts {
			id := scenario.NodeID(n)
			agent := l.fabric.NIC(id)
			if agent == nil {
				continue
			}
			row := live.NICRow(now, h.Name, agent)
			if h.Assist {
				c, port := l.fabric.NICCounters(id), live.LinkRow(now, &agent.Port)
				row.OutOfSequence, row.Duplicates, row.NaksReceived, row.Timeouts = c.OutOfSequence, c.Duplicates, c.NaksReceived, nil
				row.AcksSent, row.NaksSent, row.Retransmits, row.Delivered = c.AcksSent, c.NaksSent, c.Retransmits, c.Delivered
				port.Name = h.Name
				s.Ports = append(s.Ports, port)
			}
			s.NICs = append(s.NICs, row)
		}
	})
}

// Reload implements watch.Source. It takes what a set event may change.
func (l *Lab) Reload(s *scenario.Scenario) error {
	if err := l.checkReload(s); err != nil {
		return fmt.Errorf("%w; start again to change that", err)
	}
	return l.helm.Reload(s)
}

// Steer implements watch.Steerable.
func (l *Lab) Steer(c watch.Command) (*watch.Answer, error) { return l.helm.Steer(c) }

// Actions implements watch.Steerable. It includes the scenario's events that have begun.
func (l *Lab) Actions() []result.Action { return l.helm.Actions() }

func (l *Lab) checkReload(s *scenario.Scenario) error {
	old := l.plan.Scenario
	switch {
	case !slices.EqualFunc(old.Nodes, s.Nodes, sameCabling):
		return errors.New("the nodes and links stay as they are")
	case !reflect.DeepEqual(old.Flows, s.Flows) || !reflect.DeepEqual(old.Events, s.Events) || !reflect.DeepEqual(old.Expect, s.Expect),
		!slices.EqualFunc(old.Actions(), s.Actions(), func(a, b scenario.Action) bool { return a.Detail() == b.Detail() }):
		return errors.New("flows, events and expect stay as they are")
	case old.Name != s.Name || old.Seed != s.Seed || old.Warmup != s.Warmup:
		return errors.New("name, seed and warmup stay as they are")
	case l.duration != s.Duration:
		return errors.New("the key duration has no effect on a lab, and --duration stays as it is")
	}
	for n, node := range s.Nodes {
		was, is := old.Nodes[n].Host, node.Host
		switch {
		case is == nil:
			if len(node.Ports) == 0 {
				continue
			}
			if key := node.Ports[0].Switch.FixedDifference(old.Nodes[n].Ports[0].Switch); key != "" {
				return fmt.Errorf("the %s of %s stays as it is", key, node.Name)
			}
		case is.NIC.FixedDifference(&was.NIC) != "":
			return fmt.Errorf("the %s of %s cannot change while the lab is up", is.NIC.FixedDifference(&was.NIC), node.Name)
		case was.Netns != is.Netns || was.Interface != is.Interface || was.Assist != is.Assist || was.NIC.MTU != is.NIC.MTU || was.NIC.Profile != is.NIC.Profile:
			return fmt.Errorf("the netns, interface, assist, mtu and profile of %s stay as they are", node.Name)
		}
	}
	return nil
}

func sameCabling(a, b scenario.Node) bool {
	return a.Name == b.Name && (a.Host == nil) == (b.Host == nil) &&
		slices.EqualFunc(a.Ports, b.Ports, func(a, b scenario.Port) bool { return a.Peer == b.Peer && a.Link == b.Link })
}
