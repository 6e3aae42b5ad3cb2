package child

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// detachedVariable tells a process that Detach started it, with a pipe at readyFD.
const (
	detachedVariable = "ROCELAB_DETACHED"
	readyFD          = 3
)

// Detached reports whether this process is the one that Detach started.
func Detached() bool { return os.Getenv(detachedVariable) != "" }

// Detach runs this program again, with the same arguments and streams, in a
// session of its own. It returns 0 once that calls Ready, or else its exit status.
func Detach(ctx context.Context) (status int, err error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	ready, theirs, err := os.Pipe()
	if err != nil {
		return 0, err
	}
	defer ready.Close()
	cmd := &exec.Cmd{
		Path: self, Args: os.Args, Env: append(os.Environ(), detachedVariable+"=1"),
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, ExtraFiles: []*os.File{theirs},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	err = cmd.Start()
	if theirs.Close(); err != nil {
		return 0, err
	}
	keep := context.AfterFunc(ctx, func() { _ = cmd.Process.Signal(syscall.SIGTERM) })
	if n, _ := ready.Read(make([]byte, 1)); n == 1 && keep() {
		return 0, cmd.Process.Release()
	}
	if err := cmd.Wait(); cmd.ProcessState == nil {
		return 0, err
	}
	return statusOf(cmd.ProcessState), ctx.Err()
}

// Ready lets go of the streams, so that nobody waits for their end, and lets
// Detach return. It fails if that has been killed meanwhile. All that the process
// writes from then on goes to log, a crash included.
func Ready(log *os.File) error {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer null.Close()
	for fd, file := range []*os.File{null, log, log} {
		err = errors.Join(err, unix.Dup2(int(file.Fd()), fd))
	}
	ready := os.NewFile(readyFD, "ready")
	defer ready.Close()
	if err == nil {
		_, err = ready.Write([]byte{1})
	}
	return err
}
