//go:build !linux

package live

import (
	"errors"
	"fmt"
	"time"
)

var errNotLinux = fmt.Errorf("%w: real time with real frames needs Linux", errors.ErrUnsupported)

// Each of these stands in for the function of the same name on Linux.

type sleeper struct{}

func checkCPU(int) error                   { return errNotLinux }
func tuneThread(*int) error                { return errNotLinux }
func newSleeper([]*Wire) (*sleeper, error) { return nil, errNotLinux }
func (*sleeper) sleep(time.Duration)       {}
func (*sleeper) wake()                     {}
func (*sleeper) close()                    {}
