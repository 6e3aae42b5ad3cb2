// Package outfile writes the files that a user asks for, from a program that
// may be running as root. A file appears whole or not at all, a symbolic link
// in its place is never followed, and what is made under sudo belongs to the
// user who called.
package outfile

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// File is a file being written. Nothing shows at its path until Commit, unless
// the path is a device or a pipe, which gets each write at once.
type File struct {
	path string
	// Either file or pipe is set.
	file *os.File
	pipe *pipe
	// dir is nil for a device or a pipe.
	dir     *directory
	ownsDir bool
	name    string
	// temporary is empty while the file has no name at all.
	temporary string
}

// Create checks that path can be written, so call it before the work that
// fills it. Follow it with a deferred Discard. On a named pipe it waits for a reader.
func Create(path string) (*File, error) {
	f, err := CreateLive(path)
	if err == nil && f.pipe != nil {
		if _, err := f.pipe.await(); err != nil {
			f.Discard()
			return nil, cannotWrite(path, err)
		}
	}
	return f, err
}

// CreateLive is Create, but on a named pipe it is the first Write that waits for a reader.
func CreateLive(path string) (*File, error) {
	if fd, ok := descriptor(path); ok {
		return adopt(path, fd)
	}
	parent, name := filepath.Split(path)
	if path == "" {
		return nil, errors.New("the name of the file to write is empty")
	} else if name == "" {
		return nil, cannotWrite(path, unix.EISDIR)
	}
	dir, err := openDirectory(parent)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot write %s: there is no folder %s; make it first", path, parent)
	} else if err != nil {
		return nil, cannotWrite(path, err)
	}
	if info, err := dir.stat(name); err == nil && is(info, unix.S_IFIFO) {
		p := &pipe{dir: dir, name: name}
		if _, err := p.try(); err != nil {
			dir.close()
			return nil, cannotWrite(path, err)
		}
		return &File{path: path, pipe: p}, nil
	} else if err == nil && is(info, unix.S_IFCHR) {
		defer dir.close()
		file, err := dir.open(name, unix.O_WRONLY|unix.O_NOCTTY)
		if err != nil {
			return nil, cannotWrite(path, err)
		}
		return &File{path: path, file: file}, nil
	}
	f, err := stage(dir, name, path)
	if err != nil {
		dir.close()
		return nil, err
	}
	f.ownsDir = true
	return f, nil
}

// descriptor recognises the names of this process's own open files. They are
// links, and may lead to a regular file that the shell has opened.
func descriptor(path string) (fd int, ok bool) {
	switch path {
	case "/dev/stdout":
		return 1, true
	case "/dev/stderr":
		return 2, true
	}
	for _, prefix := range []string{"/dev/fd/", "/proc/self/fd/"} {
		if number, ok := strings.CutPrefix(path, prefix); ok {
			fd, err := strconv.Atoi(number)
			return fd, err == nil
		}
	}
	return 0, false
}

func adopt(path string, fd int) (*File, error) {
	if mode, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0); err != nil || mode&unix.O_ACCMODE == unix.O_RDONLY {
		return nil, fmt.Errorf("cannot write %s: it is not open for writing", path)
	}
	own, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 3)
	if err != nil {
		return nil, cannotWrite(path, err)
	}
	return &File{path: path, file: os.NewFile(uintptr(own), path)}, nil
}

// stage opens the file that will take the place of name.
func stage(dir *directory, name, path string) (*File, error) {
	old, err := dir.replaceable(name)
	if err != nil {
		return nil, cannotWrite(path, err)
	}
	f := &File{path: path, dir: dir, name: name}
	if f.file, err = dir.openNameless(); err != nil {
		f.temporary = temporaryName()
		if f.file, err = dir.open(f.temporary, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL); err != nil {
			return nil, cannotWrite(path, err)
		}
	}
	if old != nil {
		// A private file stays private. Not every file system has modes.
		_ = f.file.Chmod(fs.FileMode(old.Mode) & fs.ModePerm)
	}
	giveToCaller(f.file)
	return f, nil
}

func temporaryName() string { return ".rocelab-" + rand.Text()[:12] + ".tmp" }

// Write adds to the file. Its error names the path.
func (f *File) Write(data []byte) (int, error) {
	write := f.file.Write
	if f.pipe != nil {
		write = f.pipe.write
	}
	n, err := write(data)
	return n, cannotWrite(f.path, err)
}

// IsStream reports whether it is a pipe, a socket or a device, where a Write may wait for ever.
// Such a file may be discarded while one does.
func (f *File) IsStream() bool {
	info, err := f.file.Stat()
	return f.pipe != nil || err == nil && !info.Mode().IsRegular()
}

// IsStdout reports whether the file is also this process's standard output,
// where anything else that is printed would be mixed into it.
func (f *File) IsStdout() bool {
	file := f.file
	if f.pipe != nil {
		file, _ = f.pipe.try() // without one, Stat fails
	}
	own, err := file.Stat()
	stdout, err2 := os.Stdout.Stat()
	return err == nil && err2 == nil && os.SameFile(own, stdout) && own.Mode()&fs.ModeCharDevice == 0
}

// Commit puts the file in place, over any that was there, and closes it.
func (f *File) Commit() error {
	defer f.Discard()
	if f.pipe != nil {
		return nil
	} else if f.dir == nil {
		return cannotWrite(f.path, f.file.Close())
	}
	if err := f.finish(); err != nil {
		return err
	}
	return f.publish()
}

// finish does all that can fail for want of space.
func (f *File) finish() error {
	err := f.file.Sync()
	if err == nil && f.temporary == "" {
		name := temporaryName()
		if err = f.dir.link(f.file, name); err == nil {
			f.temporary = name
		}
	}
	return cannotWrite(f.path, cmp.Or(err, f.file.Close()))
}

// publish renames, which replaces a link planted since the check and never follows it.
func (f *File) publish() error {
	if err := unix.Renameat(f.dir.fd, f.temporary, f.dir.fd, f.name); err != nil {
		return cannotWrite(f.path, err)
	}
	f.temporary = ""
	return nil
}

// Discard gives up a file that was not committed. It does nothing otherwise, or on nil.
func (f *File) Discard() {
	if f == nil {
		return
	} else if f.pipe != nil {
		f.pipe.close()
		return
	}
	f.file.Close()
	if f.temporary != "" {
		_ = unix.Unlinkat(f.dir.fd, f.temporary, 0)
		f.temporary = ""
	}
	if f.ownsDir {
		f.dir.close()
	}
}

// cannotWrite names the user's path in place of a temporary one.
func cannotWrite(path string, err error) error {
	if err == nil {
		return nil
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	if errors.Is(err, errors.ErrUnsupported) {
		// That error stands for a host that lacks a feature, and this is a bad destination.
		err = errors.New(err.Error())
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}
