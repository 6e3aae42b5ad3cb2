package outfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Folder is the folder of --out. It may hold other people's files, which are
// left alone; its manifest says which are ours.
type Folder struct {
	path     string
	names    []string
	manifest Manifest
	dir      *directory
	lock     *os.File
	// made lists the folders to remove again if nothing is written, outermost first.
	made []madeFolder
}

type madeFolder struct {
	parent *directory
	name   string
}

// Entry is one file of a Folder.
type Entry struct {
	Name  string
	Write func(io.Writer) error
}

// JSON is a file that holds one document, laid out as --json prints it.
func JSON[T any](name string, document T) Entry {
	return Entry{Name: name, Write: func(w io.Writer) error { return WriteJSON(w, document) }}
}

// OpenFolder makes a folder if need be, locks it, and checks that the named
// files can be written there, so call it before the work that fills them.
// kind is the verb that writes. Follow it with a deferred Close.
func OpenFolder(path, kind string, names ...string) (*Folder, error) {
	if path == "" {
		return nil, errors.New("the name of the folder to write is empty")
	}
	f := &Folder{path: path, names: names, manifest: Manifest{Format: format, Kind: kind}}
	if err := f.open(); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func (f *Folder) open() (err error) {
	if f.dir, err = f.enterOrMake(f.path, true); err != nil {
		return cannotWrite(f.path, err)
	}
	if f.lock, err = f.dir.open(".", unix.O_RDONLY); err != nil {
		return cannotWrite(f.path, err)
	}
	// Some network file systems cannot lock, and give another error.
	if unix.Flock(int(f.lock.Fd()), unix.LOCK_EX|unix.LOCK_NB) == unix.EWOULDBLOCK {
		return fmt.Errorf("another rocelab is writing to %s; give each its own folder", f.path)
	}
	if err := f.readManifest(); err != nil {
		return err
	}
	if err := f.checkNames(); err != nil {
		return err
	}
	probe, err := stage(f.dir, manifestName, f.path)
	if err != nil {
		return err
	}
	defer probe.Discard()
	_, err = probe.Write([]byte{0})
	return err
}

func (f *Folder) enterOrMake(path string, last bool) (*directory, error) {
	above, name := filepath.Split(strings.TrimRight(path, "/"))
	if !last || name == "" {
		if dir, err := openDirectory(path); name == "" || !errors.Is(err, fs.ErrNotExist) {
			return dir, err
		}
	}
	parent, err := f.enterOrMake(above, false)
	if err != nil {
		return nil, err
	}
	if info, err := parent.stat(name); err == nil {
		defer parent.close()
		if is(info, unix.S_IFLNK) {
			return nil, errLink
		}
		return parent.enter(name)
	}
	if err := unix.Mkdirat(parent.fd, name, 0o777); err != nil {
		defer parent.close()
		if err == unix.EEXIST { // the shards of a sweep start together
			return parent.enter(name)
		}
		return nil, err
	}
	f.made = append(f.made, madeFolder{parent, name})
	if made, err := parent.open(name, unix.O_RDONLY|unix.O_DIRECTORY); err == nil {
		giveToCaller(made)
		made.Close()
	}
	return parent.enter(name)
}

func (f *Folder) readManifest() error {
	path := filepath.Join(f.path, manifestName)
	if old, err := f.dir.replaceable(manifestName); err != nil || old == nil {
		return cannotWrite(path, err)
	}
	file, err := f.dir.open(manifestName, unix.O_RDONLY|unix.O_NONBLOCK)
	if err != nil {
		return cannotWrite(path, err)
	}
	defer file.Close()
	m, err := parseManifest(file, path)
	if err != nil {
		return err
	}
	if m.Kind != f.manifest.Kind {
		return fmt.Errorf("%s holds the output of %q, which %q does not replace; name another folder", f.path, m.Kind, f.manifest.Kind)
	}
	f.manifest = m
	return nil
}

func (f *Folder) checkNames() error {
	for _, name := range f.names {
		path := filepath.Join(f.path, name)
		if old, err := f.dir.replaceable(name); err != nil {
			return cannotWrite(path, err)
		} else if old != nil && !slices.Contains(f.manifest.Files, name) {
			return fmt.Errorf("%s is in the way, and is not from an earlier --out; move it, or name another folder", path)
		}
	}
	return nil
}

// Claims reports whether file would take the place of one of the folder's own.
func (f *Folder) Claims(file *File) bool {
	if file.dir == nil || file.name != manifestName && !slices.Contains(f.names, file.name) {
		return false
	}
	own, err := f.dir.stat(".")
	other, err2 := file.dir.stat(".")
	return err == nil && err2 == nil && own.Dev == other.Dev && own.Ino == other.Ino
}

// Write puts files in the folder, whose names OpenFolder was given. All are on
// disk before the first takes its place, so a full disk leaves the folder as it was.
func (f *Folder) Write(entries ...Entry) error {
	if err := f.checkNames(); err != nil {
		return err
	}
	after := f.manifest
	after.Files = slices.Clone(after.Files)
	for _, e := range entries {
		if !slices.Contains(f.names, e.Name) {
			return fmt.Errorf("%s was not reserved in %s", e.Name, f.path)
		}
		if !slices.Contains(after.Files, e.Name) {
			after.Files = append(after.Files, e.Name)
		}
	}
	if len(entries) > 1 || len(after.Files) > len(f.manifest.Files) {
		during := after
		during.Complete, after.Complete = false, true
		entries = slices.Concat([]Entry{JSON(manifestName, during)}, entries, []Entry{JSON(manifestName, after)})
	}
	var files []*File
	for _, e := range entries {
		file, err := stage(f.dir, e.Name, filepath.Join(f.path, e.Name))
		if err != nil {
			return err
		}
		defer file.Discard()
		w := bufio.NewWriterSize(file, 1<<16)
		if err := e.Write(w); err != nil {
			return err
		}
		if err := w.Flush(); err != nil {
			return err
		}
		files = append(files, file)
	}
	for _, step := range []func(*File) error{(*File).finish, (*File).publish} {
		for _, file := range files {
			if err := step(file); err != nil {
				return err
			}
		}
	}
	f.manifest = after
	// This hastens the renames to disk, where the file system can.
	_ = f.lock.Sync()
	return nil
}

// Append opens a file that Write has made, to read it and to add to its end.
// If there is none, the error wraps fs.ErrNotExist.
func (f *Folder) Append(name string) (*os.File, error) {
	path := filepath.Join(f.path, name)
	file, err := f.dir.open(name, unix.O_RDWR|unix.O_APPEND|unix.O_NONBLOCK)
	if err != nil {
		return nil, cannotWrite(path, err)
	}
	var info unix.Stat_t
	if unix.Fstat(int(file.Fd()), &info) != nil || !is(&info, unix.S_IFREG) || info.Nlink != 1 {
		file.Close()
		return nil, fmt.Errorf("cannot write %s: it is a hard link or not a regular file; put a copy in its place", path)
	}
	return file, nil
}

// Close unlocks the folder, and removes it if OpenFolder made it and it is still empty.
func (f *Folder) Close() {
	if f == nil {
		return
	}
	for _, m := range slices.Backward(f.made) {
		_ = unix.Unlinkat(m.parent.fd, m.name, unix.AT_REMOVEDIR)
		m.parent.close()
	}
	f.made = nil
	f.lock.Close()
	f.dir.close()
}
