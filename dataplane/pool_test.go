package dataplane_test

import (
	"testing"

	"rocelab/dataplane"
	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

// press sends from one port until it has been paused for a while, and returns what it holds under its line.
func (r *rig) press(from, to int) units.Bytes {
	r.send(from, 700, data(from, to, 4))
	r.wait(100 * us)
	return r.sw.Ports()[to].Waiting(lossless)[from] - r.sw.Ports()[from].Queue(lossless).HeadroomPeak
}

func TestPartitionsAndReserves(t *testing.T) {
	c := defaults()
	c.PFC.PauseAt = dataplane.Limit{Alpha: 1, Reserved: 10 * size}
	r := newRig(6, dataplane.Config{Buffer: 1600 * size, Partitions: 2}, c)
	for round := range 2 { // the second finds every byte given back
		r.hold(5, lossless)
		for _, want := range []struct {
			port   int
			frames units.Bytes
		}{{0, 410}, {2, 210}, {3, 410}, {1, 110}} {
			if got := r.press(want.port, 5); got < (want.frames-1)*size || got > want.frames*size || !r.sw.Ports()[want.port].Holding().Has(lossless) {
				t.Errorf("round %d: port %d holds %v, want a pause at %d frames", round, want.port, got, want.frames)
			}
		}
		if round == 0 {
			// What is held moves from the reserves to the pool, and must leave from there.
			none := c
			none.PFC.PauseAt.Reserved = 0
			for _, p := range r.sw.Ports() {
				p.Configure(r.now(), &none)
			}
		}
		r.release(5, lossless)
		r.wait(1000 * us)
		for _, p := range r.sw.Ports() {
			p.Configure(r.now(), &c)
		}
	}
	if got := len(r.testers[5].received); got != 8*700 {
		t.Errorf("%d frames arrived", got)
	}
}

func TestAReserveIsThereWhenThePoolIsFull(t *testing.T) {
	c := defaults()
	c.PFC.PauseAt = dataplane.Limit{Bytes: units.MB, Reserved: 5 * size}
	r := newRig(3, dataplane.Config{Buffer: 100 * size}, c)
	r.hold(2, lossless)
	if first, second := r.press(0, 2), r.press(1, 2); first != 105*size || second != 5*size {
		t.Errorf("the ports hold %v and %v", first, second)
	}
}

func TestSharedHeadroomRunsOutByPartition(t *testing.T) {
	c := defaults()
	c.PFC.PauseAt.Bytes = 10 * size
	r := newRig(6, dataplane.Config{Partitions: 2, SharedHeadroom: 80 * size}, c)
	for round := range uint64(2) {
		r.hold(5, lossless)
		for _, port := range []int{0, 1, 3} {
			r.press(port, 5)
		}
		first, second := r.sw.Ports()[0].Queue(lossless), r.sw.Ports()[1].Queue(lossless)
		if first.HeadroomPeak+second.HeadroomPeak < 40*size || second.SharedHeadroomDrops <= round || second.SharedHeadroomDrops != r.drops(1, link.OverHeadroom) {
			t.Errorf("round %d: %+v and %+v", round, first, second)
		}
		if lost := r.drops(3, link.OverHeadroom); lost > 0 {
			t.Errorf("round %d: the other partition lost %d", round, lost)
		}
		r.release(5, lossless)
		r.wait(1000 * us)
	}
}

func TestEachPartitionLimitsItsPartOfALossyQueue(t *testing.T) {
	c := defaults()
	r := newRig(4, dataplane.Config{Buffer: 800 * size, Partitions: 2}, c)
	lossy := c
	lossy.PFC.Priorities = 0
	r.hold(3, lossless)
	for i, from := range []int{0, 2} {
		r.sw.Ports()[from].Configure(r.now(), &lossy)
		r.press(from, 3)
		if got, want := r.sw.Ports()[3].Depth(), units.Bytes(i+1)*200*size; got < want-2*size || got > want {
			t.Errorf("with %d partitions feeding it the queue holds %v, want %v", i+1, got, want)
		}
	}
}

// polled plays SONiC's scripts: each poll takes a whole interval off the time left, or starts it again.
func polled(poll, from, span units.Time) units.Time {
	left := span
	for at := poll; ; at += poll {
		if at-poll < from {
			continue
		} else if left <= poll {
			return at
		}
		left -= poll
	}
}

func TestAWatchdogPolls(t *testing.T) {
	for _, poll := range []units.Time{7 * us, 100 * us, 130 * us, 900 * us} {
		c := defaults()
		c.PFC.Watchdog = dataplane.Watchdog{Detect: 200 * us, Restore: 400 * us, Poll: poll}
		r := newRig(2, dataplane.Config{}, c)
		r.wait(33 * us)
		r.hold(1, lossless)
		r.wait(3000 * us)
		r.release(1, lossless)
		last := r.now() + delay
		r.wait(3000 * us)
		got := r.sw.Ports()[1].Queue(lossless)
		want := dataplane.WatchdogCounters{Detections: 1, Restorations: 1, FirstDetection: polled(poll, 34*us+1, 200*us), LastRestoration: polled(poll, last+1, 400*us)}
		if got.Watchdog != want || got.WatchdogHeldByResumes != 0 {
			t.Errorf("poll %v: %+v, want %+v", poll, got, want)
		}
	}
}

func TestResumesHoldAWatchdog(t *testing.T) {
	c := defaults()
	c.PFC.Watchdog = dataplane.Watchdog{Detect: 50 * us, Restore: 250 * us}
	r := newRig(2, dataplane.Config{}, c)
	for i := range 11 {
		r.testers[1].SendPause(r.now(), lossless.Set(), map[bool]wire.Quanta{true: 0xffff}[i == 0], false)
		r.wait(100 * us)
	}
	if got := r.sw.Ports()[1].Queue(lossless); got.Watchdog.Restorations != 0 || got.WatchdogHeldByResumes != 3 {
		t.Errorf("%+v, want it held by the last 3 of 10", got)
	}
}
