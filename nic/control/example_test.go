package control_test

import (
	"context"
	"fmt"
	"log"

	"rocelab/dataplane/units"
	"rocelab/lab"
	"rocelab/lab/scenario"
	"rocelab/nic/control"
)

// aimd adds to its rate in each round trip, or halves it after a mark.
type aimd struct {
	control.Base
	line, rate units.Rate
	round      control.Round
	marked     bool
}

func (c *aimd) OnAck(_ units.Time, ack control.Ack) {
	if c.marked = c.marked || ack.Marked; !c.round.Ends(ack) {
		return
	}
	if c.marked {
		c.rate, c.marked = c.rate/2, false
	} else {
		c.rate = min(c.rate+c.line/500, c.line)
	}
}

func (c *aimd) Rate(units.Time) units.Rate { return c.rate }
func (c *aimd) Window() units.Bytes        { return 200 * units.KB }

func init() {
	control.Register("aimd", func(p control.Path) control.Controller { return &aimd{line: p.Line, rate: p.Line} })
}

// The second run goes over AF_XDP where the host allows that, and gives the same result.
func Example() {
	incast, _ := scenario.Builtin("incast")
	ours, _ := scenario.Parse("ours", []byte("{nic.controller: aimd, duration: 6ms, warmup: 3ms}"))
	s, _ := scenario.Resolve(incast, ours)
	backends := []lab.Backend{lab.Sim, lab.XDP}
	if lab.CheckXDP() != nil {
		backends[1] = lab.Sim
	}
	for _, backend := range backends {
		r, err := lab.Run(context.Background(), s, lab.Options{Backend: backend})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(r.Verdict, r.Steady.QueueMean.Approx())
	}
	// Output:
	// healthy 41.1 KB
	// healthy 41.1 KB
}
