package inspect

import (
	"bytes"
	"testing"

	"rocelab/lab"
	"rocelab/lab/scenario"
)

// The model counts from the inside what inspect has to work out from the frames of every link.
func TestFlowsAgreeWithTheModel(t *testing.T) {
	incast, err := scenario.Builtin("incast")
	layers := []*scenario.Layer{incast}
	for _, setting := range []string{"duration=600us", "warmup=0", "switch.pfc=off", "switch.buffer=300KB", "nic.cnp.delay=7us"} {
		if err != nil {
			t.Fatal(err)
		}
		var l *scenario.Layer
		l, err = scenario.Set(setting)
		layers = append(layers, l)
	}
	s, err := scenario.Resolve(layers...)
	if err != nil {
		t.Fatal(err)
	}
	var file bytes.Buffer
	r, err := lab.Run(t.Context(), s, lab.Options{Capture: &file})
	if err != nil {
		t.Fatal(err)
	}

	c := fromStdin(t, file.Bytes(), 0)
	var retransmits, cnps int64
	for _, f := range c.Flows {
		retransmits, cnps = retransmits+f.Retransmits, cnps+f.CNPs
		// The delay is the NIC's and the last link's; the spacing is at least the NIC's interval.
		if f.CNPDelay == nil || f.CNPDelay.Min < 8000 || f.CNPDelay.Min > 8200 || f.CNPSpacing.Min < 50000 {
			t.Errorf("%s: delay %+v, spacing %+v", f.Name, f.CNPDelay, f.CNPSpacing)
		}
	}
	if len(c.Flows) != len(r.Flows) || retransmits == 0 || uint64(retransmits) != r.Total.Retransmits || uint64(cnps) != r.Total.CNPs {
		t.Errorf("%d flows, %d retransmitted, %d CNPs; the model has %+v", len(c.Flows), retransmits, cnps, r.Total)
	}
}
