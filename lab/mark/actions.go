package mark

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/lab/internal/engine/action"
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/internal/host/live"
	"rocelab/lab/internal/host/steer"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
	"rocelab/lab/watch"
)

// horizon is where the clock of actions stops, short of the end of units.Time. Frames go on.
const horizon = 100 * 24 * time.Hour

func (m *Marker) takeHelm(s *scenario.Scenario) {
	world := link.NewWorld(0, s.Seed)
	m.clock, m.rearm = world.Clock, make(chan struct{}, 1)
	m.helm = steer.New(steer.Target{
		Scenario: s, Player: action.NewPlayer(world, &plan.Plan{Scenario: s}, stage{m}), Do: m.do, Done: m.done, Keys: live.SwitchKeys,
		CheckSettings: func(s *scenario.Scenario) error { _, err := settingsOf(s); return err },
		CheckAction:   m.checkAction,
	})
}

// Steer implements watch.Steerable. Of the events it takes set and link_down.
func (m *Marker) Steer(c watch.Command) (*watch.Answer, error) { return m.helm.Steer(c) }

// Actions implements watch.Steerable.
func (m *Marker) Actions() []result.Action { return m.helm.Actions() }

// Reload implements watch.Source. Every setting may change, the rate included.
func (m *Marker) Reload(s *scenario.Scenario) error {
	s, err := s.OnPorts(m.names)
	if err != nil {
		return err
	}
	return m.helm.Reload(s)
}

func (m *Marker) checkAction(a scenario.Action) error {
	switch {
	case a.Kind != "set" && a.Kind != "link_down":
		return fmt.Errorf("mark cannot do %s, since its frames never leave the kernel; it takes set and link_down, and 'rocelab switch' takes every event", a.Kind)
	case a.For > 0 && time.Since(m.began) > horizon-a.For.Duration():
		return errors.New("mark can time an event only in its first 100 days; leave out for, or start it again")
	}
	return nil
}

// do runs f between the actions that were due before it and those that it makes due.
func (m *Marker) do(f func(now units.Time)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	f(m.catchUp())
	m.catchUp()
	select {
	case m.rearm <- struct{}{}:
	default:
	}
}

// catchUp does the actions that are due.
func (m *Marker) catchUp() units.Time {
	if m.ended.IsZero() {
		m.clock.RunUntil(units.FromDuration(min(time.Since(m.began), horizon)))
	}
	return m.clock.Now()
}

// untilDue is how long the next action can wait.
func (m *Marker) untilDue() time.Duration {
	if next := m.clock.Next(); next != units.Never {
		return next.Duration() + 1 - time.Since(m.began)
	}
	return time.Hour
}

// showLinks tells the program which ports to drop frames for. With either link cut, nothing can cross.
func (m *Marker) showLinks() error {
	return errors.Join(m.program.SetDown(0, !m.links[0].Up || m.cuts != [2]int{}), m.program.SetDown(1, !m.links[1].Up || m.cuts != [2]int{}))
}

// stage is a Marker as an action.Stage. A failure ends the marker.
type stage struct{ *Marker }

func (stage) Port(scenario.PortID) *link.Port                { return nil }
func (stage) Filter(scenario.PortID, func(*link.Frame) bool) {}

func (s stage) Cut(_ units.Time, id scenario.PortID, change int) {
	port := id.Port
	if int(id.Node) < len(s.cuts) {
		port = int(id.Node)
	}
	s.cuts[port] += change
	s.err = cmp.Or(s.err, s.showLinks())
}

func (s stage) Configure(_ units.Time, to *scenario.Scenario) {
	settings, _ := settingsOf(to) // the helm has checked them
	// The time since the last frame passed at the old rate.
	s.err = cmp.Or(s.err, s.readCounts(), s.program.Configure(settings))
	s.settings = to
}
