package outfile

import (
	"errors"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAKillWouldLeaveNothing(t *testing.T) {
	dir := t.TempDir()
	f := must(Create(dir + "/a"))
	defer f.Discard()
	must(f.Write([]byte("half")))
	holds(t, dir, map[string]string{})
}

func TestFullDisk(t *testing.T) {
	needRoot(t)
	dir := t.TempDir()
	// The thread, and with it the mount, ends with the test.
	runtime.LockOSThread()
	check(t, unix.Unshare(unix.CLONE_NEWNS))
	check(t, unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""))
	check(t, unix.Mount("tmpfs", dir, "tmpfs", 0, "size=256k"))
	defer unix.Unmount(dir, unix.MNT_DETACH)

	folder := must(OpenFolder(dir, "run", "a", "b"))
	defer folder.Close()
	check(t, folder.Write(text("a", "old"), text("b", "old")))
	refused(t, folder.Write(text("a", "new"), text("b", strings.Repeat("x", 1<<20))), dir+"/b: no space left")

	f := must(Create(dir + "/c"))
	if _, err := f.Write(make([]byte, 1<<20)); !errors.Is(err, unix.ENOSPC) {
		t.Errorf("got %v", err)
	}
	_, err := OpenFolder(dir+"/more", "run")
	refused(t, err, "no space left")
	f.Discard()
	holds(t, dir, map[string]string{"a": "old", "b": "old", manifestName: ""})
	if !must(ReadManifest(dir)).Complete {
		t.Error("the earlier run no longer loads")
	}
}
