package lab_test

import (
	"context"
	"fmt"
	"log"

	"rocelab/lab"
	"rocelab/lab/scenario"
)

// Run the built-in incast as it is, and then with no marking.
func Example() {
	incast, err := scenario.Builtin("incast")
	if err != nil {
		log.Fatal(err)
	}
	for _, setting := range []string{"seed=1", "switch.ecn=off"} {
		change, err := scenario.Set(setting)
		if err != nil {
			log.Fatal(err)
		}
		s, err := scenario.Resolve(incast, change)
		if err != nil {
			log.Fatal(err)
		}
		r, err := lab.Run(context.Background(), s, lab.Options{})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%s: %s at %s, with %d drops\n", setting, r.Verdict, r.Bottleneck, r.Total.Drops)
	}
	// Output:
	// seed=1: healthy at s1:h5, with 0 drops
	// switch.ecn=off: pfc-bound at s1:h5, with 0 drops
}
