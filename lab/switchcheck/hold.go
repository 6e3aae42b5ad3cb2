package switchcheck

import (
	"fmt"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/judge/trace"
)

// burst is frames of one size from one way in.
type burst struct {
	port    trace.Port
	payload units.Bytes
	frames  int
	// untilPaused ends it early once a pause has come.
	untilPaused bool
}

// full is a burst of full frames from the first way in.
func (r *rig) full(frames int) burst { return burst{payload: r.mtu, frames: frames} }

// grip starts a round with the egress paused, and reports whether the switch has taken the pause in.
func (r *rig) grip() bool {
	r.clear()
	r.sendPause(longestPause)
	taken := r.pass(r.out, 0, r.dscp)
	r.wait(r.lead, nil)
	// A resume that was left from the round before has come by now.
	r.pauses = [maxPorts]pauses{}
	return taken
}

// settle waits until the switch has queued what a way in has sent. A full buffer may drop the fence, which then costs the whole wait.
func (r *rig) settle(port trace.Port) {
	if r.fenceDSCP == nil {
		r.wait(r.quiet(), nil)
		return
	}
	r.sendFence(port, r.out, *r.fenceDSCP)
	r.wait(r.quiet()+30*r.tick, func() bool { return r.fenced })
}

// fill sends the bursts in turn, each after the one before has been queued.
func (r *rig) fill(load []burst) {
	// A switch in software has a receive ring, which must not overflow.
	const unfenced = 512
	for i, b := range load {
		for n := 0; n < b.frames && r.err == nil && !(b.untilPaused && r.pauses[b.port].seen); n++ {
			if r.shoot(b.port, b.payload, r.dscp); r.real() && len(r.shots)%unfenced == 0 {
				r.settle(b.port)
			}
		}
		if i == len(load)-1 || load[i+1].port != b.port {
			r.settle(b.port)
		}
	}
}

// drain waits for the round's frames, and reports whether those that are missing are known to be lost:
// they are once a later frame has come through the same queue.
func (r *rig) drain() bool {
	for tries := 0; tries < 8 && r.err == nil; tries++ {
		for before := -1; before != len(r.order); {
			if before = len(r.order); r.wait(r.quiet(), r.allArrived) {
				return true
			}
		}
		before := len(r.order)
		if r.pass(0, r.out, r.dscp) {
			return true
		} else if len(r.order) > before {
			tries = 0
		}
	}
	return false
}

// hold queues a load behind a pause, releases it and waits for it. The frames then met known depths.
// A round that went wrong is made again, and an obstacle says why none went right.
func (r *rig) hold(load ...burst) error {
	// A lapse is the host's, and over at once. A watchdog that has fired takes its time.
	const mostLapses, mostFaults, calm = 40, 6, 125 * units.Millisecond
	for lapses, faults := 0, 0; ; {
		ok := r.grip()
		began := r.Now()
		r.fill(load)
		r.sendPause(0)
		ok = r.drain() && ok
		lost := r.hostLost()
		leaked := len(r.order) > 0 && r.shots[r.order[0]].at < r.released
		var why obstacle
		switch {
		case r.err != nil:
			return r.err
		case lost:
			why = lostByHost
		case leaked && r.lapsed:
			why = r.cannotHold()
		case leaked && r.lead < r.longestLead:
			r.lead = min(2*r.lead+r.usualTransit, r.longestLead)
			continue
		case leaked || !ok || !r.shots[0].arrived:
			why = obstacle(fmt.Sprintf("the switch did not keep a queue of %d frames through a pause of %s, as when its watchdog acts; lengthen the watchdog's time, or raise nic.mtu to fill faster",
				len(r.shots), (r.released - began).Approx()))
		case !slices.IsSorted(r.order):
			why = "frames left the switch in another order than they came, so they shared no one queue"
		default:
			return nil
		}
		if lost || r.lapsed {
			lapses++
		} else {
			r.wait(min(calm<<faults, 8*calm), nil)
			faults++
		}
		if lapses == mostLapses || faults == mostFaults {
			return why
		}
	}
}

const lostByHost obstacle = "the host lost frames in every try; slow the switch's egress, or enlarge the receive ring with 'ethtool -G'"

func (r *rig) cannotHold() obstacle {
	return obstacle(fmt.Sprintf("a pause lasts %s at %s, and this host stalled for longer in every try; use a quieter host or a slower egress, and state link.rate if the port does not know it",
		longestPause.Time(r.rate).Approx(), r.rate.Approx()))
}

// hostLost reports whether the host has lost a frame since the last call.
func (r *rig) hostLost() bool {
	if r.err != nil {
		return false
	}
	before := r.hostDrops
	if lost, err := r.Lost(); err != nil {
		r.err = err
	} else {
		r.hostDrops = lost
	}
	return r.hostDrops > before
}

// kept is how many frames came through before the first that did not.
func (r *rig) kept() int {
	if i := slices.IndexFunc(r.shots, func(s shot) bool { return !s.arrived }); i >= 0 {
		return i
	}
	return len(r.shots)
}
