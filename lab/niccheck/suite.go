package niccheck

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/host/probe"
	"rocelab/lab/internal/judge/trace"
	"rocelab/nic/pairing"
)

// suite is one run of the checks against one probe. It has no clock but the probe's.
type suite struct {
	ctx     context.Context
	probe   probe.Probe
	traits  probe.Traits
	options *Options
	stated  stated
	capture evidence
	// err ends the run: every wait returns at once from then on.
	err error

	// What the traffic is; see learn.go.
	flows             []*flow
	sending, received []*flow
	resolution        units.Time
	orders            probe.Orders

	analyzer *trace.Analyzer
	tracks   map[pairing.Flow]*track
	// homes has the port that each host is behind.
	homes  map[wire.Addr]trace.Port
	log    log
	repeat repeat

	findings
	bounds []bound
	pokes  []poke
	// idle gives the reason for each role that the device has shown it does not play.
	idle     [2]string
	afterCNP []Point
	lost     uint64
}

// log is what has been reported, beside the samples of each track.
type log struct {
	reports int
	cnps    []cnp
	// marked holds each flow's first mark under an order.
	marked []mark
	// injected and slack are those of the last frame that we sent.
	injected, slack units.Time
	// foreignCE and foreignPauses count what someone else did to the traffic.
	foreignCE, foreignPauses, naks int
}

type mark struct {
	at   units.Time
	kind probe.Kinds
}

type cnp struct {
	at     units.Time
	port   trace.Port
	key    trace.PKey
	packet wire.Packet
	faults trace.CNPFaults
	// unchecked is set where it was too long for its ICRC to be seen.
	unchecked bool
}

// repeat is frames that are injected again and again while the suite waits.
type repeat struct {
	port         trace.Port
	packets      []wire.Packet
	period, next units.Time
	sent         int
	// pacer, if set, is a flow that must show life for the frames to go on.
	pacer *flow
	// heard is its last sample's time, and unheard counts the rounds sent since.
	heard   units.Time
	unheard int
}

// mostUnheard is far less than a peer's receive queue holds.
const mostUnheard = 32

// due reports whether to send the next round. A peer in software that has stalled
// would have its queue overrun by more, and be kept busy with them when it wakes.
func (r *repeat) due() bool {
	if r.pacer == nil {
		return true
	}
	if at := r.pacer.last().at; at != r.heard {
		r.heard, r.unheard = at, 0
	}
	r.unheard++
	return r.unheard <= mostUnheard
}

// patience is how long a NIC gets to answer a mark, to slow down or to start
// recovering. It is above the longest rate timer that a ConnectX takes, 131 ms.
const patience = 200 * units.Millisecond

func (s *suite) run(wait units.Time) {
	s.learn(wait)
	for st, e := range experiments {
		if stage(st).needsPeer() && s.options.peer == nil {
			s.skip("rocelab is not its peer", stage(st).checks()...)
			continue
		}
		s.perform(e, stage(st).checks())
	}
}

// flowsIn is the flows of the host that is tested in a role.
func (s *suite) flowsIn(r role) []*flow {
	if r == asSender {
		return s.sending
	}
	return s.received
}

// perform runs one experiment, which answers some checks. Nothing is kept from a trace with holes.
func (s *suite) perform(e experiment, ids []string) {
	ids = slices.DeleteFunc(ids, func(id string) bool { return matches(id, s.options.Skip) })
	if len(ids) == 0 {
		return
	}
	switch {
	case s.err != nil:
		s.void(cutShort, ids...)
		return
	case e.role == inAnyRole:
	case s.idle[e.role] != "":
		s.skip(s.idle[e.role], ids...)
		return
	case len(s.flowsIn(e.role)) == 0:
		s.void(s.noTraffic(), ids...)
		return
	}
	s.progress(e.doing)
	before := s.measured
	before.Uncertainty = maps.Clone(before.Uncertainty)
	s.forget()
	lost := s.readLost()
	why := e.run(s)
	s.repeat, s.about = repeat{}, nil
	s.order(s.orders)
	if lost = s.readLost() - lost; lost > 0 || s.err != nil {
		why = fmt.Sprintf("the host lost %d frames or reports meanwhile, so the trace has holes; use a larger MTU, a slower link or an idle host", lost)
		if s.err != nil {
			why = cutShort
		}
		s.lost, s.measured = s.lost+lost, before
		s.void(why, ids...)
	}
	for _, id := range ids {
		if _, done := s.checks[id]; !done {
			s.open(why, id)
		}
	}
}

const cutShort = "the run was cut short"

// matches reports whether id is one of names, or in a group such as pfc that is.
func matches(id string, names []string) bool {
	group, _, _ := strings.Cut(id, ".")
	return slices.Contains(names, id) || slices.Contains(names, group)
}

