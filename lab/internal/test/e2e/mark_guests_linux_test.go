//go:build guests

package e2e

import (
	"testing"

	"rocelab/lab/watch"
)

// rxe drops a packet with a bad ICRC and retries for ever, so a finished run
// shows that marked packets are sound, at RoCE MTU 4096 and on both IP versions.
func TestGuestsThroughMark(t *testing.T) {
	n := NewNode(t)
	guests := n.Boot(
		GuestConfig{Tap: "t1", IPv4: "10.0.0.1/24", IPv6: "fd00::1/64", MTU: 4200},
		GuestConfig{Tap: "t2", IPv4: "10.0.0.2/24", IPv6: "fd00::2/64", MTU: 4200})
	for version, gid := range map[string]string{"IPv4": "1", "IPv6": "2"} {
		p := n.Start(append([]string{"mark", "--port", "t1", "--port", "t2", "--json"}, markAll...)...)
		perftest := "ib_write_bw -n 20 --tclass 106 -x " + gid
		server := guests[1].Serve(18515, perftest)
		guests[0].Shell(perftest + " 10.0.0.2")
		server.Wait().MustSucceed(t)
		result := p.Stop()
		if out := new(JSON[watch.Snapshot](t, result)).Port("t2"); out.CEMarked < 20*16/2 || out.Drops > 0 {
			t.Errorf("%s: %v", version, result)
		}
	}
}
