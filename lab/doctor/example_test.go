package doctor_test

import (
	"context"
	"fmt"
	"log"

	"rocelab/lab/doctor"
)

// This needs root, and the interface p1.
func Example() {
	report, err := doctor.Run(context.Background(), doctor.Options{Interfaces: []string{"p1"}})
	if err != nil {
		log.Fatal(err)
	}
	for _, check := range report.Checks {
		if check.Interface != "" {
			fmt.Printf("%s, %s: %s\n", check.ID, check.Status, check.Got)
		}
	}
	fmt.Println(report.Count(doctor.Fail), "failed")
}
