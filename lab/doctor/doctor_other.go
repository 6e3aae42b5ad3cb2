//go:build !linux

package doctor

import (
	"runtime"

	"rocelab/lab/internal/host/words"
)

func checkHost(bool, int64) []Check {
	return []Check{{
		ID: words.Kernel, Status: Fail, Got: "this is " + runtime.GOOS + ", and AF_XDP is Linux's",
		Fix: "use a Linux virtual machine for real frames; 'rocelab run --backend sim' gives the same results here",
	}}
}

func checkInterface(string, bool) ([]Check, int64, error) { return nil, 0, nil }
