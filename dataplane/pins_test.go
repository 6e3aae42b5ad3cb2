package dataplane

import (
	"testing"

	"rocelab/dataplane/wire"
)

func TestARouterFollowsChangesToItsPins(t *testing.T) {
	pins := map[FlowKey]int{{SrcPort: 1}: 4}
	r := NewRouter(RouterConfig{Pins: pins})
	check := func(srcPort uint16, want int) {
		t.Helper()
		var p wire.Packet
		p.SrcPort = srcPort
		if port, ok := r.Route(&p); !ok || port != want {
			t.Errorf("source port %d leaves by %d (%v), want %d", srcPort, port, ok, want)
		}
	}
	check(1, 4)
	pins[FlowKey{SrcPort: 1}] = 5
	check(1, 5)
	clear(pins)
	pins[FlowKey{SrcPort: 2}] = 6
	check(2, 6)
	r.FreezePins()
	check(2, 6)
}
