package fabric

import (
	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/lab/internal/engine/action"
	"rocelab/lab/scenario"
)

func (f *Fabric) scheduleEvents() {
	f.Player = action.NewPlayer(f.World, f.Plan, stage{f})
	var steps []action.Step
	for _, c := range f.Plan.Changes {
		steps = append(steps, action.Step{At: c.At, Settings: &scenario.Scenario{Nodes: c.Nodes}})
	}
	f.Player.Follow(steps)
	for _, a := range f.Plan.Actions() {
		f.Player.Apply(a)
	}
}

// Caught gives, for each event, how many packets it dropped or marked by their PSN.
func (f *Fabric) Caught() []int {
	_, caught := f.Player.Events()
	return caught
}

// stage is a fabric as an action.Stage.
type stage struct{ *Fabric }

func (s stage) Configure(now units.Time, settings *scenario.Scenario) {
	s.configure(now, settings.Nodes)
}

func (s stage) Cut(now units.Time, id scenario.PortID, change int) { s.cut(now, id, change) }

func (s stage) Filter(id scenario.PortID, keep func(*link.Frame) bool) {
	e := s.end(id)
	if e.filter = keep; e.link != nil {
		e.link.SetTamper(e.keeps)
	}
}

// cut counts a link_down event in or out. Routes follow at once.
func (f *Fabric) cut(now units.Time, id scenario.PortID, change int) {
	for _, e := range []*end{f.end(id), f.end(f.Plan.Port(id).Peer)} {
		switch e.cuts += change; {
		case e.queues != nil:
			e.queues.SetUp(now, e.cuts == 0)
		case e.link != nil:
			e.link.SetUp(now, e.cuts == 0)
		}
	}
	for n, router := range f.Plan.Routes(func(id scenario.PortID) bool { return f.end(id).cuts == 0 }) {
		if f.routers[n] != nil {
			*f.routers[n] = *router
		}
	}
	f.traffic.reroute(now)
	f.observer.Reroute(now)
}

// keeps shows a frame to the events, and then, unless one has lost it, to the observer.
func (e *end) keeps(frame *link.Frame) bool {
	if e.filter != nil && !e.filter(frame) {
		e.lost++
		return false
	}
	if e.delivered != nil {
		e.delivered(frame)
	}
	return true
}
