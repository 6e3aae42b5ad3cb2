// Package fabric builds the switches and NICs of a plan, drives its workloads
// and events, and measures them. Like the model under it, it never reads the
// wall clock: a driver calls Advance, and how it slices time changes nothing.
package fabric

import (
	"rocelab/dataplane"
	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/lab/internal/engine/action"
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
	"rocelab/nic"
)

// LeastPace is the share of the asked speed below which a run in real time is inconclusive.
const LeastPace = 0.75

// Fabric is one run of a plan.
type Fabric struct {
	Plan  *plan.Plan
	World *link.World
	// Player does the scenario's events, and takes more while the fabric runs.
	Player *action.Player

	// step is how often the nodes' news is gathered. A frame takes at least that long across any link but a short one.
	step units.Time

	nodes []node
	// ends holds every port, in the order of Plan.Ports.
	ends []*end
	// routers is the routes in force.
	routers []*dataplane.Router

	traffic  traffic
	observer Observer
	sampler  sampler
	deadlock deadlockWatch
	stall    stallWatch
	warm     *snapshot // nil until the warm-up is over

	ended result.Ending
	endAt units.Time
}

type node struct {
	sw *dataplane.Switch
	// balancer is nil where the switch hashes.
	balancer *dataplane.Balancer
	nic      *nic.NIC
	host     *realHost
	ends     []*end
}

// end is one end of a link.
type end struct {
	id scenario.PortID
	// link is nil on a real host without assist, and queues on every host.
	link     *link.Port
	queues   *dataplane.Port
	throttle throttle
	cuts     int // the link_down events in force
	// filter is the events' say on the frames that it sends, and lost counts those that they have cost.
	filter func(*link.Frame) bool
	lost   uint64
	// delivered is set on a port that faces a real host.
	delivered func(*link.Frame)
	track     int // its place among the sampler's ports
}

// New builds the fabric at time zero, with its links in memory. A driver must
// cable the Socket of each real host.
func New(p *plan.Plan) *Fabric {
	f := &Fabric{
		Plan: p, World: link.NewWorld(0, p.Seed), step: stepOf(p),
		nodes: make([]node, len(p.Nodes)), routers: make([]*dataplane.Router, len(p.Nodes)),
	}
	configs := portConfigs{}
	for id := range p.Ports {
		f.addPort(id, configs)
	}
	for id, port := range p.Ports {
		if a, b := f.Port(id), f.Port(port.Peer); a != nil && b != nil {
			link.Connect(a, b)
		}
	}
	for _, n := range f.nodes {
		if n.balancer != nil {
			n.balancer.Attach(n.sw)
		}
	}
	// Events are scheduled first, so that one at a flow's start comes before it.
	f.scheduleEvents()
	f.addRealHosts()
	f.traffic.init(f)
	f.sampler.init(f)
	f.stall.init(f)
	if p.Warmup == 0 {
		f.warm = f.snapshot(0)
	}
	return f
}

// portConfigs lets ports with the same settings share them, which keeps a large fabric in cache.
type portConfigs map[dataplane.PortConfig]*dataplane.PortConfig

func (f *Fabric) portConfig(configs portConfigs, nodes []scenario.Node, id scenario.PortID) *dataplane.PortConfig {
	c := plan.SwitchPort(nodes[id.Node].Ports[id.Port].Switch, f.Plan.Attachment(nodes, id))
	if configs[c] == nil {
		configs[c] = new(c)
	}
	return configs[c]
}

func (f *Fabric) addPort(id scenario.PortID, configs portConfigs) {
	p, n, e := f.Plan, &f.nodes[id.Node], &end{id: id}
	n.ends, f.ends = append(n.ends, e), append(f.ends, e)
	switch host := p.Nodes[id.Node].Host; {
	case host == nil:
		if n.sw == nil {
			n.sw = dataplane.New(f.World, plan.Switch(p.Port(id).Switch, f.gated(id.Node, f.forwarder(id.Node))))
		}
		e.queues = n.sw.AddPort(p.LinkConfig(id), f.portConfig(configs, p.Nodes, id))
		e.link = &e.queues.Port
	case !p.IsReal(id.Node) || host.Assist:
		n.nic = nic.New(f.World, p.LinkConfig(id), plan.FirstQPN(id.Node), plan.NIC(&host.NIC, p.Attachment(p.Nodes, id)))
		e.link = &n.nic.Port
	}
}

