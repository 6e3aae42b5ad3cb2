package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"rocelab/cmd/rocelab/internal/text"
	"rocelab/lab/device"
	"rocelab/lab/watch"
)

type switchFlags struct {
	settings settings
	watching watching
	realtime realtime
	ports    []string
}

func newSwitch() *cobra.Command {
	var f switchFlags
	cmd := &cobra.Command{
		Use:   "switch --port IF --port IF...",
		Short: "Be a switch between existing interfaces, with queues, ECN marking and PFC",
		Long: `Switch is a learning bridge between existing interfaces: veths, taps or NICs.
Each port sends at link.rate, and queues, marks and pauses as the switch keys say.

SIGHUP reads the --with files again. SIGINT or SIGTERM ends it with its counters,
and puts the interfaces back as they were.`,
		Example: `  sudo rocelab switch --port p1 --port p2 --set link.rate=1Gbps
  sudo rocelab switch --port eth1 --port eth2 --with production.yaml --metrics 9477`,
		Args: portsOnly,
		RunE: f.run,
	}
	cmd.Flags().StringArrayVar(&f.ports, "port", nil, "an interface `IF` to take; give two or more")
	f.settings.register(cmd)
	f.realtime.register(cmd)
	f.watching.register(cmd)
	return cmd
}

func portsOnly(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("%s takes no argument, and got %q; give each interface with --port, and a file of settings with --with", cmd.Name(), args[0])
	}
	return nil
}

func (f *switchFlags) run(cmd *cobra.Command, _ []string) (err error) {
	s, err := f.settings.device()
	if err != nil {
		return err
	}
	options, done, err := f.realtime.options(cmd)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, done()) }()
	if err := f.watching.open(cmd); err != nil {
		return err
	}
	defer f.watching.close()
	sw, err := device.StartSwitch(s, f.ports, device.SwitchOptions{Realtime: options})
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, sw.Close()) }()
	f.watching.heading = func(first *watch.Snapshot) string { return text.SwitchSettings(first, s.Switch.Buffer, sw.Settings()) }
	return f.watching.follow(cmd, sw, f.settings.deviceAgain)
}
