package nic

import "rocelab/dataplane/units"

// timeout is the time in force. An adaptive one doubles with each expiry, and halves with each ACK.
func (r *requester) timeout() units.Time {
	c := &r.qp.nic.config
	if c.AdaptiveTimeout == 0 {
		return c.Timeout
	}
	return min(c.AdaptiveTimeout<<r.doublings, c.Timeout)
}

func (r *requester) restartTimer(now units.Time) {
	r.deadline = now + r.timeout()
	r.timer.SetBy(r.deadline)
}

// awaitsAck is false while a slow queue pair has asked for no ACK since the last. A timeout as short as the
// adaptive one would otherwise expire between its packets.
func (r *requester) awaitsAck() bool {
	return r.asked > r.acked || r.qp.nic.config.AdaptiveTimeout == 0 || r.qp.terms.op == Read
}

func (r *requester) expire(now units.Time) {
	n := r.qp.nic
	switch {
	case r.acked == r.highest || !r.awaitsAck():
		return
	case now < r.deadline:
		r.timer.Set(r.deadline)
		return
	case r.timeout() < n.config.Timeout:
		n.counters.AdaptiveTimeouts++
		r.doublings++
	default:
		r.retries++
	}
	n.counters.Timeouts++
	r.qp.out.timeouts++
	r.lost(now)
	if r.board == nil || r.board.reported <= r.acked {
		r.goBack(now, r.acked)
	} else if r.retry(now) {
		r.board.giveUp(r.acked, r.highest)
		r.qp.out.pacer.wake(now)
	}
}
