package scenario

import (
	"strconv"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

// qos reads trust, dscp, pcp and ets. Those that are auto keep q's.
func (d *devices) qos(v *value, q link.QoS) link.QoS {
	if trust := v.get("trust"); !trust.isAuto() {
		q.TrustPCP = trust.says("pcp")
	}
	mapPriorities(q.DSCP[:], v.get("dscp"), 8)
	mapPriorities(q.PCP[:], v.get("pcp"), 1)
	if ets := v.get("ets"); !ets.isAuto() {
		q.Strict, q.Weights = d.ets(ets)
	}
	return q
}

func mapPriorities(to []wire.Priority, v *value, divisor int) {
	if v.isAuto() {
		return
	}
	for code := range to {
		to[code] = wire.Priority(code / divisor)
		if p := v.get(strconv.Itoa(code)); p != nil {
			to[code] = wire.Priority(p.n)
		}
	}
}

func (d *devices) ets(v *value) (strict wire.PrioritySet, weights [wire.Priorities]units.Probability) {
	const slack = 1e-9 // for the rounding of a sum
	var total, unlisted units.Probability
	for p := range wire.Priority(wire.Priorities) {
		entry := v.get(strconv.Itoa(int(p)))
		if entry == nil {
			unlisted++
		} else if entry.says("strict") {
			strict |= p.Set()
		}
		weights[p] = entry.share()
		total += weights[p]
	}
	if total > 1+slack {
		d.add(v.at, "the shares of ets add up to %.6g%%, above 100%%", 100*float64(total))
	}
	for p := range weights {
		switch {
		case total >= 1-slack:
		case v.get(strconv.Itoa(p)) == nil:
			weights[p] = (1 - total) / unlisted
		case unlisted == 0 && total > 0:
			weights[p] /= total
		}
	}
	return strict, weights
}
