package memory

import (
	"runtime"
	"runtime/debug"
	"testing"
)

func TestAHeapThatWasGivenBackIsStillRoom(t *testing.T) {
	const size = 128 << 20
	heap := make([]byte, size)
	for i := 0; i < size; i += 4096 {
		heap[i] = 1
	}
	debug.FreeOSMemory() // starts the collector's threads, whose stacks take address space
	before := reserved()
	runtime.KeepAlive(heap)
	debug.FreeOSMemory()
	if after := reserved(); after > before+size*3/4 {
		t.Errorf("%d bytes were out of reach, and %d after the heap was freed", before, after)
	}
}
