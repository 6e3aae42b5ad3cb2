package control_test

import (
	"testing"

	"rocelab/dataplane/units"
	"rocelab/lab"
	"rocelab/lab/scenario"
	"rocelab/nic/control"
)

// stopAndWait has no rate at all between a packet and its ACK.
type stopAndWait struct {
	control.Base
	line, rate units.Rate
}

func (c *stopAndWait) OnSent(units.Time, units.Bytes) { c.rate = 0 }
func (c *stopAndWait) OnAck(units.Time, control.Ack)  { c.rate = c.line }
func (c *stopAndWait) Rate(units.Time) units.Rate     { return c.rate }

func init() {
	control.Register("stop-and-wait", func(p control.Path) control.Controller { return &stopAndWait{line: p.Line, rate: p.Line} })
}

// A round trip is four cables of 1 us, and a little more.
func TestARiseFromZeroTakesEffectAtOnce(t *testing.T) {
	layer, err := scenario.Parse("test", []byte("{duration: 1ms, topology.star: 2, nic: {controller: stop-and-wait, mtu: 1024}, flows: [{from: h1, to: h2, size: 100KiB}]}"))
	if err != nil {
		t.Fatal(err)
	}
	s, err := scenario.Resolve(layer)
	if err != nil {
		t.Fatal(err)
	}
	r, err := lab.Run(t.Context(), s, lab.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if f := r.Flows[0]; f.FCT == nil || f.FCT.Time() < 400*units.Microsecond || f.FCT.Time() > 450*units.Microsecond {
		t.Errorf("100 packets should take 100 round trips: %+v", f)
	}
}
