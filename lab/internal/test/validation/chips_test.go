package validation

import (
	"fmt"
	"slices"
	"strings"

	"rocelab/lab/result"
)

// held is what one ingress port kept, in packets of one cell.
type held struct{ atPause, atDrop float64 }

// fill does as sonic-mgmt's QoS tests do. The last host keeps the egress paused, and the first
// ones, which ignore pauses, take turns to send so many packets of one cell.
func fill(b *table, settings string, packets ...int) (ports []held) {
	const frame, payload, hosts = 150, 104, 28
	flows, start := []string{}, 10
	for i, n := range packets {
		flows = append(flows, fmt.Sprintf("{from: h%d, to: h%d, op: udp, dscp: 26, message: %d, size: %d, start: %dus}", i+1, hosts, frame, n*payload, start))
		start += n/50 + 10
	}
	r := run(b.t, fmt.Sprintf(`
		duration: %dus
		topology: {star: {hosts: %d}}
		hosts: {h1..h%d: {nic: {pfc: off}}}
		events: [{at: 0, pause_storm: {from: h%[2]d}}]
		flows: [%[4]s]`, start, hosts, hosts-1, strings.Join(flows, ", ")), settings)
	for i, n := range packets {
		port := r.Ports[i]
		if port.RxFrames != uint64(n) || port.PauseFrames == 0 || port.DropReasons["headroom"] == 0 {
			b.t.Fatalf("%s got %d of %d packets, sent %d pauses and dropped %v", port.Name, port.RxFrames, n, port.PauseFrames, port.DropReasons)
		}
		q := port.Priorities[slices.IndexFunc(port.Priorities, func(p result.Priority) bool { return p.Priority == 3 })]
		ports = append(ports, held{float64(q.IngressPeak / r.Scenario.Switch.Cell), float64(port.RxFrames - port.Drops)})
	}
	return ports
}

// chipLines has the figures of qos_params.th5.yaml, .th3.yaml and .td3.yaml.
func chipLines(b *table) {
	const cells = "%.0f cells"
	lines := func(what string, ours held, pause, drop float64) {
		b.against("H6", what+": the pause", cells, pause, ours.atPause, within(3), fitted)
		b.against("H6", "Its first drop", cells, drop, ours.atDrop, within(3), unseen)
	}
	lines("Tomahawk 5 as 256 ports of 200G, 5 m", fill(b, `
		link: {rate: 200G, length: 5m}
		switch: {chip: tomahawk5, buffer: 121964196B, shared_headroom: 29520896B, pfc: {reserved: 18796B}}`, 130_000)[0], 120_117, 121_302)
	lines("Tomahawk 3, 400G, 300 m", fill(b, "link: {rate: 400G, length: 300m}\nswitch.chip: tomahawk3", 20_000)[0], 15_152, 16_624)
	lines("Trident 3, 100G, 300 m", fill(b, "link: {rate: 100G, length: 300m}\nswitch.chip: trident3", 65_000)[0], 59_605, 60_228)

	var packets []int
	for group := range 13 {
		packets = append(packets, 150_000>>group+3_000)
	}
	groups := fill(b, "link: {rate: 800G, length: 5m}\nswitch.chip: tomahawk5", packets...)
	lines("Tomahawk 5, 800G, 5 m", groups[0], 142_285, 145_139)
	for i, what := range []string{"The pause of a second ingress group of the same half", "Of a third", "Of a fourth"} {
		b.against("H6", what, cells, []float64{71_159, 35_597, 17_815}[i], groups[i+1].atPause, within(3), unseen)
	}
	last := groups[12]
	b.against("H6", "Of a thirteenth", cells, 69, last.atPause, within(3), unseen)
	b.against("H6", "What that one finds left of the shared headroom", cells, 1124, last.atDrop-last.atPause, within(3), unseen)
}
