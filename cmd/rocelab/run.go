package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"rocelab/cmd/rocelab/internal/text"
	"rocelab/lab"
	"rocelab/lab/result"
	"rocelab/lab/saved"
	"rocelab/lab/scenario"
)

type runFlags struct {
	source
	backend, clock string
	dilate         float64
	jobs           int
	json           bool
	out            string
	pcapPorts      []string
}

func newRun() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run [SCENARIO]",
		Short: "Run a scenario and say how the fabric fared",
		Long: "Run a scenario: a file, - for standard input, or a built-in name (default: incast).\n" +
			"'rocelab scenarios' lists the built-ins.",
		Example: "  rocelab run\n" +
			"  rocelab run --incast 16 --set switch.ecn.kmin=150KB --set switch.ecn.kmax=1500KB\n" +
			"  rocelab run fabric.yaml --backend sim --json",
		Args: cobra.MaximumNArgs(1),
		RunE: f.run,
	}
	f.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.backend, "backend", "auto", "how frames travel: xdp (through the kernel; needs root), sim (in memory) or auto")
	flags.StringVar(&f.clock, "clock", "lockstep", "on xdp: lockstep (time jumps; repeatable) or realtime (the wall clock)")
	flags.Float64Var(&f.dilate, "dilate", 1, "slow the realtime clock `N` times")
	flags.IntVar(&f.jobs, "jobs", 0, "on sim: use `N` cores, up to 256, with the same result (default: as many as the fabric can keep busy)")
	flags.BoolVar(&f.json, "json", false, "print the result as one JSON document")
	flags.StringVar(&f.out, "out", "", "keep the result, the scenario, CSV time series and an HTML report in `DIR`")
	flags.String("pcap", "", "write the frames to `FILE` (- for standard output) as pcapng, with emulated times")
	flags.StringArrayVar(&f.pcapPorts, "pcap-port", nil, "capture only the link of `NODE:PEER`, both ways; repeatable")
	return cmd
}

func (f *runFlags) run(cmd *cobra.Command, args []string) error {
	s, err := f.resolve(args)
	if err != nil {
		return err
	}
	options, err := f.options(cmd, s)
	if err != nil {
		return err
	}
	files, err := openFiles(cmd, saved.Run)
	if err != nil {
		return err
	}
	defer files.close()
	capture, err := files.create("pcap")
	if err != nil {
		return err
	} else if capture != nil {
		options.Capture = capture
	}
	if os.Getenv("GOGC") == "" {
		// A run makes little garbage, so collecting sooner is cheap, and lowers a large fabric's peak.
		// The ballast is never touched, and spares a small run the collections on the way up.
		debug.SetGCPercent(50)
		defer runtime.KeepAlive(make([]byte, 40<<20))
	}
	line := text.NewProgress(os.Stderr)
	options.OnProgress = func(p lab.Progress) { line.Show(text.RunProgress(p, s.Duration)) }
	r, err := lab.Run(cmd.Context(), s, options)
	line.Clear()
	if err != nil {
		return err
	}
	r.Emulator.Release = version
	// A file that cannot be written must not cost the summary, nor a closed pipe the files.
	if capture != nil {
		err = capture.Commit()
	}
	if files.folder != nil {
		err = errors.Join(err, files.folder.SaveRun(r))
	}
	outcome := printResult(cmd, r, f.json)
	if err == nil {
		mentionReport(cmd, f.out)
	}
	return cmp.Or(err, outcome)
}

func (f *runFlags) options(cmd *cobra.Command, s *scenario.Scenario) (lab.Options, error) {
	o := lab.Options{Backend: lab.Backend(f.backend), CapturePorts: f.pcapPorts, Jobs: f.jobs}
	if err := checkCounts(cmd, "jobs"); err != nil {
		return o, err
	}
	dilated := cmd.Flags().Changed("dilate")
	if dilated {
		if o.Dilate = f.dilate; f.dilate == 0 {
			return o, errStoppedClock
		}
	}
	if f.clock != "lockstep" && f.clock != "realtime" {
		return o, fmt.Errorf("--clock %s: use lockstep or realtime", f.clock)
	} else if err := checkBackend(f.backend); err != nil {
		return o, err
	}
	o.Realtime = f.clock == "realtime" || dilated && !cmd.Flags().Changed("clock")
	switch {
	case f.backend != "auto":
	case o.Jobs > 1 && !o.Realtime:
		o.Backend = lab.Sim
	default:
		o.Backend = chooseBackend(cmd.ErrOrStderr(), s, o.Realtime)
	}
	return o, nil
}

var errStoppedClock = errors.New("--dilate 0 would stop the clock; use 1 or more")

func checkBackend(name string) error {
	if name != "auto" && name != "sim" && name != "xdp" {
		return fmt.Errorf("--backend %s: use auto, sim or xdp", name)
	}
	return nil
}

// chooseBackend takes xdp where the host allows it, or where nothing else will do, and says why.
func chooseBackend(w io.Writer, s *scenario.Scenario, needXDP bool) lab.Backend {
	if needXDP {
		return lab.XDP
	}
	if err := lab.CheckXDPFor(s); err != nil {
		fmt.Fprintf(w, "rocelab: using the sim backend, which gives the same results; xdp is not available: %v\n", err)
		return lab.Sim
	}
	fmt.Fprintln(w, "rocelab: using the xdp backend, since this host allows it; --backend sim gives the same results faster")
	return lab.XDP
}

// printResult prints a run, and returns its exit status.
func printResult(cmd *cobra.Command, r *result.Result, asJSON bool) (err error) {
	err = printAs(cmd, asJSON, r, text.Summary)
	warn(cmd.ErrOrStderr(), r.Emulator.Warnings)
	switch {
	case err != nil:
		return err
	case r.Ended == result.Interrupted:
		return statusInterrupted
	case r.Emulator.Inconclusive:
		return statusInconclusive
	case !r.Passed():
		return statusFailed
	}
	return nil
}
