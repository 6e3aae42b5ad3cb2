package main

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"rocelab/cmd/rocelab/internal/nccltests"
	"rocelab/dataplane/units"
	"rocelab/lab"
)

type collectiveFlags struct {
	source
	sizes      nccltests.Range
	gpus, jobs int
	json       bool
}

func newCollective() *cobra.Command {
	f := collectiveFlags{sizes: nccltests.Range{Least: nccltests.Size(32 * units.MiB), Most: nccltests.Size(32 * units.MiB), Step: nccltests.Size(units.MiB)}}
	cmd := &cobra.Command{
		Use:   "collective NAME [SCENARIO]",
		Short: "Run a collective over a range of sizes, and print nccl-tests' table",
		Long: "NAME is all-reduce, all-gather, reduce-scatter, all-to-all or gather. SCENARIO is as for run (default: rail-cluster).\n" +
			"The scenario's first collective is run as NAME at each size, beside its other flows.\n" +
			"If it has none, one among all hosts takes the place of its flows.",
		Example: "  rocelab collective all-reduce -b 1M -e 256M -f 2\n" +
			"  rocelab collective all-to-all fabric.yaml -b 8M -e 64M -f 2 --set switch.balance=adaptive --set nic.reorder=true",
		Args: cobra.RangeArgs(1, 2),
		RunE: f.run,
	}
	f.register(cmd)
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		if len(args) == 0 {
			return nccltests.Names, cobra.ShellCompDirectiveNoFileComp
		}
		return completeScenario(cmd, args[1:], prefix)
	}
	flags := cmd.Flags()
	flags.VarP(&f.sizes.Least, "minbytes", "b", "the first `SIZE`; K, M and G are powers of 1024")
	flags.VarP(&f.sizes.Most, "maxbytes", "e", "the largest `SIZE`")
	flags.VarP(&f.sizes.Step, "stepbytes", "i", "add `SIZE` at each step, unless -f is given")
	flags.IntVarP(&f.sizes.Factor, "stepfactor", "f", 1, "multiply the size by `N` at each step")
	flags.IntVarP(&f.gpus, "ngpus", "g", 1, "GPUs for each rank, which can only be 1")
	flags.IntVar(&f.jobs, "jobs", 0, "use `N` cores, up to 256, with the same result (default: as many as the fabric can keep busy)")
	flags.BoolVar(&f.json, "json", false, "print the table as one JSON document")
	return cmd
}

func (f *collectiveFlags) run(cmd *cobra.Command, args []string) error {
	if f.gpus != 1 {
		return errors.New("-g can only be 1: each host is one GPU with its NIC, and topology.rail.rails sets how many a server has")
	} else if err := checkCounts(cmd, "jobs"); err != nil {
		return err
	}
	layers, err := f.layers(append(args[1:], "rail-cluster"))
	if err != nil {
		return err
	}
	test, err := nccltests.New(layers, args[0], f.sizes)
	if err != nil {
		return err
	}
	out, heading := cmd.OutOrStdout(), test.Heading()
	if f.json {
		out = io.Discard
	}
	err = test.Run(cmd.Context(), lab.Options{Backend: lab.Sim, Jobs: f.jobs}, func(r nccltests.Row) error {
		_, err := io.WriteString(out, heading+test.Line(r))
		heading = ""
		return err
	})
	if err != nil {
		return err
	} else if _, err = io.WriteString(out, test.Footing()); f.json {
		err = printJSON(cmd.OutOrStdout(), &test.Table)
	}
	switch {
	case err != nil:
		return err
	case test.Interrupted:
		return statusInterrupted
	case test.MeanBusBW == nil:
		return statusFailed
	}
	return nil
}
