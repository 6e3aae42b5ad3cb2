package importer_test

import (
	"fmt"
	"log"

	"rocelab/dataplane/units"
	"rocelab/lab/importer"
	"rocelab/lab/scenario"
)

func ExampleLayers() {
	layers, _, err := importer.Layers([]string{"testdata/eos.cfg,port=Ethernet1"})
	if err != nil {
		log.Fatal(err)
	}
	s, err := scenario.ResolveSettings(layers...)
	if err != nil {
		log.Fatal(err)
	}
	curve := s.Switch.ECN.Curves[3]
	fmt.Println("priority 3 marks from", curve.Kmin.Bytes, "to", curve.Kmax.Bytes, "with pmax", curve.Pmax)
	// Output: priority 3 marks from 256KB to 1MB with pmax 15%
}

func ExamplePaste() {
	curve := importer.Thresholds{Kmin: 150 * units.KB, Kmax: 1500 * units.KB, Pmax: 0.2}
	snippet, err := importer.Paste(curve, importer.PasteOptions{System: importer.Cumulus, Queue: 3})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(snippet.Text)
	// Output:
	// nv set qos congestion-control default-global traffic-class 3 min-threshold 150000
	// nv set qos congestion-control default-global traffic-class 3 max-threshold 1500000
	// nv set qos congestion-control default-global traffic-class 3 probability 20
	// nv set qos congestion-control default-global traffic-class 3 ecn enable
	// nv config apply
}
