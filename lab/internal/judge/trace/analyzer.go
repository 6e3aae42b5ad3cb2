package trace

import (
	"cmp"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/nic/pairing"
)

const (
	// quietSpell is how long a flow must have gone without mark or CNP for the next mark to be timed. Any
	// sooner, and there is no telling which mark a CNP answers. It exceeds the usual CNP intervals and delays.
	quietSpell = 200 * units.Microsecond
	// nakWindow is how close to a NAK a CNP must be to have come with it.
	nakWindow = 10 * units.Microsecond
	// PauseGrace is how long after a pause frames may still come.
	PauseGrace = 20 * units.Microsecond
)

// Options are an analyzer's settings.
type Options struct {
	// LinkRate turns pause quanta into time. Zero means that it is not known.
	LinkRate units.Rate
	// MaxFlows bounds the flows followed, each direction counted. Zero means 16384.
	MaxFlows int
}

// Analyzer takes the events of one trace, in order of time.
type Analyzer struct {
	options   Options
	pairs     *pairing.Table
	streams   map[pairing.Flow]*stream
	order     []*stream
	receivers map[wire.Addr]*receiver
	routes    map[[2]wire.Addr]*route
	pauses    pauses
	totals    Totals

	first, last units.Time
	// spareRecent and spareGapTables count the tables that views may still take.
	spareRecent, spareGapTables int
}

// New makes an analyzer.
func New(o Options) *Analyzer {
	o.MaxFlows = cmp.Or(o.MaxFlows, 1<<14)
	return &Analyzer{
		options:        o,
		spareRecent:    maxRecent,
		spareGapTables: maxGapTables,
		pairs:          pairing.New(pairing.Options{MaxFlows: o.MaxFlows}),
		streams:        map[pairing.Flow]*stream{},
		pauses:         pauses{rate: o.LinkRate, at: map[Port][]*pauser{}, opposite: map[Port]Port{}},
		routes:         map[[2]wire.Addr]*route{},
		receivers:      map[wire.Addr]*receiver{},
	}
}

// Join says that two ports see the two directions of one link.
func (a *Analyzer) Join(x, y Port) { a.pauses.opposite[x], a.pauses.opposite[y] = y, x }

// Add takes the next event, and keeps no reference to it.
func (a *Analyzer) Add(e *Event) {
	if a.totals.Frames == 0 {
		a.first, a.last = e.At, e.At
	}
	a.first, a.last = min(a.first, e.At), max(a.last, e.At)
	a.totals.count(e)
	switch p := &e.Packet; {
	case e.Origin == Injected:
		a.injected(e)
	case p.Kind == wire.PFC || p.Kind == wire.GlobalPause:
		if !a.pauses.pause(e) {
			a.totals.Unfollowed++
		}
	case p.Kind == wire.UDP:
		a.pauses.data(e)
	case p.Kind != wire.RoCE:
	case p.DestQP == managerQP && p.Opcode == wire.DatagramSend:
		a.pairs.Observe(p, e.Payload)
	default:
		a.roce(e)
	}
}

func (a *Analyzer) roce(e *Event) {
	p := &e.Packet
	id := pairing.FlowOf(p)
	s := a.stream(id)
	v := s.view(e.Port)
	if v == nil {
		a.totals.Unfollowed++
		return
	}
	if !IsCNP(p) {
		s.along.learn(e)
	}
	duplicate, newlyMarked := v.copies.check(e, &a.spareRecent)
	seenBefore := duplicate || v != s.views[0]
	a.totals.Elsewhere += one(v != s.views[0])
	var pair pairing.Pair
	if seenBefore || e.Partial && p.Opcode.HasAETH() {
		pair = a.pairs.Lookup(id)
	} else {
		pair = a.pairs.Observe(p, nil)
	}
	if pair.Known && (s.reverse == nil || s.reverse.id.DestQP != pair.SrcQP) {
		s.link(a.stream(id.Reverse(pair.SrcQP)))
	}

	if duplicate {
		a.totals.Duplicates++
	} else if p.Opcode != wire.CNP {
		v.add(e, pair.Epoch, &a.spareGapTables)
	}
	if !duplicate && p.Opcode.IsData() {
		a.pauses.data(e)
		if v == s.views[0] && !routed(p.TTL) {
			s.heed.sent(e, a.pauses.pausedUpTo(e))
		}
	}
	if newlyMarked && p.Opcode != wire.CNP {
		v.mark(e, s, e.At-a.first >= quietSpell)
	}
	if !seenBefore {
		s.answer(e, pair.Known)
	}
}

