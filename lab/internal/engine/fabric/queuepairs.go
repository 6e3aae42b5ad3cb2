package fabric

import (
	"cmp"
	"slices"

	"rocelab/dataplane"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/scenario"
	"rocelab/nic"
)

// queuePair is both ends of one, or a UDP stream with its sink.
type queuePair struct {
	transfer         *transfer
	sender, receiver *nic.QP
	udp              *udpStream
	route            *plan.QP // the plan's, unless it is spread or rerouted
	// steps counts those completed, at the requester, and arrivals the messages at the receiver.
	steps, arrivals int
	// held is as the ports on the path know it, and holding as the NIC does.
	held, holding bool
}

type udpStream struct {
	*nic.Stream
	*nic.Sink
}

type worker interface {
	Post(now units.Time, size units.Bytes)
	Stop(now units.Time)
}

// worker is the end that is given the work.
func (qp *queuePair) worker() worker {
	switch qp.transfer.Flow.Op {
	case scenario.UDP:
		return qp.udp
	case scenario.Read:
		return qp.receiver
	}
	return qp.sender
}

func (qp *queuePair) noteHeld(now units.Time, held bool) {
	t := qp.transfer.traffic
	n := t.tell(now, t.fabric.nodes[qp.transfer.From].clock())
	qp.holding, n.changed = held, append(n.changed, qp)
}

// What an untagged IPv4 packet takes on the wire beside its payload.
const roceOverhead, udpOverhead = 82, 66

// pace gives a queue pair its part of the flow's cap, and its turn among frames of this size.
func (x *transfer) pace(qp int, frame units.Bytes) (units.Rate, units.Time) {
	if x.Flow.Rate == 0 {
		return 0, 0
	}
	return max(x.Flow.Rate/units.Rate(len(x.qps)), 1), x.Flow.Rate.TimeFor(frame * units.Bytes(qp))
}

// firstPayload is that of a queue pair's first packet, which is short if the queue pair has little to send.
func (x *transfer) firstPayload(qp int, full units.Bytes) units.Bytes {
	return min(full, cmp.Or(x.Share(qp), full))
}

func (x *transfer) openQPs(i int) {
	f, qp := x.traffic.fabric, &x.qps[i]
	qp.sender, qp.receiver = f.nodes[x.From].nic.NewQP(), f.nodes[x.To].nic.NewQP()
	config := func(back bool, peer *nic.QP) nic.QPConfig {
		return nic.QPConfig{
			Path: f.Plan.Addressing(x.Connection, i, back), Remote: peer.Number(),
			SendPSN: plan.PSN(x.Flow.PSN, i), ReceivePSN: plan.PSN(x.Flow.PSN, i), MTU: x.MTU, Message: x.Flow.Message,
			Address: 1 << 32, RKey: uint32(peer.Number()),
		}
	}
	sender, receiver := config(false, qp.receiver), config(true, qp.sender)
	sender.Rate, sender.Offset = x.pace(i, x.firstPayload(i, min(x.MTU, x.Flow.Message))+roceOverhead)
	sender.OnHeld = qp.noteHeld
	sender.Feedback, receiver.Feedback = plan.FeedbackFor(&f.Plan.Nodes[x.To].Host.NIC), plan.FeedbackFor(&f.Plan.Nodes[x.From].Host.NIC)
	if len(x.qps) > seriesQPs {
		receiver.OnData = func(_ units.Time, payload units.Bytes) { x.arrived += payload }
	}
	if x.edge != nil {
		receiver.OnMessage = qp.onMessage
	}
	if x.TakesTurns() {
		sender.Op, sender.Message, receiver.Message = nic.WriteImmediate, x.Size, clearToSend
		if i == 0 {
			sender.Signals, sender.OnMessage, receiver.OnFail = true, x.edge.onCleared, x.failClearing
		}
	}
	requester := &sender
	switch x.Flow.Op {
	case scenario.Send:
		sender.Op = nic.Send
	case scenario.Read:
		requester, receiver.Op = &receiver, nic.Read
	}
	requester.OnComplete = qp.completeStep
	requester.OnFail, requester.Outstanding = x.fail, x.Flow.Outstanding
	qp.sender.Connect(sender)
	qp.receiver.Connect(receiver)
}

func (x *transfer) openStream(i int) {
	f, qp := x.traffic.fabric, &x.qps[i]
	path := f.Plan.Addressing(x.Connection, i, false)
	rate, offset := x.pace(i, min(x.Flow.Message+wire.Gap, x.firstPayload(i, x.Flow.Message)+udpOverhead))
	qp.udp = &udpStream{Stream: f.nodes[x.From].nic.NewStream(path, x.Flow.Message, rate, offset)}
	qp.udp.Sink = f.nodes[x.To].nic.NewSink(path, func(now units.Time, payload units.Bytes) {
		x.traffic.news[f.nodes[x.To].clock().Shard()].udp += payload
		x.lastArrival, x.arrived = now, x.arrived+payload
		// The sender may be running in another shard, unless it has been stopped.
		if got := qp.udp.Delivered(); got == x.total(i) || x.stopped && got == qp.udp.Sent() {
			qp.completeStep(now)
		}
	})
}

// allSent reports whether a UDP queue pair will send nothing more.
func (x *transfer) allSent(qp int) bool {
	return x.stopped || x.Size > 0 && x.qps[qp].udp.Sent() == x.total(qp)
}

// total is the payload of a queue pair over all rounds, or zero for a flow with no size.
func (x *transfer) total(qp int) units.Bytes { return x.Share(qp) * units.Bytes(x.Rounds) }

func (t *traffic) reroute(now units.Time) {
	t.rerouted = true
	for i := range t.transfers {
		t.transfers[i].reroute(now)
	}
}

// routeOf is a queue pair under the routes in force. Where it is spread, its Path has every port that it may take.
func (x *transfer) routeOf(qp int) *plan.QP {
	f, route := x.traffic.fabric, x.QPs[qp]
	if route.Spread {
		route.Path = plan.PortsOf(x.From, f.Plan.Ways(f.routers, x.Connection, qp))
	} else {
		route.Path, _ = f.Plan.Follow(f.routers, x.From, f.Plan.Packet(x.Connection, qp, false))
	}
	return &route
}

// waysTaken is how a queue pair's data was seen to part at the switches that balance, and how it was routed at the rest.
func (x *transfer) waysTaken(qp int) []plan.Way {
	f := x.traffic.fabric
	return f.Plan.WaysBy(f.Plan.Routers, x.Connection, qp, func(n scenario.NodeID, p *wire.Packet) []dataplane.PortUse {
		if b := f.nodes[n].balancer; b != nil {
			return b.Used(p)
		}
		return nil
	})
}

// reroute finds the queue pairs' paths under the routes now in force.
func (x *transfer) reroute(now units.Time) {
	f := x.traffic.fabric
	for i := range x.qps {
		qp := &x.qps[i]
		if held, route := qp.held, x.routeOf(i); !slices.Equal(route.Path, qp.route.Path) {
			f.hold(now, qp, false)
			qp.route, x.detours = route, cmp.Or(x.detours, &plan.Detours{})
			if !route.Spread {
				x.detours.Visited = append(x.detours.Visited, route.Path...)
			}
			f.hold(now, qp, held)
		}
		x.detours = f.Plan.NoteDetours(x.detours, f.routers, x.Connection, i)
	}
}
