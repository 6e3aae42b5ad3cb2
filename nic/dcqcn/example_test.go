package dcqcn_test

import (
	"fmt"

	"rocelab/dataplane/units"
	"rocelab/nic/dcqcn"
)

// One CNP halves the rate, and each tick of fast recovery makes good half of what is missing.
func Example() {
	const tick = 55 * units.Microsecond
	flow := dcqcn.New(&dcqcn.Config{
		Algorithm: dcqcn.Paper, RateTimer: tick, AlphaTimer: tick, G: 1.0 / 256, InitialAlpha: 1,
		FastRecoverySteps: 5, AI: 40 * units.Mbps, ClampTarget: true, CutScale: 0.5, MaxCut: 0.5, FirstRate: 1,
	}, 40*units.Gbps)

	flow.OnCNP(0)
	for now := units.Time(0); now <= 3*tick; now += tick {
		fmt.Println(now, flow.Rate(now))
	}
	// Output:
	// 0s 20Gbps
	// 55us 30Gbps
	// 110us 35Gbps
	// 165us 37.5Gbps
}
