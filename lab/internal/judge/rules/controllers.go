package rules

import (
	"fmt"

	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/internal/judge/catalog"
	"rocelab/lab/internal/judge/survey"
	"rocelab/lab/scenario"
)

// qcn checks that a queue's messages can reach the senders which depend on them.
func (c *checker) qcn(q *survey.Queue) {
	for _, t := range q.Turns {
		for _, host := range t.Senders {
			if !t.Class.RoCE || !runsQCN(c.NIC(host)) {
				continue
			}
			switch upstream := c.Port(t.In).Peer; {
			case c.Switch(upstream) != nil:
				c.report(failure(catalog.QCNRouted, ""), q.Port, float64(q.Offered)/float64(q.Rate), func(at where) (string, string) {
					return fmt.Sprintf("QCN cannot hold the queue at %s. Its message goes to the source MAC of a frame, which behind a router is that of %s, and it is not IP, so it never reaches %s.%s",
							c.name(q.Port), c.Nodes[upstream.Node].Name, c.Nodes[host].Name, at.worstOf(c.name(q.Port))),
						advice.Fix("use ECN, whose marks cross routers", c.set(c.Hosts(runsQCN), advice.To("controller", "dcqcn")))
				})
			case !c.Switch(q.Port).QCN.Priorities.Has(q.Priority):
				c.report(failure(catalog.QCNOff, fmt.Sprint(q.Priority)), q.Port, 0, func(at where) (string, string) {
					return fmt.Sprintf("%s runs QCN, but priority %d has no congestion point at %s, so nothing slows it.", c.Nodes[host].Name, q.Priority, at),
						advice.Fix("give it one", c.set(at.ports, advice.To("qcn.priorities", "["+(c.Switch(q.Port).QCN.Priorities|q.Priority.Set()).String()+"]")))
				})
			}
		}
	}
}

func runsQCN(nic *scenario.NIC) bool { return nic.Controller == "qcn" }

// unsteered finds READs from a host whose controller lives on ACKs, since their responses get none.
func (c *checker) unsteered() {
	for i := range c.Connections {
		con := &c.Connections[i]
		if name := c.NIC(con.From).Controller; con.Flow.Op == scenario.Read && (name == "dctcp" || name == "timely") {
			c.report(warning(catalog.ReadUnsteered, con.Flow.Name), scenario.PortID{Node: con.From}, 0, func(at where) (string, string) {
				return fmt.Sprintf("Flow %s is READs, whose data is never acknowledged, so %s on %s hears nothing and does not slow it.", con.Flow.Name, name, at),
					advice.Fix("send it as WRITEs", advice.Set(advice.To("flows."+advice.Step(con.Flow.Name)+".op", "write")))
			})
		}
	}
}