func (s *suite) progress(doing string) {
	if s.options.OnProgress != nil {
		s.options.OnProgress(doing)
	}
}

func (s *suite) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

func (s *suite) readLost() uint64 {
	lost, err := s.probe.Lost()
	s.fail(err)
	return lost
}

// lateness is the most that we have fallen behind the wall clock since the last call, as the device's peer.
func (s *suite) lateness() units.Time {
	if s.options.peer.Late == nil {
		return 0
	}
	return s.options.peer.Late()
}

func (s *suite) now() units.Time { return s.probe.Now() }

func (s *suite) order(o probe.Orders) { s.fail(s.probe.Order(o)) }

// inject returns the time at which the frame left.
func (s *suite) inject(port trace.Port, p wire.Packet) units.Time {
	if s.err == nil {
		s.fail(s.probe.Inject(port, p))
		s.fail(s.probe.Run(s.now(), s.take))
	}
	return s.log.injected
}

// waitUntil takes reports, and keeps up any repeat, until a time.
func (s *suite) waitUntil(until units.Time) {
	for s.err == nil {
		r, next := &s.repeat, min(until, s.now()+s.traits.Settle/8)
		if len(r.packets) > 0 {
			switch {
			case s.now() < r.next:
			case !r.due():
				r.next = s.now() + r.period
			default:
				for _, p := range r.packets {
					s.inject(r.port, p)
				}
				r.next, r.sent = s.log.injected+r.period, r.sent+1
			}
			next = min(next, r.next)
		}
		s.fail(s.probe.Run(next, s.take))
		if s.fail(s.ctx.Err()); next == until {
			return
		}
	}
}

func (s *suite) wait(d units.Time) { s.waitUntil(s.now() + d) }

// await looks every step for something to have happened, up to a limit.
func (s *suite) await(step, limit units.Time, happened func() bool) bool {
	for end := s.now() + limit; s.err == nil && s.now() < end; {
		if s.wait(step); happened() {
			return true
		}
	}
	return false
}

// forget empties the log and the tracks, which bounds them by one stage.
func (s *suite) forget() {
	s.wait(0)
	s.log = log{}
	for _, t := range s.tracks {
		t.trim()
	}
}

const (
	maxTracks = 4096
	maxCNPs   = 1 << 18
)

func (s *suite) take(r *probe.Report) {
	p := &r.Packet
	s.analyzer.Add(&r.Event)
	s.log.reports++
	s.write(r)
	switch {
	case r.Origin == trace.Injected:
		s.log.injected, s.log.slack = r.At, r.Slack
	case probe.IsCNP(p):
		if len(s.log.cnps) < maxCNPs {
			s.log.cnps = append(s.log.cnps, cnp{r.At, r.Port, r.PKey, *p, s.analyzer.CNPFaults(&r.Event), r.Unchecked})
		}
	case p.Kind == wire.PFC || p.Kind == wire.GlobalPause:
		s.log.foreignPauses++
	case p.Kind == wire.RoCE && p.Opcode == wire.Acknowledge && p.AETH.Syndrome.IsNak():
		s.log.naks++
	case p.Kind == wire.RoCE && p.Class.ECN() == wire.CE:
		s.log.foreignCE++
	}
	if r.Origin == trace.Seen && p.Kind == wire.RoCE && p.Opcode.IsReliable() && len(s.homes) < 2*lookFrames {
		s.homes[p.SrcIP] = r.Port
	}
	if !r.Counted || probe.IsCNP(p) {
		return
	}
	if r.Origin == trace.Marked && r.Marks == 1 {
		s.log.marked = append(s.log.marked, mark{r.At, probe.KindOf(p.Opcode, p.AckReq)})
	}
	id := probe.Flow(p)
	if s.tracks[id] == nil && len(s.tracks) < maxTracks {
		s.tracks[id] = new(track)
	}
	if t := s.tracks[id]; t != nil {
		t.add(r)
	}
}

// write saves a frame as it left the probe.
func (s *suite) write(r *probe.Report) {
	if s.capture == nil {
		return
	}
	first, iface := r.First, int(r.Port)
	stripped := func(f *flow) bool { return f.stripped && f.id == probe.Flow(&r.Packet) }
	switch {
	case r.Origin == trace.Marked:
		p := r.Packet
		p.Class, first = wire.NewTrafficClass(p.Class.DSCP(), wire.CE), slices.Clone(first)
		p.Patch(first)
	// A reader of the capture must not blame the sender for our Not-ECT.
	case r.Origin == trace.Injected, r.Packet.Opcode.IsData() && r.Packet.Class.ECN() == wire.NotECT && slices.ContainsFunc(s.received, stripped):
		iface += len(s.traits.Ports)
	}
	s.fail(s.capture.WriteFirst(iface, max(r.At, 0), first, int(r.Packet.Length)))
}
