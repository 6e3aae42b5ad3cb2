package niccheck

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/host/probe"
	"rocelab/lab/internal/judge/trace"
	"rocelab/lab/result"
	"rocelab/nic/pairing"
)

// flow is data from one QP to another, both known.
type flow struct {
	*track
	id      pairing.Flow
	srcQP   wire.QPN
	classes trace.Classes
	// usual and usualGap are its rate and the time between its frames, before any experiment.
	usual    float64
	usualGap units.Time
	// slowed is set once it has been sent a stream of CNPs, and silent while it has sent nothing since silentAt.
	slowed, silent bool
	silentAt       units.Time
	// stripped is set once we have given Not-ECT to data that came with none such.
	stripped bool
}

// lookFrames is how many frames in a row make one look at the traffic. It fits the probe's buffer.
const lookFrames = 16384

// learn finds the flows, picks the hosts to test and measures the resolution.
// Pairing needs every frame, so it takes short looks until they agree.
func (s *suite) learn(wait units.Time) {
	s.progress("waiting for RC traffic")
	var since units.Time
	for end := s.now() + wait; s.err == nil; {
		found := s.look()
		same := slices.EqualFunc(found, s.flows, func(a, b *flow) bool { return a.id == b.id })
		if !same || len(found) == 0 {
			since = s.now()
		}
		if s.flows = found; s.now()-since >= s.traits.Settle || s.now() >= end {
			break
		}
	}
	if len(s.flows) == 0 {
		return
	}
	s.orders = probe.Orders{Spacing: s.traits.Spacing * units.Time(max(len(s.tracks), 2))}
	s.order(s.orders)
	s.forget()
	s.wait(s.traits.Settle / 2)
	for _, f := range s.flows {
		recent := f.samples[1:]
		f.usual, f.usualGap = recent.pace(), recent.gap()
	}
	s.flows = slices.DeleteFunc(s.flows, func(f *flow) bool { return f.usualGap == 0 })
	// Rates that differ by a hair must not decide the order.
	slices.SortStableFunc(s.flows, func(a, b *flow) int { return cmp.Compare(significant(b.usual, 1), significant(a.usual, 1)) })
	s.sending = s.choose(func(f *flow) (host, peer wire.Addr) { return f.id.Src, f.id.Dst })
	s.received = s.choose(func(f *flow) (host, peer wire.Addr) { return f.id.Dst, f.id.Src })
	switch {
	case len(s.sending) == 0 && len(s.received) > 0:
		s.idle[asSender] = "it sends no data"
	case len(s.received) == 0 && len(s.sending) > 0:
		s.idle[asReceiver] = "it is sent no data"
	}
	if len(s.flows) > 0 {
		s.calibrate(slices.Concat(s.sending, s.received, s.flows)[0])
	}
}

func (s *suite) look() (found []*flow) {
	s.forget()
	s.analyzer, s.tracks = trace.New(trace.Options{}), map[pairing.Flow]*track{}
	s.homes = map[wire.Addr]trace.Port{}
	s.order(probe.Orders{Everything: lookFrames, Spacing: s.traits.Settle / 16})
	lost := s.readLost()
	s.await(s.traits.Settle/16, s.traits.Settle/2, func() bool { return s.log.reports >= lookFrames })
	if s.readLost() != lost {
		return nil // a missing request could pair the wrong QPs
	}
	for _, f := range s.analyzer.Summary().Flows {
		if peer := s.options.peer; peer != nil {
			_, f.SrcQP, f.HasSrcQP = peer.PairOf(f.ID()) // the device need not acknowledge
		}
		if t := s.tracks[f.ID()]; t != nil && f.HasSrcQP && f.HasDestQP && f.Data >= 2 {
			found = append(found, &flow{track: t, id: f.ID(), srcQP: f.SrcQP, classes: f.Classes})
		}
	}
	slices.SortFunc(found, func(a, b *flow) int {
		return cmp.Or(bytes.Compare(a.id.Src[:], b.id.Src[:]), bytes.Compare(a.id.Dst[:], b.id.Dst[:]), cmp.Compare(a.id.DestQP, b.id.DestQP))
	})
	return found
}

