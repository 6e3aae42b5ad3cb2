package e2e

import (
	"strings"
	"testing"
)

// The command outlives the lab. It then overfills a ring that nobody reads, and deletes a link.
func TestUpJudgesNothingAfterItsEnd(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.write("lab.yaml", bridgedPair)
	b.write("late.sh", `
		trap 'ended=1' TERM
		until [ "$ended" ]; do sleep 0.05; done
		sleep 0.5
		ip -n a neighbour replace 10.0.0.2 lladdr 02:00:00:00:00:02 dev eth0
		ip netns exec a bash -c 'exec >/dev/udp/10.0.0.2/9; for i in {1..6000}; do echo; done' && ip -n b link delete eth0`)
	got := b.rocelab("up", "lab.yaml", "--json", "-D", "2s", "--", "sh", "late.sh")
	if r := judged(t, got, 0); r.Emulator.HostDrops != 0 || r.Command.ExitStatus != 0 || strings.Contains(got.Stderr, "cut off") {
		t.Error(got)
	}
}

func TestUpSaysWhyFramesWereLost(t *testing.T) {
	// Behind a bridge, a host that never answers is sent nothing without this.
	const known = "ip -n a neighbour replace 10.0.0.2 lladdr 02:00:00:00:00:02 dev eth0"
	const ping = "\n! ip netns exec a ping -c20 -i0.01 -W1 -s1400 10.0.0.2"
	behind := func(lab, port string) string { return strings.Replace(lab, "netns: b", "interface: "+port, 1) }
	for name, c := range map[string]struct{ lab, first, want string }{
		"no answer to ARP": {behind(routedPair, "p1"), "", "host h2 did not answer ARP or neighbour solicitations, which cost 20 frames"},
		"the port's MTU":   {behind(bridgedPair, "p2"), known, "20 frames did not fit the MTU of host h2, which is 1280"},
		"the host's MTU":   {bridgedPair, "ip -n b link set eth0 mtu 1280", "h2 refused 20 frames; check that the host's own MTU is 1500"},
		"an unread tap":    {behind(bridgedPair, "tap0"), known, "for host h2 that the interface never counted as sent"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBench(t)
			b.Host("p1", 1500)
			b.Host("p2", 1280)
			b.Tap("tap0", 1500)
			markRig{t: t, middle: b.Node}.openTap("tap0")
			b.write("lab.yaml", c.lab)
			got := b.rocelab("up", "lab.yaml", "--json", "--", "sh", "-ec", c.first+ping)
			if r := judged(t, got, 4); r.Emulator.HostDrops < 20 || blamesLoad(r) || !strings.Contains(got.Stderr, c.want) {
				t.Errorf("want %q\n%s", c.want, got.Stderr)
			}
		})
	}
}
