package netdev

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/sys/unix"
)

const threadNamespace = "/proc/thread-self/ns/net"

// NewNamespace makes a namespace without a name. Its loopback is down.
func NewNamespace() (*Namespace, error) {
	var ns *Namespace
	err := visit(func() error { return unix.Unshare(unix.CLONE_NEWNET) }, func() (err error) {
		ns, err = OpenNamespace(threadNamespace)
		return err
	})
	switch {
	case errors.Is(err, unix.ENOSPC):
		return nil, unsupported(err, "no more network namespaces are allowed; raise the sysctl user.max_net_namespaces")
	case errors.Is(err, unix.EINVAL):
		return nil, unsupported(err, "this kernel has no network namespaces; it needs CONFIG_NET_NS")
	case err != nil:
		return nil, explain(fmt.Errorf("make a network namespace: %w", err), capSysAdmin)
	}
	return ns, nil
}

// Do runs f inside the namespace. Sockets that f opens and commands that it
// starts stay there; goroutines that it starts do not.
func (ns *Namespace) Do(f func() error) error {
	if ns == nil {
		return f()
	}
	return visit(func() error {
		if err := enter(ns.file); err != nil {
			return explain(fmt.Errorf("enter a network namespace: %w", err), capSysAdmin)
		}
		return nil
	}, f)
}

// Path names the namespace to other programs, such as nsenter and mount, while it is open.
func (ns *Namespace) Path() string {
	if ns == nil {
		return fmt.Sprintf("/proc/%d/ns/net", os.Getpid())
	}
	return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), ns.file.Fd())
}

func enter(namespace *os.File) error {
	defer runtime.KeepAlive(namespace)
	return unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET)
}

// visit runs f on a thread that move has put in another namespace. The thread
// is brought home afterwards, since Go cannot end the main thread; if that
// fails it stays locked, and no other goroutine ever runs on it.
func visit(move, f func() error) error {
	done := make(chan error, 1)
	go func() {
		var err error
		defer func() { done <- err }()
		runtime.LockOSThread()
		var home *os.File
		if home, err = os.Open(threadNamespace); err != nil {
			runtime.UnlockOSThread()
			return
		}
		defer home.Close()
		if err = move(); err != nil {
			runtime.UnlockOSThread()
			return
		}
		defer func() {
			if enter(home) == nil {
				runtime.UnlockOSThread()
			}
		}()
		err = f()
	}()
	return <-done
}

// searchNamespaces opens the first namespace with a name or a process that is wanted, or gives nil.
func searchNamespaces(wanted func(path string, file *os.File) bool) (_ *Namespace, path string) {
	named, _ := filepath.Glob(namedDir + "/*")
	processes, _ := filepath.Glob("/proc/[0-9]*/ns/net")
	for _, path := range append(named, processes...) {
		file, err := os.Open(path)
		if err != nil {
			continue
		}
		if wanted(path, file) {
			return &Namespace{file}, path
		}
		file.Close()
	}
	return nil, ""
}
