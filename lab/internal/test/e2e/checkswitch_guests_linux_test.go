//go:build guests

package e2e

import (
	"rocelab/lab/switchcheck"
)

// testRED has check-switch measure a Linux bridge whose egress is a shaper with the red qdisc under it.
func (r rig) testRED() {
	const kmin, kmax, probability = 50_000, 150_000, 0.2
	r.guest.Shell(`ip netns add box; ip netns add tester
		for i in 1 2; do ip -n tester link add t$i type veth peer name p$i netns box; done
		ip -n box link add br0 type bridge
		for i in 1 2; do ip -n box link set p$i master br0 up; ip -n tester link set t$i up; done
		ip -n box link set br0 up
		/sbin/tc -n box qdisc add dev p2 root handle 1: tbf rate 25mbit burst 1600 limit 1000000
		/sbin/tc -n box qdisc add dev p2 parent 1:1 red limit 1000000 min 50000 max 150000 avpkt 1000 burst 83 probability 0.2 bandwidth 25mbit ecn`)
	defer r.guest.Shell("ip netns del box; ip netns del tester")
	result := r.start("/sbin/ip netns exec tester rocelab check-switch --json --port t1 --port t2 --set link.rate=25Mbps").wait()
	report := JSON[switchcheck.Report](r.t, result)
	m := &report.Measured
	r.t.Log(m)
	wantFigure(r.t, "kmin", m.Kmin, kmin, 0.15)
	wantFigure(r.t, "kmax", m.Kmax, kmax, 0.15)
	// RED counts the frames since its last mark, which makes the gaps uniform from 1 to 1/p.
	wantFigure(r.t, "pmax", m.Pmax, 2*probability/(1+probability), 0.15)
	wantFigure(r.t, "RED's probability", m.REDProbability, probability, 0.15)
	if r.t.Failed() || m.Averaging == nil || m.MarksAt == nil || *m.MarksAt != "enqueue" || result.Status != 0 {
		r.t.Error(result)
	}
}
