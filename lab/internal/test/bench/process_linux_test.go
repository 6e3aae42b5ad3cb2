//go:build bench

package bench

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"rocelab/lab/internal/test/e2e"
	"rocelab/lab/result"
)

// cpus are those that this process may use.
var cpus = func() (list []int) {
	var set unix.CPUSet
	_ = unix.SchedGetaffinity(0, &set) // it cannot fail for oneself
	for cpu := 0; len(list) < set.Count(); cpu++ {
		if set.IsSet(cpu) {
			list = append(list, cpu)
		}
	}
	return list
}()

// workCPU runs what is measured, and loadCPU what sends it frames.
var workCPU, loadCPU = cpus[len(cpus)-1], cpus[0]

func needTwoCPUs(t *testing.T) {
	if len(cpus) < 2 {
		t.Skip("needs two CPUs")
	}
}

// pinned runs f on one CPU. The thread lives on, since its end would kill the children that it started.
func pinned(t *testing.T, cpu int, f func() error) {
	t.Helper()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var before, only unix.CPUSet
	only.Set(cpu)
	if err := errors.Join(unix.SchedGetaffinity(0, &before), unix.SchedSetaffinity(0, &only), f(), unix.SchedSetaffinity(0, &before)); err != nil {
		t.Error(err)
	}
}

// process is the real binary, kept to some CPUs.
type process struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
	began          time.Time
	// took is set when ended is closed.
	took  time.Duration
	ended chan struct{}
}

func start(t *testing.T, on []int, args ...string) *process {
	return startOf(t, e2e.Binary(t), on, args...)
}

func startOf(t *testing.T, binary string, on []int, args ...string) *process {
	list := strings.ReplaceAll(strings.Trim(fmt.Sprint(on), "[]"), " ", ",")
	p := &process{ended: make(chan struct{})}
	p.Cmd = exec.CommandContext(t.Context(), "taskset", append([]string{"-c", list, binary}, args...)...)
	p.Stdout, p.Stderr, p.SysProcAttr = &p.stdout, &p.stderr, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	p.began = time.Now()
	e2e.Check(t, p.Start())
	go func() {
		_ = p.Wait()
		p.took = time.Since(p.began)
		close(p.ended)
	}()
	return p
}

// running waits a little, and reports whether the process is still there.
func (p *process) running() bool {
	select {
	case <-p.ended:
		return false
	case <-time.After(5 * time.Millisecond):
		return true
	}
}

// proc reads one of its files in /proc, which is empty once it has ended.
func (p *process) proc(name string) string {
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", p.Process.Pid, name))
	return string(data)
}

func (p *process) exits(t *testing.T, status int) {
	t.Helper()
	if <-p.ended; p.ProcessState.ExitCode() != status {
		t.Fatalf("%v: %v\n%s", p.Cmd, p.ProcessState, &p.stderr)
	}
}

// megabytes reads a line of /proc/meminfo or of a status file, or gives zero.
func megabytes(text, key string) float64 {
	_, rest, _ := strings.Cut(text, key+":")
	number, _, _ := strings.Cut(rest, "kB")
	kib, _ := strconv.ParseFloat(strings.TrimSpace(number), 64)
	return kib * 1024 / 1e6
}

// outcome is what one `rocelab run` did and cost.
type outcome struct {
	Total    result.Window   `json:"total"`
	Emulator result.Emulator `json:"emulator"`
	// seconds and peakMB cover the whole process.
	seconds, peakMB float64
}

func (o outcome) nanosPerFrame() float64 {
	return float64(o.Emulator.Wall) / float64(o.Emulator.Frames)
}

func (p *process) outcome(t *testing.T, status int) outcome {
	t.Helper()
	p.exits(t, status)
	o := outcome{seconds: p.took.Seconds()}
	e2e.Check(t, json.Unmarshal(p.stdout.Bytes(), &o))
	return o
}

// peakMB waits for the process to end. The ru_maxrss of a child starts from its parent's, and so would hide a small one's growth.
func (p *process) peakMB() (peak float64) {
	for p.running() {
		peak = max(peak, megabytes(p.proc("status"), "VmHWM"))
	}
	return peak
}

func runArgs(backend, scenario string, sets []string) []string {
	args := []string{"run", scenario, "--json", "--backend", backend}
	for _, set := range sets {
		args = append(args, "--set", set)
	}
	return args
}

// run runs a scenario on one CPU.
func run(t *testing.T, backend, scenario string, sets ...string) outcome {
	t.Helper()
	return runOf(t, e2e.Binary(t), []int{workCPU}, backend, scenario, sets...)
}

func runOf(t *testing.T, binary string, on []int, backend, scenario string, sets ...string) outcome {
	t.Helper()
	p := startOf(t, binary, on, runArgs(backend, scenario, sets)...)
	peak := p.peakMB()
	o := p.outcome(t, 0)
	o.peakMB = peak
	return o
}
