package main

import (
	"github.com/spf13/cobra"

	"rocelab/lab/device"
	"rocelab/lab/saved"
)

// realtime holds the flags of the verbs that run the model on real interfaces.
type realtime struct {
	dilate          float64
	cpu             int
	busyPoll, force bool
	files           *files
	capture         captureFile
}

func (r *realtime) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Float64Var(&r.dilate, "dilate", 1, "slow the clock `N` times; give every process of one lab the same")
	flags.IntVar(&r.cpu, "cpu", 0, "keep the forwarding thread on CPU `N` (default: any)")
	flags.BoolVar(&r.busyPoll, "busy-poll", false, "spin instead of sleeping: less delay, for a whole core")
	flags.BoolVar(&r.force, "force", false, "take an interface although it carries the default route or another XDP program")
	flags.String("pcap", "", "write the frames to `FILE` as pcapng, on a clock that all verbs share")
}

// options gives what the flags ask for, with a folder of this kind for --out. Call done after the device has closed.
func (r *realtime) options(cmd *cobra.Command, kind saved.Kind) (o device.Realtime, done func() error, err error) {
	if r.dilate == 0 {
		return o, nil, errStoppedClock
	}
	o = device.Realtime{Dilate: r.dilate, BusyPoll: r.busyPoll, Force: r.force}
	if cmd.Flags().Changed("cpu") {
		o.CPU = &r.cpu
	}
	if r.files, err = openFiles(cmd, kind); err != nil {
		return o, nil, err
	}
	r.files.keepStdout()
	if r.capture.File, err = r.files.create("pcap"); err != nil {
		r.files.close()
		return o, nil, err
	} else if r.capture.File != nil {
		r.capture.stream = r.capture.IsStream()
		o.Capture = &r.capture
	}
	return o, r.end, nil
}

func (r *realtime) end() error {
	defer r.files.close()
	if r.capture.sound {
		return r.capture.Commit()
	}
	return nil
}

// captureFile takes the place of an earlier capture only if it was begun, and every write worked.
type captureFile struct {
	*saved.File
	sound bool
	// A stream takes the place of nothing, and a write to it may outlast the device.
	stream bool
}

func (f *captureFile) Write(p []byte) (int, error) {
	n, err := f.File.Write(p)
	if !f.stream {
		f.sound = err == nil
	}
	return n, err
}
