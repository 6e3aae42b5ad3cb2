package link

import (
	"slices"
	"testing"
)

func TestFramesMayLeaveAFIFOBeforeItForgetsThem(t *testing.T) {
	var pool Pool
	var from, to FIFO
	frames := []*Frame{pool.Get(), pool.Get(), pool.Get()}
	from.Push(frames[0])
	for f := range from.All {
		if n := from.Len(); f == frames[n-1] && n < len(frames) {
			from.Push(frames[n])
		}
	}
	for f := range from.All {
		to.Push(f)
	}
	if got := slices.Collect(to.All); !slices.Equal(got, frames) {
		t.Fatalf("moved %d of %d frames", len(got), len(frames))
	}
	for i, want := range frames {
		if pool.Put(to.Head()); to.Pop() != want {
			t.Fatalf("frame %d is not the one that was pushed", i)
		}
	}
	if to.Head() != nil || pool.InUse() != 0 {
		t.Errorf("%d frames are still in use, and the head is %p", pool.InUse(), to.Head())
	}
}
