package nic

import (
	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/nic/dcqcn"
	"rocelab/nic/pairing"
)

// What an assist holds at most. Nothing can stop its host from sending, so the
// queues are far above the window of a reliable connection.
const (
	assistQueueFrames = 8192
	assistFrames      = 65536
	assistQueuePairs  = 4096
	assistPauses      = 1024
)

// AssistConfig joins an assist to its host.
type AssistConfig struct {
	// ToHost takes each frame that the link delivered, CNPs and pauses apart.
	ToHost func(now units.Time, f *link.Frame)
	// OnHeld, if set, is called when DCQCN begins or ceases to hold back a flow's waiting data.
	OnHeld func(now units.Time, flow pairing.Flow, held bool)
	// Idle, if not zero, is how long a queue pair that is back at line rate must be
	// silent before it may be forgotten. If it sends again, it starts as a new one.
	Idle units.Time
}

// AssistCounters is what an assist has counted, beside its NIC's counters.
type AssistCounters struct {
	// Cuts counts the times that DCQCN lowered a queue pair's rate.
	Cuts uint64
	// EarlyMarks came before the traffic had shown which queue pair sent them.
	// One CNP answers them once it has.
	EarlyMarks uint64
	// Waiting is what the pacers hold now, and Peak the most that they held.
	Waiting, Peak units.Bytes
}

// Assist stands in line between a real host and its link, and gives the host
// what Soft-RoCE lacks: it obeys PFC, answers CE with CNPs, consumes the CNPs
// that come back, and paces each queue pair with DCQCN. It changes no byte of
// a frame that it passes.
type Assist struct {
	nic    *NIC
	config AssistConfig
	pairs  *pairing.Table
	// senders are the host's queue pairs, and marked the remote ones whose data came with CE.
	senders flowTable[*hostQueue]
	marked  flowTable[*markedFlow]
	// others carry what is not RoCEv2, so that it takes turns with the queue pairs of its priority.
	others    [wire.Priorities]hostQueue
	frames    int
	pausesTo  units.Time // when the host's pause frames will all have left
	nextSweep units.Time // when idle queue pairs are next looked for
	counters  AssistCounters
	scratch   [wire.MaxFrame]byte
}

// markedFlow is a remote queue pair that is owed CNPs.
type markedFlow struct {
	remoteQP
	nic      *NIC
	template wire.Packet
	// owed is set while a mark waits for its sender's number.
	owed bool
}

func (m *markedFlow) frame() *link.Frame { return m.nic.frame(&m.template) }
func (m *markedFlow) peer() wire.Addr    { return m.template.DstIP }

// Assist puts n in line in front of a host. It then has no queue pairs of its own.
func (n *NIC) Assist(c AssistConfig) *Assist {
	a := &Assist{nic: n, config: c, pairs: pairing.New(pairing.Options{MaxFlows: 4 * assistQueuePairs, Complete: true})}
	for prio := range a.others {
		a.others[prio].init(a, &wire.Packet{})
		a.others[prio].pacer.prio = wire.Priority(prio)
	}
	n.assist = a
	return a
}

// Counters reads the assist's own counters.
func (a *Assist) Counters(now units.Time) AssistCounters {
	c := a.counters
	if a.nic.faults.has(sharedRate) {
		c.Cuts += a.nic.shared.Peek(now).Cuts
	}
	for _, e := range a.senders.entries {
		c.Cuts += e.value.pacer.reaction.Peek(now).Cuts
	}
	return c
}

// Reaction is the state of the reaction point of one of the host's flows, if it has data waiting.
func (a *Assist) Reaction(now units.Time, flow pairing.Flow) (_ dcqcn.State, waiting bool) {
	if l := a.senders.peek(flow); l != nil && l.waiting() {
		return l.pacer.state(now), true
	}
	return dcqcn.State{}, false
}

// FromHost takes a frame that the host sent.
func (a *Assist) FromHost(now units.Time, f *link.Frame) {
	n := a.nic
	switch {
	case !n.Up():
		n.Drop(f, link.LinkDown)
	case f.Kind == wire.PFC || f.Kind == wire.GlobalPause:
		a.passPause(now, f)
	case f.Kind == wire.RoCE:
		a.sendRoCE(now, f)
	default:
		a.others[n.config.QoS.Classify(&f.Packet)].push(now, f)
	}
}

func (a *Assist) passPause(now units.Time, f *link.Frame) {
	each := a.nic.TimeFor(f.OnWire())
	if a.pausesTo > now+assistPauses*each {
		a.nic.Drop(f, link.QueueLimit)
		return
	}
	a.pausesTo = max(a.pausesTo, now) + each
	a.nic.Inject(now, f)
}

