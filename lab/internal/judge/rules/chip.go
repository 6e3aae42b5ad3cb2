package rules

import (
	"fmt"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/internal/judge/catalog"
	"rocelab/lab/scenario"
)

// chipMemory finds a switch that is given more than its chip has. The model reserves headroom
// beside the pool, however much it is, and so would lose nothing where the real switch must.
func (c *checker) chipMemory() {
	headroom, entered := map[scenario.NodeID]units.Bytes{}, map[group]bool{}
	var ports []scenario.PortID
	for _, t := range c.Entries {
		g := group{t.In, c.Priority(t)}
		if c.Switch(t.In).Chip == "" || entered[g] || !c.Lossless(t.In).Has(g.prio) {
			continue
		}
		if entered[g] = true; len(ports) == 0 || ports[len(ports)-1] != t.In {
			ports = append(ports, t.In)
		}
		headroom[t.In.Node] += c.Headroom(t).Has
	}
	for _, id := range ports {
		sw, room := c.Switch(id), headroom[id.Node]
		if sw.SharedHeadroom > 0 {
			room = min(room, sw.SharedHeadroom)
		}
		// Switches on one chip differ a little in what their system hands out.
		memory := sw.ChipMemory()
		if sw.Buffer+room <= memory+memory/20 {
			continue
		}
		c.report(warning(catalog.BeyondChip, sw.Chip), id, float64(sw.Buffer+room), func(at where) (string, string) {
			pool := min(sw.Buffer, memory-min(room, memory/2))
			return fmt.Sprintf("%s has a pool of %s and %s of headroom, but a %s has about %s in all. A real one would lose frames that this one keeps.",
					c.Nodes[id.Node].Name, sw.Buffer.Approx(), room.Approx(), sw.Chip, memory.Approx()),
				advice.Fix("see what the chip's memory can do", c.set(at.ports, advice.To("buffer", pool), advice.To("shared_headroom", memory-pool)))
		})
	}
}
