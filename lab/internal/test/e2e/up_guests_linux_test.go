//go:build guests

package e2e

import (
	"fmt"
	"testing"

	"rocelab/lab/result"
)

const incastMessages, incastMessage = 48, 64 << 10

// softIncast has the first two guests write to the third with ib_write_bw, through the built-in soft-roce.
func softIncast(b *bench, g []*Guest, args ...string) (lab *Process, jobs []Job) {
	b.t.Helper()
	// At 5 Mb/s on the wall clock even a starved guest fills its link, and for long enough to meet the other.
	lab = b.up(append([]string{"soft-roce", "--dilate", "8000", "--json"}, args...)...)
	// -u 20 is a timeout of 4 s, where the default would run out in the dilated queues.
	perftest := fmt.Sprintf("ib_write_bw -x 1 -s %d -n %d -u 20 --tclass 106", incastMessage, incastMessages)
	jobs = append(jobs, g[2].Start(fmt.Sprintf("%s -p 18515 >/tmp/1.log 2>&1 & %[1]s -p 18516 >/tmp/2.log 2>&1 && wait $!", perftest)))
	// Polling faster would take the guest's one slow core from the servers.
	g[2].Shell("for i in $(seq 40); do sleep 1; [ $(netstat -ltn | grep -c ':1851[56] ') = 2 ] && exit; done; cat /tmp/?.log; exit 1")
	for i := range 2 {
		jobs = append(jobs, g[i].Start(fmt.Sprintf("%s -p %d 10.0.0.3", perftest, 18515+i)))
	}
	return lab, jobs
}

func TestGuestIncastWithAndWithoutAssist(t *testing.T) {
	b := newBench(t)
	g := b.Boot(GuestConfig{Tap: "tap1", IPv4: "10.0.0.1/16"}, GuestConfig{Tap: "tap2", IPv4: "10.0.0.2/16"}, GuestConfig{Tap: "tap3", IPv4: "10.0.0.3/16"})

	lab, jobs := softIncast(b, g)
	for _, job := range jobs {
		job.Wait().MustSucceed(t)
	}
	r := JSON[*result.Result](t, lab.Stop())
	for _, key := range []string{"ports.s1:h3.ce_marked", "nics.h3.np_cnp_sent", "nics.h1.assist.rate_cuts", "nics.h2.assist.rate_cuts"} {
		if t.Log(key, figure(t, r, key)); figure(t, r, key) == 0 {
			t.Errorf("with assist, %s is 0", key)
		}
	}
	if sent, handled := figure(t, r, "total.cnps"), figure(t, r, "nics.*.rp_cnp_handled"); sent != handled {
		t.Errorf("of %v CNPs, %v reached the queue pair that they named", sent, handled)
	}
	if gaps := g[2].Counter("out_of_seq_request"); r.Total.Drops > 0 || gaps > 0 || !r.Passed() || len(r.Expect) == 0 {
		t.Fatalf("with assist: %d drops, %d packets out of sequence at the receiver, expect %+v", r.Total.Drops, gaps, r.Expect)
	}
	if got := figure(t, r, "flows.incast.delivered_bytes"); got != 2*incastMessages*incastMessage {
		t.Errorf("the programs wrote %d bytes, and the result has %v", 2*incastMessages*incastMessage, got)
	}

	// Going back after each loss would take minutes, so this ends once the receiver has seen a gap.
	lab, _ = softIncast(b, g, "--set", "hosts.h1..h3.assist=false")
	g[2].Shell("until grep -qv '^0$' /sys/class/infiniband/rxe0/ports/1/hw_counters/out_of_seq_request; do sleep 1; done")
	r = JSON[*result.Result](t, lab.Stop())
	if t.Log(r.Summary); r.Verdict != result.Lossy || figure(t, r, "ports.*.drop_reasons.headroom") == 0 || r.Total.CNPs > 0 {
		t.Errorf("without assist: %s, %+v", r.Verdict, r.Total)
	}
}
