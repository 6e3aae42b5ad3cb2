package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Patience bounds every wait. It is long because the machine may be busy.
const Patience = 90 * time.Second

// Result is what a command did.
type Result struct {
	Command, Stdout, Stderr string
	// Status is -1 if a signal ended it.
	Status int
}

func (r Result) String() string {
	return fmt.Sprintf("%s: exit status %d\nstdout:\n%s\nstderr:\n%s", r.Command, r.Status, r.Stdout, r.Stderr)
}

// MustSucceed ends the test unless the status is zero.
func (r Result) MustSucceed(t testing.TB) Result {
	t.Helper()
	if r.Status != 0 {
		t.Fatal(r)
	}
	return r
}

// JSON decodes the one document on standard output.
func JSON[T any](t testing.TB, r Result) (document T) {
	t.Helper()
	if err := json.Unmarshal([]byte(r.Stdout), &document); err != nil {
		t.Fatalf("%v\n%v", err, r)
	}
	return document
}

// Eventually waits until done reports true.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %v for %s", Patience, what)
		}
	}
}

// output collects what a process writes while a test reads it.
type output struct {
	mu   sync.Mutex
	data bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.data.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.data.String()
}

// Process is a running command. It is killed when its test ends.
type Process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr output
	ended          chan struct{}
}

// Spawn starts any program in the node.
func (n *Node) Spawn(program string, args ...string) *Process {
	n.t.Helper()
	return n.spawn(exec.Command(program, args...))
}

func (n *Node) spawn(cmd *exec.Cmd) *Process {
	n.t.Helper()
	p := &Process{t: n.t, cmd: cmd, ended: make(chan struct{})}
	cmd.Stdout, cmd.Stderr, cmd.Env = &p.stdout, &p.stderr, append(cmd.Environ(), n.env...)
	// A test that times out runs no cleanups, and a detached child may keep the pipes open.
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	cmd.WaitDelay = 5 * time.Second
	Check(n.t, n.Do(cmd.Start))
	go func() {
		_ = cmd.Wait()
		close(p.ended)
	}()
	n.t.Cleanup(func() { p.Kill() })
	return p
}

// Rocelab runs a verb in the node to its end.
func (n *Node) Rocelab(args ...string) Result {
	n.t.Helper()
	return n.Spawn(Binary(n.t), args...).Wait()
}

// Start starts a verb in the node, and waits until it says that it passes frames.
func (n *Node) Start(args ...string) *Process {
	n.t.Helper()
	p := n.Spawn(Binary(n.t), args...)
	// If it were killed, it would leave its record in /run.
	n.t.Cleanup(func() {
		_ = p.cmd.Process.Signal(syscall.SIGTERM)
		select {
		case <-p.ended:
		case <-time.After(5 * time.Second):
		}
	})
	p.Await("rocelab: ready")
	return p
}

// PID is the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Stdout is what it has written to standard output so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr is what it has written to standard error so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Ended reports whether it has ended.
func (p *Process) Ended() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// Await waits until it has written this text, to either stream.
func (p *Process) Await(text string) {
	p.t.Helper()
	for deadline := time.Now().Add(Patience); ; time.Sleep(5 * time.Millisecond) {
		ended := p.Ended()
		if strings.Contains(p.Stderr(), text) || strings.Contains(p.Stdout(), text) {
			return
		}
		if ended || time.Now().After(deadline) {
			p.t.Fatalf("it never wrote %q\n%v", text, p.Kill())
		}
	}
}

// Signal sends it a signal.
func (p *Process) Signal(signal syscall.Signal) {
	p.t.Helper()
	if err := p.cmd.Process.Signal(signal); err != nil {
		p.t.Fatalf("%v\n%v", err, p.Kill())
	}
}

// Wait waits for it to end by itself.
func (p *Process) Wait() Result {
	p.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(Patience):
		p.t.Fatalf("it did not end in %v\n%v", Patience, p.Kill())
	}
	return p.result()
}

// Stop ends it with SIGINT, which must be no error.
func (p *Process) Stop() Result {
	p.t.Helper()
	p.Signal(syscall.SIGINT)
	return p.Wait().MustSucceed(p.t)
}

// Kill ends it with SIGKILL.
func (p *Process) Kill() Result {
	_ = p.cmd.Process.Kill()
	<-p.ended
	return p.result()
}

func (p *Process) result() Result {
	return Result{Command: p.cmd.String(), Stdout: p.Stdout(), Stderr: p.Stderr(), Status: p.cmd.ProcessState.ExitCode()}
}
