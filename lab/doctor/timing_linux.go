package doctor

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"rocelab/lab/internal/host/words"
)

const (
	timerTrial = 500 * time.Millisecond
	timerStep  = 200 * time.Microsecond
	// A real-time port's ring holds this much at 0.5 million frames a second.
	longStall = 8 * time.Millisecond
	// Lateness beyond this, one time in a hundred, shows in a queue of a few frames.
	oftenLate = time.Millisecond
)

// measureTimers sleeps as the real-time driver does, and returns how late each wake-up came.
func measureTimers() (late []time.Duration) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for end := time.Now().Add(timerTrial); len(late) == 0 || time.Now().Before(end); {
		start, step := time.Now(), unix.NsecToTimespec(int64(timerStep))
		if _, err := unix.Ppoll(nil, &step, nil); err != unix.EINTR {
			late = append(late, max(time.Since(start)-timerStep, 0))
		}
	}
	return late
}

func clockSource() string {
	name, _ := os.ReadFile("/sys/devices/system/clocksource/clocksource0/current_clocksource")
	return strings.TrimSpace(string(name))
}

func judgeTimers(late []time.Duration, source string) Check {
	slices.Sort(late)
	median, p99, worst := late[len(late)/2], late[len(late)*99/100], late[len(late)-1]
	c := Check{ID: words.Timers, Status: OK, Got: fmt.Sprintf("%d wake-ups came late by %dus at the median, %dus at p99 and %dus at worst",
		len(late), median.Microseconds(), p99.Microseconds(), worst.Microseconds())}
	switch {
	case source == "hpet" || source == "acpi_pm" || source == "jiffies":
		c.Status, c.Got = Warning, c.Got+"; the clock source is "+source+", which is slow to read"
		c.Fix = "use tsc or the hypervisor's clock; 'dmesg | grep clocksource' says why the kernel did not"
	case worst > longStall || p99 > oftenLate:
		c.Status = Warning
		c.Fix = "stalls disturb real time only, never sim or lockstep; stop other work, or raise --dilate"
	}
	return c
}

// cpuQuota is the tightest limit on this process's cgroups, in CPUs; zero if there is none.
func cpuQuota() float64 {
	groups, _ := os.ReadFile("/proc/self/cgroup")
	for line := range strings.Lines(string(groups)) {
		if group, ok := strings.CutPrefix(strings.TrimSpace(line), "0::"); ok {
			return quotaOf("/sys/fs/cgroup", group)
		}
	}
	return 0
}

func quotaOf(root, group string) (cpus float64) {
	for group = filepath.Join("/", group); ; group = filepath.Dir(group) {
		var quota, period float64
		text, _ := os.ReadFile(filepath.Join(root, group, "cpu.max"))
		if _, err := fmt.Sscan(string(text), &quota, &period); err == nil && period > 0 && (cpus == 0 || quota/period < cpus) {
			cpus = quota / period
		}
		if group == "/" {
			return cpus
		}
	}
}

func judgeCPUs(cpus int, quota float64) Check {
	switch {
	case quota > 0 && quota < float64(cpus):
		return Check{
			ID: words.CPUs, Status: Warning,
			Got: fmt.Sprintf("%d, but a cgroup allows the time of %.3g, and stops the whole process when that is used up", cpus, quota),
			Fix: "for real time, give it whole CPUs (docker's --cpuset-cpus) in place of a quota (--cpus)",
		}
	case cpus == 1:
		return Check{
			ID: words.CPUs, Status: Warning, Got: "1, which rocelab must share with the programs that send through it",
			Fix: "for real time, use two or more, or raise --dilate",
		}
	}
	return Check{ID: words.CPUs, Status: OK, Got: fmt.Sprintf("%d, with no quota below that", cpus)}
}
