package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"strings"
	"sync/atomic"
	"syscall"

	"rocelab/cmd/rocelab/internal/text"
)

// printJSON writes the one document that --json promises.
func printJSON[T any](w io.Writer, document T) error {
	enc := json.NewEncoder(w)
	enc.SetIndent("", "  ")
	enc.SetEscapeHTML(false)
	return enc.Encode(document)
}

func warn(w io.Writer, warnings []string) {
	for _, warning := range warnings {
		// A warning may go on in indented lines.
		lines := strings.Split(warning, "\n  ")
		for i, line := range lines {
			lines[i] = text.Safe(line)
		}
		fmt.Fprintln(w, "rocelab: warning:", strings.Join(lines, "\n  "))
	}
}

// watchedStdout remembers a failed write, so that no verb can lose its output and exit 0.
type watchedStdout struct{ failure atomic.Pointer[fs.PathError] }

func watchStdout() *watchedStdout {
	// With SIGPIPE caught, a write to a closed pipe fails and the verb cleans up.
	// To ignore it instead would pass that on to the commands that 'up' runs.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return &watchedStdout{}
}

func (w *watchedStdout) Write(data []byte) (int, error) {
	n, err := os.Stdout.Write(data)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		w.failure.CompareAndSwap(nil, failure)
	}
	return n, err
}

// explain gives the error of a verb, or the failed write where that is the cause or the verb said nothing.
func (w *watchedStdout) explain(err error) error {
	failure := w.failure.Load()
	if failure == nil || err != nil && err.Error() != "" && !errors.Is(err, failure.Err) {
		return err
	}
	return fmt.Errorf("cannot write to standard output: %w", failure.Err)
}
