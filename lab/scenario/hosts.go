package scenario

import "rocelab/nic/dcqcn"

var algorithms = map[string]dcqcn.Algorithm{"paper": dcqcn.Paper, "hpcc": dcqcn.Clocked, "connectx": dcqcn.Clocked, "connectx7": dcqcn.ClockedQCN}

func (d *devices) host(own *value, facing *Switch) *Host {
	if h := d.agents[hostOverride{own, facing}]; h != nil {
		return h
	}
	v := fillNIC(merge(nicKey, d.source.get("nic"), own.get("nic")))
	h := new(Host)
	bind(hostKey, own.without("nic"), h)
	bind(nicKey, v, &h.NIC)
	h.NIC.QoS, h.NIC.Lossless = d.qos(v, facing.QoS), priorities(v.get("pfc", "priorities"), facing.PFC.Priorities)
	if h.NIC.Controller != "dcqcn" {
		if h.NIC.DCQCN = nil; h.Assist {
			d.add(placeOf(v.get("controller")), "an assist runs only DCQCN, since the ACKs are its host's: set controller to dcqcn there")
		}
	}
	if t := h.NIC.TIMELY; h.NIC.Controller == "timely" && t.Low > t.High {
		d.add(placeOf(v.get("timely", "low"), v.get("timely", "high")), "timely's low %v is above its high %v", t.Low, t.High)
	}
	if rp := h.NIC.DCQCN; rp != nil {
		rp.Algorithm = algorithms[h.NIC.Profile]
	}
	if np := h.NIC.CNP; np != nil {
		np.Defer = v.get("cnp", "pending").says("defer")
	}
	if h.NIC.Rx != nil {
		d.need(v.get("rx"), "rx", "rate")
	}
	if h.Assist && h.Netns == "" && h.Interface == "" {
		d.add(own.get("assist").at, "assist is for a real host: add netns or interface")
	}
	d.agents[hostOverride{own, facing}] = h
	return h
}

// checkReal refuses two hosts in one namespace or on one interface.
func (d *devices) checkReal(hosts []Node) {
	taken := map[[2]string]string{}
	for _, n := range hosts {
		for _, claim := range [][2]string{{"netns", n.Host.Netns}, {"interface", n.Host.Interface}} {
			if claim[1] == "" {
				continue
			}
			if other := taken[claim]; other != "" {
				d.add(d.source.get("hosts", n.Name, claim[0]).at, "%s and %s both have the %s %s: give each its own", other, n.Name, claim[0], claim[1])
			}
			taken[claim] = n.Name
		}
	}
}
