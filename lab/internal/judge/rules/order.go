package rules

import (
	"fmt"

	"rocelab/dataplane"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/internal/judge/catalog"
	"rocelab/lab/scenario"
)

// order finds RoCE that a switch spreads packet by packet, on its way to a NIC that needs it in order.
func (c *checker) order() {
	for i := range c.Connections {
		con := &c.Connections[i]
		if con.Flow.Op == scenario.UDP || !con.QPs[0].Spread || c.NIC(con.To).Reorder && con.Flow.Op != scenario.Read {
			continue
		}
		for _, id := range con.QPs[0].Path {
			if how := c.Balance(id.Node); how == dataplane.Spray || how == dataplane.Adaptive {
				c.outOfOrder(con.To, id.Node, con.Flow.Op == scenario.Read)
				break
			}
		}
	}
	if !c.Open {
		return
	}
	for _, t := range c.Turns {
		if how := c.Balance(t.Out.Node); (how == dataplane.Spray || how == dataplane.Adaptive) && t.Class.RoCE && !c.NIC(t.To).Reorder {
			c.outOfOrder(t.To, t.Out.Node, false)
		}
	}
}

func (c *checker) outOfOrder(host, sw scenario.NodeID, read bool) {
	c.report(failure(catalog.ReorderOff, fmt.Sprint(read)), scenario.PortID{Node: host}, 0, func(at where) (string, string) {
		message := fmt.Sprintf("%s picks a path for each packet (balance: %s), so data reaches %s out of order. ", c.Nodes[sw].Name, c.Balance(sw), at)
		if read {
			return message + "The responses of a READ are never placed out of order, so each early one has the READ asked for again.", "use WRITEs, or balance by flowlet"
		}
		return message + "Without nic.reorder each early packet is taken for a loss, and draws a NAK and repeats.",
			advice.Fix("have the NICs place such packets, if yours can, or else balance by flowlet", advice.NIC(c.Scenario, at.ports, advice.To("reorder", true)))
	})
}
