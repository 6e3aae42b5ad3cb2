package rules

import (
	"fmt"
	"slices"

	"rocelab/dataplane/link"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/internal/judge/catalog"
	"rocelab/lab/internal/judge/survey"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// lossless checks the port at which RoCE data enters a switch.
func (c *checker) lossless(t *survey.Turn) {
	prio, peer := c.Priority(t), c.Port(t.In).Peer
	if !c.Lossless(t.In).Has(prio) {
		c.lossy(t, prio)
		return
	}
	c.headroom(t, result.Error)
	// A switch keeps the priority that it gave a frame on the way in, which its own entry checks.
	if sent := t.Class.Priority(c.QoS(peer)); sent != prio {
		c.report(failure(catalog.PFCMismatch, fmt.Sprint("class", t.Class, sent, prio)), peer, 0, func(at where) (string, string) {
			return fmt.Sprintf("%s sends %s in priority %d, but %s takes it into priority %d. Its pauses stop the wrong queue, so it drops once its headroom is full.%s",
					c.name(peer), className(t.Class, c.QoS(peer)), sent, c.name(t.In), prio, at.worstOf(c.name(peer))),
				advice.Fix("classify alike at both ends", c.set(at.ports, classify(t.Class, c.QoS(peer), prio)...))
		})
	}
}

// className is the field by which a port classifies a frame.
func className(class survey.Class, qos *link.QoS) string {
	switch {
	case !qos.TrustPCP:
		return fmt.Sprintf("DSCP %d", class.DSCP)
	case class.Tagged:
		return fmt.Sprintf("PCP %d", class.PCP)
	}
	return "untagged traffic (it trusts PCP)"
}

// classify gives the keys that put a class in a priority.
func classify(class survey.Class, qos *link.QoS, prio wire.Priority) []advice.Setting {
	byDSCP := advice.To(fmt.Sprint("dscp.", class.DSCP), prio)
	switch {
	case !qos.TrustPCP:
		return []advice.Setting{byDSCP}
	case class.Tagged:
		return []advice.Setting{advice.To(fmt.Sprint("pcp.", class.PCP), prio)}
	}
	return []advice.Setting{advice.To("trust", "dscp"), byDSCP}
}

func (c *checker) lossy(t *survey.Turn, prio wire.Priority) {
	lossless, qos := c.Lossless(t.In), c.QoS(t.In)
	c.report(failure(catalog.RoCELossy, fmt.Sprint(className(t.Class, qos), t.Class.DSCP, prio, lossless)), t.In, 0, func(at where) (string, string) {
		message := fmt.Sprintf("RoCE data enters %s as %s and lands in priority %d", at, className(t.Class, qos), prio)
		harm := "A full queue drops it, and each loss makes the sender go back and repeat all that followed."
		if c.RepeatsSelectively(t.From, t.To) && (t.Flow == nil || t.Flow.Op != scenario.Read) {
			harm = "A full queue drops it. Selective repeat mends most losses in a round trip, but a message's last packets cost a timeout."
		}
		if lossless == 0 {
			return message + ", where PFC is off. " + harm, advice.Fix("turn PFC on", c.set(at.ports, advice.To("pfc.priorities", prio)))
		}
		message += fmt.Sprintf(", but PFC covers only %s. %s", lossless, harm)
		target := first(lossless)
		if sent := t.Class.Priority(&c.NIC(t.From).QoS); lossless.Has(sent) {
			target = sent
		} else if dscp, ok := losslessDSCP(qos, lossless); ok && c.NIC(t.From).Lossless.Has(c.NIC(t.From).QoS.DSCP[dscp]) {
			return message, advice.Fix("send on a DSCP that is lossless", c.sendOn(t, dscp))
		}
		return message, advice.Fix("map it to a lossless priority", c.set(at.ports, classify(t.Class, qos, target)...))
	})
}

func first(set wire.PrioritySet) (prio wire.Priority) {
	for !set.Has(prio) {
		prio++
	}
	return prio
}

// losslessDSCP picks one that the port keeps lossless: 26 if it can, as the NIC guides do.
func losslessDSCP(qos *link.QoS, lossless wire.PrioritySet) (wire.DSCP, bool) {
	if lossless.Has(qos.DSCP[26]) {
		return 26, !qos.TrustPCP
	}
	i := slices.IndexFunc(qos.DSCP[:], lossless.Has)
	return wire.DSCP(i), i >= 0 && !qos.TrustPCP
}

// sendOn writes the flags that move a turn's class to another DSCP, wherever it is sent.
func (c *checker) sendOn(t *survey.Turn, dscp wire.DSCP) string {
	var flows []advice.Setting
	for _, f := range c.Flows {
		if set := advice.To("flows."+advice.Step(f.Name)+".dscp", dscp); f.Op != scenario.UDP && f.DSCP != nil && *f.DSCP == t.Class.DSCP && !slices.Contains(flows, set) {
			flows = append(flows, set)
		}
	}
	hosts := c.Hosts(func(nic *scenario.NIC) bool { return nic.DataDSCP == t.Class.DSCP })
	return advice.Fix("", advice.Set(flows...), c.set(hosts, advice.To("data_dscp", dscp)))
}

// links compares the two ends of every link. A difference is an error in a
// priority that RoCE uses there.
func (c *checker) links() {
	used := map[scenario.PortID]wire.PrioritySet{}
	for _, q := range c.Queues {
		for _, t := range q.Turns {
			if t.Class.RoCE {
				used[t.In] |= q.Priority.Set()
				used[t.Out] |= q.Priority.Set()
			}
		}
	}
	for id, port := range c.Ports {
		own, other := c.Lossless(id), c.Lossless(port.Peer)
		if other&^own == 0 {
			continue
		}
		key, harm := warning(catalog.PFCMismatch, fmt.Sprint(own, other)), "No RoCE data crosses it in those priorities here."
		if lacking := other &^ own & (used[id] | used[port.Peer]); lacking != 0 {
			key, harm = failure(key.code, key.variant), fmt.Sprintf("%s neither obeys nor sends pauses for RoCE's priority %s, so congestion there ends in drops.", c.name(id), lacking)
		} else if own&^other&(used[id]|used[port.Peer]) != 0 {
			continue // the other end's error covers this link
		}
		c.report(key, id, 0, func(at where) (string, string) {
			message := fmt.Sprintf("PFC differs across a link: %s has priorities %s, and %s has %s. %s", c.name(id), own, c.name(port.Peer), other, harm)
			if len(at.names) > 1 {
				message += fmt.Sprintf(" This holds at %s.", at)
			}
			return message, c.set(at.ports, advice.To("pfc.priorities", "["+(other|own&(used[id]|used[port.Peer])).String()+"]"))
		})
	}
}

// cycle looks for lossless queues that can wait on one another in a ring.
func (c *checker) cycle() {
	if c.Open {
		return
	}
	type buffer struct {
		port scenario.PortID
		prio wire.Priority
	}
	// A queue is paused for the queues that its frames go on to.
	next := map[buffer][]buffer{}
	for _, q := range c.Queues {
		for _, t := range q.Turns {
			if up := c.Port(t.In).Peer; c.Switch(up) != nil && (c.Lossless(t.In) & c.Lossless(up)).Has(q.Priority) {
				next[buffer{up, q.Priority}] = append(next[buffer{up, q.Priority}], buffer{q.Port, q.Priority})
			}
		}
	}
	var path []buffer
	seen, done := map[buffer]bool{}, map[buffer]bool{}
	var visit func(buffer) bool
	visit = func(b buffer) bool {
		if done[b] {
			return false
		} else if seen[b] {
			path = path[slices.Index(path, b):]
			return true
		}
		seen[b], path = true, append(path, b)
		if slices.ContainsFunc(next[b], visit) {
			return true
		}
		done[b], path = true, path[:len(path)-1]
		return false
	}
	if !slices.ContainsFunc(c.Queues, func(q *survey.Queue) bool { return visit(buffer{q.Port, q.Priority}) }) {
		return
	}
	ring := make([]string, len(path))
	for i, b := range path {
		ring[i] = c.name(b.port)
	}
	for _, b := range path {
		c.report(warning(catalog.PFCCycle, ""), b.port, 0, func(where) (string, string) {
			return fmt.Sprintf("The flows' paths close a ring of lossless queues in priority %d, which can deadlock once all of them pause: %s.", b.prio, advice.Ring(ring)), advice.RerouteRing
		})
	}
}
