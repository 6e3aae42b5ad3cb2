package scenario

import (
	"rocelab/dataplane/wire"
	"rocelab/nic/dcqcn"
)

func (d *devices) host(own *value, facing *Switch) *Host {
	if h := d.agents[hostOverride{own, facing}]; h != nil {
		return h
	}
	v := fillNIC(merge(nicKey, d.source.get("nic"), own.get("nic")))
	h := &Host{Netns: own.get("netns").word(), Interface: own.get("interface").word(), Assist: own.get("assist").yes(), NIC: NIC{
		Profile: v.get("profile").text, MTU: v.get("mtu").bytes(), AckEvery: v.get("ack_every").int(), Timeout: v.get("timeout").time(),
		RetryLimit: v.get("retry_limit").int(), DataDSCP: wire.DSCP(v.get("data_dscp").n), QoS: d.qos(v, facing.QoS),
		Lossless: priorities(v.get("pfc", "priorities"), facing.PFC.Priorities), Response: v.get("pfc", "response").time(),
		DCQCN: dcqcnOf(v.get("dcqcn"), v.get("profile")), CNP: cnpOf(v.get("cnp")), Faults: v.get("faults").names,
	}}
	if rx := v.get("rx"); !rx.isOff() && d.need(rx, "rx", "rate") {
		h.NIC.Rx = &Rx{Rate: rx.get("rate").rate(), PauseAt: rx.get("pause_at").bytes()}
	}
	if h.Assist && h.Netns == "" && h.Interface == "" {
		d.add(own.get("assist").at, "assist is for a real host: add netns or interface")
	}
	d.agents[hostOverride{own, facing}] = h
	return h
}

func dcqcnOf(v, profile *value) *dcqcn.Config {
	if v.isOff() {
		return nil
	}
	algorithm := dcqcn.Clocked
	if profile.says("paper") {
		algorithm = dcqcn.Paper
	}
	return &dcqcn.Config{
		Algorithm: algorithm,
		RateTimer: v.get("rate_timer").time(), AlphaTimer: v.get("alpha_timer").time(), CutPeriod: v.get("cut_period").time(),
		ByteCounter: v.get("byte_counter").bytes(), G: v.get("g").f, InitialAlpha: v.get("initial_alpha").f,
		FastRecoverySteps: v.get("fast_recovery_steps").int(), AI: v.get("ai").rate(), HAI: v.get("hai").rate(), MinRate: v.get("min_rate").rate(),
		ClampTarget: v.get("clamp_target").yes(), ClampAfterIncrease: v.get("clamp_after_increase").yes(),
		CutScale: v.get("cut_scale").share(), MaxCut: v.get("max_cut").share(), FirstRate: v.get("first_rate").share(), Release: v.get("release").yes(),
	}
}

func cnpOf(v *value) *CNP {
	if v.isOff() {
		return nil
	}
	return &CNP{
		Interval: v.get("interval").time(), Scope: v.get("scope").text, DSCP: wire.DSCP(v.get("dscp").n), PCP: wire.Priority(v.get("pcp").n),
		Delay: v.get("delay").time(), Defer: v.get("pending").says("defer"), WithNAK: v.get("with_nak").yes(),
	}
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
