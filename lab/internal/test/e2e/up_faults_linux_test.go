package e2e

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"rocelab/lab/result"
)

const (
	bridgedPair = "topology: {star: {hosts: 2}}\nlink: {rate: 100Mbps}\nhosts: {h1: {netns: a}, h2: {netns: b}}\n"
	routedPair  = "topology: {leaf_spine: {leaves: 2, spines: 1, hosts_per_leaf: 1}}\nlink: {rate: 100Mbps}\nhosts: {h1: {netns: a}, h2: {netns: b}}\n"
)

// blamesLoad reports whether a lost frame was put down to the machine's speed.
func blamesLoad(r *result.Result) bool {
	return slices.ContainsFunc(r.Emulator.Warnings, func(w string) bool { return strings.Contains(w, "this machine lost frames") })
}

func TestUpHostComesBackAfterAFlap(t *testing.T) {
	for name, c := range map[string]struct{ lab, before, port string }{
		"bridged":                 {bridgedPair, "", "s1:h2"},
		"routed":                  {routedPair, "", "leaf2:h2"},
		"assisted":                {strings.Replace(bridgedPair, "netns: b", "netns: b, assist: true", 1), "", "s1:h2"},
		"the user's, without BBR": {bridgedPair, "ip netns add b; ip netns exec b sh -c 'echo reno >/proc/sys/net/ipv4/tcp_congestion_control'", "s1:h2"},
		// Where the kernel has BBR, the routes must select cubic again too.
		"the user's": {routedPair, "ip netns add b; ip netns exec b sh -c 'echo bbr >/proc/sys/net/ipv4/tcp_congestion_control' || true", "leaf2:h2"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBench(t)
			b.sh(c.before)
			b.write("lab.yaml", c.lab)
			r := judged(t, b.rocelab("up", "lab.yaml", "--json", "--", "sh", "-exc", `
				routes() { ip -n b route show 10.0.0.0/16; ip -n b -6 route show fd00::/112; }
				ip netns exec a ping -c1 -w30 10.0.0.2
				before=$(routes)
				if ip netns exec b grep bbr /proc/sys/net/ipv4/tcp_congestion_control; then [ $(routes | grep -c 'congctl cubic') = 2 ]; fi
				ip -n b link set eth0 down
				ip netns exec a ping -c5 -i0.05 -W0.05 10.0.0.2 && exit 9
				ip -n b link set eth0 up
				ip -n b link set eth0 down
				ip -n b link set eth0 up
				ip -n b route get 10.0.0.1
				for to in 10.0.0.1 fd00::1; do ip netns exec b ping -c1 -i0.2 -w30 $to; done
				for to in 10.0.0.2 fd00::2; do ip netns exec a ping -c1 -i0.2 -w30 $to; done
				for try in $(seq 300); do [ "$(routes)" = "$before" ] && exit; sleep 0.1; done
				exit 8`), 0)
			if downs := figure(t, r, "ports."+c.port+".link_downs"); downs != 2 || r.Command.ExitStatus != 0 || r.Total.Drops < 5 || blamesLoad(r) {
				t.Errorf("%v flaps, %d drops, command %+v, emulator %+v", downs, r.Total.Drops, r.Command, r.Emulator)
			}
		})
	}
}

