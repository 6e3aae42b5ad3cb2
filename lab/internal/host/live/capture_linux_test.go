package live

import (
	"bytes"
	"testing"
	"time"

	"rocelab/lab/internal/files/capture"
)

func TestCaptureTimesFollowTheWallClockAcrossASkip(t *testing.T) {
	for _, dilate := range []float64{1, 400} {
		var file bytes.Buffer
		r := newRig(Options{Capture: &file, Dilate: dilate})
		if err := r.capture.start(&file); err != nil {
			t.Fatal(err)
		}
		r.began = time.Unix(1_800_000_000, 0)
		r.capture.align(r.began, dilate)
		// The second frame ends a sleep, and comes after a stall that the first one waited through.
		r.in.waiting = 1
		r.until(0, 10*time.Second)
		r.in.waiting = 1
		r.until(time.Hour, 20*time.Second)
		r.until(time.Hour, 20*time.Second+20*time.Millisecond)
		if err := r.capture.close(); err != nil || r.skipped < time.Second || r.out.sent != 2 {
			t.Fatal(err, r.skipped, r.out.sent)
		}
		reader, err := capture.NewReader(&file)
		if err != nil {
			t.Fatal(err)
		}
		var record capture.Record
		var last int64
		for reader.Next(&record) == nil {
			last = record.Nanos
		}
		want := int64(1_800_000_020e9 / dilate)
		if off := time.Duration(last - want); off.Abs() > 2*frameTime {
			t.Errorf("dilated %v times, the last frame is off by %v", dilate, off)
		}
	}
}
