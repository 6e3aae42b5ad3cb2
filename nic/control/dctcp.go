package control

import (
	"cmp"

	"rocelab/dataplane/units"
)

// DCTCP is the settings of Alizadeh et al.'s controller (SIGCOMM 2010), in the form that the HPCC authors
// gave it for RDMA: it keeps a rate, and a window in proportion. A zero setting is worked out from the path.
type DCTCP struct {
	G           float64
	AI, MinRate units.Rate
	// Window is that at line rate.
	Window units.Bytes
}

// New is a control.Factory.
func (c DCTCP) New(p Path) Controller {
	c.MinRate, c.Window = cmp.Or(c.MinRate, p.Line/100), cmp.Or(c.Window, p.Line.BytesIn(p.RoundTrip))
	return &dctcp{config: c, line: p.Line, rate: p.Line, alpha: 1}
}

type dctcp struct {
	Base
	config     DCTCP
	line, rate units.Rate
	alpha      float64

	round           Round
	marked, packets int64 // of this round
	// recovered is the packet that must be acknowledged before another cut.
	recovered int64
}

func (d *dctcp) OnAck(_ units.Time, a Ack) {
	if a.Marked {
		d.marked += a.Packets
	}
	ended := d.round.Ends(a)
	if ended {
		if g := d.config.G; d.packets > 0 {
			d.alpha = float64((1-g)*d.alpha) + float64(g*min(float64(d.marked)/float64(d.packets), 1))
		}
		d.marked, d.packets = 0, a.Next-a.Acked+1
	}
	switch {
	case a.Acked <= d.recovered:
	case a.Marked:
		d.rate, d.recovered = min(max(units.Rate(float64(d.rate)*(1-d.alpha/2)), d.config.MinRate), d.line), a.Next
	case ended:
		d.rate = min(d.rate+d.config.AI, d.line)
	}
}

func (d *dctcp) Rate(units.Time) units.Rate { return d.rate }

func (d *dctcp) Window() units.Bytes {
	return max(units.Bytes(float64(d.config.Window)*float64(d.rate)/float64(d.line)), 1)
}
