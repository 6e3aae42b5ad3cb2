package usage

import (
	"math"
	"testing"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/result"
)

func TestOpenShare(t *testing.T) {
	type shares = [wire.Priorities]units.Probability
	for name, c := range map[string]struct {
		qos  link.QoS
		got  shares
		want float64
	}{
		"a greedy rival keeps only its weight":   {link.QoS{Weights: shares{0: 0.3, 3: 0.7}}, shares{0: 0.9, 3: 0.1}, 0.7},
		"a modest rival keeps what it has":       {link.QoS{Weights: shares{0: 0.5, 3: 0.5}}, shares{0: 0.2, 3: 0.1}, 0.8},
		"weights share what strict ones leave":   {link.QoS{Strict: 1 << 6, Weights: shares{0: 0.5, 3: 0.5}}, shares{0: 0.7, 3: 0.1, 6: 0.2}, 0.4},
		"a strict one yields only to its better": {link.QoS{Strict: 1<<1 | 1<<3 | 1<<6, Weights: shares{0: 1}}, shares{0: 0.4, 1: 0.3, 3: 0.2, 6: 0.1}, 0.9},
		"with no weight it gets what is left":    {link.QoS{Weights: shares{0: 1}}, shares{0: 0.6, 3: 0.1}, 0.4},
	} {
		var port result.Port
		for prio, share := range c.got {
			port.Priorities = append(port.Priorities, result.Priority{Priority: prio, Queue: &result.Queue{Share: share}})
		}
		if got := open(&port, &port.Priorities[3], &c.qos); math.Abs(float64(got)-c.want) > 1e-6 {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
