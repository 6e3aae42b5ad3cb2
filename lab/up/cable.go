package up

import (
	"sync"
	"time"

	"rocelab/lab/internal/host/live"
	"rocelab/lab/internal/host/netdev"
)

// cable is our port towards a real host. It also knows what the port cannot:
// that the far end has left its namespace.
type cable struct {
	live.Device
	name string
	// far is nil unless the host is a namespace.
	far *netdev.JoinedHost

	mu   sync.Mutex
	last netdev.Stats
	// lastLoss is when a frame was last found to have been lost for want of a link.
	lastLoss time.Time
	// ended makes last the final reading.
	ended bool
}

// Name is the interface as the user knows it.
func (c *cable) Name() string { return c.name }

// Stats implements live.Device.
func (c *cable) Stats() (netdev.Stats, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended {
		return c.last, nil
	}
	stats, err := c.Device.Stats()
	if err != nil {
		return stats, err
	}
	// To move an interface takes it down.
	link := &stats.Link
	link.Gone = link.Gone || c.last.Link.Gone || c.far != nil && (!link.Up || link.Downs != c.last.Link.Downs) && c.far.Left()
	if lost := &stats.Lost; link.Gone {
		// A deleted interface takes its last counts along.
		lost.TxDown, lost.TxUnconfirmed = lost.TxDown+lost.TxUnconfirmed, 0
	}
	if stats.Lost.TxDown > c.last.Lost.TxDown {
		c.lastLoss = time.Now()
	}
	c.last = stats
	return stats, nil
}

// end keeps out of the result what a command does to the link once the lab has stopped.
func (c *cable) end() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ended = true
}
