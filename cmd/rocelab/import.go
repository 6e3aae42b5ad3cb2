package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"rocelab/lab/importer"
)

// importOption is a flag that the importer reads.
type importOption struct {
	options    *importer.Options
	name, kind string
}

func (o importOption) Set(value string) error { return o.options.Set(o.name, value) }
func (o importOption) Type() string           { return o.kind }
func (importOption) String() string           { return "" }

func newImport() *cobra.Command {
	var (
		options importer.Options
		asJSON  bool
	)
	cmd := &cobra.Command{
		Use:   "import FILE...",
		Short: "Turn a switch's or a NIC's own settings into a partial scenario",
		Long: `Import reads the files of one switch, one NIC or both, and prints a partial
scenario for --with. Each value has a comment that names its line. Every QoS line
that gives no value is listed on standard error.

Switches: SONiC, Junos, NVIDIA Cumulus, Aruba AOS-CX, Cisco NX-OS, Arista EOS.
NICs: the output of mlnx_qos, mlxconfig or mstconfig; niccli or bnxtqos; nicctl;
dcb pfc, ets and app; and grep -r . of /sys/class/net/IF/ecn or of
/sys/kernel/debug/mlx5/PCI/cc_params.
It also reads a topology file of the HPCC authors' ns-3, by itself.

--with and lint take the same files directly, with these flags after commas:
  rocelab run --incast 16 --with leaf1.cfg,port=Ethernet1,segment=208`,
		Example: `  rocelab import config_db.json --port Ethernet0 > leaf1.yaml
  mlnx_qos -i eth2 | rocelab import -`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return fmt.Errorf("name the files to import, or - for standard input; see 'rocelab import --help'")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			partial, err := unlessInterrupted(func() (*importer.Partial, error) { return importer.Import(args, options) })
			if err != nil {
				return err
			}
			warn(cmd.ErrOrStderr(), partial.Warnings())
			if asJSON {
				return printJSON(cmd.OutOrStdout(), partial)
			}
			_, err = cmd.OutOrStdout().Write(partial.YAML())
			return err
		},
	}
	for _, f := range []struct{ name, kind, usage string }{
		{"port", "NAME", "the port to read, where ports differ"},
		{"apply", "NAME", "read a profile as if the ports had it; repeatable"},
		{"chip", "NAME", "the switch's chip, where the files name no platform; or off"},
		{"buffer", "SIZE", "the switch's shared pool"},
		{"queue-buffer", "SIZE", "the buffer to which thresholds in percent refer"},
		{"segment", "SIZE", "the chip's buffer cell, for thresholds in segments"},
		{"speed", "RATE", "the port's speed, as in 100G"},
		{"cable", "LENGTH", "the port's cable, as in 300m"},
	} {
		cmd.Flags().Var(importOption{&options, f.name, f.kind}, f.name, f.usage)
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON document")
	return cmd
}