// choose gives the flows of the host to test in one role, the fastest first: the
// host that was named, or else the one with the most peers, and then the most QPs.
func (s *suite) choose(ends func(*flow) (host, peer wire.Addr)) (best []*flow) {
	byHost, peers := map[wire.Addr][]*flow{}, map[wire.Addr]int{}
	seen := map[[2]wire.Addr]bool{}
	for _, f := range s.flows {
		host, peer := ends(f)
		if byHost[host] = append(byHost[host], f); !seen[[2]wire.Addr{host, peer}] {
			seen[[2]wire.Addr{host, peer}] = true
			peers[host]++
		}
	}
	if s.options.Host.IsValid() {
		return byHost[wire.AddrFrom(s.options.Host)]
	}
	most := 0
	for _, f := range s.flows {
		if host, _ := ends(f); peers[host] > most || peers[host] == most && len(byHost[host]) > len(best) {
			best, most = byHost[host], peers[host]
		}
	}
	return best
}

// calibrate measures the resolution: how unevenly a steady flow is stamped, how
// long a frame takes to inject, and the length of a frame, which is seen only when whole.
func (s *suite) calibrate(f *flow) {
	s.focus(f)
	from := s.now()
	var slacks []units.Time
	for range 16 {
		// A PFC frame that names no priority changes nothing.
		s.inject(f.port, pause(0, 0))
		slacks = append(slacks, s.log.slack)
		s.wait(s.window(f) / 16)
	}
	s.resolution = f.between(from, s.now()).jitter() + median(slacks) + s.frameTime(f)
	s.measured.Resolution = new(result.Nanos(math.Ceil(significant(nanos(s.resolution), 3))))
	if len(s.sending) > 0 && s.line(s.sending[0]) > 0 {
		s.measured.LineRate = new(s.line(s.sending[0]))
	}
}

// focus has one flow sampled as finely as the probe can.
func (s *suite) focus(f *flow) {
	s.orders.Focus, s.orders.FocusSpacing = f.id, s.traits.Spacing
	s.order(s.orders)
}

// line is the rate of the link that f arrives by, or zero.
func (s *suite) line(f *flow) units.Rate { return cmp.Or(s.stated.line, s.traits.Ports[f.port].Rate) }

func (s *suite) frameTime(f *flow) units.Time {
	if s.line(f) == 0 {
		return f.usualGap
	}
	return units.Time(float64(f.usualGap) * f.usual / float64(s.line(f)))
}

// window is a span long enough to measure f's usual rate to about 1%.
func (s *suite) window(f *flow) units.Time { return 128 * max(f.usualGap, s.orders.Spacing) }

// longestStall is how long traffic may pause on a busy host before it is taken to have ended.
func (s *suite) longestStall() units.Time { return 4 * s.traits.Settle }

// noTraffic says why a role has no flows.
func (s *suite) noTraffic() string {
	totals := s.analyzer.Summary().Totals
	switch {
	case len(s.flows) > 0:
		return fmt.Sprintf("no data goes to or from %s; give --host an address that the traffic uses", s.options.Host)
	case totals.RoCE > 0:
		return "RoCEv2 frames passed, but no steady RC flow could be paired with its ACKs; both directions must cross these ports, and QPs must not share a starting PSN"
	}
	return "no RoCEv2 traffic crossed these ports; start some, such as ib_write_bw, once rocelab says that it is ready"
}

// back is a frame's headers turned round, as the start of a CNP.
func back(p wire.Packet) wire.Packet {
	p.SrcMAC, p.DstMAC, p.SrcIP, p.DstIP = p.DstMAC, p.SrcMAC, p.DstIP, p.SrcIP
	return p
}

// cnpLike is a CNP as a ConnectX builds it, with the addresses of path.
func (s *suite) cnpLike(path wire.Packet, qp wire.QPN) wire.Packet {
	const usualDSCP, usualPCP, udp, ttl = 48, 6, 17, 64
	p := wire.Packet{
		Kind: wire.RoCE, SrcMAC: path.SrcMAC, DstMAC: path.DstMAC, Tagged: path.Tagged,
		IPVersion: path.IPVersion, SrcIP: path.SrcIP, DstIP: path.DstIP, TTL: ttl, Protocol: udp, DstPort: wire.RoCEPort,
		Class:  wire.NewTrafficClass(*cmp.Or(s.stated.cnpDSCP, new(wire.DSCP(usualDSCP))), wire.ECT0),
		Opcode: wire.CNP, BECN: true, DestQP: qp,
	}
	if p.Tagged {
		p.Tag = wire.NewTag(path.Tag.VLAN(), usualPCP)
	}
	p.Length = p.Size()
	return p
}

// cnpFor is the CNP that slows f.
func (s *suite) cnpFor(f *flow) wire.Packet { return s.cnpLike(back(f.packet), f.srcQP) }
