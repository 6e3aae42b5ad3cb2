// Package steer turns the commands and the reloads of a running verb into
// actions for its model, and keeps the list of what was done and when.
package steer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/engine/action"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
	"rocelab/lab/watch"
)

// mostActions bounds the list, besides the scenario's own events.
const mostActions = 10_000

// Target is a model that runs.
type Target struct {
	// Scenario is what it began with. The Player already has its events.
	Scenario *scenario.Scenario
	Player   *action.Player
	// Do runs f while the model stands still, and Done is closed once it has stopped for good.
	Do   func(f func(now units.Time))
	Done <-chan struct{}
	// Keys, unless nil, are the only ones that it has a use for.
	Keys []string
	// CheckSettings and CheckAction, if set, refuse what it cannot do.
	CheckSettings func(*scenario.Scenario) error
	CheckAction   func(scenario.Action) error
}

// Helm steers one Target. Any goroutine may use it.
type Helm struct {
	target Target

	mu sync.Mutex
	// log is in the order of the Player's indexes.
	log []*entry
	// own is how many of those are the scenario's.
	own int
	// file is the scenario as it was last read, and base that with the folded sets over it.
	file, base *scenario.Scenario
}

type entry struct {
	scenario.Action
	id      int
	by      result.Actor
	detail  string
	until   units.Time
	retired bool
}

// New takes the helm.
func New(t Target) *Helm {
	h := &Helm{target: t, file: t.Scenario, base: t.Scenario}
	for _, a := range t.Scenario.Actions() {
		e := h.entry(a, result.ByScenario)
		e.begin(a.At)
		h.log = append(h.log, e)
	}
	h.own = len(h.log)
	return h
}

func (h *Helm) entry(a scenario.Action, by result.Actor) *entry {
	return &entry{Action: a, id: len(h.log) + 1, by: by, detail: a.Detail()}
}

func (e *entry) begin(now units.Time) {
	if e.At, e.until = now, units.Never; e.For > 0 {
		e.until = now + e.For
	}
}

// shed drops the parsed text of an action that will not be read again, which is most of its memory.
func (e *entry) shed() { e.Action = scenario.Action{Kind: e.Kind, At: e.At, For: e.For} }

func (e *entry) row() result.Action {
	row := result.Action{ID: e.id, By: e.by, Kind: e.Kind, Detail: e.detail, At: result.NanosOf(e.At)}
	if e.until != units.Never {
		row.Until = new(result.NanosOf(e.until))
	}
	return row
}

var errEnded = errors.New("it has stopped")

// do runs f unless the model has stopped.
func (h *Helm) do(f func(now units.Time) error) (err error) {
	h.target.Do(func(now units.Time) {
		select {
		case <-h.target.Done:
			err = errEnded
		default:
			err = f(now)
		}
	})
	return err
}

// Steer implements watch.Steerable.
func (h *Helm) Steer(c watch.Command) (*watch.Answer, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	var a scenario.Action
	var err error
	switch set, event, end := c.Set != nil, c.Event != "", c.End != 0; {
	case set && event, set && end, event && end, !set && !event && !end:
		err = errors.New("a command is one of set, event and end")
	case end:
		return h.end(c.End)
	case h.full():
		err = fmt.Errorf("it has taken its limit of %d actions; start it again", mostActions)
	case set:
		a, err = scenario.SetAction(c.Set...)
	default:
		a, err = h.file.ParseAction(c.Event)
	}
	if err == nil && h.target.CheckAction != nil {
		err = h.target.CheckAction(a)
	}
	if err != nil {
		return nil, err
	}
	e := h.entry(a, result.ByCtl)
	if e.isSet() {
		err = h.set(e)
	} else {
		err = h.do(func(now units.Time) error {
			e.begin(now)
			h.apply(e)
			return nil
		})
	}
	if err != nil {
		return nil, err
	}
	if !e.isSet() {
		e.shed()
	}
	return &watch.Answer{Action: e.row(), Warnings: h.doubts(a)}, nil
}

func (h *Helm) full() bool { return len(h.log)-h.own >= mostActions }

// apply runs while the model stands still.
func (h *Helm) apply(e *entry) {
	h.target.Player.Apply(e.Action)
	h.log = append(h.log, e)
}

func (h *Helm) end(id int) (*watch.Answer, error) {
	if id < 1 || id > len(h.log) {
		return nil, fmt.Errorf("there is no action %d; status lists them", id)
	}
	e := h.log[id-1]
	if e.row().ChangesSettings() && e.For == 0 {
		return nil, fmt.Errorf("action %d changed the settings with no time limit; set the keys back instead", id)
	}
	inForce := func(now units.Time) error {
		switch {
		case now < e.At:
			return fmt.Errorf("action %d has not begun; it is due at %s", id, e.At.Approx())
		case now >= e.until:
			return fmt.Errorf("action %d ended at %s", id, e.until.Approx())
		}
		return nil
	}
	finish := func(now units.Time) {
		h.target.Player.End(now, id-1)
		e.until = now
	}
	var err error
	if e.isSet() {
		others := slices.DeleteFunc(h.sets(), func(other *entry) bool { return other == e })
		err = h.reschedule(h.base, others, inForce, finish)
	} else {
		err = h.do(func(now units.Time) error {
			err := inForce(now)
			if err == nil {
				finish(now)
			}
			return err
		})
	}
	if err != nil {
		return nil, err
	}
	return &watch.Answer{Action: e.row()}, nil
}

// doubts warns of a storm that nothing will obey.
func (h *Helm) doubts(a scenario.Action) (warnings []string) {
	if len(a.Events) == 0 || a.Events[0].PauseStorm == nil {
		return nil
	}
	storm, nodes := a.Events[0].PauseStorm, h.file.Nodes
	h.target.Do(func(units.Time) {
		if changes := h.target.Player.Changes(); len(changes) > 0 {
			nodes = changes[len(changes)-1].Nodes
		}
	})
	for _, from := range storm.From {
		peer := nodes[from.Node].Ports[from.Port].Peer
		switch port := nodes[peer.Node].Ports[peer.Port]; {
		case port.Switch == nil:
		case storm.Global:
			return []string{port.Name + " counts 802.3x pauses, and does not obey them"}
		case storm.Priorities&port.Switch.PFC.Priorities == 0 && !port.Switch.PFC.Forward:
			return []string{port.Name + " ignores these pauses, since none of their priorities is in its switch.pfc.priorities"}
		}
	}
	return nil
}

// Actions implements watch.Steerable.
func (h *Helm) Actions() (rows []result.Action) {
	h.mu.Lock()
	defer h.mu.Unlock()
	rows = slices.Grow(rows, len(h.log))
	for _, e := range h.log {
		rows = append(rows, e.row())
	}
	var now units.Time
	h.target.Do(func(t units.Time) {
		now = t
		for i := range rows {
			if rows[i].Kind == "drop" || rows[i].Kind == "mark" {
				rows[i].Caught = new(h.target.Player.Caught(i))
			}
		}
	})
	rows = slices.DeleteFunc(rows, func(row result.Action) bool { return h.log[row.ID-1].At > now })
	slices.SortStableFunc(rows, func(a, b result.Action) int { return cmp.Compare(a.At, b.At) })
	return rows
}
