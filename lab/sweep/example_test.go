package sweep_test

import (
	"context"
	"fmt"
	"log"

	"rocelab/lab/scenario"
	"rocelab/lab/sweep"
)

func ExampleRun() {
	layer, err := scenario.Parse("incast.yaml", []byte(`
duration: 2ms
topology: {star: {hosts: 3}}
switch: {ecn: {kmax: 2MB, pmax: 100%}, pfc: {pause_at: 300KB}}
flows: [{from: h1..h2, to: h3, size: 4MB}]
`))
	if err != nil {
		log.Fatal(err)
	}
	kmin := sweep.Axis{Key: "switch.ecn.kmin", Values: []string{"5KB", "1MB", "3MB"}}
	r, err := sweep.Run(context.Background(), []*scenario.Layer{layer}, sweep.Options{Vary: []sweep.Axis{kmin}, Seeds: 2})
	if err != nil {
		log.Fatal(err)
	}
	for _, p := range r.Points {
		fmt.Println(p.Settings[kmin.Key], p.Verdict, "pauses:", p.Metrics["total.pause_frames"].Mean > 0)
	}
	// Output:
	// 5KB over-throttled pauses: false
	// 1MB pfc-bound pauses: true
	// 3MB impossible pauses: false
}
