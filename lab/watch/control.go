package watch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"rocelab/lab/internal/host/roster"
)

// Control is the Unix socket by which Status and Send reach a source. Only its owner and root can open it.
type Control struct {
	socket *roster.Socket
	// requests has the connections that wait to be served.
	requests chan net.Conn
	closed   chan struct{}
	close    sync.Once
}

// longestName leaves room for a scenario's name and the number that a second lab adds to it.
const longestName = 128

// ListenControl takes a name. Give it to Run in Options, and defer Close.
func ListenControl(name string) (*Control, error) {
	if name == "" || utf8.RuneCountInString(name) > longestName || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return nil, fmt.Errorf("%.40q cannot be a name: use 1 to %d printable characters", name, longestName)
	}
	socket, err := roster.Listen(name)
	if errors.Is(err, roster.ErrTaken) {
		return nil, fmt.Errorf("the name %q is %w; choose another", name, err)
	} else if err != nil {
		return nil, err
	}
	c := &Control{socket: socket, requests: make(chan net.Conn), closed: make(chan struct{})}
	go c.accept()
	return c, nil
}

func (c *Control) accept() {
	for {
		conn, err := c.socket.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(10 * time.Millisecond) // out of descriptors, for now
			continue
		}
		select {
		case c.requests <- conn:
		case <-c.closed:
			conn.Close()
		}
	}
}

// Close removes the socket. It may be repeated, and does nothing on a nil Control.
func (c *Control) Close() (err error) {
	if c != nil {
		c.close.Do(func() {
			close(c.closed)
			err = c.socket.Close()
		})
	}
	return err
}

// serve answers requests until ctx ends, and waits for those that it has taken up.
func (c *Control) serve(ctx context.Context, answer func(request) reply) {
	var serving sync.WaitGroup
	defer serving.Wait()
	for {
		select {
		case <-ctx.Done():
			return
		case conn := <-c.requests:
			serving.Go(func() { converse(ctx, conn, answer) })
		}
	}
}

func converse(ctx context.Context, conn net.Conn, answer func(request) reply) {
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(patience))
	// A client that is stuck must not hold up the end, and one whose command was done should still hear so.
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now().Add(200 * time.Millisecond)) })()
	var q request
	in := json.NewDecoder(io.LimitReader(conn, largestRequest))
	in.DisallowUnknownFields()
	r := reply{Refusal: "the request is not one that this process knows; use the rocelab that started it"}
	if in.Decode(&q) == nil {
		r = answer(q)
	}
	_ = json.NewEncoder(conn).Encode(r) // the client has gone, and nobody else wants it
}

// answer serves one request.
func (w *watcher) answer(q request, onCommand func(Command, *Answer)) (r reply) {
	var err error
	if q.Command == nil {
		r.Status, err = w.status()
	} else if r.Answer, err = w.steer(*q.Command); err == nil && onCommand != nil {
		onCommand(*q.Command, r.Answer)
	}
	if err != nil {
		return reply{Refusal: err.Error()}
	}
	return r
}

func (w *watcher) status() (*Snapshot, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	s, err := w.read()
	if err != nil {
		return nil, err
	}
	for i := range s.Ports {
		if s.Ports[i].QueueMax = w.interval[i]; w.last != nil {
			s.Ports[i].QueueMax = max(w.interval[i], w.last.Ports[i].QueueMax)
		}
	}
	s.since(cmp.Or(w.beforeLast, new(Snapshot)))
	w.listActions(s)
	return s, nil
}

func (w *watcher) listActions(s *Snapshot) {
	if source, ok := w.source.(Steerable); ok {
		s.Actions = source.Actions()
	}
}

// steer also tells of the warnings that a command has brought about.
func (w *watcher) steer(c Command) (*Answer, error) {
	source, ok := w.source.(Steerable)
	if !ok {
		return nil, errors.New("it takes no commands")
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	before, err := w.read()
	if err != nil {
		return nil, err
	}
	a, err := source.Steer(c)
	if c.Set != nil {
		w.countReload(err)
	}
	if err != nil {
		return nil, err
	}
	a.Warnings = append([]string{}, a.Warnings...)
	if after, err := w.read(); err == nil && a.Action.ChangesSettings() {
		a.Warnings = append(a.Warnings, slices.DeleteFunc(after.Emulator.Warnings, func(text string) bool { return slices.Contains(before.Emulator.Warnings, text) })...)
	}
	return a, nil
}
