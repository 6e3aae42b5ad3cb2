//go:build release

package compare_test

import (
	"fmt"
	"testing"

	"rocelab/lab/compare"
)

// A change of 1% in the curve sends each run down another course, and is too small to have an effect.
func TestSoakNoChangeIsFoundWhereThereIsNone(t *testing.T) {
	const trials = 40
	found := map[compare.Outcome]int{}
	for i := range trials {
		base := fmt.Sprintf("{seed: %d, duration: 20ms, topology: {star: 9}, link: {rate: 10Gbps}, flows: [{from: h1..h%d, to: h9}]}", 1+100*i, 2+i%4*2)
		found[between(t, base, good, "{switch.ecn: {kmin: 20.2KB, kmax: 202KB, pmax: 5.05%}}").Outcome]++
	}
	if t.Log(found); trials-found[compare.Same]-found[compare.Unclear] > trials/20 {
		t.Errorf("of %d trials: %v", trials, found)
	}
}
