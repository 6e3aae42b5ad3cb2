//go:build guests

package e2e

import (
	"regexp"
	"testing"
	"time"

	"rocelab/lab/watch"
)

// rxe drops a packet with a bad ICRC and retries for ever, so a run that ends vouches for our frames.
func TestGuestsWithSwitchAndNIC(t *testing.T) {
	n := NewNode(t)
	guests := n.Boot(
		GuestConfig{Tap: "p1", IPv4: "10.0.0.1/24", IPv6: "fd00::1/64", MTU: 4200},
		GuestConfig{Tap: "p2", IPv4: "10.0.0.2/24", IPv6: "fd00::2/64", MTU: 4200})
	host := n.Host("p3", 4200, "10.0.0.3/24", "fd00::3/64")
	sw := startSwitch(n, 3, "--json", "--set", "link.rate=20Mbps", "--set", "switch.ecn={kmin: 5KB, kmax: 20KB, pmax: 50%}")

	for _, command := range []string{"ib_write_bw -x 1 -n 20 -u 18 --tclass 106", "ibv_rc_pingpong -g 1 -n 50"} {
		server := guests[1].Serve(18515, command)
		guests[0].Shell(command + " 10.0.0.2")
		server.Wait().MustSucceed(t)
	}

	// The guests' ib_write_bw is the client, with one GID of each version.
	nic := host.Start(nicArgs("--json", "--mtu", "4096")...)
	guests[0].Shell("ib_write_bw -x 1 -n 20 -u 18 --tclass 106 10.0.0.3")
	guests[1].Shell("ib_write_bw -x 2 -n 10 -u 18 -q 2 -m 1024 10.0.0.3")
	time.Sleep(100 * time.Millisecond)
	s := stopForCounters(nic)
	if len(s.QPs) != 3 || s.NICs[0].CNPSent == 0 || s.NICs[0].ICRCErrors > 0 {
		t.Fatalf("%+v", s)
	}
	for i, want := range []watch.QP{{Peer: "10.0.0.1", MTU: 4096, Bytes: 20 << 16}, {Peer: "fd00::2", MTU: 1024, Bytes: 10 << 16}, {Peer: "fd00::2", MTU: 1024, Bytes: 10 << 16}} {
		if qp := s.QPs[i]; qp.Peer != want.Peer || qp.MTU != want.MTU || qp.Bytes != want.Bytes {
			t.Errorf("wanted %+v, got %+v", want, qp)
		}
	}

	// And then the server, which prints our report.
	server := guests[1].Serve(18515, "ib_write_bw -x 1 -q 2")
	host.Rocelab(nicArgs("10.0.0.2", "--qp", "2", "--iters", "8", "--set", "link.rate=20Mbps")...).MustSucceed(t)
	if out := server.Wait().MustSucceed(t).Stdout; !regexp.MustCompile(`65536 +16 +0\.00 +[0-9]\.[0-9]`).MatchString(out) {
		t.Error(out)
	}
	if out := stopForCounters(sw).Port("p2"); out.CEMarked == 0 || out.Drops > 0 {
		t.Errorf("%+v", out)
	}
}
