package lint_test

import (
	"fmt"
	"log"

	"rocelab/lab/lint"
	"rocelab/lab/scenario"
)

func ExampleCheckLayers() {
	layer, err := scenario.Parse("leaf.yaml", []byte(`
link: {rate: 100Gbps}
switch:
  buffer: 32MB
  ecn: {kmin: 1MB, kmax: 4MB, pmax: 10%}
  pfc: {pause_at: 500KB, headroom: 200KB}
`))
	if err != nil {
		log.Fatal(err)
	}
	report, err := lint.CheckLayers(layer)
	if err != nil {
		log.Fatal(err)
	}
	for _, f := range report.Findings {
		fmt.Println(f.Severity, f.Code)
	}
	kmin := report.Queues[0].Kmin
	fmt.Println("kmin drains in", kmin.Drain.Time(), "and takes", *kmin.FanIn, "senders to reach")
	// Output:
	// error ecn-above-pause
	// kmin drains in 80us and takes 3 senders to reach
}
