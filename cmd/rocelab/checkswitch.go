package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"

	"github.com/spf13/cobra"

	"rocelab/cmd/rocelab/internal/text"
	"rocelab/lab/saved"
	"rocelab/lab/switchcheck"
)

type checkSwitchFlags struct {
	checking
	options  switchcheck.Options
	gateways []string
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
	f.register(cmd, checkWords{
		self: "measure rocelab's own switch", wait: "a first frame to get through",
		dilate: "the switch runs `N` times slower than the wall clock, as 'rocelab switch --dilate N' does",
		groups: "frame, ecn, buffer, pfc or watchdog", readers: "--with on run, switch and mark", ids: switchcheck.IDs(),
	})
	flags, o := cmd.Flags(), &f.options
	flags.StringArrayVar(&o.Ports, "port", nil, "an interface `IF` that leads to the switch; frames come back on the last, and go in on the others")
	flags.StringArrayVar(&f.gateways, "gateway", nil, "for a router, its `ADDRESS` on each link, in the order of the ports; repeatable")
	flags.BoolVar(&o.IPv6, "ipv6", false, "send IPv6 through a bridge; through a router, the gateways decide")
	flags.BoolVar(&o.Force, "force", false, "take an interface although it carries the default route")
	return cmd
}

func (f *checkSwitchFlags) run(cmd *cobra.Command, _ []string) error {
	s, baseline, err := readInputs(cmd, &f.checking, f.check, switchcheck.ReadBaseline)
	if err != nil {
		return err
	}
	o, stderr := f.options, cmd.ErrOrStderr()
	o.Wait, o.Dilate, o.Skip, o.Baseline = f.wait, f.dilate, f.skip, baseline
	if err := f.open(cmd, saved.SwitchChecks); err != nil {
		return err
	}
	defer f.files.close()
	o.Backend = f.backendFor(stderr, s)
	var clearLine func()
	o.OnProgress, o.OnReady, clearLine = checkProgress(stderr)
	r, runErr := switchcheck.Run(cmd.Context(), s, o)
	if clearLine(); r == nil {
		return runErr
	}
	r.Emulator.Release = version
	// A file that cannot be written must not cost the table, nor a closed pipe the files.
	err = printChecks(cmd, &f.checking, r, text.SwitchChecks, r.Emulator.Warnings)
	if folder := f.files.folder; folder != nil {
		runErr = errors.Join(runErr, folder.SaveSwitchChecks(r))
	}
	unsaved := f.saveBesideFolder(cmd.Context(), r.WriteJUnit, r.Fingerprint)
	return cmp.Or(errors.Join(runErr, unsaved), err, checksStatus(r.Verdict, r.Interrupted))
}

func (f *checkSwitchFlags) check(cmd *cobra.Command) error {
	given := cmd.Flags().Changed
	for _, name := range []string{"port", "gateway", "wait", "dilate", "force"} {
		if f.self && given(name) {
			return fmt.Errorf("--%s is for a real switch, and --self measures our own in emulated time; leave one of them out", name)
		}
	}
	if !f.self && !given("port") {
		return errors.New("say what to measure: --port IN --port OUT for the switch between two interfaces, or --self for our own")
	}
	for _, text := range f.gateways {
		gateway, err := netip.ParseAddr(text)
		if err != nil {
			return fmt.Errorf("--gateway %q is not an IP address; give the router's own on that link, such as 10.0.1.1", text)
		}
		f.options.Gateways = append(f.options.Gateways, gateway)
	}
	return nil
}
