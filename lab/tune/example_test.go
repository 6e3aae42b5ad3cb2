package tune_test

import (
	"context"
	"fmt"
	"log"

	"rocelab/lab/scenario"
	"rocelab/lab/tune"
)

func ExampleRun() {
	layer, err := scenario.Parse("incast.yaml", []byte(`
duration: 100ms
topology: {star: {hosts: 3}}
link: {rate: 1Gbps}
switch: {ecn: {kmin: 1MB, kmax: 2MB}, pfc: {pause_at: 100KB}}
flows: [{from: h1..h2, to: h3}]
`))
	if err != nil {
		log.Fatal(err)
	}
	s, err := scenario.Resolve(layer)
	if err != nil {
		log.Fatal(err)
	}
	r, err := tune.Run(context.Background(), s, tune.Options{Utilization: 0.95, Runs: 30, Alone: true})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(r.Before.Verdict, "before, and", r.After.Verdict, "after")
	fmt.Print(r.Partial)
	// Output:
	// pfc-bound before, and healthy after
	// switch:
	//   ecn: {kmin: 20KB, kmax: 60KB, pmax: 10%}
}
