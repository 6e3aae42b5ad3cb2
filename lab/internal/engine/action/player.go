// Package action carries out a scenario.Action on a running model, whether that comes
// from a scenario's events or from 'rocelab ctl'. It is part of the model, and reads no wall clock.
package action

import (
	"math/rand/v2"
	"strconv"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/scenario"
)

// Stage is the fabric or the device that actions are done to.
type Stage interface {
	// Port is one end of a link, or nil if that end is outside the model.
	Port(id scenario.PortID) *link.Port
	// Cut counts a link_down in (+1) or out (-1).
	Cut(now units.Time, id scenario.PortID, change int)
	// Filter has keep see each frame that an end sends. It is called once for an end, or not at all.
	Filter(id scenario.PortID, keep func(*link.Frame) bool)
	// Configure applies other settings, and loses no frame.
	Configure(now units.Time, s *scenario.Scenario)
}

// Step is the settings from an instant on.
type Step struct {
	At       units.Time
	Settings *scenario.Scenario
}

// Player does actions at their times.
type Player struct {
	// Receive hands a port a pause that is made up for the real host at its far end.
	Receive func(port *link.Port, now units.Time, f *link.Frame)

	world *link.World
	plan  *plan.Plan
	stage Stage

	due      []Step
	nextStep link.Timer
	changes  []scenario.Change
	filters  map[scenario.PortID]*filter
	// acts has the events of each action, in the order in which the actions were applied.
	acts [][]*act
}

// act is one event under way. It lasts from At to before until.
type act struct {
	scenario.Event
	until  units.Time
	repair link.Timer // ends a link_down
	// pickers have a count each, since they may run in different shards.
	pickers []*picker
}

// NewPlayer needs of the plan only the scenario, unless an action picks from one of its flows.
func NewPlayer(w *link.World, p *plan.Plan, stage Stage) *Player {
	player := &Player{Receive: (*link.Port).Receive, world: w, plan: p, stage: stage, filters: map[scenario.PortID]*filter{}}
	// As the first timer made, it changes the settings before any event of the same instant.
	player.nextStep.Init(w.Clock, player.step)
	return player
}

// Follow replaces the changes of settings that are due. The steps are in order of time.
func (p *Player) Follow(steps []Step) {
	if p.due = steps; len(steps) > 0 {
		p.nextStep.Set(steps[0].At)
	} else {
		p.nextStep.Stop()
	}
}

func (p *Player) step(now units.Time) {
	p.stage.Configure(now, p.due[0].Settings)
	p.changes = append(p.changes, scenario.Change{At: now, Nodes: p.due[0].Settings.Nodes})
	if n := len(p.changes); n > mostKept+1 {
		p.changes[n-2].Nodes = p.changes[mostKept-1].Nodes
	}
	p.Follow(p.due[1:])
}

// mostKept is how many changes keep their own settings, besides the last. A diagnosis reads no more.
const mostKept = 32

// Changes lists the changes of settings so far. Of very many, only the first few and the last have their own Nodes.
func (p *Player) Changes() []scenario.Change { return p.changes }

// Apply schedules what an action does to links, and returns its index. What a set does goes to Follow.
func (p *Player) Apply(a scenario.Action) (index int) {
	index, p.acts = len(p.acts), append(p.acts, nil)
	for _, e := range a.Events {
		e.Entry, e.At, e.For = index, a.At, a.For
		x := &act{Event: e, until: units.Never}
		if a.For > 0 {
			x.until = a.At + a.For
		}
		p.acts[index] = append(p.acts[index], x)
		p.start(x)
	}
	return index
}

func (p *Player) start(x *act) {
	switch clock := p.world.Clock; {
	case x.PauseStorm != nil:
		for _, id := range x.PauseStorm.From {
			p.storm(x, id)
		}
	case x.LinkDown != nil:
		clock.At(x.At, func(now units.Time) { p.stage.Cut(now, *x.LinkDown, +1) })
		x.repair.Init(clock, func(now units.Time) { p.stage.Cut(now, *x.LinkDown, -1) })
		x.repair.Set(x.until)
	case x.Loss != nil:
		for _, id := range x.Loss.Ports {
			random := rand.New(new(p.world.Source("events/" + strconv.Itoa(x.Entry) + "/" + p.plan.Port(id).Name)))
			p.tamper(x, id, func(*link.Frame) bool { return random.Float64() >= float64(x.Loss.Probability) })
		}
	case x.Drop != nil:
		p.pick(x, x.Drop, func(*link.Frame) bool { return false })
	case x.Mark != nil:
		p.pick(x, x.Mark, markCE)
	}
}

// End cuts short an action that has begun.
func (p *Player) End(now units.Time, index int) {
	for _, x := range p.acts[index] {
		if now >= x.until {
			continue
		}
		if x.until, x.For = now, max(now-x.At, 1); x.LinkDown != nil {
			x.repair.Set(now)
		}
	}
}

// Events lists those of all actions, with the times that they have now, and how many packets each has dropped or marked by their PSN.
func (p *Player) Events() (events []scenario.Event, caught []int) {
	for _, acts := range p.acts {
		for _, x := range acts {
			events, caught = append(events, x.Event), append(caught, x.caught())
		}
	}
	return events, caught
}

// Caught is how many packets one action has dropped or marked by their PSN.
func (p *Player) Caught(index int) (n int) {
	for _, x := range p.acts[index] {
		n += x.caught()
	}
	return n
}

func (x *act) caught() (n int) {
	for _, picker := range x.pickers {
		n += picker.caught
	}
	return n
}

// storm sends pauses until it is over. Like a real one it sends no resume: the last pause runs out.
func (p *Player) storm(x *act, from scenario.PortID) {
	s, port := x.PauseStorm, p.stage.Port(from)
	send := func(now units.Time) { port.SendPause(now, s.Priorities, s.Quanta, s.Global) }
	if port == nil {
		// Nothing of ours sends for a real host, so its pauses begin at the port that faces it.
		port = p.stage.Port(p.plan.Port(from).Peer)
		send = func(now units.Time) { p.Receive(port, now, p.pauseFrame(from, s)) }
	}
	every := s.Every
	if every == 0 {
		every = s.Quanta.Time(port.Config().Rate) / 2
	}
	every = max(every, port.TimeFor(wire.MaxFrame/64)) // no faster than the link carries them
	var timer link.Timer
	timer.Init(p.world.Clock, func(now units.Time) {
		if port.Up() && now < x.until {
			send(now)
		}
		if now+every < x.until {
			timer.Set(now + every)
		}
	})
	timer.Set(x.At)
}

func (p *Player) pauseFrame(from scenario.PortID, s *scenario.PauseStorm) *link.Frame {
	f := p.world.Pool.Get()
	f.Packet = wire.Packet{Kind: wire.PFC, DstMAC: wire.PauseMAC, SrcMAC: p.plan.MAC(from), Pause: wire.Pause{Enable: s.Priorities}}
	for prio := range wire.Priority(wire.Priorities) {
		if s.Priorities.Has(prio) {
			f.Pause.Quanta[prio] = s.Quanta
		}
	}
	if s.Global {
		f.Kind, f.Pause.Quanta[0] = wire.GlobalPause, s.Quanta
	}
	f.Length = f.Size()
	return f
}
