package link

import "rocelab/dataplane/units"

// DelayLine holds each frame until its time, and keeps their order.
type DelayLine struct {
	frames FIFO
	timer  Timer
	out    func(now units.Time, f *Frame)
}

// Init names the function that takes frames as they come out.
func (d *DelayLine) Init(c *Clock, out func(now units.Time, f *Frame)) {
	d.out = out
	d.timer.Init(c, d.release)
}

// Push holds f until due, and passes it on at once if that has come.
func (d *DelayLine) Push(now, due units.Time, f *Frame) {
	if d.frames.count == 0 {
		if due <= now {
			d.out(now, f)
			return
		}
		d.timer.Set(due)
	}
	f.at = due
	d.frames.Push(f)
}

func (d *DelayLine) release(now units.Time) {
	f := d.frames.Pop()
	if next := d.frames.Head(); next != nil {
		d.timer.Set(next.at)
	}
	d.out(now, f)
}
