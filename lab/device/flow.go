package device

import (
	"cmp"
	"math/rand/v2"
	"net/netip"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/host/perftest"
	"rocelab/lab/result"
	"rocelab/lab/watch"
	"rocelab/nic"
)

// maxQPs bounds the queue pairs that are open at once.
const maxQPs = 1 << 14

// flow is a queue pair and what is reported of it. It belongs to the loop.
type flow struct {
	nic *NIC
	// qp is nil once it has ended.
	qp  *nic.QP
	key perftest.Key
	row watch.QP
	// last is when data last arrived, or zero.
	last result.Nanos
}

func (n *NIC) newFlow(local netip.Addr) *flow {
	f := &flow{nic: n, qp: n.model.NewQP()}
	n.made++
	// No memory stands behind the key, so any address will do.
	f.key = perftest.Key{GID: wire.AddrFrom(local), QP: f.qp.Number(), PSN: rand.N[wire.PSN](1 << 24), RKey: 1, Address: 1 << 32}
	return f
}

// connect joins the flow to its peer. The caller has set c's path, sizes and callbacks.
func (f *flow) connect(now units.Time, theirs perftest.Key, c nic.QPConfig) {
	// RoCEv2 takes its source ports from the dynamic range.
	c.Path.SrcPort = 0xc000 | uint16(f.key.QP)
	c.Remote, c.SendPSN, c.ReceivePSN, c.Address, c.RKey = theirs.QP, f.key.PSN, theirs.PSN, theirs.Address, theirs.RKey
	f.qp.Connect(c)
	f.row = watch.QP{
		Number: f.key.QP, Peer: theirs.GID.String(), Remote: theirs.QP, State: watch.Running,
		Sends: f.nic.options.Send != nil, MTU: c.MTU, Began: f.wall(now),
	}
	f.nic.flows = append(f.nic.flows, f)
}

func (f *flow) wall(now units.Time) result.Nanos { return result.Nanos(f.nic.loop.Elapsed(now)) }

// heard keeps a receiver's span to its data, so that goodput leaves out the
// time that a client spends before it, and the time taken to miss one that died.
func (f *flow) heard(now units.Time, _ units.Bytes) {
	at := f.wall(now)
	if f.last == 0 {
		f.row.Began = at
	}
	f.last = at
}

func (f *flow) read(now units.Time) watch.QP {
	row := f.row
	if f.qp == nil {
		return row
	}
	c := f.qp.Counters()
	row.Bytes, row.Marked, row.Retransmits, row.Timeouts = c.Delivered, c.Marked, c.Retransmits, c.Timeouts
	if row.Sends {
		row.Bytes, row.Rate = f.qp.Acknowledged(), new(f.qp.Reaction(now).Rate)
	}
	return row
}

// end records how the flow ended, if it has not yet, and closes its queue pair.
func (f *flow) end(now units.Time, state watch.QPState) {
	if f.qp == nil {
		return
	}
	f.row = f.read(now)
	f.row.State, f.row.Ended = state, new(cmp.Or(f.last, f.wall(now)))
	f.qp.Close()
	f.qp = nil
}

// forgetEnded keeps the rows of only the last queue pairs that have ended.
func (n *NIC) forgetEnded() {
	const keep = 1024
	spare := len(n.flows) - n.running() - keep
	n.flows = slices.DeleteFunc(n.flows, func(f *flow) bool {
		if f.qp != nil {
			return false
		}
		spare--
		return spare >= 0
	})
}

func (n *NIC) running() (count int) {
	for _, f := range n.flows {
		if f.qp != nil {
			count++
		}
	}
	return count
}
