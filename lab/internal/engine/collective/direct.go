package collective

import (
	"cmp"
	"math/bits"

	"rocelab/dataplane/units"
	"rocelab/lab/scenario"
)

// direct has each rank send part straight to every other, or in a gather to the first. All start at once,
// in the order of NCCL's schedule, which no two servers begin at the same peer.
func (g *Graph) direct(f *scenario.Flow, nic units.Rate, part units.Bytes) {
	const batch, slots, mostWindow = 8, 16, 8
	peers, servers := len(f.Among)-1, len(g.Servers)
	channels := int(min(units.Bytes(cmp.Or(f.Channels, directChannels(nic, fit(units.Bytes(peers), batch), part))), part))
	like := Edge{Window: min(mostWindow, slots/min(batch, peers))}
	for k, period := 0, ceilingPowerOfTwo(servers); k < period; k++ {
		offset := k * (k + 1) / 2 % period
		first, end := 0, servers
		if f.Collective == scenario.Gather { // whose root is in the first server
			first = (servers - offset) % servers
			end = first + 1
		}
		for s := first; s < end && offset < servers; s++ {
			here, there := g.Servers[s], g.Servers[(s+offset)%servers]
			for j := range there {
				for i, from := range here {
					if to := (i + j) % len(there); from != there[to] && (f.Collective != scenario.Gather || there[to] == f.Among[0]) {
						relay := from
						if f.PXN {
							relay = here[to%len(here)]
						}
						g.send(like, from, relay, there[to], offset == 0, channels, part)
					}
				}
			}
		}
	}
}

// send goes by the NIC of relay, which with PXN is the one on the receiver's rail.
func (g *Graph) send(like Edge, from, relay, to scenario.NodeID, local bool, channels int, part units.Bytes) {
	for channel := range channels {
		like.Bytes = share(part, channels, channel)
		like.Steps = fit(like.Bytes, chunk(like.Bytes))
		if local || relay == from {
			g.add(like, from, to, local)
		} else {
			g.add(like, relay, to, false, Wait{Edge: g.add(like, from, relay, true)})
		}
	}
}

func chunk(bytes units.Bytes) units.Bytes {
	const full = 128 * units.KiB
	switch {
	case bytes < full:
		return full / 4
	case bytes < 8*full:
		return full / 2
	}
	return full
}

// directChannels is enough for one peer to fill a NIC, while the batches of peers have that many each.
func directChannels(nic units.Rate, batches int, part units.Bytes) int {
	const eachCarries, most = 14 * 8 * units.Gbps, 32
	channels := ceilingPowerOfTwo(int((nic + eachCarries - 1) / eachCarries))
	for channels > 1 && (channels*batches > most || part < units.Bytes(channels)*chunk(0)) {
		channels /= 2
	}
	return channels
}

func ceilingPowerOfTwo(n int) int { return 1 << bits.Len(uint(n-1)) }
