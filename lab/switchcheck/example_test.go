package switchcheck_test

import (
	"context"
	"fmt"
	"log"

	"rocelab/lab/scenario"
	"rocelab/lab/switchcheck"
)

// With no Ports, the suite measures rocelab's own switch, which here pauses before it marks.
func ExampleRun() {
	layer, err := scenario.Parse("leaf.yaml", []byte(`
switch:
  cell: 208B
  ecn: {kmin: 150KB, kmax: 300KB, pmax: 50%, at: enqueue}
  pfc: {pause_at: 100KB}
`))
	if err != nil {
		log.Fatal(err)
	}
	settings, err := scenario.ResolveSettings(layer)
	if err != nil {
		log.Fatal(err)
	}
	report, err := switchcheck.Run(context.Background(), settings, switchcheck.Options{Skip: []string{"watchdog"}})
	if err != nil {
		log.Fatal(err)
	}
	for _, c := range report.Checks {
		if c.Status == "fail" {
			fmt.Println(c.ID, "failed")
		}
	}
	fmt.Println("it marks at", *report.Measured.MarksAt, "and its cell is", *report.Measured.Cell)
	// Output:
	// ecn.before-pause failed
	// it marks at enqueue and its cell is 208B
}
