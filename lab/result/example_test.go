package result_test

import (
	"context"
	"fmt"
	"log"

	"rocelab/lab"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// Lookup takes the same dotted keys as expect and sweep's --metric.
func ExampleResult_Lookup() {
	file, err := scenario.Parse("two.yaml", []byte("{topology: {star: 3}, flows: [{name: bulk, from: h1..h2, to: h3, size: 1MB}]}"))
	if err != nil {
		log.Fatal(err)
	}
	s, err := scenario.Resolve(file)
	if err != nil {
		log.Fatal(err)
	}
	r, err := lab.Run(context.Background(), s, lab.Options{})
	if err != nil || r.Ended != result.Finished {
		log.Fatal("the run did not finish: ", err)
	}
	fmt.Println(r.Lookup("flows.bulk.delivered_bytes"))
	fmt.Println(r.Lookup("ports.s1:h3.drops"))
	fmt.Println(r.Lookup("ports.s1:h9.drops"))
	// Output:
	// [1000000 1000000] <nil>
	// [0] <nil>
	// [] no data: the list has no entry named "s1:h9"
}