func (a *Assist) sendRoCE(now units.Time, f *link.Frame) {
	n, flow, pair := a.nic, pairing.FlowOf(&f.Packet), a.observe(now, f)
	packet := f.Packet // f may be gone by the end
	l := a.senders.get(flow)
	switch {
	// To a requester, an ACK that overtook READ responses says that they were lost.
	case f.Opcode == wire.CNP, isAck(f.Opcode) && (l == nil || l.responses == 0):
		n.sendControl(now, f)
	case l == nil:
		if l = a.newHostQueue(now, flow, &packet); l == nil {
			n.Drop(f, link.BufferFull)
			break
		}
		fallthrough
	default:
		l.follow(now, &packet, pair.Epoch)
		l.push(now, f)
	}
	if !pair.Known {
		return
	}
	// The CNP follows the ACK, from which the far end learns the same pair.
	in := flow.Reverse(pair.SrcQP)
	if c := n.config.CNP; c != nil && c.WithNAK && isAck(packet.Opcode) && packet.AETH.Syndrome == wire.NakSequence {
		packet.SrcMAC, packet.DstMAC, packet.SrcIP, packet.DstIP = packet.DstMAC, packet.SrcMAC, packet.DstIP, packet.SrcIP
		a.answer(now, in, &packet, pairing.Pair{Known: true, SrcQP: flow.DestQP})
	} else if m := a.marked.peek(in); m != nil && m.owed {
		a.notify(now, m, flow.DestQP)
	}
}

func isAck(op wire.Opcode) bool { return op.IsResponse() && !op.IsData() }

// observe shows a packet to the pairing table, with its payload if the connection manager sent it.
func (a *Assist) observe(now units.Time, f *link.Frame) pairing.Pair {
	if a.config.Idle > 0 && now >= a.nextSweep {
		a.forgetIdle(now)
	}
	var payload []byte
	if f.Opcode == wire.DatagramSend {
		bytes := f.Bytes(a.scratch[:])
		if layout, err := new(wire.Packet).DecodeCaptured(bytes, len(bytes)); err == nil {
			payload = bytes[layout.Payload:]
		}
	}
	return a.pairs.Observe(&f.Packet, payload)
}

// fromLink takes a frame on its way to the host.
func (a *Assist) fromLink(now units.Time, f *link.Frame) {
	n := a.nic
	if f.Kind != wire.RoCE {
		a.config.ToHost(now, f)
		return
	}
	f.VerifyICRC()
	switch flow := pairing.FlowOf(&f.Packet); {
	case f.Opcode == wire.CNP && f.BadICRC:
		n.Drop(f, link.BadICRC)
		return
	case f.Opcode == wire.CNP:
		a.react(now, flow)
		n.world.Pool.Put(f)
		return
	case f.BadICRC:
		// The host discards it, as it would with nothing in line.
	case f.Opcode.IsData():
		if pair := a.observe(now, f); n.noteData(&f.Packet) {
			a.answer(now, flow, &f.Packet, pair)
		}
	default:
		a.observe(now, f)
	}
	a.config.ToHost(now, f)
}

// react slows the queue pair that a CNP names.
func (a *Assist) react(now units.Time, cnp pairing.Flow) {
	if pair := a.pairs.Lookup(cnp); pair.Known {
		if l := a.senders.get(cnp.Reverse(pair.SrcQP)); l != nil {
			l.pacer.notify(now)
			return
		}
	}
	a.nic.counters.CNPIgnored++
}

// answer handles a mark on packet p of a flow to the host.
func (a *Assist) answer(now units.Time, flow pairing.Flow, p *wire.Packet, pair pairing.Pair) {
	m := a.marked.get(flow)
	if m == nil {
		if m = new(markedFlow); !a.marked.add(flow, m, a.forgetMarked) {
			return
		}
		m.nic, m.replier = a.nic, m
	}
	path := Path{Src: p.DstIP, Dst: p.SrcIP, NextHop: p.SrcMAC, Class: p.Class}
	if p.Tagged {
		path.VLAN = &p.Tag
	}
	sender := m.template.DestQP // a deferred CNP may still need it
	m.template = path.Packet(p.DstMAC)
	m.template.IPVersion, m.template.DestQP = p.IPVersion, sender
	if pair.Known {
		a.notify(now, m, pair.SrcQP)
	} else {
		m.owed = true
		a.counters.EarlyMarks++
	}
}

func (a *Assist) notify(now units.Time, m *markedFlow, sender wire.QPN) {
	m.owed, m.template.DestQP = false, sender
	a.nic.notifier.marked(now, &m.remoteQP)
}

func (a *Assist) forgetMarked(m *markedFlow) bool {
	if !m.waiting {
		a.nic.notifier.forget(&m.remoteQP)
	}
	return !m.waiting
}
