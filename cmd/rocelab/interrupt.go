package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"rocelab/cmd/rocelab/internal/spool"
	"rocelab/lab/saved"
)

// unlessInterrupted gives up on a read at a signal. main only cancels the
// context, which a read from a terminal or a pipe would never notice.
func unlessInterrupted[T any](read func() (T, error)) (T, error) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	defer signal.Stop(signals)
	var value, none T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-signals:
		return none, statusInterrupted
	}
}

// untilInterrupted is for a file that is worth waiting for. After a signal, a reader who takes nothing is given up.
func untilInterrupted(ctx context.Context, file *saved.File) io.Writer {
	if !file.IsStream() {
		return file
	}
	return interruptible{ctx, file}
}

type interruptible struct {
	ctx context.Context
	to  io.Writer
}

func (w interruptible) Write(data []byte) (int, error) {
	done := make(chan error, 2)
	go func(data []byte) {
		_, err := w.to.Write(data)
		done <- err
	}(bytes.Clone(data))
	defer context.AfterFunc(w.ctx, func() {
		time.Sleep(spool.Patience)
		done <- fmt.Errorf("gave up on a pipe after the signal: %w", spool.ErrUnread)
	})()
	if err := <-done; err != nil {
		return 0, err
	}
	return len(data), nil
}
