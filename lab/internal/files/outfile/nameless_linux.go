package outfile

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// searchOnly opens a folder that may be entered but not listed.
const searchOnly = unix.O_PATH

// openNameless makes a file that the kernel removes if the process dies.
func (d *directory) openNameless() (*os.File, error) {
	f, err := d.open(".", unix.O_WRONLY|unix.O_TMPFILE)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(procPath(f)); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// link goes through /proc, since AT_EMPTY_PATH needs a capability.
func (d *directory) link(f *os.File, name string) error {
	return unix.Linkat(unix.AT_FDCWD, procPath(f), d.fd, name, unix.AT_SYMLINK_FOLLOW)
}

func procPath(f *os.File) string { return "/proc/self/fd/" + strconv.Itoa(int(f.Fd())) }
