package rules

import (
	"fmt"
	"slices"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/internal/judge/catalog"
	"rocelab/lab/internal/judge/survey"
	"rocelab/lab/scenario"
)

// cnps checks that CNPs, which go back through the ports of each turn, do not wait for data.
func (c *checker) cnps() {
	type checked struct {
		port      scenario.PortID
		data, cnp wire.Priority
	}
	done := map[checked]bool{}
	for i := range c.Turns {
		t := &c.Turns[i]
		np := c.NIC(t.To).CNP
		if np == nil || !t.Class.RoCE || !slices.ContainsFunc(t.Senders, c.RunsDCQCN) {
			continue
		}
		class := survey.Class{DSCP: np.DSCP, PCP: np.PCP, Tagged: t.Class.Tagged}
		k := checked{t.In, c.Priority(t), class.Priority(c.QoS(t.Out))}
		qos := c.QoS(t.In)
		var how string
		switch {
		case done[k]:
			continue
		case k.cnp == k.data:
			how = "the same as the data's"
		case qos.Strict.Has(k.data) && !(qos.Strict.Has(k.cnp) && k.cnp > k.data):
			how = fmt.Sprintf("which is served after the data's strict priority %d", k.data)
		case !qos.Strict.Has(k.cnp) && qos.Weights[k.cnp] == 0:
			how = "which has no share of the link"
		default:
			continue
		}
		done[k] = true
		c.report(warning(catalog.CNPBehindData, fmt.Sprint(class, k.cnp, how)), t.In, 0, func(at where) (string, string) {
			return fmt.Sprintf("CNPs travel as %s in priority %d, %s, at %s. Data that flows their way delays them, and the senders hear of congestion late.",
				className(class, c.QoS(t.Out)), k.cnp, how, at), c.expressCNPs(t, class, k.data, at)
		})
	}
}

// expressCNPs moves CNPs to a strict priority above the data, or makes one.
func (c *checker) expressCNPs(t *survey.Turn, class survey.Class, data wire.Priority, at where) string {
	const words = "give CNPs a strict priority of their own"
	var hosts, switches []scenario.PortID
	for id := range c.Ports {
		if c.Switch(id) == nil {
			hosts = append(hosts, id)
		} else {
			switches = append(switches, id)
		}
	}
	qos, own := c.QoS(t.In), class.Priority(c.QoS(t.Out))
	var flags []string
	if own == data || qos.Strict.Has(data) && own < data {
		if own = 6; data >= 6 {
			own = 13 - data
		}
		if class.DSCP == t.Class.DSCP && !qos.TrustPCP {
			class.DSCP = wire.DSCP(8 * own)
			flags = append(flags, c.set(hosts, advice.To("cnp.dscp", class.DSCP)))
		}
		if class.Tagged && class.PCP == t.Class.PCP && qos.TrustPCP {
			class.PCP = own
			flags = append(flags, c.set(hosts, advice.To("cnp.pcp", class.PCP)))
		}
		if class.Priority(c.QoS(t.Out)) != own {
			flags = append(flags, c.set(switches, classify(class, c.QoS(t.Out), own)...))
		}
	}
	if !qos.Strict.Has(own) {
		flags = append(flags, c.set(at.ports, ets(qos.Strict|own.Set(), qos.Weights)))
	}
	return advice.Fix(words, flags...)
}

// ets writes the whole table, since a layer replaces it whole.
func ets(strict wire.PrioritySet, weights [wire.Priorities]units.Probability) advice.Setting {
	var entries []string
	for prio := range wire.Priority(wire.Priorities) {
		if strict.Has(prio) {
			entries = append(entries, fmt.Sprintf("%d: strict", prio))
		} else if percent := int(100*weights[prio] + 1e-6); percent > 0 {
			entries = append(entries, fmt.Sprintf("%d: %d%%", prio, percent))
		}
	}
	return advice.To("ets", "{"+strings.Join(entries, ", ")+"}")
}

