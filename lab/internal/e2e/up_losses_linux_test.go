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
