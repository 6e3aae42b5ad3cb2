package up

import (
	"context"

	"rocelab/lab/internal/host/roster"
)

// Removal is what Down did for one lab, or after one verb that was killed.
type Removal struct {
	// Name is the lab's, that of --name, or the verb's: switch, mark, nic, check-nic, check-switch or doctor.
	Name string `json:"name"`
	// Stopped is set if its process was still running, which then removed what it had made.
	Stopped bool `json:"stopped"`
	// Namespaces were removed, and Interfaces put back as they were, after a process that had died.
	Namespaces []string `json:"namespaces_removed"`
	Interfaces []string `json:"interfaces_restored"`
	// Log has the lines of a lab's Log.
	Log []string `json:"log,omitempty"`
}

// Down stops the lab of this name, or with none every lab of another process,
// and removes what it made. It also puts back the interfaces of the verb of this
// name, or of any, that has been killed. A lab that is not there is no error.
func Down(ctx context.Context, name string) ([]Removal, error) {
	done, err := roster.Down(ctx, name)
	removals := []Removal{}
	for _, r := range done {
		removals = append(removals, Removal{r.Name, r.Stopped, append([]string{}, r.Namespaces...), append([]string{}, r.Interfaces...), r.Log})
	}
	return removals, err
}
