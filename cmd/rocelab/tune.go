package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"rocelab/cmd/rocelab/internal/text"
	"rocelab/dataplane/units"
	"rocelab/lab/importer"
	"rocelab/lab/sweep"
	"rocelab/lab/tune"
)

type tuneFlags struct {
	source
	options                        tune.Options
	goal, utilization, queueBuffer string
	paste, across                  []string
	json                           bool
}

func newTune() *cobra.Command {
	var f tuneFlags
	cmd := &cobra.Command{
		Use:   "tune [SCENARIO]",
		Short: "Find the ECN thresholds with the shortest queue, or the quickest job, that do no harm elsewhere",
		Long: "Search kmin, kmax and pmax for the shortest queue with no steady pause, no drop and enough utilization, or for a job's shortest time.\n" +
			"The winner must hold on fresh seeds, and under other traffic and NICs. Where it gains little, the present settings are kept.\n" +
			"The answer is printed as a partial scenario, ready for --with; the figures go to standard error. With no answer, the exit status is 1.",
		Example: "  rocelab tune thresholds-too-low > tuned.yaml\n" +
			"  rocelab tune fabric.yaml --with leaf1.json --across incast=2,8,32 --paste sonic",
		Args: cobra.MaximumNArgs(1),
		RunE: f.run,
	}
	f.register(cmd)
	var systems []string
	for _, system := range importer.Systems() {
		systems = append(systems, string(system))
	}
	flags := cmd.Flags()
	flags.StringVar(&f.goal, "goal", "", "the `GOAL`: queue, finish, or a utilization for queue (default: finish for a job, otherwise queue)")
	flags.StringArrayVar(&f.across, "across", nil, "your own conditions in place of the usual ones: `KEY=A,B,C`, for any scenario key or incast, or none; repeatable")
	flags.StringVar(&f.utilization, "utilization", "97%", "the least `SHARE` of the time that the bottleneck must send")
	flags.BoolVar(&f.options.NIC, "nic", false, "search DCQCN's ai, hai, rate_timer and g too")
	flags.IntVar(&f.options.Runs, "runs", 0, "take no further step after `N` runs of the given scenario (default: 200, or 400 with --nic)")
	flags.IntVar(&f.options.Jobs, "jobs", 0, "do `N` runs at once (default: one for each core)")
	flags.StringSliceVar(&f.paste, "paste", nil, "also give the lines for a switch `SYSTEM`: "+strings.Join(systems, ", ")+" or all")
	flags.StringVar(&f.queueBuffer, "queue-buffer", "", "the `SIZE` that Junos's percentages refer to (default: the pool)")
	flags.BoolVar(&f.json, "json", false, "print the result as one JSON document")
	return cmd
}

func (f *tuneFlags) run(cmd *cobra.Command, args []string) error {
	if err := f.parse(cmd); err != nil {
		return err
	}
	s, err := f.resolve(args)
	if err != nil {
		return err
	}
	f.options.Configs = f.configs
	line := text.NewProgress(os.Stderr)
	f.options.OnProgress = func(p tune.Progress) { line.Show(fmt.Sprintf("%s: %s runs so far", p.Stage, text.Count(p.Runs))) }
	r, err := tune.Run(cmd.Context(), s, f.options)
	line.Clear()
	if err != nil {
		return err
	}
	if f.json {
		err = printJSON(cmd.OutOrStdout(), r)
	} else if err = text.Tune(cmd.ErrOrStderr(), r); r.Met {
		fmt.Fprintln(cmd.ErrOrStderr())
		_, err = io.WriteString(cmd.OutOrStdout(), r.Partial)
	}
	switch {
	case err != nil:
		return err
	case r.Interrupted:
		return statusInterrupted
	case !r.Met:
		return statusFailed
	}
	return nil
}

func (f *tuneFlags) parse(cmd *cobra.Command) (err error) {
	o, changed := &f.options, cmd.Flags().Changed
	flag, stated := "--utilization", changed("utilization")
	if _, err := units.ParseProbability(f.goal); err != nil {
		o.Goal = tune.Goal(strings.ToLower(f.goal))
	} else if stated {
		return errors.New("--goal and --utilization both give a utilization; drop one")
	} else {
		flag, stated, f.utilization = "--goal", true, f.goal
	}
	if stated {
		if o.Utilization, err = units.ParseProbability(f.utilization); err != nil {
			return fmt.Errorf("%s: %w", flag, err)
		}
	}
	for _, arg := range f.across {
		if arg == "none" {
			o.Alone = true
			continue
		}
		axis, err := sweep.ParseAxis(arg)
		if err != nil {
			return errors.New(strings.NewReplacer("--vary", "--across", "switch.ecn.kmin=50KB,100KB", "incast=2,8,32").Replace(err.Error()))
		}
		o.Across = append(o.Across, axis)
	}
	if changed("queue-buffer") {
		if o.QueueBuffer, err = units.ParseBytes(f.queueBuffer); err != nil {
			return fmt.Errorf("--queue-buffer: %w", err)
		}
	}
	for _, name := range f.paste {
		// The vendors write NX-OS and SONiC.
		if name = strings.ReplaceAll(strings.ToLower(name), "-", ""); name == "all" {
			o.Paste = append(o.Paste, importer.Systems()...)
		} else {
			o.Paste = append(o.Paste, importer.System(name))
		}
	}
	if stated && o.Utilization == 0 {
		return fmt.Errorf("%s %s: the shortest queue would then be that of an idle link; give more", flag, f.utilization)
	}
	return checkCounts(cmd, "runs", "jobs")
}