func (a *Analyzer) injected(e *Event) {
	if s := a.streams[pairing.FlowOf(&e.Packet)]; s != nil && len(s.views) > 0 && e.CE() && e.Packet.Opcode != wire.CNP {
		s.downstream().mark(e, s, true)
	}
}

// quiet stretches for a NIC that has shown itself slower than quietSpell allows for.
func (s *stream) quiet() units.Time { return max(quietSpell, 2*s.delay.min) }

// stream finds or adds one, and is nil once there are too many.
func (a *Analyzer) stream(id pairing.Flow) *stream {
	s := a.streams[id]
	if s == nil && len(a.order) < a.options.MaxFlows {
		s = &stream{id: id, from: a.receiver(id.Src), to: a.receiver(id.Dst), along: a.route(id.Src, id.Dst), against: a.route(id.Dst, id.Src)}
		a.streams[id], a.order = s, append(a.order, s)
	}
	return s
}

func (a *Analyzer) receiver(host wire.Addr) *receiver {
	if a.receivers[host] == nil {
		a.receivers[host] = &receiver{quickest: units.Never}
	}
	return a.receivers[host]
}

// routed reports whether a TTL is a few below one that hosts start from.
func routed(ttl uint8) bool {
	return ttl >= 56 && ttl < 64 || ttl >= 120 && ttl < 128 || ttl >= 247 && ttl < 255
}

// Totals count every event, wherever it was seen, as a capture viewer would.
type Totals struct {
	Frames, RoCE int64
	// Injected frames count in Frames and here, and nowhere else.
	Injected              int64
	ICRCErrors, Unchecked int64
	// CE counts RoCE frames of any opcode.
	CE, CNPs, NAKs, RNRs int64
	// Echoes are ACKs with BECN, and CNMs are QCN's messages: what other controllers have in place of CNPs.
	Echoes, CNMs int64
	// Pauses counts PFC and 802.3x frames. Resumes are those of them that pause nothing.
	Pauses, Resumes int64
	// Duplicates were seen twice at one port, and count once in their flow.
	Duplicates int64
	// Elsewhere counts the frames of flows that were first seen at another port.
	Elsewhere int64
	// Unfollowed frames belong to flows, ports or senders of pauses beyond the bounds.
	Unfollowed int64
}

func (t *Totals) count(e *Event) {
	t.Frames++
	switch p := &e.Packet; {
	case e.Origin == Injected:
		t.Injected++
	case p.Kind == wire.PFC || p.Kind == wire.GlobalPause:
		t.Pauses++
		t.Resumes += one(!pausesAnything(p))
	case p.Kind == wire.CNM:
		t.CNMs++
	case p.Kind == wire.RoCE:
		t.RoCE++
		t.Echoes += one(isEcho(p))
		t.ICRCErrors += one(p.BadICRC)
		t.Unchecked += one(e.Unchecked)
		t.CE += one(e.CE())
		t.CNPs += one(p.Opcode == wire.CNP)
		if syndrome, ok := e.syndrome(); ok {
			t.NAKs += one(syndrome.IsNak())
			t.RNRs += one(syndrome.IsRNR())
		}
	}
}

func one(b bool) int64 {
	if b {
		return 1
	}
	return 0
}
