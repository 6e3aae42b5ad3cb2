package e2e

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// moduleRoot is the folder that holds go.mod.
var moduleRoot = sync.OnceValues(func() (string, error) {
	out, err := exec.Command("go", "env", "GOMOD").Output()
	return filepath.Dir(strings.TrimSpace(string(out))), err
})

var build = sync.OnceValues(func() (string, error) {
	root, err := moduleRoot()
	if err != nil {
		return "", err
	}
	// go test reuses a result until a file that the test looked at changes, and
	// knows nothing of what a child process reads.
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != root && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		_, _ = os.Stat(path)
		return nil
	})
	folder, cgo := "e2e", "CGO_ENABLED=0"
	if raceDetector {
		folder, cgo = "e2e-race", "CGO_ENABLED=1"
	}
	binary := filepath.Join(root, ".cache", folder, "rocelab")
	cmd := exec.Command("go", "build", "-buildvcs=false", fmt.Sprint("-race=", raceDetector), "-o", binary, "./cmd/rocelab")
	cmd.Dir, cmd.Env = root, append(os.Environ(), cgo)
	if out, buildErr := cmd.CombinedOutput(); errors.Join(err, buildErr) != nil {
		return "", fmt.Errorf("build rocelab: %w\n%s", errors.Join(err, buildErr), out)
	}
	return binary, nil
})

// Binary is the path of rocelab, built once from this tree, with the race detector if the test has it.
func Binary(t testing.TB) string {
	t.Helper()
	binary, err := build()
	Check(t, err)
	return binary
}

// watchForRaces gives the environment in which a process reports its data races to
// the test. They go to files, since a process may be killed or have closed its standard error.
func watchForRaces(t testing.TB) []string {
	if !raceDetector {
		return nil
	}
	// Some processes run as an ordinary user, who cannot enter a t.TempDir.
	folder, err := os.MkdirTemp("", "race")
	Check(t, cmp.Or(err, os.Chmod(folder, 0o777|fs.ModeSticky)))
	reports := filepath.Join(folder, "report")
	t.Cleanup(func() {
		defer os.RemoveAll(folder)
		paths, _ := filepath.Glob(reports + ".*")
		for _, path := range paths {
			report, _ := os.ReadFile(path)
			t.Errorf("a data race in rocelab:\n%s", report)
		}
	})
	return []string{"GORACE=atexit_sleep_ms=0 log_path=" + strconv.Quote(reports)}
}
