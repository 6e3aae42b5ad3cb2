package device_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"rocelab/lab/device"
	"rocelab/lab/scenario"
	"rocelab/lab/watch"
)

// This needs root, and the interfaces p1 and p2.
func ExampleStartSwitch() {
	layer, err := scenario.Parse("settings.yaml", []byte("link: {rate: 100Mbps}"))
	if err != nil {
		log.Fatal(err)
	}
	settings, err := scenario.ResolveSettings(layer)
	if err != nil {
		log.Fatal(err)
	}
	sw, err := device.StartSwitch(settings, []string{"p1", "p2"}, device.SwitchOptions{})
	if err != nil {
		log.Fatal(err)
	}
	defer sw.Close()
	final, err := watch.Run(context.Background(), sw, watch.Options{Duration: time.Second})
	if err != nil {
		log.Print(err)
		return
	}
	for _, port := range final.Ports {
		fmt.Printf("%s at %v: %d frames in, %d dropped\n", port.Name, port.Rate, port.RxFrames, port.Drops)
	}
}
