package watch_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"rocelab/dataplane/units"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
	"rocelab/lab/watch"
)

// recorded is a Source that has ended. A device.Switch, a mark.Marker and an up.Lab are live ones.
type recorded struct{}

func (recorded) Snapshot() (*watch.Snapshot, error) {
	return &watch.Snapshot{Wall: result.Nanos(2 * time.Second), Ports: []watch.Port{{
		Name: "p1", TxFrames: 100_000, TxBytes: 123 * units.MB,
		DropReasons: watch.Counts{"buffer_full": 7, "link_down": 2},
	}}}, nil
}

func (recorded) Reload(*scenario.Scenario) error { return errors.ErrUnsupported }
func (recorded) Done() <-chan struct{}           { return nil }
func (recorded) Stop() error                     { return nil }

// Run works out the rates and the sums that a Source leaves out.
func ExampleRun() {
	final, err := watch.Run(context.Background(), recorded{}, watch.Options{Duration: time.Millisecond})
	if err != nil {
		log.Fatal(err)
	}
	port := final.Port("p1")
	fmt.Println(port.TxRate, "on the wire, and", port.Drops, "drops")
	// Output: 500Mbps on the wire, and 9 drops
}
