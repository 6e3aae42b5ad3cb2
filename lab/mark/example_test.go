package mark_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"rocelab/lab/mark"
	"rocelab/lab/scenario"
	"rocelab/lab/watch"
)

// This needs root, and the interfaces p1 and p2.
func Example() {
	layer, err := scenario.Parse("settings.yaml", []byte("{link: {rate: 25Gbps}, switch: {ecn: {kmin: 10us, kmax: 100us}}}"))
	if err != nil {
		log.Fatal(err)
	}
	settings, err := scenario.ResolveSettings(layer)
	if err != nil {
		log.Fatal(err)
	}
	marker, err := mark.Start(settings, []string{"p1", "p2"}, mark.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer marker.Close()
	fmt.Println("marking begins at", marker.ECN().Curves[3].Kmin)
	final, err := watch.Run(context.Background(), marker, watch.Options{Duration: time.Second})
	if err != nil {
		log.Print(err)
		return
	}
	out := final.Port("p2")
	fmt.Printf("%d of %d frames left p2 marked\n", out.CEMarked, out.TxFrames)
}
