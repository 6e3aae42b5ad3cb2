// Package memory says how much memory this process may have.
package memory

import (
	"math"
	"runtime"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"rocelab/dataplane/units"
)

// Room is the tightest of the bounds that can be read, and what sets it. Other
// programs may have taken some of it: what is over it cannot fit, and what is under it only may.
func Room() (room units.Bytes, setBy string) {
	room = math.MaxInt64
	bound := func(name string, bytes uint64, err error) {
		if err == nil && bytes < uint64(room) {
			room, setBy = units.Bytes(bytes), name
		}
	}
	bytes, err := memlimit.FromSystem()
	bound("this machine has", bytes, err)
	bytes, err = memlimit.FromCgroup()
	bound("this process's cgroup allows", bytes, err)
	var limit unix.Rlimit
	err = unix.Getrlimit(unix.RLIMIT_DATA, &limit)
	bound("ulimit -d allows", limit.Cur, err)
	err = unix.Getrlimit(unix.RLIMIT_AS, &limit)
	bound("ulimit -v leaves", limit.Cur-min(reserved(), limit.Cur), err)
	return room, setBy
}

// reserved is the address space that holds nothing and never will, most of it set aside by Go's runtime.
// What an earlier run's heap gave back to the kernel is not part of it, since the next run uses that again.
func reserved() uint64 {
	self, _ := procfs.Self()
	status, _ := self.NewStatus() // zero where there is no /proc
	var heap runtime.MemStats
	runtime.ReadMemStats(&heap)
	empty := status.VmSize - status.VmRSS
	return empty - min(heap.HeapReleased, empty)
}
