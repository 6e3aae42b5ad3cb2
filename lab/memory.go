package lab

import (
	"errors"
	"fmt"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/internal/host/memory"
	"rocelab/lab/scenario"
)

// needs is the memory that a run takes before its queues fill. A test holds the figures against a real run.
func needs(size plan.Size) units.Bytes {
	const port, connection, qp, row, edge, way = 8000, 650, 1050, 400, 700, 170
	// The rows of the result take the place of the queue pairs.
	return units.Bytes(port*size.Ports + connection*size.Connections + edge*size.Edges + way*size.Ways + max(qp*size.QPs, row*size.Rows))
}

// tooLarge is something that this host cannot do.
type tooLarge string

func (e tooLarge) Error() string { return string(e) }
func (tooLarge) Unwrap() error   { return errors.ErrUnsupported }

// checkMemory refuses a run that the kernel or Go's runtime would otherwise end halfway, with nothing to show.
func checkMemory(s *scenario.Scenario) error {
	const alwaysFits = 32 * units.MB
	size := plan.SizeOf(s)
	need := needs(size)
	if need < alwaysFits {
		return nil
	}
	if room, setBy := memory.Room(); need > room {
		return tooLarge(fmt.Sprintf("the run needs about %d MB of memory for its %d flows and %d ports, and %s %d MB; use fewer hosts, flows or queue pairs, or give it more memory",
			need/units.MB, size.Rows, size.Ports, setBy, room/units.MB))
	}
	return nil
}
