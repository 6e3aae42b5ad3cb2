package live

import (
	"encoding/binary"
	"fmt"
	"time"

	"golang.org/x/sys/unix"
)

// timerSlack is how late the kernel may end a sleep. At the default of 50 us it
// would be most of a frame's delay; at none, each frame would cost a wake-up.
const timerSlack = 10 * time.Microsecond

// slice is the shortest turn on a CPU that the scheduler grants.
const slice = 100 * time.Microsecond

func checkCPU(cpu int) error {
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return fmt.Errorf("--cpu %d: %w", cpu, err)
	}
	if cpu < 0 || !allowed.IsSet(cpu) {
		return fmt.Errorf("--cpu %d: this process may not run there; Cpus_allowed_list in /proc/self/status has the %d that it may use", cpu, allowed.Count())
	}
	return nil
}

func tuneThread(cpu *int) error {
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(timerSlack), 0, 0, 0) // a refusal shows as lateness
	// From Linux 6.12 a thread that asks for short slices goes first when it
	// wakes, and gets no more of the CPU for it. Older kernels ignore this.
	if attr, err := unix.SchedGetAttr(0, 0); err == nil && attr.Policy == unix.SCHED_NORMAL {
		attr.Runtime = uint64(slice)
		_ = unix.SchedSetAttr(0, attr, 0)
	}
	if cpu == nil {
		return nil
	}
	var only unix.CPUSet
	only.Set(*cpu)
	if err := unix.SchedSetaffinity(0, &only); err != nil {
		return fmt.Errorf("--cpu %d: %w", *cpu, err)
	}
	return nil
}

// sleeper waits for a frame, a deadline or another goroutine. Go's own timers
// round short waits up to a millisecond.
type sleeper struct {
	// fds[0] is the eventfd that wake writes to.
	fds  []unix.PollFd
	bell int
}

func newSleeper(wires []*Wire) (*sleeper, error) {
	bell, err := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	if err != nil {
		return nil, fmt.Errorf("make an eventfd: %w", err)
	}
	s := &sleeper{bell: bell, fds: []unix.PollFd{{Fd: int32(bell), Events: unix.POLLIN}}}
	for _, w := range wires {
		for _, fd := range w.device.FDs() {
			s.fds = append(s.fds, unix.PollFd{Fd: int32(fd), Events: unix.POLLIN})
		}
	}
	return s, nil
}

func (s *sleeper) sleep(limit time.Duration) {
	timeout := unix.NsecToTimespec(int64(max(limit, 0)))
	// After EINTR the next turn finds out what there is to do.
	if n, _ := unix.Ppoll(s.fds, &timeout, nil); n > 0 && s.fds[0].Revents != 0 {
		var count [8]byte
		_, _ = unix.Read(s.bell, count[:])
	}
}

func (s *sleeper) wake() { _, _ = unix.Write(s.bell, binary.NativeEndian.AppendUint64(nil, 1)) }

func (s *sleeper) close() { _ = unix.Close(s.bell) }
