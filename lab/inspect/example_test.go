package inspect_test

import (
	"bytes"
	"context"
	"fmt"
	"log"

	"rocelab/lab"
	"rocelab/lab/inspect"
	"rocelab/lab/scenario"
)

// The capture here comes from a run. Files takes the names of real ones alike.
func ExampleFiles() {
	layer, err := scenario.Parse("loss.yaml", []byte(`
topology: {star: {hosts: 2}}
flows: [{name: bulk, from: h1, to: h2, size: 100KiB}]
events: [{at: 0, drop: {flow: bulk, psn: 10}}]
`))
	if err != nil {
		log.Fatal(err)
	}
	s, err := scenario.Resolve(layer)
	if err != nil {
		log.Fatal(err)
	}
	var pcap bytes.Buffer
	if _, err := lab.Run(context.Background(), s, lab.Options{Capture: &pcap, CapturePorts: []string{"s1:h1"}}); err != nil {
		log.Fatal(err)
	}

	report, err := inspect.Files(context.Background(), []string{"-"}, inspect.Options{Stdin: &pcap})
	if err != nil {
		log.Fatal(err)
	}
	flow := report.Capture.Flows[0]
	fmt.Println(flow.From, "to", flow.To, flow.Operations, "NAKs:", flow.NAKs)
	for _, f := range report.Capture.Findings {
		fmt.Println(f.Severity, f.Code)
	}
	// Output:
	// 10.0.0.1 to 10.0.0.2 [write] NAKs: 1
	// error loss
}
