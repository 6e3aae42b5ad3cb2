package roster

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestLogKeepsItsNewestLines(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lab.log")
	log, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	fmt.Fprint(log, strings.Repeat("an old line\n", largestLog/10), "the newest\n")
	if err := trimLog(path); err != nil {
		t.Fatal(err)
	}
	fmt.Fprintln(log, "the next")
	data, _ := os.ReadFile(path)
	if text := string(data); len(text) > largestLog*3/4 || !strings.Contains(text, "removed\nan old line\n") || !strings.HasSuffix(text, "the newest\nthe next\n") {
		t.Errorf("%d bytes, from %.60q", len(text), text)
	}
}
