package lab

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/engine/fabric"
	"rocelab/lab/internal/files/capture"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// recorder writes a capture in which each sending port is an interface, and a
// frame's time is that of its first bit.
type recorder struct {
	writer *capture.Writer
	// seen holds the frames since the last flush, by shard.
	seen    []sightings
	merged  []sighting
	scratch [wire.MaxFrame]byte
	err     error
}

type sightings struct {
	frames []sighting
	copies link.Pool
}

type sighting struct {
	at    units.Time
	port  int
	frame *link.Frame
}

func record(f *fabric.Fabric, shards int, w io.Writer, wanted []string) (*recorder, error) {
	if w == nil {
		if len(wanted) > 0 {
			return nil, errors.New("ports to capture are named, but no file to write; add --pcap FILE")
		}
		return nil, nil
	}
	var all, names []string
	var ids []scenario.PortID
	for id, port := range f.Plan.Ports {
		all = append(all, port.Name)
		if len(wanted) == 0 || slices.Contains(wanted, port.Name) || slices.Contains(wanted, f.Plan.Port(port.Peer).Name) {
			ids, names = append(ids, id), append(names, port.Name)
		}
	}
	for _, name := range wanted {
		if !slices.Contains(all, name) {
			return nil, fmt.Errorf("there is no port %q to capture; a port is NODE:PEER, such as %s", name, strings.Join(all[max(len(all)-3, 0):], ", "))
		}
	}
	writer, err := capture.NewWriter(w, names)
	if err != nil {
		return nil, fmt.Errorf("writing the capture: %w", err)
	}
	r := &recorder{writer: writer, seen: make([]sightings, max(shards, 1))}
	for i, id := range ids {
		port := f.Port(id)
		port.SetTap(func(now units.Time, frame *link.Frame) {
			s := &r.seen[port.Clock().Shard()]
			// In strict order of time, no more can come for an instant that is over.
			if shards == 0 && len(s.frames) > 0 && s.frames[0].at < now && !r.flush() {
				f.Stop(result.Interrupted)
			}
			s.frames = append(s.frames, sighting{now, i, s.copies.Clone(frame)})
		})
	}
	return r, nil
}

// flush writes what has been seen, in order of time and then of ports, however
// the nodes took turns. All nodes must have got to the same time. It reports whether all is well.
func (r *recorder) flush() bool {
	if r == nil {
		return true
	}
	r.merged = r.merged[:0]
	for i := range r.seen {
		s := &r.seen[i]
		for _, seen := range s.frames {
			s.copies.Put(seen.frame) // it stays whole until the next frame is seen
		}
		r.merged, s.frames = append(r.merged, s.frames...), s.frames[:0]
	}
	slices.SortFunc(r.merged, func(a, b sighting) int { return cmp.Or(cmp.Compare(a.at, b.at), a.port-b.port) })
	for _, seen := range r.merged {
		if r.err == nil {
			r.err = r.writer.Write(seen.port, seen.at, seen.frame.Bytes(r.scratch[:]))
		}
	}
	return r.err == nil
}

func (r *recorder) close() error {
	if r == nil {
		return nil
	}
	if r.flush() {
		r.err = r.writer.Flush()
	}
	if r.err != nil {
		return fmt.Errorf("writing the capture: %w", r.err)
	}
	return nil
}
