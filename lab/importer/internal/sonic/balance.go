package sonic

import (
	"strings"

	"rocelab/dataplane"
	"rocelab/dataplane/units"
	"rocelab/lab/importer/internal/qos"
)

// balance reads adaptive routing and switching (ARS), whose table has had two names.
func (c *config) balance() {
	found := false
	for _, table := range []string{"ARS_OBJECT", "ARS_NEXTHOP_GROUP"} {
		for _, name := range c.db.Get(table).Names {
			e := c.db.Get(table).Get(name)
			if found {
				c.in.Warn(e.from, "not used: rocelab balances all routes alike, as the first ARS entry says")
				continue
			}
			found = true
			c.in.Warn(e.from, "rocelab balances every route so; which ports and next hops have this ARS entry, and how ARS grades them, is not modelled")
			gap := qos.Of(256*units.Microsecond, qos.Default(system))
			if idle := e.get("flowlet_idle_time"); idle.Said() {
				gap = c.in.Micros(idle)
			}
			switch mode := e.get("assign_mode").Or(qos.Of("per_flowlet_quality", e.from)); strings.ToLower(mode.V) {
			case "per_flowlet_quality":
				c.in.SetBalance(qos.Of(dataplane.Flowlet, mode.From), gap)
			case "per_packet_quality", "per_packet":
				c.in.SetBalance(qos.Of(dataplane.Adaptive, mode.From), gap)
			default:
				c.in.UnknownBalance(mode.From, "this assign_mode is neither per_flowlet_quality nor per_packet_quality")
			}
		}
	}
}
