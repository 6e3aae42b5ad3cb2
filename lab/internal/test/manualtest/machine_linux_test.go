package manualtest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"rocelab/lab/internal/test/e2e"
)

// A machine is where one reader follows one page.
type machine struct {
	t      *testing.T
	folder string
	env    []string
	enter  []string // the command that leads into its namespaces
}

// newMachine makes namespaces only for a page that uses root, so that anyone can test the others.
func newMachine(t *testing.T, withRoot bool) *machine {
	isRoot := os.Geteuid() == 0
	if withRoot && !isRoot {
		t.Skip("needs root")
	}
	e2e.Need(t, "bash")
	m := &machine{t: t, folder: t.TempDir()}
	rootPath := filepath.Dir(e2e.Binary(t)) + ":" + os.Getenv("PATH")
	shims := t.TempDir()
	shim := func(name, script string) {
		// Written by a child: a descriptor of ours could leak into a parallel test's fork, and cause ETXTBSY.
		e2e.Check(t, exec.Command("sh", "-c", `printf '#!/bin/sh\n%s\n' "$1" >"$0" && chmod +x "$0"`, filepath.Join(shims, name), script).Run())
	}
	// Without sudo these lose their capabilities, so a page cannot leave it out.
	if isRoot {
		e2e.Need(t, "setpriv")
		for _, name := range []string{"rocelab", "ip", "ethtool"} {
			shim(name, `PATH=$ROOT_PATH exec setpriv --bounding-set=-all --inh-caps=-all `+name+` "$@"`)
		}
	}
	shim("sudo", `PATH=$ROOT_PATH exec "$@"`)
	repository, err := filepath.Abs(root)
	e2e.Check(t, err)
	m.env = []string{"PATH=" + shims + ":" + rootPath, "ROOT_PATH=" + rootPath, "HOME=" + m.folder, "REPOSITORY=" + repository, "LC_ALL=C.UTF-8"}
	if withRoot {
		m.isolate()
	}
	return m
}

// isolate gives it its own interfaces and /run, and a process namespace that takes the page's daemons with it.
func (m *machine) isolate() {
	e2e.Need(m.t, "unshare", "nsenter", "ip", "ethtool")
	holder := m.spawn("", "unshare", "--net", "--mount", "--pid", "--kill-child", "--mount-proc", "bash", "-ec", `
		mount -t tmpfs none /run
		mount -t sysfs none /sys
		sudo ip link set lo up
		echo made
		sleep infinity & wait`)
	if !holder.until(func() bool { return strings.Contains(holder.output(), "made") }) {
		m.t.Fatalf("could not make namespaces:\n%s", holder.output())
	}
	ns := fmt.Sprintf("/proc/%d/ns/", holder.cmd.Process.Pid)
	m.enter = []string{"nsenter", "--no-fork", "--net=" + ns + "net", "--mount=" + ns + "mnt", "--pid=" + ns + "pid_for_children", "--wdns=" + m.folder}
}

// A terminal runs one script, and shows both its streams.
type terminal struct {
	script string
	cmd    *exec.Cmd
	log    string
	ended  chan struct{}
}

func (m *machine) start(script string) *terminal {
	// With the trap, bash outlives Ctrl-C to pass on its command's status, and never becomes that command.
	return m.spawn(script, append(m.enter[:len(m.enter):len(m.enter)], "bash", "-e", "-o", "pipefail", "-c", "trap : INT\n"+script)...)
}

func (m *machine) spawn(script string, command ...string) *terminal {
	log, err := os.OpenFile(filepath.Join(m.t.TempDir(), "log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	e2e.Check(m.t, err)
	defer log.Close()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = m.folder, m.env, log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	e2e.Check(m.t, cmd.Start())
	term := &terminal{script: script, cmd: cmd, log: log.Name(), ended: make(chan struct{})}
	go func() {
		_ = cmd.Wait()
		close(term.ended)
	}()
	m.t.Cleanup(func() {
		term.signal(syscall.SIGKILL)
		<-term.ended
	})
	return term
}

func (term *terminal) output() string {
	data, err := os.ReadFile(term.log)
	if err != nil {
		return err.Error()
	}
	return string(data)
}

func (term *terminal) hasEnded() bool {
	select {
	case <-term.ended:
		return true
	default:
		return false
	}
}

// signal goes to the whole process group, as a key's does.
func (term *terminal) signal(signal syscall.Signal) {
	if !term.hasEnded() {
		_ = syscall.Kill(-term.cmd.Process.Pid, signal)
	}
}

// until waits for done, and gives up when the script ends. A block may hold several commands, hence the long patience.
func (term *terminal) until(done func() bool) bool {
	for deadline := time.Now().Add(3 * e2e.Patience); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		ended := term.hasEnded()
		if ok := done(); ok || ended {
			return ok
		}
	}
	return false
}
