package units_test

import (
	"fmt"
	"log"

	"rocelab/dataplane/units"
)

func Example() {
	rate, err := units.ParseRate("400 Gb/s")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("150 KB drains in", rate.TimeFor(150*units.KB))
	fmt.Println("10 us holds", rate.BytesIn(10*units.Microsecond))

	_, err = units.ParseProbability("1")
	fmt.Println(err)
	// Output:
	// 150 KB drains in 3us
	// 10 us holds 500KB
	// 1 is ambiguous: write 1% for one in a hundred or 100% for all
}
