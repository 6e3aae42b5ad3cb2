package scenario

import "rocelab/dataplane/units"

// The limits that docs/limits.md states.
const (
	largestFile  = 4 * units.MiB
	mostEntries  = 400_000 // keys and list entries of a file
	deepest      = 32
	mostAliased  = 100_000   // values that a file's aliases stand for
	mostNames    = 1_000_000 // names that a file's ranges stand for
	longestName  = 100
	mostHosts    = 65_000
	mostSwitches = 10_000
	mostLinks    = 250_000
	mostParallel = 64
	mostFlows    = 10_000 // entries
	mostQPs      = 1_000_000
	mostEvents   = 10_000
	mostSizes    = 10_000 // points of one distribution
	mostListed   = 50_000 // flows of one list
	mostAssumed  = 10_000
	// mostChanged bounds the ports times the instants at which set events begin or end.
	mostChanged = 1_000_000
	mostSets    = 200

	// These keep sums of times and of sizes far from overflow.
	longestTime = 24 * 3600 * units.Second
	largestSize = 1_000_000 * units.GB
	slowestRate = units.Kbps
	fastestRate = 100_000 * units.Gbps
)
