package watch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"rocelab/lab/internal/host/roster"
	"rocelab/lab/result"
)

// Steerable is a Source that takes commands while it runs.
type Steerable interface {
	Source
	// Steer does what a command asks, or says why not and changes nothing.
	Steer(Command) (*Answer, error)
	// Actions lists what has been done so far, in order of time.
	Actions() []result.Action
}

// Command is one thing to do now. Exactly one field is set.
type Command struct {
	// Set has assignments, each as for --set. All apply at once, or none.
	Set []string `json:"set,omitempty"`
	// Event is an entry of a scenario's events, without at.
	Event string `json:"event,omitempty"`
	// End is the ID of an action to cut short.
	End int `json:"end,omitempty"`
}

// Answer is what became of a Command.
type Answer struct {
	Action result.Action `json:"action"`
	// Warnings say why it may not have the effect that was meant.
	Warnings []string `json:"warnings"`
}

const (
	// largestRequest bounds a command as JSON.
	largestRequest = 64 << 10
	// patience is how long either end of the socket waits for the other.
	patience = 30 * time.Second
)

// A connection carries one request and one reply, each a line of JSON. With no command, the request asks for the status.
type request struct {
	Command *Command `json:"command,omitempty"`
}

type reply struct {
	Refusal string    `json:"refusal,omitempty"`
	Status  *Snapshot `json:"status,omitempty"`
	Answer  *Answer   `json:"answer,omitempty"`
}

// Names lists the running sources that Status and Send can reach.
func Names() []string { return roster.Names() }

// Status reads the counters and the actions of the source that has a Control of this name.
// Its rates, means and peaks cover the last whole interval and the time since.
func Status(ctx context.Context, name string) (*Snapshot, error) {
	r, err := ask(ctx, name, request{})
	return r.Status, err
}

// Send gives a command to the source that has a Control of this name.
func Send(ctx context.Context, name string, c Command) (*Answer, error) {
	r, err := ask(ctx, name, request{&c})
	return r.Answer, err
}

func ask(ctx context.Context, name string, q request) (r reply, err error) {
	text, _ := json.Marshal(q) // it holds only text and numbers
	if len(text) >= largestRequest {
		return r, fmt.Errorf("the command is longer than the limit of %d KiB", largestRequest>>10)
	}
	conn, err := roster.Dial(ctx, name)
	if err != nil {
		return r, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	_ = conn.SetDeadline(time.Now().Add(patience))
	if _, err = conn.Write(append(text, '\n')); err == nil {
		err = json.NewDecoder(conn).Decode(&r)
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return r, ctx.Err()
	case errors.Is(err, os.ErrDeadlineExceeded):
		return r, fmt.Errorf("%q has not answered in %v; if its process is suspended, it may still act when it wakes", name, patience)
	case err != nil:
		return r, fmt.Errorf("%q ended before it answered", name)
	case r.Refusal != "":
		return r, errors.New(r.Refusal)
	case (r.Answer == nil) != (q.Command == nil), r.Answer == nil && r.Status == nil:
		return r, fmt.Errorf("%q gave no answer that this release knows; use the rocelab that started it", name)
	}
	return r, nil
}
