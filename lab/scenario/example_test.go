package scenario_test

import (
	"fmt"
	"log"

	"rocelab/lab/scenario"
)

// A Scenario is read-only. To change one, lay more layers over it.
func Example() {
	file, err := scenario.Parse("fabric.yaml", []byte(`
topology: {star: {hosts: 3}}
switch: {ecn: {kmin: 10us}}
flows: [{from: h1..h2, to: h3, size: 1MB}]
`))
	if err != nil {
		log.Fatal(err)
	}
	slow, err := scenario.Resolve(file)
	if err != nil {
		log.Fatal(err)
	}
	faster, err := scenario.Set("link.rate=400G")
	if err != nil {
		log.Fatal(err)
	}
	fast, err := slow.With(faster)
	if err != nil {
		log.Fatal(err)
	}
	for _, s := range []*scenario.Scenario{slow, fast} {
		fmt.Println("kmin at", s.Link.Rate, "is", s.Switch.ECN.Curves[3].Kmin.Resolve(s.Link.Rate, s.Switch.Buffer))
	}
	// Output:
	// kmin at 100Gbps is 125KB
	// kmin at 400Gbps is 500KB
}

func ExampleParse_mistake() {
	_, err := scenario.Parse("fabric.yaml", []byte("switch:\n  ecn: {pmax: 1}\n"))
	fmt.Println(err)
	// Output: fabric.yaml:2:15: pmax: 1 is ambiguous: write 1% for one in a hundred or 100% for all
}
