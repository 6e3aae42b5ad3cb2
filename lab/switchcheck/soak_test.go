//go:build release

package switchcheck

import (
	"fmt"
	"testing"
)

// It prints the figures of docs/check-switch.md.
func TestSoakRandomSwitches(t *testing.T) {
	t.Run("by pause", func(t *testing.T) { soak(t, 200, false) })
	t.Run("by delay", func(t *testing.T) { soak(t, 50, true) })
}

func soak(t *testing.T, switches int, lossy bool) {
	worst, misses := map[string]float64{}, map[string]int{}
	for seed := range uint64(switches) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			d := draw(1000+seed, 0.01)
			d.lossy = lossy
			r := d.measure(t)
			for _, q := range quantities {
				if truth, ok := d.truths[q.key]; ok {
					share, covered := errorOf(r, q, truth)
					if worst[q.key] = max(worst[q.key], share); !covered {
						misses[q.key]++
					}
				}
			}
		})
	}
	for _, q := range quantities {
		if share, ok := worst[q.key]; ok {
			t.Logf("%s: at worst %.2f%% off, and outside its uncertainty in %d of %d", q.name, 100*share, misses[q.key], switches)
			if misses[q.key] > switches/50 {
				t.Errorf("the uncertainty of %s is too small", q.name)
			}
		}
	}
}
