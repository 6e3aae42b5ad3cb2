package roster

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// largestLog bounds a log, since dir is in memory.
const largestLog = 1 << 20

func (f *file) logPath() string { return strings.TrimSuffix(f.Name(), labSuffix) + ".log" }

// Log makes the lab's log. While that exists, the record outlasts the process, until Down or
// another lab of its name takes it, and the process holds it to its very end.
func (e *Entry) Log() (*os.File, error) {
	log, err := os.OpenFile(e.file.logPath(), os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND|unix.O_NOFOLLOW, 0o644)
	if err != nil {
		return nil, fmt.Errorf("make the lab's log: %w", err)
	}
	held.Store(e.file.Name(), e.file) // or the collector would close it, and drop the locks
	go func() {
		for range time.Tick(time.Second) {
			_ = trimLog(log.Name()) // there is nowhere else to tell of it
		}
	}()
	return log, nil
}

// trimLog keeps the newest lines of a log that has passed its limit, up to half of that.
func trimLog(path string) error {
	if info, err := os.Stat(path); err != nil || info.Size() <= largestLog {
		return err
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	_, newest, _ := strings.Cut(string(text[max(len(text)-largestLog/2, 0):]), "\n")
	return os.WriteFile(path, []byte("rocelab: older lines have been removed\n"+newest), 0)
}

// takeLog reads and removes the log of a lab that has ended, if it has one.
func (f *file) takeLog() ([]string, error) {
	text, err := os.ReadFile(f.logPath())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	lines := slices.Collect(strings.Lines(string(text)))
	for i, line := range lines {
		lines[i] = strings.TrimSuffix(line, "\n")
	}
	return lines, os.Remove(f.logPath())
}
