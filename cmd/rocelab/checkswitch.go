package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"time"

	"github.com/spf13/cobra"

	"rocelab/cmd/rocelab/internal/text"
	"rocelab/lab"
	"rocelab/lab/saved"
	"rocelab/lab/scenario"
	"rocelab/lab/switchcheck"
)

type checkSwitchFlags struct {
	settings
	options           switchcheck.Options
	self, json        bool
	backend, baseline string
	gateways          []string
}

func newCheckSwitch() *cobra.Command {
	var f checkSwitchFlags
	cmd := &cobra.Command{
		Use:   "check-switch {--port IN [--port IN ...] --port OUT | --self}",
		Short: "Measure a switch's ECN curve and PFC lines, and test how it marks",
		Long: "Stand on both sides of a switch, fill its queue to known depths, and read the marks and pauses.\n" +
			"Pass and fail rest on the protocol, and on the switch keys that you state with --with or --set.\n" +
			"It pauses the egress, overflows the buffer and wakes the watchdog on purpose: use a switch that carries nothing else.\n" +
			"With --self it measures rocelab's own switch instead, set up by those same keys.",
		Example: "  rocelab check-switch --self --set switch.ecn.pmax=20% --set switch.cell=208\n" +
			"  rocelab check-switch --port eth1 --port eth2 --with leaf.conf --out leaf\n" +
			"  rocelab check-switch --port eth1 --port eth2 --gateway 10.0.1.1 --gateway 10.0.2.1\n" +
			"  rocelab check-switch --port eth1 --port eth2 --port eth3 --fingerprint leaf.yaml",
		Args: cobra.NoArgs,
		RunE: f.run,
	}
	f.settings.register(cmd)
	flags, o := cmd.Flags(), &f.options
	flags.StringArrayVar(&o.Ports, "port", nil, "an interface `IF` that leads to the switch; frames come back on the last, and go in on the others")
	flags.StringArrayVar(&f.gateways, "gateway", nil, "for a router, its `ADDRESS` on each link, in the order of the ports; repeatable")
	flags.BoolVar(&o.IPv6, "ipv6", false, "send IPv6 through a bridge; through a router, the gateways decide")
	o.Wait = time.Minute
	flags.Var((*wallTime)(&o.Wait), "wait", "wall `TIME` to wait for a first frame to get through")
	flags.Float64Var(&o.Dilate, "dilate", 1, "the switch runs `N` times slower than the wall clock, as 'rocelab switch --dilate N' does")
	flags.BoolVar(&o.Force, "force", false, "take an interface although it carries the default route")
	flags.BoolVar(&f.self, "self", false, "measure rocelab's own switch")
	flags.StringVar(&f.backend, "backend", "auto", "with --self, how frames travel: xdp (through the kernel; needs root), sim (in memory) or auto")
	flags.StringSliceVar(&o.Skip, "skip", nil, "leave out a `CHECK`, or a group: frame, ecn, buffer, pfc or watchdog; repeatable")
	flags.StringVar(&f.baseline, "baseline", "", "compare with an earlier run's JSON in `FILE`, and fail on a change")
	flags.BoolVar(&f.json, "json", false, "print the result as one JSON document")
	flags.String("out", "", "write result.json, report.html, junit.xml and fingerprint.yaml to `DIR`")
	flags.String("junit", "", "write the checks to `FILE` as JUnit XML")
	flags.String("fingerprint", "", "write the measurements to `FILE` as a partial scenario, for --with on run, switch and mark")
	_ = cmd.RegisterFlagCompletionFunc("skip", cobra.FixedCompletions(switchcheck.IDs(), cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	return cmd
}

func (f *checkSwitchFlags) run(cmd *cobra.Command, _ []string) error {
	if err := f.check(cmd); err != nil {
		return err
	}
	layers, err := f.layers()
	if err != nil {
		return err
	}
	s, err := scenario.ResolveSettings(layers...)
	if err != nil {
		return err
	}
	o, stderr := f.options, cmd.ErrOrStderr()
	if cmd.Flags().Changed("baseline") {
		if o.Baseline, err = unlessInterrupted(func() (*switchcheck.Report, error) { return switchcheck.ReadBaseline(f.baseline) }); err != nil {
			return err
		}
	}
	files, err := openFiles(cmd, saved.SwitchChecks)
	if err != nil {
		return err
	}
	defer files.close()
	junit, err := files.create("junit")
	fingerprint, err2 := files.create("fingerprint")
	if err := cmp.Or(err, err2); err != nil {
		return err
	}
	if f.backend != "auto" {
		o.Backend = lab.Backend(f.backend)
	} else if f.self {
		o.Backend = chooseBackend(stderr, s, false)
	}
	line := text.NewProgressThrough(stderr, os.Stderr)
	o.OnProgress = line.Show
	o.OnReady = func(warnings []string) {
		warn(stderr, warnings)
		fmt.Fprintln(stderr, "rocelab: ready")
	}
	r, runErr := switchcheck.Run(cmd.Context(), s, o)
	if line.Clear(); r == nil {
		return runErr
	}
	r.Emulator.Release = version
	// A file that cannot be written must not cost the table, nor a closed pipe the files.
	if f.json {
		err = printJSON(cmd.OutOrStdout(), r)
	} else {
		err = text.SwitchChecks(cmd.OutOrStdout(), r)
	}
	warn(stderr, r.Emulator.Warnings)
	if files.folder != nil {
		runErr = errors.Join(runErr, files.folder.SaveSwitchChecks(r))
	}
	unsaved := saveBesideFolder(cmd.Context(), junit, r.WriteJUnit, fingerprint, r.Fingerprint)
	return cmp.Or(errors.Join(runErr, unsaved), err, checksStatus(r.Verdict, r.Interrupted))
}

func (f *checkSwitchFlags) check(cmd *cobra.Command) error {
	given := cmd.Flags().Changed
	for _, name := range []string{"port", "gateway", "wait", "dilate", "force"} {
		if f.self && given(name) {
			return fmt.Errorf("--%s is for a real switch, and --self measures our own in emulated time; leave one of them out", name)
		}
	}
	switch {
	case !f.self && !given("port"):
		return errors.New("say what to measure: --port IN --port OUT for the switch between two interfaces, or --self for our own")
	case !f.self && given("backend"):
		return errors.New("--backend goes with --self; leave it out")
	case f.options.Dilate == 0:
		return errStoppedClock
	}
	for _, text := range f.gateways {
		gateway, err := netip.ParseAddr(text)
		if err != nil {
			return fmt.Errorf("--gateway %q is not an IP address; give the router's own on that link, such as 10.0.1.1", text)
		}
		f.options.Gateways = append(f.options.Gateways, gateway)
	}
	return checkBackend(f.backend)
}
