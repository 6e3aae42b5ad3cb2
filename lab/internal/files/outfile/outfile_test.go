package outfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Fatalf("got %v, want an error with %q", err, cause)
	}
}

func text(name, content string) Entry {
	return Entry{Name: name, Write: func(w io.Writer) error { _, err := io.WriteString(w, content); return err }}
}

// holds checks every file under dir. The manifest and what is not a regular file have no content.
func holds(t *testing.T, dir string, want map[string]string) {
	t.Helper()
	got := map[string]string{}
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, e fs.DirEntry, err error) error {
		if path != "." {
			if got[path] = ""; e.Type().IsRegular() && e.Name() != manifestName {
				got[path] = string(must(os.ReadFile(filepath.Join(dir, path))))
			}
		}
		return err
	}))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("the folder differs (-want +got):\n%s", diff)
	}
}

func needRoot(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("needs root")
	}
}

func TestFileShowsOnlyAtCommit(t *testing.T) {
	t.Chdir(t.TempDir())
	check(t, os.WriteFile("a", []byte("old"), 0o600))
	dropped := must(Create("a"))
	must(dropped.Write([]byte("half")))
	dropped.Discard()
	holds(t, ".", map[string]string{"a": "old"})

	f := must(Create("a"))
	must(f.Write([]byte("new")))
	if got := must(os.ReadFile("a")); string(got) != "old" {
		t.Errorf("before the commit the file holds %q", got)
	}
	check(t, f.Commit())
	f.Discard()
	holds(t, ".", map[string]string{"a": "new"})
	if mode := must(os.Stat("a")).Mode(); mode != 0o600 {
		t.Errorf("a private file became %v", mode)
	}
}

func TestUnusableDestinations(t *testing.T) {
	t.Chdir(t.TempDir())
	check(t, errors.Join(os.WriteFile("precious", []byte("kept"), 0o644), os.Mkdir("dir", 0o755),
		os.Symlink("precious", "link"), os.Symlink("absent", "dangling"), os.Symlink("dir", "dirlink"), os.Symlink("loop", "loop")))
	for path, cause := range map[string]string{
		"link": "symbolic link", "dangling": "symbolic link", "dir": "is a directory", "dir/": "is a directory", "": "empty",
		"no/file": "there is no folder no/", "precious/x": "not a directory", "loop/x": "too many levels",
		"/dev/fd/999": "not open", strings.Repeat("x", 300): "too long",
	} {
		_, err := Create(path)
		refused(t, err, cause)
	}
	for path, cause := range map[string]string{
		"dirlink": "symbolic link", "dirlink/": "symbolic link", "dangling": "symbolic link", "precious": "not a directory", "": "empty",
		"new/deeper/" + strings.Repeat("x", 300): "too long",
	} {
		_, err := OpenFolder(path, "run", "a")
		refused(t, err, cause)
	}
	holds(t, ".", map[string]string{"precious": "kept", "dir": "", "link": "", "dangling": "", "dirlink": "", "loop": ""})
}

func TestLinkPlantedDuringTheWork(t *testing.T) {
	t.Chdir(t.TempDir())
	check(t, os.WriteFile("precious", []byte("kept"), 0o644))
	f, folder := must(Create("a")), must(OpenFolder("out", "run", "b"))
	check(t, errors.Join(os.Symlink("precious", "a"), os.Symlink("../precious", "out/b")))
	must(f.Write([]byte("new")))
	check(t, f.Commit())
	refused(t, folder.Write(text("b", "new")), "symbolic link")
	folder.Close()
	holds(t, ".", map[string]string{"precious": "kept", "a": "new", "out": "", "out/b": ""})
}

func TestLinksOnTheWayMustBeOurOwn(t *testing.T) {
	needRoot(t)
	t.Chdir(t.TempDir())
	check(t, errors.Join(os.Mkdir("dir", 0o755), os.Symlink("dir", "theirs"), os.Symlink("theirs", "ours")))
	check(t, must(Create("ours/a")).Commit())
	check(t, os.Lchown("theirs", 4321, 4321))
	_, err := Create("ours/b")
	refused(t, err, "theirs is another user's symbolic link")
	_, err = OpenFolder("theirs/out", "run")
	refused(t, err, "theirs is another user's symbolic link")
}

