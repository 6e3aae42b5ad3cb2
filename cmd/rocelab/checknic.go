package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"

	"github.com/spf13/cobra"

	"rocelab/cmd/rocelab/internal/text"
	"rocelab/lab/niccheck"
	"rocelab/lab/saved"
)

type checkNICFlags struct {
	checking
	options niccheck.Options
	host    string
	peer    peerFlags
	scripts []string
}

func newCheckNIC() *cobra.Command {
	var f checkNICFlags
	cmd := &cobra.Command{
		Use:   "check-nic {--port IF --peer ADDRESS | --port IF --port IF | --simulator SOCKET | --self}",
		Short: "Test how a NIC handles CE, CNPs and PFC, and measure its DCQCN settings",
		Long: "Test a NIC as its peer, on one cable or in a simulator, or from between two hosts that run RC traffic.\n" +
			"On one cable, run 'ib_write_bw --run_infinitely' on the device, or name its fixed queue pairs with --pair.\n" +
			"Pass and fail rest on the protocol, on the nic keys that you state with --set or --with, and on --max and --min.\n" +
			"It marks, pauses, drops and slows the traffic on purpose, and forwards only while it runs.\n" +
			"Old Soft-RoCE kernels may not be safe to send a CNP; see docs/check-nic.md.\n" +
			"With --self it tests rocelab's own emulated NIC instead, set up by those same keys.",
		Example: "  rocelab check-nic --self\n" +
			"  rocelab check-nic --self --set nic.profile=connectx --set 'nic.faults=[shared-rate]'\n" +
			"  rocelab check-nic --port eth1 --peer 10.0.0.2 --max nic.cnp.delay=200us --out before\n" +
			"  rocelab check-nic --port eth1 --peer 10.0.0.2 --pair 17:5 --script one-mark.yaml\n" +
			"  rocelab check-nic --simulator nic.sock --pair 17:1 --pair 18:2\n" +
			"  rocelab check-nic --port eth1 --port eth2 --baseline before/result.json",
		Args: cobra.NoArgs,
		RunE: f.run,
	}
	f.register(cmd, checkWords{
		self: "test rocelab's own emulated NIC", wait: "traffic, or for a simulator",
		dilate: "the hosts run `N` times slower than the wall clock, as 'rocelab nic --dilate N' does",
		groups: "receiver, cnp, sender, pfc or recovery", readers: "'rocelab run --with'", ids: niccheck.IDs(),
	})
	flags, o := cmd.Flags(), &f.options
	flags.StringArrayVar(&o.Ports, "port", nil, "an interface `IF`: one that leads to the device, or two that each lead to a host")
	flags.StringVar(&o.Simulator, "simulator", "", "test a design in a simulator, which connects to the Unix socket `SOCKET`")
	flags.StringVar(&f.peer.address, "peer", "", "the device's `ADDRESS`, where rocelab is its peer (in a simulator, default 10.0.0.2)")
	flags.StringArrayVar(&f.scripts, "script", nil, "run your own case in `FILE` in place of the built-in checks; repeatable")
	flags.StringVar(&f.peer.mac, "peer-mac", "", "the device's `MAC`, if it does not answer ARP")
	flags.StringArrayVar(&f.peer.pairs, "pair", nil, "a fixed pair of QP numbers and rocelab's first PSN, as `OURS:THEIRS[:PSN]`; repeatable")
	flags.StringVar(&f.host, "host", "", "test the host at `ADDRESS` in both roles (default: the busiest sender and receiver)")
	flags.BoolVar(&o.PausesLeave, "pauses-leave", false, "vouch that these ports transmit our PFC frames, so that a sender which ignores them fails")
	flags.BoolVar(&o.Force, "force", false, "take an interface although it carries the default route or another XDP program")
	flags.StringArrayVar(&o.Max, "max", nil, "fail if a measurement is above a bound, as `KEY=VALUE`, such as nic.cnp.delay=200us; repeatable")
	flags.StringArrayVar(&o.Min, "min", nil, "fail if a measurement is below a bound, as `KEY=VALUE`; repeatable")
	flags.String("pcap", "", "write the frames that were reported to `FILE` as pcapng, as evidence")
	return cmd
}

