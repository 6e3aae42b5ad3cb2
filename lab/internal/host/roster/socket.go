package roster

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// A socket's record tells whether its process lives, and lets Down find it.
	nameSuffix   = ".name"
	socketSuffix = ".sock"
)

func namePath(name string) string { return strings.TrimSuffix(pathOf(name), labSuffix) + nameSuffix }

func socketPath(record string) string { return strings.TrimSuffix(record, nameSuffix) + socketSuffix }

// Socket is where a running verb is reached by its name. Only its owner and root can connect.
type Socket struct {
	net.Listener
	file *file
}

// Listen takes a name, clearing what a dead process left under it. The error wraps ErrTaken if one that runs has it.
func Listen(name string) (*Socket, error) {
	f, err := acquire(namePath(name))
	if err != nil {
		return nil, explain(err)
	}
	s := &Socket{file: f}
	if err = f.write(record{Name: name}); err == nil {
		// Linux gives the file the mode of the socket, so it is never open to others.
		config := net.ListenConfig{Control: func(_, _ string, c syscall.RawConn) (err error) {
			return errors.Join(c.Control(func(fd uintptr) { err = syscall.Fchmod(int(fd), 0o600) }), err)
		}}
		s.Listener, err = config.Listen(context.Background(), "unix", socketPath(f.Name()))
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("make the socket for 'rocelab ctl': %w", err), f.end(nil))
	}
	return s, nil
}

// Close removes the socket, and gives up the name.
func (s *Socket) Close() error { return s.file.end(s.Listener.Close()) }

// removeSocket clears the socket of a record that has one.
func (f *file) removeSocket() error {
	if filepath.Ext(f.Name()) != nameSuffix {
		return nil
	}
	if err := os.Remove(socketPath(f.Name())); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Dial connects to the process of this name.
func Dial(ctx context.Context, name string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socketPath(namePath(name)))
	switch {
	case errors.Is(err, fs.ErrPermission):
		return nil, denied{fmt.Errorf("%q takes commands only from its owner and root; run it with sudo", name)}
	case errors.Is(err, syscall.ECONNREFUSED):
		return nil, fmt.Errorf("the process of %q was killed; 'rocelab down' clears up after it", name)
	case errors.Is(err, fs.ErrNotExist):
		hint := "NAME is a lab's, or that given to switch or mark with --name"
		if names := Names(); names != nil {
			hint = "there is " + strings.Join(names, ", ")
		}
		return nil, fmt.Errorf("nothing named %q is running; %s", name, hint)
	}
	return conn, err
}

// Listens reports whether another process that runs has a Socket of this name.
func Listens(name string) bool {
	f, err := open(namePath(name), 0)
	if err != nil {
		return false
	}
	defer f.release()
	l := unix.Flock_t{Type: unix.F_WRLCK, Start: ownerByte, Len: 1}
	return unix.FcntlFlock(f.Fd(), unix.F_GETLK, &l) == nil && l.Type != unix.F_UNLCK
}

// Names lists those that have a socket, as far as the caller may read their records.
func Names() (names []string) {
	paths, _ := filepath.Glob(filepath.Join(dir, "*"+nameSuffix))
	for _, path := range paths {
		if f, err := open(path, 0); err == nil {
			if r, _ := f.read(); r.Name != "" {
				names = append(names, r.Name)
			}
			f.release()
		}
	}
	slices.Sort(names)
	return names
}
