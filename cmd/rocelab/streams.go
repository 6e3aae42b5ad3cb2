package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"

	"rocelab/cmd/rocelab/internal/spool"
)

const (
	// reportBacklog is how far standard output may be behind before an interval's report is dropped.
	reportBacklog = 64 << 10
	// messageBacklog is the same for a message. It is larger, since both streams may be one file.
	messageBacklog = 256 << 10
)

// standard is the process's standard output and standard error.
var standard streams

type streams struct {
	out results
	err messages
}

// catchSIGPIPE makes a write to a closed pipe fail, so that the verb cleans up.
// To ignore the signal instead would pass that on to the commands that 'up' runs.
func catchSIGPIPE() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }

// spool makes every write return at once, for a verb that passes real frames. Call it before any goroutine prints.
func (s *streams) spool() {
	s.out.spool, s.err.spool = spool.New(os.Stdout), spool.New(os.Stderr)
	out, err := os.Stdout.Stat()
	other, err2 := os.Stderr.Stat()
	if err == nil && err2 == nil && os.SameFile(out, other) {
		s.err.spool = s.out.spool // which keeps their order, and their lines apart
	}
}

// flush waits for what was printed to be taken, and returns standard output's failure, if any.
func (s *streams) flush() error {
	if s.out.spool != nil {
		s.err.confess()
		said := make(chan error)
		go func() { said <- s.err.spool.Flush() }()
		if err := s.out.spool.Flush(); err != nil {
			s.out.failure.CompareAndSwap(nil, &fs.PathError{Op: "write", Path: stdoutPath, Err: err})
		}
		<-said // nowhere is left to say that it failed
	}
	return s.out.failed()
}

// results is standard output. It remembers a failed write, so that no verb can lose its output and exit 0.
type results struct {
	spool   *spool.Spool
	failure atomic.Pointer[fs.PathError]
}

// atOnce is results without its spool.
type atOnce results

func (r *atOnce) Write(data []byte) (int, error) {
	n, err := os.Stdout.Write(data)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		r.failure.CompareAndSwap(nil, failure)
	}
	return n, err
}

func (r *results) Write(data []byte) (int, error) {
	if r.spool == nil {
		return (*atOnce)(r).Write(data)
	} else if err := r.failed(); err != nil {
		return 0, err
	}
	r.spool.Put((*atOnce)(r), data)
	return len(data), nil
}

func (r *results) failed() error {
	if failure := r.failure.Load(); failure != nil {
		return failure
	}
	return nil
}

func (r *results) behind() bool { return r.spool != nil && r.spool.Pending() > reportBacklog }

// explain gives the error of a verb, or the failed write where that is the cause or the verb said nothing.
func (r *results) explain(err error) error {
	failure := r.failure.Load()
	if failure == nil || err != nil && err.Error() != "" && !errors.Is(err, failure.Err) {
		return err
	}
	return fmt.Errorf("cannot write to standard output: %w", failure.Err)
}

// messages is standard error.
type messages struct {
	spool   *spool.Spool
	dropped atomic.Uint64
}

func (m *messages) Write(data []byte) (int, error) {
	switch {
	case m.spool == nil:
		return os.Stderr.Write(data)
	case m.spool.Pending() > messageBacklog:
		m.dropped.Add(1)
	default:
		m.confess()
		m.spool.Put(os.Stderr, data)
	}
	return len(data), nil
}

// confess stands in for the messages that were dropped since the last one.
func (m *messages) confess() {
	if n := m.dropped.Swap(0); n > 0 {
		m.spool.Put(os.Stderr, fmt.Appendf(nil, "rocelab: warning: standard error was not read in time; messages dropped here: %d\n", n))
	}
}