func (f *checkNICFlags) run(cmd *cobra.Command, _ []string) error {
	s, baseline, err := readInputs(cmd, &f.checking, f.check, niccheck.ReadBaseline)
	if err != nil {
		return err
	}
	o, stderr := f.options, cmd.ErrOrStderr()
	o.Wait, o.Dilate, o.Skip, o.Baseline = f.wait, f.dilate, f.skip, baseline
	for _, path := range f.scripts {
		script, err := unlessInterrupted(func() (*niccheck.Script, error) { return niccheck.ReadScript(path) })
		if err != nil {
			return err
		}
		o.Scripts = append(o.Scripts, script)
	}
	if err := f.open(cmd, saved.Checks); err != nil {
		return err
	}
	defer f.files.close()
	capture, err := f.files.create("pcap")
	if err != nil {
		return err
	} else if capture != nil && f.self {
		o.Capture = untilInterrupted(cmd.Context(), capture)
	} else if capture != nil {
		o.Capture = capture
	}
	if o.Scripts == nil || f.backend != "auto" {
		o.Backend = f.backendFor(stderr, s)
	}
	var clearLine func()
	o.OnProgress, o.OnReady, clearLine = checkProgress(stderr)
	r, runErr := niccheck.Run(cmd.Context(), s, o)
	if clearLine(); runErr != nil {
		if r == nil || f.self {
			return runErr
		}
		capture = nil // the checks stand, but it may not be whole
	}
	r.Emulator.Release = version
	// A file that cannot be written must not cost the table, nor a closed pipe the files.
	err = printChecks(cmd, &f.checking, r, text.NICChecks, r.Emulator.Warnings)
	if capture != nil {
		runErr = errors.Join(runErr, capture.Commit())
	}
	if folder := f.files.folder; folder != nil {
		runErr = errors.Join(runErr, folder.SaveChecks(r))
	}
	unsaved := f.saveBesideFolder(cmd.Context(), r.WriteJUnit, r.Fingerprint)
	return cmp.Or(errors.Join(runErr, unsaved), err, checksStatus(r.Verdict, r.Interrupted))
}

func (f *checkNICFlags) check(cmd *cobra.Command) (err error) {
	given := cmd.Flags().Changed
	for _, name := range []string{"port", "host", "wait", "dilate", "pauses-leave", "force"} {
		if f.self && given(name) {
			return fmt.Errorf("--%s is for real hosts, and --self tests the emulated NIC; leave one of them out", name)
		}
	}
	for _, name := range []string{"self", "dilate", "pauses-leave", "force"} {
		if given("simulator") && given(name) {
			return fmt.Errorf("--%s has no meaning for a design in a simulator; leave it out", name)
		}
	}
	switch {
	case !f.self && !given("port") && f.options.Simulator == "":
		return errors.New("say what to test: --port IF --peer ADDRESS for the device on one cable, --port IF --port IF for the hosts behind two, --simulator SOCKET, or --self for the emulated NIC")
	case given("script") && (given("fingerprint") || given("max") || given("min")):
		return errors.New("scripts run in place of the built-in checks, and measure no setting; leave out --fingerprint, --max and --min")
	case given("host") && len(f.options.Ports) != 2:
		return errors.New("--host picks one of the hosts behind two ports; name a single device with --peer")
	}
	if given("host") {
		if f.options.Host, err = netip.ParseAddr(f.host); err != nil {
			return fmt.Errorf("--host %q is not an IP address; give one that the RoCEv2 traffic uses, such as 10.0.0.1", f.host)
		}
	}
	f.options.Peer, f.options.PeerMAC, f.options.Pairs, err = f.peer.read(given)
	return err
}
