package lockstep

import (
	"fmt"
	"time"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/lab/internal/host/netdev"
)

// patience is how long a frame may stay in the kernel before the run is given up.
var patience = 5 * time.Second

// cable is one direction of one link.
type cable struct {
	lab    *Lab
	tx, rx *netdev.Port
	to     *link.Port
	// blanks are the erased frames whose bytes have not come back, oldest first.
	blanks  link.FIFO
	waiting int
	listed  bool
	sent    uint64
	name    string
}

func (c *cable) Depart(_ units.Time, f *link.Frame) {
	if c.waiting == netdev.LockstepFrames {
		c.cross()
	}
	if !c.tx.Send(f.Bytes(c.lab.scratch[:])) {
		c.lab.spoil(fmt.Errorf("the socket of %s took no more frames", c.name))
	}
	f.Erase()
	c.blanks.Push(f)
	c.waiting++
	c.sent++
	if !c.listed {
		c.listed, c.lab.dirty = true, append(c.lab.dirty, c)
	}
}

func (c *cable) Arrive(now units.Time, f *link.Frame) {
	if c.blanks.Head() == f {
		c.cross()
	}
	if c.lab.failure == nil {
		c.to.Receive(now, f)
	}
}

// cross sends what is queued, and fills each blank with the frame that comes out.
func (c *cable) cross() {
	if c.waiting == 0 || c.lab.failure != nil {
		return
	}
	c.lab.batches++
	if err := c.tx.Flush(); err != nil {
		c.lab.spoil(fmt.Errorf("sending on %s: %w", c.name, err))
		return
	}
	for ; c.waiting > 0; c.waiting-- {
		bytes := c.rx.Receive()
		if bytes == nil {
			bytes = c.await()
		}
		if bytes == nil {
			c.lab.missing = uint64(c.waiting)
			c.lab.spoil(fmt.Errorf("the host lost a frame on %s: it had not come out after %v; run again, or use --backend sim", c.name, patience))
			return
		}
		if err := c.blanks.Pop().Load(bytes); err != nil {
			c.lab.spoil(fmt.Errorf("the host damaged a frame on %s: %w", c.name, err))
			return
		}
	}
}

// await counts short waits rather than reading the clock, so that a process
// that was suspended does not blame the kernel.
func (c *cable) await() []byte {
	const step = 10 * time.Millisecond
	for range patience / step {
		c.rx.Wait(step)
		if bytes := c.rx.Receive(); bytes != nil {
			return bytes
		}
	}
	return nil
}