func TestUpIsSpoiledByAHostThatIsGone(t *testing.T) {
	behind := strings.Replace(bridgedPair, "netns: b", "interface: p2", 1)
	for name, c := range map[string]struct{ lab, cut string }{
		"deleted":           {bridgedPair, "ip -n b link delete eth0"},
		"deleted, routed":   {routedPair, "ip -n b link delete eth0"},
		"moved":             {bridgedPair, "ip netns add c; ip -n b link set eth0 netns c"},
		"moved and back":    {bridgedPair, "ip netns add c; ip -n b link set eth0 netns c; ip -n c link set eth0 netns b"},
		"interface deleted": {behind, "ip link delete p2"},
		"interface moved":   {behind, "ip netns add c; ip link set p2 netns c"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const pings = 20
			b := newBench(t)
			b.Host("p2", 0, "10.0.0.2/16")
			b.write("lab.yaml", c.lab)
			got := b.rocelab("up", "lab.yaml", "--json", "--", "sh", "-ec",
				fmt.Sprintf("ip netns exec a ping -c1 -w30 10.0.0.2; %s; ! ip netns exec a ping -c%d -i0.01 -W0.3 10.0.0.2", c.cut, pings))
			r := JSON[*result.Result](t, got)
			if got.Status != 4 || r.Total.Drops < pings || blamesLoad(r) || !strings.Contains(got.Stderr, "host h2 was cut off") {
				t.Errorf("exit status %d, %d drops\n%s", got.Status, r.Total.Drops, got.Stderr)
			}
		})
	}
}

func TestDetachedLabKeepsALog(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.write("lab.yaml", twoNamespaces)
	lab := JSON[struct {
		PID int
		Log string
	}](t, b.rocelab("up", "lab.yaml", "--detach", "--json", "--out", "out").MustSucceed(t))
	b.write("lab.yaml", strings.Replace(twoNamespaces, "kmax: 30KB", "kmax: 1KB", 1))
	Check(t, syscall.Kill(lab.PID, syscall.SIGHUP))
	Eventually(t, "the reason", func() bool { return strings.Contains(b.sh("cat "+lab.Log), "kmin 5KB is above kmax 1KB") })
	// The error that this causes is the last thing that the process says.
	b.sh("rm -rf out; touch out")
	got := b.rocelab("down").MustSucceed(t)
	for _, want := range []string{"keeping the old settings", "UNCONGESTED", "cannot write out/"} {
		if !strings.Contains(got.Stderr, want) || got.Stdout != "pair: stopped\n" {
			t.Errorf("want %q\n%v", want, got)
		}
	}

	b.write("lab.yaml", twoNamespaces+"expect: {total.cnps: {min: 1}}\n")
	b.rocelab("up", "lab.yaml", "--detach", "-D", "50ms").MustSucceed(t)
	Eventually(t, "the lab to end by itself", func() bool { return b.sh("ip netns") == "" })
	down := JSON[struct{ Labs []struct{ Log []string } }](t, b.rocelab("down", "--json").MustSucceed(t))
	if len(down.Labs) != 1 || !strings.Contains(strings.Join(down.Labs[0].Log, "\n"), "FAIL") || b.leftovers() != "" {
		t.Errorf("%+v\nleft behind: %s", down, b.leftovers())
	}
}

func TestUpJudgesRoCEOnlyWhereThereIsSome(t *testing.T) {
	t.Parallel()
	Need(t, "iperf3")
	b := newBench(t)
	b.write("lab.yaml", twoNamespaces)
	codes := func(settings ...string) (codes []string) {
		got := b.rocelab(slices.Concat([]string{"up", "lab.yaml", "--json", "--set", "switch.pfc=off"}, settings, []string{"--", "sh", "-ec", `
			ip netns exec b iperf3 -s -1 &
			until ip netns exec b ss -ltn | grep -q 5201; do sleep 0.05; done
			ip netns exec a iperf3 -c 10.0.0.2 -n 1M -w 200K`})...)
		for _, f := range judged(t, got, 0).Findings {
			codes = append(codes, f.Code)
		}
		return codes
	}
	if got := codes(); !slices.Equal(got, []string{"no-roce"}) {
		t.Errorf("TCP alone: %v", got)
	}
	got := codes("--set", "flows=[{from: h3, to: h4, size: 10KB}]")
	if !slices.Contains(got, "roce-lossy") || slices.Contains(got, "no-roce") || slices.Contains(got, "long-unmarked-queue") {
		t.Errorf("TCP beside RoCE: %v", got)
	}
}
