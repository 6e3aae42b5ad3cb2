// Package pairing learns from passing traffic which two queue pairs form a
// connection. A RoCEv2 packet names only the QP that it goes to, yet a CNP must
// name the QP that the marked packet came from.
//
// There are two sources. The connection manager's REQ and REP name both QPs.
// Without them, an ACK or a READ response bears the PSN of a request that went
// the other way, and pairs the two if no other unpaired QP between those hosts
// has sent that PSN. While several have, the table waits: QPs that start from
// one PSN and stay level are told apart only once one of them pulls ahead, or by
// a UDP source port that Linux has derived from both QP numbers.
package pairing

import "rocelab/dataplane/wire"

// Flow is one direction of a connection, as its packets show it.
type Flow struct {
	Src, Dst wire.Addr
	DestQP   wire.QPN
}

// FlowOf is the flow that p belongs to.
func FlowOf(p *wire.Packet) Flow { return Flow{p.SrcIP, p.DstIP, p.DestQP} }

// Reverse is the other direction, given the QP that f comes from.
func (f Flow) Reverse(source wire.QPN) Flow { return Flow{f.Dst, f.Src, source} }

// Pair is what is known of a flow.
type Pair struct {
	// Known says whether SrcQP is. It can turn false again, when the traffic
	// contradicts the pair or a QP number seems to have been reused.
	Known bool
	// SrcQP is the QP that the flow comes from, which a CNP about it must name.
	SrcQP wire.QPN
	// Epoch changes when the flow's QP number passes to a new connection, as
	// shown by the connection manager or by a leap in PSN, and when the flow was
	// forgotten. It is zero for a flow that the table does not hold.
	Epoch uint32
}

// Options are a table's settings.
type Options struct {
	// MaxFlows bounds the table, at about 200 bytes a flow and two flows a
	// connection. Beyond it the longest idle are forgotten. Zero means 65536.
	MaxFlows int
	// Complete promises that the table sees every request from the start of each
	// connection, so that one response is proof. Otherwise a response may answer
	// a request that was never seen, and two must agree.
	Complete bool
}

// Table holds the flows seen. It allocates only for a flow that is new.
type Table struct {
	options Options
	flows   map[Flow]*entry
	// between heads the list of the flows from one host to another.
	between map[hosts]*entry
	all     []*entry
	hand    int
	epoch   uint32
	offers  offers
}

type hosts struct{ src, dst wire.Addr }

type entry struct {
	Flow
	prev, next *entry
	peer       *entry
	epoch      uint32
	// announced is set where the connection manager named the peer.
	announced bool
	// used is cleared by the hand, and seen by ForgetIdle.
	used, seen bool
	port       uint16

	// As a sender of requests.
	requests
	// claimant has answered these requests alone, votes times running, last for voted.
	claimant *entry
	voted    wire.PSN
	votes    int
	// contests counts how often one claimant has displaced another.
	contests int

	// As a sender of responses: how many to let by before searching again.
	rest int
}

// New makes an empty table.
func New(o Options) *Table {
	if o.MaxFlows <= 0 {
		o.MaxFlows = 1 << 16
	}
	o.MaxFlows = max(o.MaxFlows, 2)
	return &Table{options: o, flows: map[Flow]*entry{}, between: map[hosts]*entry{}}
}

// Lookup is what is known of f now. For a CNP's flow, SrcQP is the destination
// QP of the data that it is about.
func (t *Table) Lookup(f Flow) Pair { return t.flows[f].pair() }

func (e *entry) pair() Pair {
	switch {
	case e == nil:
		return Pair{}
	case e.peer == nil:
		return Pair{Epoch: e.epoch}
	}
	return Pair{Known: true, SrcQP: e.peer.DestQP, Epoch: e.epoch}
}

// Observe learns from a packet, and returns what is then known of its flow. It
// must be given both directions, each packet once. payload is the bytes that
// p.Payload counts; it is read only for QP 1, and may be short or nil.
func (t *Table) Observe(p *wire.Packet, payload []byte) Pair {
	switch {
	case p.Kind != wire.RoCE:
		return Pair{}
	case p.BadICRC:
		return t.Lookup(FlowOf(p))
	case p.Opcode == wire.DatagramSend && p.DestQP == managerQP:
		t.manage(hosts{p.SrcIP, p.DstIP}, payload)
		return Pair{}
	case !p.Opcode.IsReliable():
		return t.Lookup(FlowOf(p))
	}
	e := t.entry(FlowOf(p), nil)
	e.port = p.SrcPort
	if !p.Opcode.IsResponse() {
		t.request(e, p)
	} else if op := p.Opcode.Operation(); op != wire.ReadResponseMiddle && op != wire.ReadResponseLast && p.AETH.Syndrome.IsAck() {
		// A NAK proves nothing, since it names a packet that may never have come by.
		t.response(e, p.PSN, op.IsData())
	}
	return e.pair()
}

