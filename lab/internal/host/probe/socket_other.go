//go:build !linux

package probe

import (
	"errors"
	"time"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

// No interface can be claimed here, so none of this is reached.

type socket struct {
	mac     wire.MAC
	virtual bool
	rate    units.Rate
}

func openSocket(int) (*socket, error) { return nil, errors.ErrUnsupported }
func (*socket) send([]byte) error     { return errors.ErrUnsupported }
func (*socket) close() error          { return nil }
func monotonic() time.Duration        { return 0 }

func describe(int) (*socket, error) { return nil, errors.ErrUnsupported }
