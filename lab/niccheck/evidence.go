package niccheck

import (
	"fmt"
	"io"
	"time"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/files/capture"
	"rocelab/lab/internal/host/probe"
)

// evidence is the capture of a run.
type evidence interface {
	WriteFirst(iface int, at units.Time, frame []byte, length int) error
}

// interfacesOf names a capture's interfaces: the ports, and then the same for injected frames.
func interfacesOf(p probe.Probe) []string {
	var in, out []string
	for _, port := range p.Traits().Ports {
		in, out = append(in, port.Name), append(out, port.Name+capture.InjectedSuffix)
	}
	return append(in, out...)
}

// liveEvidence is the capture of real hosts, who do not wait while it is written.
type liveEvidence struct {
	file *capture.Recorder
	// origin is the time in the capture of the probe's zero.
	origin     capture.Stamp
	handedOver time.Time
}

func recordLive(w io.Writer, p probe.Probe, dilate float64) (*liveEvidence, error) {
	origin := capture.StampOf(time.Now(), dilate) - capture.Stamp(p.Now().Duration())
	file, err := capture.NewRecorder(w, interfacesOf(p))
	if err != nil {
		return nil, err
	}
	return &liveEvidence{file: file, origin: origin}, nil
}

func (e *liveEvidence) WriteFirst(iface int, at units.Time, frame []byte, length int) error {
	e.file.Add(iface, e.origin+capture.Stamp(at.Duration()), frame, length)
	if time.Since(e.handedOver) > capture.HandOverEvery {
		e.file.HandOver()
		e.handedOver = time.Now()
	}
	return nil
}

// close completes the capture, and warns in the report, if there is one, of what it lacks.
func (e *liveEvidence) close(r *Report) error {
	if e == nil {
		return nil
	}
	err := e.file.Close()
	if missed := e.file.Missed(); missed > 0 && r != nil {
		r.Emulator.Warnings = append(r.Emulator.Warnings, fmt.Sprintf("%s (%d are missing; the checks do not depend on them)", e.file.Trouble(), missed))
	}
	return err
}
