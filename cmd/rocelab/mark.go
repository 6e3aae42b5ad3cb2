package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"rocelab/cmd/rocelab/internal/text"
	"rocelab/dataplane"
	"rocelab/dataplane/units"
	"rocelab/lab/mark"
	"rocelab/lab/saved"
	"rocelab/lab/watch"
)

type markFlags struct {
	settings  settings
	watching  watching
	recording recording
	ports     []string
	force     bool
}

func newMark() *cobra.Command {
	var f markFlags
	cmd := &cobra.Command{
		Use:   "mark --port IF --port IF",
		Short: "Join two existing interfaces and mark CE between them, all in the kernel",
		Long: `Mark forwards between two interfaces inside XDP, for rates beyond 'switch'. It
counts the queue that a port of link.rate would hold, marks on switch.ecn's
curve, and drops above switch.buffer. PFC frames pass unchanged.

It delays nothing: only senders that heed the marks are held to link.rate.

SIGHUP reads the --with files again. SIGINT or SIGTERM ends it with its counters,
and puts the interfaces back as they were. With --name, 'rocelab ctl' steers it.`,
		Example: `  sudo rocelab mark --port p1 --port p2 --set link.rate=2Gbps
  sudo rocelab mark --port eth1 --port eth2 --with production.yaml --metrics 9477`,
		Args: portsOnly,
		RunE: f.run,
	}
	cmd.Flags().StringArrayVar(&f.ports, "port", nil, "an interface `IF` to take; give two")
	cmd.Flags().BoolVar(&f.force, "force", false, "take an interface although it carries the default route or another XDP program")
	f.settings.register(cmd)
	f.watching.register(cmd)
	f.recording.register(cmd)
	return cmd
}

func (f *markFlags) run(cmd *cobra.Command, _ []string) (err error) {
	s, err := f.settings.device()
	if err != nil {
		return err
	}
	files, err := openFiles(cmd, saved.Device)
	if err != nil {
		return err
	}
	defer files.close()
	if err := f.watching.open(cmd); err != nil {
		return err
	}
	defer f.watching.close()
	if err := f.recording.listen(cmd, &f.watching); err != nil {
		return err
	}
	marker, err := mark.Start(s, f.ports, mark.Options{Force: f.force, Name: f.recording.name})
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, marker.Close()) }()
	f.watching.heading = func(first *watch.Snapshot) string {
		return text.MarkSettings(first, s.Switch.Buffer/units.Bytes(s.Switch.Partitions), marker.ECN())
	}
	return f.recording.follow(cmd, &f.watching, marker, files.folder, s, f.settings.again(f.settings.device), func() []dataplane.PortConfig {
		return []dataplane.PortConfig{{ECN: marker.ECN()}, {ECN: marker.ECN()}}
	})
}
