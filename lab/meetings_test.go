package lab_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"rocelab/lab"
	"rocelab/lab/result"
)

var meetings = flag.Uint64("meetings", 24, "how many cases TestEverythingAtOnce draws")

// Collectives on rails meet chips, recovery, balancing, controllers, events and shards.
func TestEverythingAtOnce(t *testing.T) {
	const alsoInLockstep = 2
	for seed := range *meetings {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			d := dice{rand.New(rand.NewPCG(seed, 22))}
			text, _, ranks, _, _ := d.cluster()
			text += fmt.Sprintf("- {name: flow1, from: h1, to: h%d, size: 200KB, op: %s}\n", ranks, d.of("write", "read", "send"))
			sets := append(d.newer(), "nic.timeout=100us", "switch.ecn="+d.of("off", "{kmin: 3KB, kmax: 20KB, pmax: 20%}"), "switch.pfc.pause_at=40KB")
			for i := range sets {
				sets[i] = strings.Replace(sets[i], "hosts.h3.", "hosts.h2.", 1)
			}
			defer func() {
				if t.Failed() {
					t.Log(text, sets)
				}
			}()
			calm := runWith(t, load(t, text, append(sets, "duration=2ms")...), lab.Options{})
			if calm.Total.RoCEDrops != 0 {
				t.Errorf("lossless traffic: %+v", calm.Total)
			}
			if calm.Groups[0].Finished == calm.Groups[0].Flows {
				checkBandwidth(t, &result.Result{Groups: calm.Groups[:1]})
			}
			text += d.upset(calm.Scenario) + d.newerUpsets()
			upset := runWith(t, load(t, text, append(sets, "duration=400us")...), lab.Options{})
			checkLedger(t, upset)
			for _, r := range []*result.Result{calm, upset} {
				checkFigures(t, r)
				same(t, r, runWith(t, r.Scenario, lab.Options{Jobs: 2 + int(seed)%3}))
			}
			if same(t, upset, runWith(t, upset.Scenario, lab.Strict)); seed < alsoInLockstep {
				agree(t, upset)
			}
		})
	}
}
