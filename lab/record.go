package lab

import (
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
	writer  *capture.Writer
	scratch [wire.MaxFrame]byte
	err     error
}

func record(f *fabric.Fabric, w io.Writer, wanted []string) (*recorder, error) {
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
	r := &recorder{writer: writer}
	for i, id := range ids {
		f.Port(id).SetTap(func(now units.Time, frame *link.Frame) {
			if r.err = writer.Write(i, now, frame.Bytes(r.scratch[:])); r.err != nil {
				f.Stop(result.Interrupted)
			}
		})
	}
	return r, nil
}

func (r *recorder) close() error {
	if r == nil {
		return nil
	}
	if r.err == nil {
		r.err = r.writer.Flush()
	}
	if r.err != nil {
		return fmt.Errorf("writing the capture: %w", r.err)
	}
	return nil
}
