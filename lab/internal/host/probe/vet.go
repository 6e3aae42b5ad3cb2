package probe

import (
	"rocelab/dataplane/link"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/judge/trace"
	"rocelab/nic/pairing"
)

// Vetted counts the device's frames of one kind, by what a receiver would do with them.
type Vetted struct {
	// Taken is by pair.
	Taken []int64
	// Discarded frames have, between them, these Faults. Culprit is the pair of the last that could be told.
	Culprit   *Pair
	Discarded int64
	Faults    trace.CNPFaults
	// Strays are sound, but belong to no pair. Stray is the flow of the last.
	Strays int64
	Stray  pairing.Flow
}

// vet counts a frame from the device if it is data, an ACK or a NAK, and returns its faults.
func (p *Peer) vet(f *link.Frame) trace.CNPFaults {
	op, faults, isRC := trace.VetRC(f.Bytes(p.scratch[:]))
	v := &p.Data
	if op == wire.Acknowledge {
		v = &p.Replies
	} else if !isRC || !op.IsData() {
		return 0
	}
	if f.DstMAC != p.Link.MAC {
		faults |= trace.BadMAC
	}
	switch pair, _, paired := p.PairOf(Flow(&f.Packet)); {
	case faults != 0:
		v.Discarded, v.Faults = v.Discarded+1, v.Faults|faults
		if paired {
			v.Culprit = &p.Pairs[pair]
		}
	case paired:
		v.Taken[pair]++
	default:
		v.Strays, v.Stray = v.Strays+1, Flow(&f.Packet)
	}
	return faults
}
