package probe

import (
	"context"
	"slices"
	"time"

	"rocelab/dataplane/wire"
	"rocelab/nic"
)

// hailEvery is how long a device gets to answer one round of Hail.
const hailEvery = 100 * time.Millisecond

// Hail waits until a device with fixed pairs shows itself, or ctx ends. It returns the PSN that each
// pair expects next, which is not that of c where the device has been used since its reset.
//
// Each pair gets an empty WRITE with the PSN before its first. RC takes that for a duplicate, and
// acknowledges the last PSN that it has had. Later rounds carry CE, for a device that sends only CNPs.
func (i *Interface) Hail(ctx context.Context, c PeerConfig) (expected []wire.PSN, _ error) {
	p := nic.Path{Src: c.Ours, Dst: c.Theirs, NextHop: c.TheirMAC, SrcPort: 0xc000, Class: c.Class}.Packet(i.MAC)
	p.Opcode, p.AckReq = wire.WriteOnly, true
	p.Length = p.Size()
	for _, pair := range c.Pairs {
		expected = append(expected, pair.PSN)
	}
	var heard, marked bool
	answered := make([]bool, len(c.Pairs))
	for ; !heard; marked = true {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if marked {
			p.Class = wire.NewTrafficClass(p.Class.DSCP(), wire.CE)
		}
		for _, pair := range c.Pairs {
			p.DestQP, p.PSN = pair.Theirs, pair.PSN.Add(-1)
			i.socket.Send(i.scratch[:p.Encode(i.scratch[:])])
		}
		// A round with CE runs to its end, so that no CNP for it is left to come.
		for end := time.Now().Add(hailEvery); time.Now().Before(end) && (marked || slices.Contains(answered, false)); {
			bytes, at := i.socket.Receive()
			if bytes == nil {
				i.socket.Wait(time.Until(end))
				continue
			}
			var r Report
			r.decode(bytes, len(bytes))
			reply := &r.Packet
			if reply.Kind != wire.RoCE && !IsCNP(reply) || reply.SrcIP != c.Theirs && reply.SrcMAC != c.TheirMAC {
				continue
			}
			heard = true
			switch n := slices.IndexFunc(c.Pairs, func(pair Pair) bool { return pair.Ours == reply.DestQP }); {
			case reply.Opcode.IsData():
				// Were it lost, a device with a small window would be silent until its timeout, and pass for one that does not send.
				i.early = append(i.early, arrival{slices.Clone(bytes), at})
			case n < 0 || reply.Opcode != wire.Acknowledge:
			case reply.AETH.Syndrome.IsAck():
				expected[n], answered[n] = reply.PSN.Add(1), true
			case reply.AETH.Syndrome == wire.NakSequence:
				expected[n], answered[n] = reply.PSN, true
			}
		}
	}
	return expected, nil
}
