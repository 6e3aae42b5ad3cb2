package outfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// mostLinks is Linux's own limit on the links in one path.
const mostLinks = 40

var errLink = errors.New("it is a symbolic link, which is not followed; name its target, or remove it")

// directory is held open, so that nobody can swap it between a check and a write.
type directory struct{ fd int }

// openDirectory walks a path one step at a time. It follows only those links
// that root or the user made.
func openDirectory(path string) (*directory, error) {
	links := 0
	return (&directory{fd: unix.AT_FDCWD}).walk(path, &links)
}

func (d *directory) walk(path string, links *int) (*directory, error) {
	start := "."
	if filepath.IsAbs(path) {
		start = "/"
	}
	here, err := d.enter(start)
	for step := range strings.SplitSeq(path, "/") {
		if err == nil && step != "" {
			from := here
			here, err = from.follow(step, links)
			from.close()
		}
	}
	return here, err
}

func (d *directory) follow(name string, links *int) (*directory, error) {
	info, err := d.stat(name)
	if err != nil || !is(info, unix.S_IFLNK) {
		return d.enter(name)
	}
	if uid, _, _ := caller(); info.Uid != 0 && int(info.Uid) != uid {
		return nil, fmt.Errorf("%s is another user's symbolic link, which is not followed; name its target", name)
	}
	if *links++; *links > mostLinks {
		return nil, unix.ELOOP
	}
	target := make([]byte, unix.PathMax)
	n, err := unix.Readlinkat(d.fd, name, target)
	if err != nil {
		return nil, err
	}
	return d.walk(string(target[:n]), links)
}

func (d *directory) enter(name string) (*directory, error) {
	fd, err := unix.Openat(d.fd, name, searchOnly|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return &directory{fd: fd}, nil
}

func (d *directory) close() {
	if d != nil && d.fd >= 0 {
		unix.Close(d.fd)
		d.fd = -1
	}
}

func (d *directory) open(name string, flags int) (*os.File, error) {
	fd, err := unix.Openat(d.fd, name, flags|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0o666)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), name), nil
}

func (d *directory) stat(name string) (*unix.Stat_t, error) {
	var info unix.Stat_t
	return &info, unix.Fstatat(d.fd, name, &info, unix.AT_SYMLINK_NOFOLLOW)
}

func is(info *unix.Stat_t, kind uint32) bool { return uint32(info.Mode)&unix.S_IFMT == kind }

// replaceable describes the regular file that has a name, or is nil if the name is free.
func (d *directory) replaceable(name string) (*unix.Stat_t, error) {
	info, err := d.stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case is(info, unix.S_IFLNK):
		return nil, errLink
	case is(info, unix.S_IFDIR):
		return nil, unix.EISDIR
	case !is(info, unix.S_IFREG):
		return nil, errors.New("it is not a regular file")
	}
	// A rename would not ask whether the old file may be written.
	return info, unix.Faccessat(d.fd, name, unix.W_OK, 0)
}

// caller is the user who ran sudo, or else this process's own.
func caller() (uid, gid int, sudo bool) {
	u, err := strconv.ParseUint(os.Getenv("SUDO_UID"), 10, 32)
	g, err2 := strconv.ParseUint(os.Getenv("SUDO_GID"), 10, 32)
	if os.Geteuid() != 0 || err != nil || err2 != nil {
		return os.Geteuid(), os.Getegid(), false
	}
	return int(u), int(g), true
}

// giveToCaller cannot fail, since a file system with no owners is no reason to lose a result.
func giveToCaller(f *os.File) {
	if uid, gid, sudo := caller(); sudo {
		_ = f.Chown(uid, gid)
	}
}
