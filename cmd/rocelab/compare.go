package main

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"rocelab/cmd/rocelab/internal/text"
	"rocelab/dataplane/units"
	"rocelab/lab/compare"
	"rocelab/lab/saved"
)

// trialFlags are those of the verbs that set variants of a scenario against each other.
type trialFlags struct {
	source
	budget compare.Budget
	json   bool
}

func (f *trialFlags) register(cmd *cobra.Command) {
	f.source.register(cmd)
	cmd.Flags().IntVar(&f.budget.Seeds, "seeds", 40, "add seeds until the answer is clear, up to `N`")
	cmd.Flags().IntVar(&f.budget.Jobs, "jobs", 0, "do `N` runs at once (default: one for each core)")
	cmd.Flags().BoolVar(&f.json, "json", false, "print the result as one JSON document")
}

// begin checks the budget, and shows progress until done is called.
func (f *trialFlags) begin() (done func(), err error) {
	if f.budget.Seeds < 2 {
		return nil, fmt.Errorf("--seeds %d: give 2 or more, since one seed shows nothing of the noise", f.budget.Seeds)
	} else if err := checkCounts(f.cmd, "jobs"); err != nil {
		return nil, err
	}
	line := text.NewProgress(os.Stderr)
	f.budget.OnProgress = func(runs int) { line.Show(text.Count(runs) + " runs so far") }
	return line.Clear, nil
}

// share reads a flag that is a share above zero. It is zero if the flag has no value.
func share(cmd *cobra.Command, flag string) (units.Probability, error) {
	value, _ := cmd.Flags().GetString(flag)
	if value == "" && !cmd.Flags().Changed(flag) {
		return 0, nil
	}
	p, err := units.ParseProbability(value)
	if err == nil && p == 0 {
		err = errors.New("give more than 0")
	}
	if err != nil {
		return 0, fmt.Errorf("--%s: %w", flag, err)
	}
	return p, nil
}

type compareFlags struct{ trialFlags }

func newCompare() *cobra.Command {
	var f compareFlags
	cmd := &cobra.Command{
		Use:   "compare SCENARIO OLD NEW",
		Short: "Say whether a change of configuration is better or worse",
		Long: "Run a scenario with two configurations on the same seeds, and give the differences with their intervals.\n" +
			"OLD and NEW are files as for --with, laid after it and before --set; the word none stands for no file.\n" +
			"The exit status is 1 if NEW is worse, and 4 if that is unclear.",
		Example: "  rocelab compare rack.yaml leaf1.cfg leaf1-new.cfg --out review\n  rocelab compare rack.yaml none change.cfg --with leaf1.cfg",
		RunE:    f.run,
	}
	f.register(cmd)
	cmd.Flags().String("tolerance", "", "the `SHARE` of its throughput that NEW may lose (default: 1%, or 3% where its verdict is better)")
	cmd.Flags().String("out", "", "write the result and an HTML report to `DIR`")
	return cmd
}

func (f *compareFlags) run(cmd *cobra.Command, args []string) error {
	if len(args) != 3 {
		return errors.New("name a scenario and two configurations, as in 'rocelab compare rack.yaml old.cfg new.cfg'; with no scenario of your own, name the built-in incast")
	} else if slices.Contains(slices.Concat(args[:1], f.with), "-") {
		return errors.New("standard input can be OLD or NEW alone, since the rest is read for each side; name a file")
	}
	tolerance, err := share(cmd, "tolerance")
	if err != nil {
		return err
	}
	var sides [2]compare.Config
	for i, file := range args[1:] {
		side := f.source
		if sides[i].Name = file; file != "none" || namesFile(file) {
			side.with = append(slices.Clip(side.with), file)
		}
		if sides[i].Layers, err = side.layers(args[:1]); err != nil {
			return err
		}
	}
	out, err := openFiles(cmd, saved.Comparison)
	if err != nil {
		return err
	}
	defer out.close()
	done, err := f.begin()
	if err != nil {
		return err
	}
	r, err := compare.Run(cmd.Context(), sides[0], sides[1], compare.Options{Budget: f.budget, Tolerance: tolerance})
	if done(); err != nil {
		return err
	}
	err = printAs(cmd, f.json, r, text.Comparison)
	if warn(cmd.ErrOrStderr(), r.Warnings); out.folder != nil {
		if failed := out.folder.SaveComparison(r); failed != nil {
			return errors.Join(err, failed)
		}
		dir, _ := out.path("out")
		mentionReport(cmd, dir)
	}
	switch {
	case err == nil && r.Outcome == compare.Worse:
		return statusFailed
	case err == nil && r.Outcome == compare.Unclear:
		return statusInconclusive
	}
	return err
}
