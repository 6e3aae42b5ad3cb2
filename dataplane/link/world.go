package link

import (
	"hash/fnv"
	"math/rand/v2"

	"rocelab/dataplane/units"
)

// World is what the devices of one fabric share.
type World struct {
	Clock *Clock
	Pool  *Pool
	seed  uint64
}

// NewWorld returns a world at time zero. capacity, the sum of all ports' rates, is not needed.
func NewWorld(capacity units.Rate, seed uint64) *World {
	c := newCalendar()
	w := &World{Pool: new(Pool), seed: seed}
	w.addClock(c, &c.timers)
	return w
}

// Device returns the world as one more device sees it: the timers and ports
// made from it belong to that device. A world holds up to two million ports.
// warm may be nil.
func (w *World) Device(warm Warmer) *World {
	c := w.Clock.calendar
	d := &World{Pool: w.Pool, seed: w.seed}
	d.addClock(c, &c.common.timers)
	d.Clock.device.warm = warm
	return d
}

func (w *World) addClock(c *calendar, timers *timerHeap) {
	w.Clock = &Clock{c, &device{world: w, agenda: c.common, timers: timers}}
	c.devices = append(c.devices, w.Clock)
}

// Source is the random source of a name under the world's seed.
func (w *World) Source(name string) rand.PCG { return Source(w.seed, name) }

// Source is the random source of a name under a seed. Sources do not depend on
// one another, so adding a port or a flow leaves the others' draws as they were.
func Source(seed uint64, name string) rand.PCG {
	h := fnv.New64a()
	h.Write([]byte(name))
	return *rand.NewPCG(Mix(seed), Mix(h.Sum64()))
}

// Mix is the finalizer of SplitMix64: every bit of x changes half of the result.
func Mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
