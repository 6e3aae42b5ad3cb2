package fabric

import (
	"math/rand/v2"
	"strconv"

	"rocelab/dataplane"
	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/scenario"
)

func (f *Fabric) scheduleEvents() {
	clock := f.World.Clock
	for _, change := range f.Plan.Changes {
		clock.At(change.At, func(now units.Time) { f.Configure(now, change.Nodes) })
	}
	for i, e := range f.Plan.Events {
		switch during := (span{e.At, endOf(e)}); {
		case e.PauseStorm != nil:
			for _, id := range e.PauseStorm.From {
				f.storm(f.Port(id), e.PauseStorm, during)
			}
		case e.LinkDown != nil:
			clock.At(during.from, func(now units.Time) { f.cut(now, *e.LinkDown, +1) })
			clock.At(during.to, func(now units.Time) { f.cut(now, *e.LinkDown, -1) })
		case e.Loss != nil:
			for _, id := range e.Loss.Ports {
				random := rand.New(new(f.World.Source("events/" + strconv.Itoa(e.Entry) + "/" + f.Plan.Port(id).Name)))
				f.tamper(id, during, func(*link.Frame) bool { return random.Float64() >= float64(e.Loss.Probability) })
			}
		case e.Drop != nil:
			f.pick(i, e.Drop, during, func(*link.Frame) bool { return false })
		case e.Mark != nil:
			f.pick(i, e.Mark, during, markCE)
		}
	}
}

// span is a stretch of time that includes from and not to.
type span struct{ from, to units.Time }

func endOf(e scenario.Event) units.Time {
	if e.For == 0 {
		return units.Never
	}
	return e.At + e.For
}

// storm sends pauses until it is over. Like a real one it sends no resume: the last pause runs out.
func (f *Fabric) storm(port *link.Port, s *scenario.PauseStorm, during span) {
	if port == nil {
		return
	}
	every := s.Every
	if every == 0 {
		every = s.Quanta.Time(port.Config().Rate) / 2
	}
	every = max(every, port.TimeFor(wire.MaxFrame/64)) // no faster than the link carries them
	var timer link.Timer
	timer.Init(f.World.Clock, func(now units.Time) {
		if port.Up() {
			port.SendPause(now, s.Priorities, s.Quanta, s.Global)
		}
		if now+every < during.to {
			timer.Set(now + every)
		}
	})
	timer.Set(during.from)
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

// tamper lets keep change or lose the frames that a port sends during a span.
func (f *Fabric) tamper(id scenario.PortID, during span, keep func(*link.Frame) bool) {
	e, clock := f.end(id), f.World.Clock
	if e.link != nil {
		clock = e.link.Clock()
		e.link.SetTamper(e.keeps)
	}
	e.tampers = append(e.tampers, func(frame *link.Frame) bool {
		now := clock.Now()
		return now < during.from || now >= during.to || keep(frame)
	})
}

func (e *end) keeps(frame *link.Frame) bool {
	for _, keep := range e.tampers {
		if !keep(frame) {
			e.lost++
			return false
		}
	}
	return true
}

// picker catches chosen packets on the last link to one host.
type picker struct {
	event, caught int
	left          map[pickedPacket]int
	keep          func(*link.Frame) bool
}

type pickedPacket struct {
	dataplane.FlowKey
	psn wire.PSN
}

func (p *picker) catch(frame *link.Frame) bool {
	if frame.Kind != wire.RoCE || !frame.Opcode.IsData() {
		return true
	}
	key := pickedPacket{dataplane.FlowKey{Src: frame.SrcIP, Dst: frame.DstIP, SrcPort: frame.SrcPort}, frame.PSN}
	if p.left[key] == 0 {
		return true
	}
	p.left[key]--
	p.caught++
	return p.keep(frame)
}

// pick catches a PSN of each of an entry's queue pairs, on its last link.
func (f *Fabric) pick(event int, pick *scenario.Pick, during span, keep func(*link.Frame) bool) {
	pickers := map[scenario.NodeID]*picker{}
	for i := range f.Plan.Connections {
		c := &f.Plan.Connections[i]
		if c.Entry != pick.Flow {
			continue
		}
		p := pickers[c.To]
		if p == nil {
			p = &picker{event: event, left: map[pickedPacket]int{}, keep: keep}
			pickers[c.To], f.picks = p, append(f.picks, p)
			f.tamper(f.Plan.Nodes[c.To].Ports[0].Peer, during, p.catch)
		}
		for lane := range c.Lanes {
			path := f.Plan.Addressing(c, lane, false)
			p.left[pickedPacket{dataplane.FlowKey{Src: path.Src, Dst: path.Dst, SrcPort: path.SrcPort}, plan.PSN(pick.PSN, lane)}] = pick.Count
		}
	}
}

// Caught gives, for each event of the plan, how many packets it dropped or marked by their PSN.
func (f *Fabric) Caught() []int {
	caught := make([]int, len(f.Plan.Events))
	for _, p := range f.picks {
		caught[p.event] += p.caught
	}
	return caught
}

func markCE(frame *link.Frame) bool {
	if frame.Class.ECN() != wire.NotECT {
		frame.Class = wire.NewTrafficClass(frame.Class.DSCP(), wire.CE)
	}
	return true
}