func (t *Table) request(e *entry, p *wire.Packet) {
	switch e.add(p) {
	case leapt:
		e.unpair()
		t.renew(e)
	case rewound:
		// Either an ACK was lost or the QP number was reused from the same PSN.
		if !e.announced {
			e.unpair()
		}
	}
}

func (t *Table) response(e *entry, psn wire.PSN, read bool) {
	if peer := e.peer; peer != nil {
		switch {
		case peer.awaits(psn):
			peer.acknowledge(psn)
			return
		case peer.sent && !peer.now.near(psn):
			// Not even a request that went unseen would be this far off.
		case e.announced:
			return
		case !peer.passed(psn):
			// A repeated ACK or an unseen request, unless another flow explains it.
			if free, _, _ := t.search(e, psn, read); free == nil {
				return
			}
		}
		e.unpair()
		return
	}

	free, several, taken := t.search(e, psn, read)
	switch {
	case several:
	case free != nil:
		t.vote(e, free, psn)
	case taken != nil && !taken.announced:
		// Two flows answer the same requests, so the first may have been wrong too.
		taken.unpair()
		taken.claimant, taken.votes = e, 0
		taken.contests++
	}
}

// search finds the flows towards e's sender that have sent psn: an unpaired one,
// whether there are several such, and a paired one. Where there are many flows
// it sits out some calls, to keep the mean cost of a packet bounded.
func (t *Table) search(e *entry, psn wire.PSN, read bool) (free *entry, several bool, taken *entry) {
	if e.rest > 0 {
		e.rest--
		return nil, false, nil
	}
	var signed *entry
	visited, signatures := 0, 0
	for c := t.between[hosts{e.Dst, e.Src}]; c != nil; c = c.next {
		visited++
		switch {
		case !c.holds(psn) || read && !c.reads:
		case c.peer != nil:
			taken = c
		default:
			free, several = c, free != nil
			if c.port == e.port && c.port == derivedPort(c.DestQP, e.DestQP) {
				signed, signatures = c, signatures+1
			}
		}
	}
	if signatures == 1 {
		free, several = signed, false
	}
	if free == nil || several {
		e.rest = visited / visitsPerResponse
	}
	return free, several, taken
}

// derivedPort is the UDP source port that Linux gives both ends of a connection
// that has no flow label (rdma_get_udp_sport). That both directions bear it for
// the wrong two QPs is a chance of about one in 2^28.
func derivedPort(a, b wire.QPN) uint16 {
	product := uint64(a) * uint64(b)
	product ^= product >> 20
	label := (product ^ product>>40) % (1 << 20)
	return 0xc000 | uint16(label^label>>14)
}

const (
	visitsPerResponse = 64
	// maxContests caps the run of responses that settles a contest at 2^(1+6).
	maxContests = 6
)

func (t *Table) vote(responder, requester *entry, psn wire.PSN) {
	r := requester
	if r.claimant != responder {
		if r.claimant != nil {
			r.contests++
		}
		r.claimant, r.votes = responder, 0
	}
	if r.votes == 0 || r.voted != psn {
		r.votes, r.voted = r.votes+1, psn
	}
	needed := 2
	if t.options.Complete {
		needed = 1
	}
	if r.votes >= needed<<min(r.contests, maxContests) {
		join(responder, r)
		r.acknowledge(psn)
	}
}

func join(a, b *entry) {
	a.unpair()
	b.unpair()
	a.peer, b.peer = b, a
}

func (e *entry) unpair() {
	for _, side := range [...]*entry{e, e.peer} {
		if side != nil {
			side.peer, side.announced, side.claimant, side.votes = nil, false, nil, 0
		}
	}
}

func (t *Table) renew(e *entry) {
	t.epoch = max(t.epoch+1, 1)
	e.epoch, e.contests = t.epoch, 0
}
