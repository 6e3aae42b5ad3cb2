package netdev

import (
	"bytes"
	"errors"
	"testing"

	"github.com/vishvananda/netlink"
)

// sharing opens the ends "a" of two cables together, and each end "b" by itself.
func sharing(t *testing.T, mtus [2]int, kept int) (ours, far []*Port, near []Interface) {
	for _, mtu := range mtus {
		a, b := cable(t, Veth{MTU: mtu})
		near, far = append(near, Interface{a, "a"}), append(far, open(t, b, "b", Options{}))
	}
	ours, err := OpenAll(near, Options{Kept: kept})
	check(t, err)
	t.Cleanup(func() { check(t, CloseAll(ours)) })
	return ours, far, near
}

func arrive(t *testing.T, from, to *Port, n int) []byte {
	t.Helper()
	from.Send(numbered(n, 1000))
	check(t, from.Flush())
	return await(to)
}

func TestPortsThatCannotShareStillWork(t *testing.T) {
	ours, far, _ := sharing(t, [2]int{1500, 3000}, 8)
	for i, p := range ours {
		if got := arrive(t, far[i], p, i); !bytes.Equal(got, numbered(i, 1000)) || p.UMEM() != nil || p.Keep() {
			t.Errorf("port %d got %d bytes, and its UMEM is %v", i, len(got), p.UMEM())
		}
	}
}

func TestAKeptFrameOutlastsTheRingAndIsCountedIfItIsLost(t *testing.T) {
	ours, far, near := sharing(t, [2]int{1500, 1500}, 2)
	var kept [][]byte
	for n := range 4 * defaultFrames {
		if frame := arrive(t, far[0], ours[0], n); ours[0].Keep() {
			kept = append(kept, frame)
		}
	}
	if len(kept) != 2 || !ours[1].Forward(kept[0]) || ours[1].Flush() != nil || !bytes.Equal(await(far[1]), numbered(0, 1000)) {
		t.Fatalf("kept %d frames, and the first did not come out as it went in", len(kept))
	}

	check(t, near[1].Namespace.Do(func() error { return netlink.LinkSetDown(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: "a"}}) }))
	if !ours[1].Forward(kept[1]) || !errors.Is(ours[1].Kick(), ErrDown) {
		t.Fatal("the link is not down")
	}
	const lost = 4 * defaultFrames
	for n := range lost {
		if frame := arrive(t, far[0], ours[0], n); !ours[0].Keep() || !ours[1].Forward(frame) {
			t.Fatalf("the dead link has taken the chunks after %d frames", n)
		}
	}
	// The frame that found the link down is still queued.
	if stats, err := ours[1].Stats(); err != nil || stats.Lost.TxDown != lost || stats.Balanced {
		t.Errorf("%+v, %v", stats, err)
	}
}
