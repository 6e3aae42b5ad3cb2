// Package spool writes to a file from a goroutine of its own, so that a reader
// who is slow, stopped or absent holds up nothing else.
package spool

import (
	"bytes"
	"errors"
	"io"
	"os"
	"sync"
	"time"
)

const (
	// Patience is how long Flush waits for a reader who takes nothing.
	Patience = 3 * time.Second
	// piece is PIPE_BUF. Progress shows after each, and other writers cannot cut into one.
	piece = 4096
)

// ErrUnread is Flush's error for a reader who was given up.
var ErrUnread = errors.New("nothing has been read from it for " + Patience.String())

// Spool holds what has yet to be written to one file. Any goroutine may use it.
type Spool struct {
	file *os.File

	mu      sync.Mutex
	queue   []message
	pending int
	// progress is closed and replaced after each piece, and stalled is the one that Flush gave up on.
	progress, stalled chan struct{}
}

type message struct {
	to   io.Writer
	data []byte
}

// New returns a spool for a file.
func New(file *os.File) *Spool { return &Spool{file: file, progress: make(chan struct{})} }

// Put queues a copy of data for a writer that leads to the file, and that must keep its own errors.
// It never waits and never refuses: callers look at Pending to keep the queue short.
func (s *Spool) Put(to io.Writer, data []byte) {
	if len(data) == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pending == 0 {
		go s.drain()
	}
	s.queue, s.pending = append(s.queue, message{to, bytes.Clone(data)}), s.pending+len(data)
}

// Pending is how many bytes wait.
func (s *Spool) Pending() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.pending
}

func (s *Spool) drain() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.pending > 0 {
		m := s.queue[0]
		n := min(len(m.data), piece)
		s.mu.Unlock()
		_, _ = m.to.Write(m.data[:n])
		s.mu.Lock()
		if s.queue[0].data, s.pending = m.data[n:], s.pending-n; n == len(m.data) {
			s.queue = s.queue[1:]
		}
		close(s.progress)
		s.progress = make(chan struct{})
	}
}

// Flush waits until all is written, for as long as the reader keeps taking it. A pipe is
// made large enough for the rest, so its reader may be as slow as it likes. A disk is waited for.
func (s *Spool) Flush() error {
	info, err := s.file.Stat()
	disk := err == nil && info.Mode().IsRegular()
	const brief = 20 * time.Millisecond
	for wait := brief; ; {
		s.mu.Lock()
		// Each message may leave most of a pipe's page empty.
		pending, room, progress, stalled := s.pending, 2*s.pending+piece, s.progress, s.stalled
		s.mu.Unlock()
		if pending == 0 {
			return nil
		} else if progress == stalled {
			return ErrUnread
		}
		select {
		case <-progress:
		case <-time.After(wait):
			if wait == brief {
				enlarge(s.file, room)
				wait = Patience
			} else if !disk {
				s.mu.Lock()
				s.stalled = progress
				s.mu.Unlock()
			}
		}
	}
}