func TestPipesAndDevices(t *testing.T) {
	fifo := filepath.Join(t.TempDir(), "fifo")
	check(t, syscall.Mkfifo(fifo, 0o600))
	got := make(chan []byte)
	go func() { got <- must(os.ReadFile(fifo)) }()
	opened := must(os.Create(filepath.Join(t.TempDir(), "opened")))
	defer opened.Close()
	for _, path := range []string{fifo, os.DevNull, "/dev/fd/" + strconv.Itoa(int(opened.Fd()))} {
		f := must(Create(path))
		must(f.Write([]byte("frames")))
		check(t, f.Commit())
	}
	if piped, kept := <-got, must(os.ReadFile(opened.Name())); string(piped) != "frames" || string(kept) != "frames" {
		t.Errorf("the pipe got %q and the descriptor %q", piped, kept)
	}
	if must(os.Stat(fifo)).Mode().IsRegular() {
		t.Error("the pipe was replaced")
	}
}

func TestFolderReplacesOnlyItsOwn(t *testing.T) {
	t.Chdir(t.TempDir())
	check(t, os.WriteFile("notes", []byte("mine"), 0o644))
	for _, content := range []string{"first", "second"} {
		folder := must(OpenFolder(".", "run", "a", "b"))
		_, err := OpenFolder(".", "run", "a")
		refused(t, err, "another rocelab")
		check(t, folder.Write(text("a", content), text("b", content)))
		folder.Close()
	}
	_, err := OpenFolder(".", "run", "a", "notes")
	refused(t, err, "notes is in the way")
	_, err = OpenFolder(".", "sweep", "c")
	refused(t, err, `holds the output of "run"`)

	folder := must(OpenFolder(".", "run", "a", "b"))
	refused(t, folder.Write(text("a", "third"), Entry{Name: "b", Write: func(io.Writer) error { return errors.New("broken") }}), "broken")
	folder.Close()
	holds(t, ".", map[string]string{"notes": "mine", "a": "second", "b": "second", manifestName: ""})
	if m := must(ReadManifest(".")); !cmp.Equal(m, Manifest{Format: 1, Kind: "run", Files: []string{"a", "b"}, Complete: true}) {
		t.Errorf("manifest: %+v", m)
	}

	check(t, os.WriteFile(manifestName, []byte(`{"format": 2, "kind": {}}`), 0o644))
	_, err = OpenFolder(".", "run", "a")
	refused(t, err, "use a newer rocelab")
}

func TestSudoGivesFilesToTheCaller(t *testing.T) {
	needRoot(t)
	t.Chdir(t.TempDir())
	t.Setenv("SUDO_UID", "4321")
	t.Setenv("SUDO_GID", "8765")
	folder := must(OpenFolder("new/out", "run", "a"))
	defer folder.Close()
	check(t, errors.Join(folder.Write(text("a", "x")), must(Create("b")).Commit()))
	for _, path := range []string{".", "new", "new/out", "new/out/a", "new/out/" + manifestName, "b"} {
		owner := must(os.Stat(path)).Sys().(*syscall.Stat_t)
		if given := owner.Uid == 4321 && owner.Gid == 8765; given != (path != ".") {
			t.Errorf("%s belongs to %d:%d", path, owner.Uid, owner.Gid)
		}
	}
}

func FuzzManifest(f *testing.F) {
	f.Add([]byte(`{"format":1,"kind":"run","files":["a"],"complete":true}`))
	f.Add([]byte(`{"format":2}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		dir := t.TempDir()
		check(t, os.WriteFile(filepath.Join(dir, manifestName), data, 0o644))
		if m, err := ReadManifest(dir); err == nil && (m.Format != format || m.Kind == "") {
			t.Errorf("accepted %+v", m)
		}
	})
}