func (f *Fabric) forwarder(n scenario.NodeID) dataplane.Forwarder {
	f.routers[n] = new(*f.Plan.Routers[n])
	if how := f.Plan.Balance(n); how != dataplane.ECMP {
		f.nodes[n].balancer = dataplane.NewBalancer(f.routers[n], how, f.Plan.Nodes[n].Ports[0].Switch.FlowletGap)
		return f.nodes[n].balancer
	}
	// Only real hosts send what a bridge has to learn or flood.
	if f.Plan.Routed || f.Plan.Live == nil {
		return f.routers[n]
	}
	bridge := new(dataplane.Bridge)
	for i, port := range f.Plan.Nodes[n].Ports {
		bridge.Pin(f.Plan.MAC(port.Peer), i)
	}
	return bridge
}

func (f *Fabric) end(id scenario.PortID) *end { return f.nodes[id.Node].ends[id.Port] }

// Port is one end of a link, or nil on a real host without assist.
func (f *Fabric) Port(id scenario.PortID) *link.Port { return f.end(id).link }

// configure applies other settings to the same fabric, and loses no frame.
func (f *Fabric) configure(now units.Time, nodes []scenario.Node) {
	configs := portConfigs{}
	for _, e := range f.ends {
		switch n := &f.nodes[e.id.Node]; {
		case n.sw != nil:
			plan.Resize(n.sw, nodes[e.id.Node].Ports[e.id.Port].Switch)
			e.queues.Configure(now, f.portConfig(configs, nodes, e.id))
		case n.nic != nil:
			n.nic.Configure(now, plan.NIC(&nodes[e.id.Node].Host.NIC, f.Plan.Attachment(nodes, e.id)))
		}
	}
}

// Now is how far the run has got.
func (f *Fabric) Now() units.Time {
	if f.Over() {
		return f.endAt
	}
	return f.World.Clock.Now()
}

// Next is the earliest time to which Advance has anything to do.
func (f *Fabric) Next() units.Time { return min(f.World.Clock.Next(), f.sampler.next) }

// Over reports whether the run has ended.
func (f *Fabric) Over() bool { return f.ended != "" }

// Stop ends the run where it is. It may be called from an event.
func (f *Fabric) Stop(why result.Ending) { f.stopAt(f.World.Clock.Now(), why) }

// finish ends the run at the last thing that happened in it.
func (f *Fabric) finish() { f.stopAt(max(f.World.Clock.Last(), f.sampler.last), result.Finished) }

func (f *Fabric) stopAt(at units.Time, why result.Ending) {
	if !f.Over() {
		f.ended, f.endAt = why, at
		f.World.Clock.Stop()
	}
}

// EndOfStep is the first time from t on at which Advance can stop without cutting the nodes' turns short.
func (f *Fabric) EndOfStep(t units.Time) units.Time { return t - t%f.step + f.step - 1 }

// Advance runs the fabric up to limit, or to its end.
func (f *Fabric) Advance(limit units.Time) {
	clock := f.World.Clock
	for !f.Over() && f.sampler.next <= min(limit, units.Never-1) {
		now := f.sampler.next
		until := now
		if now == f.Plan.Warmup {
			until-- // what happens at that instant belongs to the steady window
		}
		switch clock.RunUntil(until); {
		case f.Over():
		case f.traffic.ending():
			f.sampler.next = units.Never // or a run that has just finished would last until this sample
		default:
			f.look(now)
		}
	}
	if !f.Over() {
		clock.RunUntil(limit)
	}
}

// look runs at each sample, between events.
func (f *Fabric) look(now units.Time) {
	p, clock := f.Plan, f.World.Clock
	untimed := f.traffic.endsWithTraffic()
	if untimed && clock.Next() == units.Never && !f.stall.blocked() {
		// Only lost UDP is left, or no flow was drawn.
		f.finish()
		return
	}
	f.sampler.sample(now)
	f.deadlock.check(f, now)
	if f.warm == nil && now >= p.Warmup {
		f.warm = f.snapshot(now)
	}
	switch {
	case now == p.Duration:
		f.Stop(result.AtDuration)
	case untimed && f.stall.check(now):
		f.Stop(result.Stalled)
	case now >= longestRun && p.Live == nil:
		f.Stop(result.TimeLimit)
	}
}

// longestRun keeps every deadline well within units.Time.
const longestRun = units.Never / 4
