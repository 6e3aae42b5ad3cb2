package roster

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"rocelab/lab/internal/host/netdev"
)

// dir, like the names of namespaces, does not outlast a boot.
const dir = "/run/rocelab"

// The bytes of a record's file that are locked. Whoever writes or clears the
// record holds the first, and a lab that runs holds the second too.
const (
	ownerByte = iota
	runningByte
)

// ErrTaken says that a process that still runs has the lab's name, or the interface.
var ErrTaken = errors.New("in use by another rocelab process")

// held has the paths of this process's files. It would not see its own
// locks, and would drop them by closing any descriptor of their file.
var held sync.Map

// record is what a process may have touched: a lab's namespaces, or one interface.
type record struct {
	// Name is that of the lab, or else of the verb.
	Name       string           `json:"name"`
	Mark       netdev.Mark      `json:"mark,omitempty"`
	Namespaces []string         `json:"namespaces,omitempty"`
	Interface  *netdev.Original `json:"interface,omitempty"`
}

// file is where a record is kept.
type file struct{ *os.File }

// acquire owns the file at path, and clears what a dead owner left.
func acquire(path string) (*file, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	for {
		f, err := open(path, os.O_CREATE)
		if err != nil {
			return nil, err
		}
		if err = f.lock(ownerByte); err == nil && f.listed() {
			if _, err = f.clear(); err == nil {
				return f, nil
			}
		}
		if f.release(); err != nil {
			return nil, err
		}
	}
}

func open(path string, flags int) (*file, error) {
	if _, ours := held.LoadOrStore(path, true); ours {
		return nil, ErrTaken
	}
	opened, err := os.OpenFile(path, os.O_RDWR|unix.O_NOFOLLOW|flags, 0o600)
	if err != nil {
		held.Delete(path)
		return nil, err
	}
	return &file{opened}, nil
}

// listed is false once the file's last owner has removed it.
func (f *file) listed() bool {
	ours, err := f.Stat()
	there, pathErr := os.Lstat(f.Name())
	return err == nil && pathErr == nil && os.SameFile(ours, there)
}

func (f *file) lock(at int64) error {
	err := unix.FcntlFlock(f.Fd(), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK, Start: at, Len: 1})
	if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES) {
		return ErrTaken
	}
	return err
}

// read gives the zero record for one that was cut short, since its owner had then touched nothing.
func (f *file) read() (r record, err error) {
	const largest = 1 << 20
	text, err := io.ReadAll(io.NewSectionReader(f, 0, largest))
	if json.Unmarshal(text, &r) != nil {
		return record{}, err
	}
	return r, err
}

func (f *file) write(r record) error {
	if err := f.Truncate(0); err != nil {
		return err
	}
	return json.NewEncoder(io.NewOffsetWriter(f, 0)).Encode(r)
}

// clear undoes all that the record tells of.
func (f *file) clear() (Removal, error) {
	r, err := f.read()
	done, err := Removal{Name: r.Name}, errors.Join(err, f.removeSocket())
	for _, name := range r.Namespaces {
		removed, failure := netdev.Withdraw(name, r.Mark)
		if err = errors.Join(err, failure); removed && failure == nil {
			done.Namespaces = append(done.Namespaces, name)
		}
	}
	if r.Interface != nil {
		changed, failure := r.Interface.Restore()
		if err = errors.Join(err, failure); changed {
			done.Interfaces = []string{r.Interface.Name}
		}
	}
	return done, err
}

// end gives the file up. After a failure the record stays, for Down.
func (f *file) end(failure error) error {
	defer f.release()
	if failure != nil {
		return failure
	}
	return os.Remove(f.Name())
}

func (f *file) release() {
	f.Close()
	held.Delete(f.Name())
}

// denied is a refusal that sudo would lift.
type denied struct{ error }

func (denied) Is(target error) bool { return target == errors.ErrUnsupported }

func explain(err error) error {
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, unix.EROFS) {
		return denied{fmt.Errorf("%w: labs are recorded in %s, which must be writable; run it with sudo or CAP_DAC_OVERRIDE", err, dir)}
	}
	return err
}
