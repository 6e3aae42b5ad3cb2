package rules

import (
	"fmt"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/internal/judge/catalog"
	"rocelab/lab/scenario"
)

// windows finds queue pairs that may have too little in flight for even an equal share of their path.
func (c *checker) windows() {
	var qps map[scenario.PortID]float64
	for i := range c.Connections {
		con := &c.Connections[i]
		bounds := c.boundsOf(con)
		if len(bounds) == 0 {
			continue
		}
		if qps == nil {
			qps = map[scenario.PortID]float64{}
			for _, t := range c.Turns {
				if t.Class.RoCE {
					qps[t.Out] += t.Portions
				}
			}
		}
		share, path := c.Offer(con), con.QPs[0].Path
		for _, id := range path {
			share = min(share, units.Rate(float64(c.Port(id).Link.Rate)/max(qps[id], 1)))
		}
		trip, from := c.RoundTrip(path), scenario.PortID{Node: con.From}
		need := share.BytesIn(trip)
		for _, b := range bounds {
			// Headers take a tenth of the share.
			if held := b.count * b.unit; 10*held < 9*need && (con.Size == 0 || con.Share(0) > held) {
				c.report(warning(catalog.WindowTooSmall, b.key), from, float64(need)/float64(held), func(at where) (string, string) {
					return fmt.Sprintf("%s lets a queue pair of %s have %s in flight. Over a round trip of %s that is %s, where its share of the path is %s.%s",
							b.key, c.name(from), held.Approx(), trip.Approx(), held.Per(trip).Approx(), share.Approx(), at.worstOf(c.name(from))),
						advice.Fix("allow more in flight", c.raise(b, con, 2*need))
				})
			}
		}
	}
}

// bound is a key that holds a queue pair to count times unit of payload in flight.
type bound struct {
	key         string
	count, unit units.Bytes
}

const recoveryWindow, window, outstanding = "recovery_window", "window", "outstanding"

func (c *checker) boundsOf(con *plan.Connection) (bounds []bound) {
	requester := con.From
	if con.Flow.Op == scenario.UDP || c.IsReal(con.From) || c.IsReal(con.To) {
		return nil
	} else if con.Flow.Op == scenario.Read {
		requester = con.To
	}
	nic := c.NIC(requester)
	if nic.Window > 0 {
		bounds = append(bounds, bound{window, max(nic.Window, con.MTU), 1})
	}
	if nic.Recovery == "selective" && con.Flow.Op != scenario.Read {
		bounds = append(bounds, bound{recoveryWindow, units.Bytes(nic.RecoveryWindow), min(con.MTU, con.Flow.Message)})
	}
	if con.Flow.Outstanding > 0 {
		bounds = append(bounds, bound{outstanding, units.Bytes(con.Flow.Outstanding), con.Flow.Message})
	}
	return bounds
}

// raise sets a NIC's key on every host, as a receiver must keep track of as much as its sender.
func (c *checker) raise(b bound, con *plan.Connection, need units.Bytes) string {
	const most = 1 << 16
	count := int(min(need/b.unit+2, most))
	hosts := c.Hosts(func(*scenario.NIC) bool { return true })
	switch b.key {
	case outstanding:
		return advice.Set(advice.To("flows."+advice.Step(con.Flow.Name)+".outstanding", count))
	case window:
		return advice.NIC(c.Scenario, hosts, advice.To(window, advice.Up(need)))
	}
	return advice.NIC(c.Scenario, hosts, advice.To(recoveryWindow, count))
}
