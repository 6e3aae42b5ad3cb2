package fabric

import (
	"rocelab/dataplane/units"
	"rocelab/lab/internal/engine/collective"
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/scenario"
)

// job is a collective as it runs.
type job struct {
	*plan.Job
	traffic *traffic
	edges   []edge
	rounds  int
	// copying counts the local edges that have more to do, and open is set until the run need not wait for them.
	copying       int
	started, open bool
}

// edge is a collective.Edge as it runs. Its two ends may be in different shards, so each keeps to its own fields.
// What an edge waits for ends in the server where it begins.
type edge struct {
	*collective.Edge
	job *job
	// transfer carries it, or else nvlink.
	transfer *transfer
	nvlink   *nvlink
	// feeds holds the edges that wait for it.
	feeds []feed

	// The sender's: the rounds that have begun, and the steps sent and cleared to send.
	begun, posted, cleared int
	// The receiver's: the rounds that have begun, and the steps that have arrived and been cleared.
	expected, arrived, granted int
	// A local edge has the steps that NVLink has taken, and the time at which each round was over.
	copied int
	ends   []units.Time
	// throttled is how long DCQCN has held back the queue pairs of its transfer.
	throttled spells
}

type feed struct {
	to   *edge
	lead int
}

func (t *traffic) addJob(planned *plan.Job, nvlinks map[scenario.NodeID]*nvlink) {
	j := &job{Job: planned, traffic: t, edges: make([]edge, len(planned.Edges)), rounds: t.transfers[planned.First].Rounds}
	transfers := t.transfers[planned.First:]
	for i := range j.edges {
		e := &j.edges[i]
		e.Edge, e.job = &j.Edges[i], j
		for _, w := range e.Waits {
			j.edges[w.Edge].feeds = append(j.edges[w.Edge].feeds, feed{e, w.Lead})
		}
		if !e.Local {
			e.transfer, transfers = &transfers[0], transfers[1:]
			e.transfer.edge = e
			continue
		}
		if nvlinks[e.From] == nil {
			nvlinks[e.From] = newNVLink(t.fabric.nodes[e.From].clock(), t.fabric.Plan.Servers.NVLink)
		}
		e.nvlink = nvlinks[e.From]
		j.copying++
	}
	if j.open = j.copying > 0; j.open {
		t.open++
	}
	t.jobs = append(t.jobs, j)
}

// start sets the times of the rounds, for all but the senders of transfers, which have their own.
func (j *job) start() {
	if j.started {
		return
	}
	j.started = true
	p := j.traffic.fabric.Plan
	flow := &p.Flows[j.Entry]
	for i := range j.edges {
		e, clock := &j.edges[i], j.traffic.fabric.nodes[j.Edges[i].To].clock()
		var expect func(now units.Time)
		expect = func(now units.Time) {
			if e.expected++; e.expected < j.rounds && !e.over() {
				clock.At(now+flow.Every, expect)
			}
			if e.Local {
				e.begun++
			}
			e.clear(now)
		}
		if e.Window > 0 {
			clock.At(flow.Start, expect)
		}
	}
}

func (e *edge) over() bool { return e.Local && !e.job.open || !e.Local && e.transfer.over }

// advance sends every step whose round has begun, whose inputs have arrived, and which the receiver has cleared.
func (e *edge) advance(now units.Time) {
	allowed := e.begun * e.Steps
	for _, w := range e.Waits {
		allowed = min(allowed, e.job.edges[w.Edge].arrived+w.Lead)
	}
	if e.Window > 0 {
		allowed = min(allowed, e.cleared)
	}
	if e.posted >= allowed || e.over() {
		return
	}
	for ; e.posted < allowed; e.posted++ {
		if e.Local {
			e.nvlink.post(now, e)
		} else {
			e.transfer.postStep(now, e.posted)
		}
	}
	for _, w := range e.Waits {
		e.job.edges[w.Edge].clear(now)
	}
}

// arrive takes the count of the steps that have arrived whole.
func (e *edge) arrive(now units.Time, steps int) {
	e.arrived = steps
	for _, f := range e.feeds {
		f.to.advance(now)
	}
	e.clear(now)
}

// clear lets the sender fill the room of the steps that have been passed on.
func (e *edge) clear(now units.Time) {
	if e.Window == 0 || e.over() {
		return
	}
	passed := e.arrived
	for _, f := range e.feeds {
		if f.to.posted < e.expected*f.to.Steps {
			passed = min(passed, max(f.to.posted-f.lead, 0))
		}
	}
	for limit := min(passed+e.Window, e.expected*e.Steps); e.granted < limit; {
		if e.granted++; e.Local {
			e.onCleared(now)
		} else {
			e.transfer.qps[0].receiver.Post(now, clearToSend)
		}
	}
}

// clearToSend is the size of the WRITE by which NCCL's receiver names a free buffer.
const clearToSend = 64

func (e *edge) onCleared(now units.Time) {
	e.cleared++
	e.advance(now)
}

// onCopied takes a step of a local edge.
func (e *edge) onCopied(now units.Time) {
	if e.arrive(now, e.arrived+1); e.arrived%e.Steps != 0 {
		return
	}
	if e.ends = append(e.ends, now); len(e.ends) == e.job.rounds {
		n := e.job.traffic.tell(now, e.nvlink.clock)
		n.copied = append(n.copied, e.job)
	}
}

// end stops waiting for the local edges, which are over or can never be.
func (j *job) end() {
	if j.open {
		j.open = false
		j.traffic.closeOne()
	}
}
