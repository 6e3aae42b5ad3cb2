package niccheck

import (
	"fmt"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/host/probe"
	"rocelab/lab/internal/judge/trace"
	"rocelab/nic"
)

// idling lets time pass, and forgets what the device has sent.
type idling units.Time

func (d idling) play(p *player, _ int) *Check {
	p.listen(p.at+units.Time(d), func(*heard) (taken, enough bool) { return true, false })
	return nil
}

// sendingPackets is data from us. A fate befalls a packet only the first time that it is sent.
type sendingPackets struct {
	count int
	ecn   wire.ECN
	fates map[int]probe.Fate // by packet, from 1
}

func (s *sendingPackets) play(p *player, pair int) *Check {
	first, sent := p.peer.Send(pair-1, int64(s.count)), 0
	p.firstPSN[pair], p.tailLost[pair] = first, s.fates[s.count] == probe.Withhold
	done := p.meddle(func() int { return sent }, s.count, func(from trace.Port, packet *wire.Packet) probe.Fate {
		n := int(packet.PSN.Sub(first)) + 1
		if from != probe.AgentPort || !packet.Opcode.IsData() || packet.DestQP != p.peer.Pairs[pair-1].Theirs || n < 1 {
			return probe.Pass
		}
		if packet.Class = wire.NewTrafficClass(packet.Class.DSCP(), s.ecn); n <= sent {
			return probe.Pass
		}
		sent = n
		return s.fates[n]
	})
	if done {
		return nil
	}
	return &Check{Status: Fail, Wanted: fmt.Sprintf("to send %d packets on pair %d", s.count, pair), Tolerance: "none",
		Got: fmt.Sprintf("%d sent, and then the device paused or did not acknowledge for %v", sent, patience)}
}

// losing is the loss of the device's next data packets. Our end answers the gap with a NAK.
type losing int

func (n losing) play(p *player, pair int) *Check {
	lost := 0
	done := p.meddle(func() int { return lost }, int(n), func(from trace.Port, packet *wire.Packet) probe.Fate {
		if from != probe.DevicePort || packet.Kind != wire.RoCE || !packet.Opcode.IsData() || packet.DestQP != p.peer.Pairs[pair-1].Ours {
			return probe.Pass
		}
		if lost++; lost == 1 {
			p.lostPSN[pair] = packet.PSN
		}
		p.unheard = true
		return probe.Lose
	})
	if done {
		return nil
	}
	return &Check{Status: Fail, Wanted: fmt.Sprintf("%d data packets on pair %d, to lose them", n, pair), Tolerance: "none", Got: fmt.Sprintf("%d, and then none for %v", lost, patience)}
}

type sendingCNPs struct {
	count int
	every units.Time
}

func (s sendingCNPs) play(p *player, pair int) *Check {
	c := &p.peer.PeerConfig
	path := nic.Path{Src: c.Ours, Dst: c.Theirs, NextHop: c.TheirMAC}.Packet(c.Link.MAC)
	cnp, began := p.cnpLike(path, c.Pairs[pair-1].Theirs), p.now()
	for i := range units.Time(s.count) {
		p.runTo(began+i*s.every, nil)
		p.send(cnp)
	}
	return nil
}

type sendingPause struct {
	priorities wire.PrioritySet
	quanta     wire.Quanta
}

func (s sendingPause) play(p *player, _ int) *Check {
	p.send(pause(s.priorities, s.quanta))
	p.paused |= s.priorities
	return nil
}
