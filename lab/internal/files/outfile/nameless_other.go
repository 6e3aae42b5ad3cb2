//go:build !linux

package outfile

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

const searchOnly = unix.O_RDONLY

func (*directory) openNameless() (*os.File, error) { return nil, errors.ErrUnsupported }

func (*directory) link(*os.File, string) error { return errors.ErrUnsupported }
