package live

import (
	"io"
	"time"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/lab/internal/files/capture"
	"rocelab/lab/watch"
)

// recorder is a loop's capture. A nil one does nothing.
type recorder struct {
	names []string
	file  *capture.Recorder
	// origin is the time in the capture of the model's zero.
	origin capture.Stamp
}

// Tap adds what a port inside the model sends to the capture. Call it before Start.
func (l *Loop) Tap(port *link.Port) {
	if l.capture != nil {
		iface := l.capture.name(port.Config().Name)
		port.SetTap(func(now units.Time, f *link.Frame) { l.capture.add(iface, now, f.Bytes(l.scratch[:])) })
	}
}

func (r *recorder) name(name string) (iface int) {
	if r == nil {
		return 0
	}
	r.names = append(r.names, name)
	return len(r.names) - 1
}

func (r *recorder) start(w io.Writer) (err error) {
	if r != nil {
		r.file, err = capture.NewRecorder(w, r.names)
	}
	return err
}

// align says at what reading of the wall clock the model's was zero. Skipped time moves that on,
// and so shows as a gap: otherwise each stall would set this capture back against all others.
func (r *recorder) align(zero time.Time, dilate float64) {
	if r != nil {
		r.origin = capture.StampOf(zero, dilate)
	}
}

func (r *recorder) add(iface int, at units.Time, frame []byte) {
	if r != nil {
		r.file.Add(iface, r.origin+capture.Stamp(at.Duration()), frame, len(frame))
	}
}

func (l *Loop) flushCapture() {
	if l.capture != nil {
		l.every(capture.HandOverEvery, func() { l.Do(func(units.Time) { l.capture.file.HandOver() }) })
	}
}

func (r *recorder) report(e *watch.Emulator) {
	if r == nil || r.file == nil {
		return
	}
	e.CaptureMissed = r.file.Missed()
	if trouble := r.file.Trouble(); trouble != "" {
		e.Warnings = append(e.Warnings, trouble)
	}
}

func (r *recorder) close() error {
	if r == nil {
		return nil
	}
	return r.file.Close()
}
