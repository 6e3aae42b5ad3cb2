package inspect

import (
	"bytes"
	"strings"
	"testing"

	"rocelab/lab"
	"rocelab/lab/result"
)

// capturedRun runs a built-in scenario, and inspects the frames of every link.
func capturedRun(t *testing.T, name string, settings ...string) (*result.Result, *Capture) {
	var file bytes.Buffer
	r, err := lab.Run(t.Context(), resolved(t, name, settings...), lab.Options{Capture: &file})
	if err != nil {
		t.Fatal(err)
	}
	return r, fromStdin(t, file.Bytes(), 0)
}

// The model counts from the inside what inspect has to work out from the frames of every link.
func TestFlowsAgreeWithTheModel(t *testing.T) {
	r, c := capturedRun(t, "incast", "duration=600us", "warmup=0", "switch.pfc=off", "switch.buffer=300KB", "nic.cnp.delay=7us")
	var retransmits, cnps int64
	for _, f := range c.Flows {
		retransmits, cnps = retransmits+f.Retransmits, cnps+f.CNPs
		// The delay is the NIC's and the last link's; the spacing is at least the NIC's interval.
		if f.CNPDelay == nil || f.CNPDelay.Min < 8000 || f.CNPDelay.Min > 8200 || f.CNPSpacing.Min < 50000 || f.Reordered != 0 {
			t.Errorf("%s: delay %+v, spacing %+v, %d reordered", f.Name, f.CNPDelay, f.CNPSpacing, f.Reordered)
		}
	}
	if len(c.Flows) != len(r.Flows) || retransmits == 0 || uint64(retransmits) != r.Total.Retransmits || uint64(cnps) != r.Total.CNPs {
		t.Errorf("%d flows, %d retransmitted, %d CNPs; the model has %+v", len(c.Flows), retransmits, cnps, r.Total)
	}
}

func TestSprayedPacketsAreNoRetransmits(t *testing.T) {
	for settings, want := range map[string]string{
		"nic.reorder=true":  "reordered several-places",
		"nic.reorder=false": "loss reordered several-places",
		"nic.reorder=true nic.recovery=selective switch.pfc=off switch.buffer=20KB nic.recovery_window=64": "loss reordered several-places",
	} {
		r, c := capturedRun(t, "victim-flow", append(strings.Fields(settings), "duration=150us", "warmup=0", "switch.balance=spray", "switch.ecn=off",
			"topology.leaf_spine.spines=2", "link.rate=100Gbps", "flows=[{from: h1, to: h6}, {from: h2, to: h7}]")...)
		var retransmits, reordered, data int64
		for _, f := range c.Flows {
			retransmits, reordered, data = retransmits+f.Retransmits, reordered+f.Reordered, data+f.DataPackets
		}
		// A flow's row is from its receiver's link, and not from one of the spines'.
		if got := codes(c.Findings); uint64(retransmits) != r.Total.Retransmits || reordered == 0 || uint64(data) < r.Total.DataPackets || got != want {
			t.Errorf("%s: %d retransmitted and %d reordered of %d (%s); the model has %+v", settings, retransmits, reordered, data, got, r.Total)
		}
	}
}
