package inspect

import "fmt"

const (
	// maxFiles bounds memory, since each has a buffer of its own.
	maxFiles = 128

	maxDump, maxDumpLines         = 16 << 20, 200_000
	maxAllDumps, maxAllDumpsLines = 256 << 20, 5_000_000

	maxCommands, maxHosts    = 500_000, 10_000
	maxSwitchPorts, maxPorts = 4096, 65_536
	// maxCounters holds for the switches, and again for the NICs beside them.
	maxCounters = 1_000_000
	// maxParallel bounds the ports among which the far end of a link may be.
	maxParallel = 64
)

func tooMany(limit int, what string) error {
	return fmt.Errorf("the dumps have over %d %s together; inspect one part of the fabric at a time", limit, what)
}
