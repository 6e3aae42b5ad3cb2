package capture

import (
	"fmt"
	"io"
	"sync/atomic"
	"time"
)

const (
	// Backlog is how many bytes of frames a Recorder holds before it leaves some out.
	Backlog    = batches * batchBytes
	batches    = 128
	batchBytes = 256 << 10
	// HandOverEvery is how long a frame should wait before it is in the file.
	HandOverEvery = 250 * time.Millisecond

	// pipeAtom is PIPE_BUF: a pipe takes a write up to this size whole or not at all.
	pipeAtom = 4096
	// recordOverhead is what pcapng puts around a frame, with the most padding.
	recordOverhead = 35

	// At the end, a stream's reader is given up when it has taken nothing for
	// patience, and is offered nothing more after lastCall.
	patience, lastCall = 2 * time.Second, 5 * time.Second
)

// Stamp is a frame's time in a capture, in nanoseconds since the Unix epoch.
type Stamp int64

// StampOf is the time at a reading of the wall clock, for a process whose own clock is dilated. It is
// as if all such clocks had been started at the Unix epoch. So processes of one dilation agree without
// meeting, the time between two frames is emulated time, and with no dilation it is the time of day.
func StampOf(wall time.Time, dilate float64) Stamp { return Stamp(float64(wall.UnixNano()) / dilate) }

// stream is a destination that may have a reader at its other end, who may never read. A disk is waited for.
type stream interface{ IsStream() bool }

// Recorder takes frames to a goroutine that writes them, so that a slow disk or reader
// costs the capture some frames and the caller no time. It is for one goroutine at a time.
type Recorder struct {
	filling    *batch
	free, full chan *batch
	stream     bool
	// offered counts the calls of Add, and missed those known to have come to nothing.
	offered, missed uint64

	written, unwritten atomic.Uint64
	failed, abandoned  atomic.Bool
	closed             bool
	progress           chan struct{}
	ended              chan error
}

type batch struct {
	bytes   []byte
	records []record
}

type record struct {
	at                 Stamp
	iface, end, length int
}

// NewRecorder starts a file with one interface for each name. Call Close.
func NewRecorder(w io.Writer, interfaces []string) (*Recorder, error) {
	r := &Recorder{free: make(chan *batch, batches), full: make(chan *batch, batches), progress: make(chan struct{}, 1), ended: make(chan error, 1)}
	if s, ok := w.(stream); ok {
		r.stream = s.IsStream()
	}
	begin := func() (*Writer, error) {
		writer, err := NewWriter(w, interfaces)
		if err != nil {
			return nil, err
		}
		return writer, writer.Flush()
	}
	for range batches {
		r.free <- &batch{bytes: make([]byte, 0, batchBytes)}
	}
	if r.stream {
		go func() { r.drain(begin()) }()
		return r, nil
	}
	writer, err := begin()
	if err != nil {
		return nil, fmt.Errorf("writing the capture: %w", err)
	}
	go r.drain(writer, nil)
	return r, nil
}

func (r *Recorder) drain(w *Writer, err error) {
	r.failed.Store(err != nil)
	for b := range r.full {
		before := r.written.Load()
		if err == nil {
			err = r.write(w, b)
			r.failed.Store(err != nil)
		}
		r.unwritten.Add(uint64(len(b.records)) - (r.written.Load() - before))
		b.bytes, b.records = b.bytes[:0], b.records[:0]
		r.free <- b
	}
	r.ended <- err
}

// write flushes between frames only, so that it is known how many a reader got, and that they were whole.
func (r *Recorder) write(w *Writer, b *batch) error {
	start := 0
	for rest := b.records; len(rest) > 0 && !r.abandoned.Load(); {
		n := 0
		for first := start; n < len(rest) && (n == 0 || rest[n].end-first+(n+1)*recordOverhead <= pipeAtom); n++ {
			if err := w.WriteAt(rest[n].iface, rest[n].at, b.bytes[start:rest[n].end], rest[n].length); err != nil {
				return err
			}
			start = rest[n].end
		}
		if err := w.Flush(); err != nil {
			return err
		}
		rest = rest[n:]
		r.written.Add(uint64(n))
		select {
		case r.progress <- struct{}{}:
		default:
		}
	}
	return nil
}

// Add takes the first bytes of a frame of that length, or counts it as missed. It never waits.
func (r *Recorder) Add(iface int, at Stamp, frame []byte, length int) {
	r.offered++
	if r.filling != nil && len(r.filling.bytes)+len(frame) > batchBytes {
		r.pass()
	}
	if r.filling == nil {
		select {
		case r.filling = <-r.free:
		default:
			r.missed++
			return
		}
	}
	b := r.filling
	b.bytes = append(b.bytes, frame...)
	b.records = append(b.records, record{at, iface, len(b.bytes), length})
}

func (r *Recorder) pass() {
	if r.filling != nil {
		r.full <- r.filling // it has room for every batch
		r.filling = nil
	}
}

// HandOver lets the frames so far be written. While the writer is behind it does
// nothing, or batches that are nearly empty would use up the backlog.
func (r *Recorder) HandOver() {
	if !r.closed && len(r.full) == 0 {
		r.pass()
	}
}

// Missed counts the frames that are not in the capture and never will be.
func (r *Recorder) Missed() uint64 {
	if r.closed {
		return r.missed
	}
	return r.missed + r.unwritten.Load()
}

// Trouble says why frames are missed, or nothing. It holds no running figure.
func (r *Recorder) Trouble() string {
	switch {
	case r.failed.Load():
		return "the capture can no longer be written; frames still pass"
	case r.Missed() == 0:
		return ""
	case r.stream:
		return "the capture lacks frames, since its pipe was not read as fast as they came; read it from the start, or give --pcap a file"
	}
	return "the capture lacks frames, since it was written more slowly than they came; put it on a faster disk"
}

// Close completes the capture. What a stream's reader does not take in time is missed, which is no error.
func (r *Recorder) Close() error {
	r.pass()
	close(r.full)
	err := r.await()
	r.closed, r.missed = true, r.offered-r.written.Load()
	if err != nil {
		return fmt.Errorf("writing the capture: %w", err)
	}
	return nil
}

func (r *Recorder) await() error {
	if !r.stream {
		return <-r.ended
	}
	defer r.abandoned.Store(true)
	defer time.AfterFunc(lastCall, func() { r.abandoned.Store(true) }).Stop()
	for {
		select {
		case err := <-r.ended:
			return err
		case <-r.progress:
		case <-time.After(patience):
			return nil
		}
	}
}
