// Package doctor tries each thing that real frames need of a host and its
// interfaces, and says how to mend what is missing.
package doctor

import (
	"context"
	"slices"
)

// Status is how a check came out.
type Status string

// The statuses. Fail means that real frames cannot pass; Warning, that they may pass badly.
const (
	OK      Status = "ok"
	Warning Status = "warning"
	Fail    Status = "fail"
	Skip    Status = "skip"
)

// Check is one thing tried.
type Check struct {
	ID string `json:"id"`
	// Interface is empty for a check of the host.
	Interface string `json:"interface,omitempty"`
	Status    Status `json:"status"`
	Got       string `json:"got"`
	Fix       string `json:"fix,omitempty"`
}

// Report is the checks of the host, and then of each interface.
type Report struct {
	Schema int     `json:"schema"`
	Checks []Check `json:"checks"`
}

// Count is the number of checks with this status.
func (r Report) Count(status Status) (n int) {
	for _, c := range r.Checks {
		if c.Status == status {
			n++
		}
	}
	return n
}

// Options says what to examine besides the host.
type Options struct {
	Interfaces []string
	// Force tries XDP even on an interface that is in use.
	Force bool
}

// Run examines the host and the interfaces, and leaves them as they were.
// Its error is for an interface that does not exist or is not Ethernet.
func Run(ctx context.Context, options Options) (Report, error) {
	var ofInterfaces []Check
	var locked int64
	for i, name := range options.Interfaces {
		if err := ctx.Err(); err != nil {
			return Report{}, err
		}
		if slices.Contains(options.Interfaces[:i], name) {
			continue
		}
		checks, bytes, err := checkInterface(name, options.Force)
		if err != nil {
			return Report{}, err
		}
		ofInterfaces, locked = append(ofInterfaces, checks...), locked+bytes
	}
	return Report{Schema: 1, Checks: append(checkHost(len(ofInterfaces) > 0, locked), ofInterfaces...)}, ctx.Err()
}
