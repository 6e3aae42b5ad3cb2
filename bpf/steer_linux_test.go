package bpf

import (
	"net/netip"
	"slices"
	"testing"
)

// With no socket in its map, the program drops and counts the frames that it wants.
func TestSteerChoosesFrames(t *testing.T) {
	needRoot(t)
	all, err := NewSteer(SteerOptions{})
	check(t, err)
	defer all.Close()
	roce, err := NewSteer(SteerOptions{Only: []netip.Addr{netip.MustParseAddr("10.0.0.2"), netip.MustParseAddr("fd00::2")}})
	check(t, err)
	defer roce.Close()

	whole := shape{payload: 16}.frame(t)
	var want SteerCounts
	for _, c := range []struct {
		name  string
		frame []byte
		ours  bool
	}{
		{"IPv4", whole, true},
		{"IPv6", shape{to: "fd00::2", payload: 16}.frame(t), true},
		{"tagged", shape{pcps: []uint8{3}, payload: 16}.frame(t), true},
		{"tagged twice", shape{to: "fd00::2", pcps: []uint8{3, 0}, payload: 16}.frame(t), true},
		{"IPv4 options", shape{options: true, payload: 16}.frame(t), true},
		{"jumbo", shape{payload: 9000}.frame(t), true},
		{"PFC", control(0x0101), true},
		{"a CNM", slices.Concat(whole[:12], []byte{0x22, 0xe7}, make([]byte, 88)), true},
		{"802.3x", control(0x0001), false},
		{"another IPv4 host", shape{to: "10.0.0.3", payload: 16}.frame(t), false},
		{"another IPv6 host", shape{to: "fd00::3", payload: 16}.frame(t), false},
		{"IPv6 that ends in our IPv4 address", shape{to: "::a00:2", payload: 16}.frame(t), false},
		{"another UDP port", shape{port: 4792, payload: 16}.frame(t), false},
		{"a fragment", shape{fragment: true, payload: 16}.frame(t), false},
		{"cut inside the BTH", whole[:53], false},
		{"cut inside IP", whole[:30], false},
		{"only Ethernet", whole[:14], false},
	} {
		if verdict, _ := run(t, all.program, c.frame); verdict != xdpDrop {
			t.Errorf("%s: the program for everything gave verdict %d", c.name, verdict)
		}
		if verdict, _ := run(t, roce.program, c.frame); (verdict != xdpPass) != c.ours {
			t.Errorf("%s: verdict %d, ours %v", c.name, verdict, c.ours)
		}
		if c.ours {
			want.NoSocket++
		} else {
			want.Passed++
		}
	}
	if got, err := roce.Counts(); err != nil || got != want {
		t.Errorf("counts %+v, %v; want %+v", got, err, want)
	}
}
