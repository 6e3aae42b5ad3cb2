package main

import (
	"errors"

	"github.com/spf13/cobra"

	"rocelab/cmd/rocelab/internal/text"
	"rocelab/lab/compare"
)

type uplinksFlags struct {
	trialFlags
	options compare.UplinkOptions
}

func newUplinks() *cobra.Command {
	var f uplinksFlags
	cmd := &cobra.Command{
		Use:   "uplinks SCENARIO",
		Short: "Find the fewest uplinks to a leaf that a workload needs",
		Long: "Run a leaf_spine or rail fabric with ever fewer uplinks, and find the fewest that keep a share of the\n" +
			"workload's best speed: with the present settings, and with tuned ones.",
		Example: "  rocelab uplinks pod.yaml --goal 95% --price 800",
		RunE:    f.run,
	}
	f.register(cmd)
	cmd.Flags().String("goal", "95%", "the `SHARE` of its best speed that the workload must keep")
	cmd.Flags().Float64Var(&f.options.Price, "price", 0, "the `PRICE` of one transceiver, in any currency")
	cmd.Flags().BoolVar(&f.options.PresentOnly, "present-only", false, "try no tuned settings, which takes less time")
	return cmd
}

func (f *uplinksFlags) run(cmd *cobra.Command, args []string) (err error) {
	if len(args) != 1 {
		return errors.New("name one scenario, as in 'rocelab uplinks pod.yaml'")
	}
	if f.options.Goal, err = share(cmd, "goal"); err != nil {
		return err
	}
	layers, err := f.layers(args)
	if err != nil {
		return err
	}
	done, err := f.begin()
	if err != nil {
		return err
	}
	f.options.Budget = f.budget
	r, err := compare.Uplinks(cmd.Context(), layers, f.options)
	if done(); err != nil {
		return err
	}
	err = printAs(cmd, f.json, r, text.Sizing)
	warn(cmd.ErrOrStderr(), r.Warnings)
	return err
}
