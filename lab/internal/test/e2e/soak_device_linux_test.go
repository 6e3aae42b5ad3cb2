//go:build release

package e2e

import (
	"fmt"
	"runtime"
	"sync"
	"testing"
)

// TestSoakDeviceOnABusyHost allows a run to be inconclusive, but never wrong. Half of the runs are of the sound device.
func TestSoakDeviceOnABusyHost(t *testing.T) {
	deviceBinary(t)
	Binary(t)
	n := NewNode(t)
	for range runtime.NumCPU() {
		n.Spawn("sha256sum", "/dev/zero")
	}
	defects := []string{"cnp-pkey", "cnp-other-qp", "no-cnp", "ect1-is-ce", "ce-needs-ackreq", "ignore-cnp", "no-recovery", "recover-to-75", "hang-at-cnp", "ignore-nak"}
	var mu sync.Mutex
	statuses := map[string]int{}
	var lanes sync.WaitGroup
	for kind, caseOf := range map[string]func(int) deviceCase{
		"sound":     func(int) deviceCase { return soundDevice },
		"defective": func(i int) deviceCase { return withDefect(defects[i], 1+i%2, meantFor[defects[i]]) },
	} {
		lanes.Go(func() {
			for i := range defects {
				t.Run(fmt.Sprint(kind, i), func(t *testing.T) {
					c := caseOf(i)
					result := c.onACable(t)
					t.Log(c.device, unpassed(c.judge(t, result, true)))
					mu.Lock()
					defer mu.Unlock()
					statuses[fmt.Sprintf("%s, exit %d", kind, result.Status)]++
				})
			}
		})
	}
	lanes.Wait()
	t.Log(statuses)
}
