package roster

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// grace is how long a lab gets to end its command and write its files before it is killed.
const grace = 15 * time.Second

// Removal is what was done to take one lab down, or to clear up after a verb.
type Removal struct {
	Name string
	// Stopped is set if its process was still running.
	Stopped bool
	// Namespaces were removed, and Interfaces put back as they were.
	Namespaces, Interfaces []string
	Log                    []string
}

// Down stops the lab of this name, or with none every lab, and removes what it
// made. It then removes the sockets and puts back the interfaces that dead processes had under
// that name, or under any. It passes over all that the calling process holds.
func Down(ctx context.Context, name string) ([]Removal, error) {
	labs := []string{pathOf(name)}
	if name == "" {
		labs, _ = filepath.Glob(filepath.Join(dir, "*"+labSuffix))
	}
	done, labErr := visit(labs, func(f *file) (Removal, error) { return f.downLab(ctx) })
	sockets, _ := filepath.Glob(filepath.Join(dir, "*"+nameSuffix))
	closed, socketErr := visit(sockets, func(f *file) (Removal, error) { return f.endLoan(name) })
	for _, r := range closed {
		if !slices.ContainsFunc(done, func(other Removal) bool { return other.Name == r.Name }) {
			done = append(done, r)
		}
	}
	loans, _ := filepath.Glob(filepath.Join(dir, "*"+loanSuffix))
	returned, loanErr := visit(loans, func(f *file) (Removal, error) { return f.endLoan(name) })
	for _, r := range returned {
		if i := slices.IndexFunc(done, func(other Removal) bool { return other.Name == r.Name }); i >= 0 {
			done[i].Interfaces = append(done[i].Interfaces, r.Interfaces...)
			slices.Sort(done[i].Interfaces)
		} else if r.Interfaces != nil {
			done = append(done, r)
		}
	}
	slices.SortFunc(done, func(a, b Removal) int { return strings.Compare(a.Name, b.Name) })
	return done, explain(errors.Join(labErr, socketErr, loanErr))
}

// visit gives each file that is still there to undo, all at once. undo must give it up.
func visit(paths []string, undo func(*file) (Removal, error)) ([]Removal, error) {
	done, errs := make([]Removal, len(paths)), make([]error, len(paths))
	var running sync.WaitGroup
	for i, path := range paths {
		running.Go(func() {
			if f, err := open(path, 0); err == nil {
				done[i], errs[i] = undo(f)
			} else if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, ErrTaken) {
				errs[i] = err
			}
		})
	}
	running.Wait()
	return slices.DeleteFunc(done, func(r Removal) bool { return r.Name == "" }), errors.Join(errs...)
}

func (f *file) downLab(ctx context.Context) (Removal, error) {
	stopped, err := f.evict(ctx)
	if err != nil {
		f.release()
		return Removal{}, err
	}
	if !f.listed() {
		// Its process, or another Down, has cleared it.
		defer f.release()
		r, err := f.read()
		return Removal{Name: r.Name, Stopped: stopped}, err
	}
	done, err := f.clear()
	log, logErr := f.takeLog()
	done.Stopped, done.Log = stopped, log
	return done, f.end(errors.Join(err, logErr))
}

// endLoan leaves alone an interface or a socket whose process still runs.
func (f *file) endLoan(borrower string) (Removal, error) {
	if r, err := f.read(); err != nil || borrower != "" && r.Name != borrower || f.lock(ownerByte) != nil || !f.listed() {
		f.release()
		return Removal{}, err
	}
	done, err := f.clear()
	return done, f.end(err)
}

// evict ends the lab's process, if it runs, and becomes the record's owner.
func (f *file) evict(ctx context.Context) (stopped bool, err error) {
	for began := time.Now(); ; time.Sleep(5 * time.Millisecond) {
		if err := f.lock(ownerByte); !errors.Is(err, ErrTaken) {
			return stopped, err
		}
		switch waited := time.Since(began); {
		case ctx.Err() != nil:
			err = ctx.Err()
		case waited > 2*grace:
			err = fmt.Errorf("the process that holds %s does not end; 'lslocks' shows it", f.Name())
		case !stopped:
			// Once only: a second signal would cut its tidying short. SIGCONT wakes one that is suspended.
			stopped, err = f.signal(syscall.SIGTERM, syscall.SIGCONT)
		case waited > grace:
			_, err = f.signal(syscall.SIGKILL)
		}
		if err != nil {
			return stopped, err
		}
	}
}

// signal reports whether a process runs the lab.
func (f *file) signal(signals ...os.Signal) (found bool, err error) {
	pid, found := f.runner()
	switch {
	case !found:
		return false, nil
	case pid <= 0:
		return true, fmt.Errorf("the lab of %s runs in another container; take it down from there", f.Name())
	}
	// This holds the process by a descriptor. If the lock is still its own after that, the id was not reused.
	process, err := os.FindProcess(pid)
	if err != nil {
		return false, err
	}
	defer process.Release()
	if again, _ := f.runner(); again != pid {
		return false, nil
	}
	for _, s := range signals {
		if err := process.Signal(s); errors.Is(err, fs.ErrPermission) {
			return true, denied{fmt.Errorf("the lab's process, %d, is another user's; run it with sudo or CAP_KILL", pid)}
		} else if err != nil && !errors.Is(err, os.ErrProcessDone) {
			return true, fmt.Errorf("stop process %d: %w", pid, err)
		}
	}
	return true, nil
}

func (f *file) runner() (pid int, found bool) {
	l := unix.Flock_t{Type: unix.F_WRLCK, Start: runningByte, Len: 1}
	if unix.FcntlFlock(f.Fd(), unix.F_GETLK, &l) != nil || l.Type == unix.F_UNLCK {
		return 0, false
	}
	return int(l.Pid), true
}
