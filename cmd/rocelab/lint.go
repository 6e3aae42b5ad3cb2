package main

import (
	"slices"

	"github.com/spf13/cobra"

	"rocelab/cmd/rocelab/internal/text"
	"rocelab/lab/lint"
)

type lintFlags struct {
	source
	json bool
}

func newLint() *cobra.Command {
	var f lintFlags
	cmd := &cobra.Command{
		Use:   "lint [SCENARIO] [FILE...]",
		Short: "Check thresholds, headroom and classes without a run",
		Long: "Check a scenario without running it, and show the arithmetic. It exits 1 if it finds an error.\n" +
			"Each further FILE is laid over those before it, as with --with. Files that give no fabric\n" +
			"are judged on a star of five hosts. A FILE may be a switch's or a NIC's own settings; see import.",
		Example: "  rocelab lint thresholds-too-high\n" +
			"  rocelab lint switch.yaml nic.yaml --set link.rate=400G --set link.length=100m\n" +
			"  rocelab lint leaf1.conf mlnx_qos.txt\n" +
			"  rocelab lint --incast 64 --json",
		RunE: f.run,
	}
	f.register(cmd)
	cmd.Flags().BoolVar(&f.json, "json", false, "print the report as one JSON document")
	return cmd
}

func (f *lintFlags) run(cmd *cobra.Command, args []string) error {
	if len(args) > 1 {
		f.with = slices.Concat(args[1:], f.with)
	}
	layers, err := f.layers(args)
	if err != nil {
		return err
	}
	r, err := lint.CheckLayers(layers...)
	if err != nil {
		return err
	}
	err = printAs(cmd, f.json, r, text.Lint)
	if err == nil && !r.Passed() {
		return statusFailed
	}
	return err
}
