package tooltest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestCIExcusesOnlyTheWantOfAllSharedFiles(t *testing.T) {
	script, err := os.ReadFile("../../../../.ci/skips")
	if err != nil {
		t.Fatal(err)
	}
	const (
		passed = "=== RUN   TestA\n--- PASS: TestA (0.00s)\n"
		shared = "=== RUN   TestB\n=== RUN   TestB/x\n    b_test.go:9: needs ../shared\n--- PASS: TestB (0.00s)\n    --- SKIP: TestB/x (0.00s)\n"
		root   = "=== RUN   TestC\n    c_test.go:9: needs root\n--- SKIP: TestC (0.00s)\n"
		// Parallel tests take turns, and the last reason is another's.
		mixed  = "=== CONT  TestC\n    c_test.go:9: needs root\n=== NAME  TestB\n    b_test.go:9: needs ../shared\n--- SKIP: TestC (0.00s)\n--- SKIP: TestB (0.00s)\n"
		silent = "=== RUN   TestB/x\n--- SKIP: TestB/x (0.00s)\n"
	)
	for _, c := range []struct {
		log            string
		folder, passes bool
	}{
		{passed, true, true}, {passed + shared, false, true}, {shared, true, false},
		{shared + root, false, false}, {mixed, false, false}, {shared + silent, false, false},
	} {
		dir := t.TempDir()
		path := filepath.Join(dir, "clone/.ci/skips")
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if err == nil && c.folder {
			err = os.Mkdir(filepath.Join(dir, "shared"), 0o755)
		}
		if err == nil {
			err = os.WriteFile(path, script, 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
		cmd := exec.Command("bash", path)
		cmd.Stdin = strings.NewReader(c.log)
		if out, err := cmd.CombinedOutput(); (err == nil) != c.passes || !c.passes && !strings.Contains(string(out), "skipped: Test") {
			t.Errorf("%+v: %v\n%s", c, err, out)
		}
	}
}
