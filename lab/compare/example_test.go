package compare_test

import (
	"context"
	"fmt"
	"log"

	"rocelab/lab/compare"
	"rocelab/lab/scenario"
)

func Example() {
	job, err := scenario.Parse("job.yaml", []byte("{topology: {star: 3}, flows: [{from: h1..h2, to: h3, size: 1MB}]}"))
	if err != nil {
		log.Fatal(err)
	}
	slower, err := scenario.Set("link.rate=10Gbps")
	if err != nil {
		log.Fatal(err)
	}
	r, err := compare.Run(context.Background(),
		compare.Config{Name: "today", Layers: []*scenario.Layer{job}},
		compare.Config{Name: "slower", Layers: []*scenario.Layer{job, slower}}, compare.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(r.Outcome)
	// Output: worse
}
