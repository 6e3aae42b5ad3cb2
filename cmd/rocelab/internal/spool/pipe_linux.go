package spool

import (
	"os"

	"golang.org/x/sys/unix"
)

// enlarge gives a pipe room for more bytes. Where that is refused, or it is no pipe, nothing changes.
func enlarge(file *os.File, more int) {
	if size, err := unix.FcntlInt(file.Fd(), unix.F_GETPIPE_SZ, 0); err == nil {
		_, _ = unix.FcntlInt(file.Fd(), unix.F_SETPIPE_SZ, size+more)
	}
}