// scheduling finds the queues that ETS may never serve.
func (c *checker) scheduling() {
	for queues := c.Queues; len(queues) > 0; {
		n := 1
		for n < len(queues) && queues[n].Port == queues[0].Port {
			n++
		}
		for _, q := range queues[:n] {
			c.starved(q, queues[:n])
		}
		queues = queues[n:]
	}
}

func (c *checker) starved(q *survey.Queue, port []*survey.Queue) {
	qos := c.QoS(q.Port)
	strict, weightless := qos.Strict.Has(q.Priority), qos.Weights[q.Priority] == 0
	var ahead wire.PrioritySet
	var offered units.Rate
	for _, other := range port {
		if qos.Strict.Has(other.Priority) && (!strict || other.Priority > q.Priority) || !strict && weightless && qos.Weights[other.Priority] > 0 {
			ahead, offered = ahead|other.Priority.Set(), offered+other.Offered
		}
	}
	if offered < q.Rate && (strict || !weightless || q.RoCE == nil) {
		return
	}
	why := "is served only after strict priority " + ahead.String()
	if !strict && weightless {
		why = "has an ETS share of 0%"
	}
	harm := fmt.Sprintf("Priority %s can bring %s to this %s port, which leaves it nothing.", ahead, offered.Approx(), q.Rate.Approx())
	if offered < q.Rate {
		harm = "It carries RoCE, and gets only what other traffic leaves."
	}
	c.report(warning(catalog.ETSStarved, fmt.Sprint(q.Priority, ahead, why)), q.Port, float64(offered), func(at where) (string, string) {
		// Those in use share half of the link, and the others keep their proportions in the rest.
		weights, sharing := qos.Weights, ahead|q.Priority.Set()
		count := len(slices.DeleteFunc(slices.Clone(port), func(o *survey.Queue) bool { return !sharing.Has(o.Priority) }))
		for prio := range weights {
			if weights[prio] /= 2; sharing.Has(wire.Priority(prio)) {
				weights[prio] = 0.5 / units.Probability(count)
			}
		}
		return fmt.Sprintf("Priority %d %s at %s. %s%s", q.Priority, why, c.name(q.Port), harm, at.worstOf(c.name(q.Port))),
			advice.Fix("give each class in use a share", c.set(at.ports, ets(qos.Strict&^sharing, weights)))
	})
}

// hosts finds the NICs that leave the loop open.
func (c *checker) hosts() {
	const sends, receives, answers = 1, 2, 4
	roles := make([]uint8, len(c.Nodes))
	for i := range c.Turns {
		if t := &c.Turns[i]; t.Class.RoCE {
			roles[t.From] |= sends
			if roles[t.To] |= receives; slices.ContainsFunc(t.Senders, c.RunsDCQCN) {
				roles[t.To] |= answers
			}
		}
	}
	for n, role := range roles {
		// A real host's own settings are not ours to judge.
		if host := c.Settings[n].Host; role == 0 || (host.Netns != "" || host.Interface != "") && !host.Assist {
			continue
		}
		id, nic := scenario.PortID{Node: scenario.NodeID(n)}, c.NIC(scenario.NodeID(n))
		if role&sends != 0 && nic.DCQCN == nil && c.RunsDCQCN(id.Node) {
			c.report(warning(catalog.DCQCNOff, "dcqcn"), id, 0, func(at where) (string, string) {
				return fmt.Sprintf("DCQCN is off on %s, so no mark slows what is sent from there.", at), c.set(at.ports, advice.To("dcqcn", "on"))
			})
		}
		if role&answers != 0 && nic.CNP == nil {
			c.report(warning(catalog.DCQCNOff, "cnp"), id, 0, func(at where) (string, string) {
				return fmt.Sprintf("CNPs are off on %s, so no mark that arrives there is answered.", at), c.set(at.ports, advice.To("cnp", "on"))
			})
		}
		if len(nic.Faults) > 0 {
			c.report(warning(catalog.NICFault, advice.Join(nic.Faults)), id, 0, func(at where) (string, string) {
				return fmt.Sprintf("The scenario plants a defect in %s: %s.", at, advice.Join(nic.Faults)), c.set(at.ports, advice.To("faults", "[]"))
			})
		}
	}
}
