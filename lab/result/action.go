package result

import "fmt"

// Action is something that was done to a lab, a switch or a marker while it ran.
type Action struct {
	// ID counts from 1. A scenario's own events come first, in the file's order.
	ID int   `json:"id"`
	By Actor `json:"by"`
	// Kind is the key of a scenario's event, such as pause_storm or set, or else reload.
	Kind string `json:"kind"`
	// Detail is its keys, as KEY=VALUE with spaces between.
	Detail string `json:"detail"`
	// At and Until are in emulated time. Until is nil for one with no end, and may lie beyond the end of the run.
	At    Nanos  `json:"at_ns"`
	Until *Nanos `json:"until_ns"`
	// Caught is how many packets a drop or a mark has caught, and nil for the other kinds.
	Caught *int `json:"caught,omitempty"`
}

// Actor is who asked for an Action.
type Actor string

// The actors.
const (
	ByScenario Actor = "scenario"
	ByCtl      Actor = "ctl"
	BySignal   Actor = "signal"
)

// ChangesSettings reports whether it is a set or a reload.
func (a Action) ChangesSettings() bool { return a.Kind == "set" || a.Kind == "reload" }

// Instant writes a time finely enough to tell two actions apart, however long the run: from a second on, to the millisecond.
func (n Nanos) Instant() string {
	if n < 1e9 {
		return n.Time().Approx()
	}
	return fmt.Sprintf("%.3f s", float64(n)/1e9)
}
