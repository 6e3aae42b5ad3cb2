package probe

import (
	"cmp"
	"slices"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/judge/trace"
	"rocelab/nic"
	"rocelab/nic/pairing"
)

// Peer is a probe with the device under test on one port, and our own agent on the other as the
// far end of its queue pairs. The agent sends WRITEs when told to, answers what the device sends,
// obeys its pauses, and neither sends CNPs nor hears them.
//
// The device is whatever is connected or cabled to Device. Where its time is not the
// model's, the type that cables it embeds Peer and has a Run of its own.
type Peer struct {
	*Model
	PeerConfig
	Device *link.Port
	Agent  *nic.NIC
	qps    []*nic.QP
	posted []int64 // packets, by pair
	unsent []wire.PSN

	// Data and Replies count all of the device's data, and its ACKs and NAKs.
	Data, Replies Vetted

	// Late, if set, returns the longest that the tester has fallen behind the wall clock since the last call.
	Late func() units.Time
}

// The ports of a Peer.
const (
	DevicePort trace.Port = iota
	AgentPort
)

// PeerConfig is the link to a device, and the queue pairs on it.
type PeerConfig struct {
	// Link names the port that faces the device, and has our MAC.
	Link         link.PortConfig
	Ours, Theirs wire.Addr
	TheirMAC     wire.MAC
	Pairs        []Pair
	Class        wire.TrafficClass
	MTU, Message units.Bytes
	// Rate is the most that we send, over all pairs. Window is as in nic.QPConfig.
	Rate   units.Rate
	Window int64
	// Timeout is our own retransmission timeout.
	Timeout units.Time
}

// Pair is one of our queue pairs and the device's.
type Pair struct {
	Ours, Theirs wire.QPN
	// PSN is the first that we send. The device's first is taken as it comes.
	PSN wire.PSN
	// Address and RKey name the buffer that we write to.
	Address uint64
	RKey    uint32
}

// NewPeer returns a peer that sends nothing yet.
func NewPeer(w *link.World, c PeerConfig) *Peer {
	const ackEvery, retries, firstDynamicPort = 16, 1 << 30, 49152
	p := &Peer{Model: NewModel(w), PeerConfig: c, posted: make([]int64, len(c.Pairs))}
	p.Device = p.addPort(c.Link, c.TheirMAC)
	p.ports[DevicePort].vet = p.vet
	p.Data.Taken, p.Replies.Taken = make([]int64, len(c.Pairs)), make([]int64, len(c.Pairs))
	config := nic.Config{Lossless: 0xff, AckEvery: ackEvery, Timeout: c.Timeout, RetryLimit: retries}
	for dscp := range config.QoS.DSCP {
		config.QoS.DSCP[dscp] = wire.Priority(dscp / 8)
	}
	p.Agent = nic.New(w, link.PortConfig{Name: "peer", MAC: c.Link.MAC, Rate: c.Link.Rate}, 0, config)
	p.Connect(&p.Agent.Port)
	for i, pair := range c.Pairs {
		qp := p.Agent.NewQPAt(pair.Ours)
		rate := c.Rate / units.Rate(len(c.Pairs))
		qp.Connect(nic.QPConfig{
			Path:   nic.Path{Src: c.Ours, Dst: c.Theirs, NextHop: c.TheirMAC, SrcPort: firstDynamicPort + uint16(i), Class: c.Class},
			Remote: pair.Theirs, SendPSN: pair.PSN, AnyPSN: true, MTU: c.MTU, Message: c.Message, Address: pair.Address, RKey: pair.RKey,
			Rate: rate, Offset: cmp.Or(c.Rate, c.Link.Rate).TimeFor(c.MTU * units.Bytes(i)), Window: c.Window,
		})
		p.qps, p.unsent = append(p.qps, qp), append(p.unsent, pair.PSN)
	}
	p.Agent.SetTap(func(_ units.Time, f *link.Frame) {
		if i := f.SrcPort - firstDynamicPort; f.Kind == wire.RoCE && f.Opcode.IsData() && f.PSN == p.unsent[i] {
			p.unsent[i] = f.PSN.Add(1)
		}
	})
	return p
}

// Send queues so many full packets on a pair, counted from zero, and returns the PSN of the first. It must not follow Stream.
func (p *Peer) Send(pair int, packets int64) wire.PSN {
	first := p.Pairs[pair].PSN.Add(p.posted[pair])
	p.posted[pair] += packets
	p.qps[pair].Post(p.Now(), units.Bytes(packets)*p.MTU)
	return first
}

// Stream sends on every pair until Rest.
func (p *Peer) Stream() {
	for _, qp := range p.qps {
		qp.Post(p.Now(), nic.Endless)
	}
}

// Rest ends a Stream, at the end of each pair's message.
func (p *Peer) Rest() {
	for _, qp := range p.qps {
		qp.Finish(p.Now())
	}
}

// Unsent is the first PSN that has never been sent on a pair.
func (p *Peer) Unsent(pair int) wire.PSN { return p.unsent[pair] }

// Acknowledges reports whether the device has acknowledged any of our data.
func (p *Peer) Acknowledges() bool {
	return slices.ContainsFunc(p.qps, func(qp *nic.QP) bool { return qp.Acknowledged() > 0 })
}

// PairOf is the index of the pair that a flow belongs to in either direction, and its sender's number.
func (p *Peer) PairOf(f pairing.Flow) (index int, from wire.QPN, ok bool) {
	for i, pair := range p.Pairs {
		switch {
		case f.Src == p.Ours && f.Dst == p.Theirs && f.DestQP == pair.Theirs:
			return i, pair.Ours, true
		case f.Src == p.Theirs && f.Dst == p.Ours && f.DestQP == pair.Ours:
			return i, pair.Theirs, true
		}
	}
	return 0, 0, false
}

// Pool is where frames from the device come from.
func (p *Peer) Pool() *link.Pool { return p.world.Pool }

// Clock is the model's.
func (p *Peer) Clock() *link.Clock { return p.world.Clock }
