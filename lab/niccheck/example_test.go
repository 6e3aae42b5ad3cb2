package niccheck_test

import (
	"context"
	"fmt"
	"log"

	"rocelab/lab/niccheck"
	"rocelab/lab/scenario"
)

// With no Ports, the suite tests rocelab's emulated NIC, here with a defect planted in it.
func ExampleRun() {
	layer, err := scenario.Parse("nic.yaml", []byte(`
link: {rate: 10Gbps}
nic: {cnp: {interval: 50us}, faults: [cnp-wrong-qp]}
`))
	if err != nil {
		log.Fatal(err)
	}
	settings, err := scenario.ResolveSettings(layer)
	if err != nil {
		log.Fatal(err)
	}
	report, err := niccheck.Run(context.Background(), settings, niccheck.Options{Skip: []string{"sender", "pfc"}})
	if err != nil {
		log.Fatal(err)
	}
	for _, c := range report.Checks {
		if c.Status == niccheck.Fail {
			fmt.Println(c.ID, "failed")
		}
	}
	fmt.Println("CNPs carry DSCP", *report.Measured.CNPDSCP)
	// Output:
	// cnp.dest-qp failed
	// CNPs carry DSCP 48
}
