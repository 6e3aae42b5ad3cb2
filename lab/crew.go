package lab

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// crew runs the shards of a fabric: the first on the caller's goroutine, and each other on one of its own.
type crew struct {
	turn    func(shard int)
	hands   []gate // opened to start a step
	done    gate
	working atomic.Int32
	ended   sync.WaitGroup
}

func newCrew(shards int) *crew {
	c := &crew{hands: make([]gate, shards-1), done: newGate()}
	for i := range c.hands {
		c.hands[i] = newGate()
		c.ended.Go(func() {
			for c.hands[i].pass() {
				if c.turn(i + 1); c.working.Add(-1) == 0 {
					c.done.open()
				}
			}
		})
	}
	return c
}

// each calls turn for every shard at once, and waits for them all. There must be two or more.
func (c *crew) each(turn func(shard int)) {
	c.turn = turn
	c.working.Store(int32(len(c.hands)))
	for _, hand := range c.hands {
		hand.open()
	}
	turn(0)
	c.done.pass()
}

func (c *crew) dismiss() {
	for _, hand := range c.hands {
		close(hand)
	}
	c.ended.Wait()
}

// gate lets one goroutine through each time that it is opened.
type gate chan struct{}

func newGate() gate { return make(gate, 1) }

func (g gate) open() { g <- struct{}{} }

// pass waits, and reports false if the gate is closed for good. It stays awake
// at first, since waking a core that sleeps takes longer than many steps do.
func (g gate) pass() bool {
	const awake = 300 * time.Microsecond
	for began := time.Now(); len(g) == 0 && time.Since(began) < awake; {
		runtime.Gosched()
	}
	_, ok := <-g
	return ok
}
