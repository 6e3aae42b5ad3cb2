package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"rocelab/cmd/rocelab/internal/text"
	"rocelab/lab/device"
	"rocelab/lab/saved"
	"rocelab/lab/scenario"
	"rocelab/lab/watch"
)

type switchFlags struct {
	settings  settings
	watching  watching
	realtime  realtime
	recording recording
	ports     []string
}

func newSwitch() *cobra.Command {
	var f switchFlags
	cmd := &cobra.Command{
		Use:   "switch --port IF --port IF...",
		Short: "Be a switch between existing interfaces, with queues, ECN marking and PFC",
		Long: `Switch is a learning bridge between existing interfaces: veths, taps or NICs.
Each port sends at link.rate, and queues, marks and pauses as the switch keys say.
For one port alone, write --set ports.IF.KEY=VALUE or --with IF=FILE.

SIGHUP reads the --with files again. SIGINT or SIGTERM ends it with its counters,
and puts the interfaces back as they were. With --name, 'rocelab ctl' steers it.`,
		Example: `  sudo rocelab switch --port p1 --port p2 --set link.rate=1Gbps
  sudo rocelab switch --port eth1 --port eth2 --with production.yaml --metrics 9477
  sudo rocelab switch --port p1 --port p2 --set link.rate=1Gbps --set ports.p2.rate=100Mbps --name edge --out out`,
		Args: portsOnly,
		RunE: f.run,
	}
	cmd.Flags().StringArrayVar(&f.ports, "port", nil, "an interface `IF` to take; give two or more")
	f.settings.register(cmd)
	f.realtime.register(cmd)
	f.watching.register(cmd)
	f.recording.register(cmd)
	return cmd
}

func portsOnly(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("%s takes no argument, and got %q; give each interface with --port, and a file of settings with --with", cmd.Name(), args[0])
	}
	return nil
}

func (f *switchFlags) resolve() (*scenario.Scenario, error) {
	return f.settings.resolveAlone(func(layers ...*scenario.Layer) (*scenario.Scenario, error) {
		return scenario.ResolvePorts(f.ports, layers...)
	})
}

func (f *switchFlags) run(cmd *cobra.Command, _ []string) (err error) {
	s, err := f.resolve()
	if err != nil {
		return err
	}
	options, done, err := f.realtime.options(cmd, saved.Device)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, done()) }()
	if err := f.watching.open(cmd); err != nil {
		return err
	}
	defer f.watching.close()
	if err := f.recording.listen(cmd, &f.watching); err != nil {
		return err
	}
	sw, err := device.StartSwitch(s, f.ports, device.SwitchOptions{Realtime: options, Name: f.recording.name})
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, sw.Close()) }()
	f.watching.heading = func(first *watch.Snapshot) string { return text.SwitchSettings(first, &s.Switch, sw.Settings()) }
	return f.recording.follow(cmd, &f.watching, sw, f.realtime.files.folder, s, f.settings.again(f.resolve), sw.Settings)
}
