package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"rocelab/cmd/rocelab/internal/text"
	"rocelab/lab/scenario"
	"rocelab/lab/sweep"
)

type sweepFlags struct {
	source
	options sweep.Options
	vary    []string
	shard   string
	json    bool
}

func newSweep() *cobra.Command {
	var f sweepFlags
	cmd := &cobra.Command{
		Use:   "sweep [SCENARIO] --vary KEY=A,B,C",
		Short: "Run a grid of settings on several seeds, and map the verdicts",
		Long: "Run a scenario at every combination of the values given, on several seeds and all cores.\n" +
			"With --out, each run is kept as it finishes, and the same command resumes a sweep that was stopped.",
		Example: "  rocelab sweep incast --vary switch.ecn.kmin=5KB,100KB --vary switch.ecn.pmax=1%,10%,100%\n" +
			"  rocelab sweep incast --vary incast=2,8,32 --seeds 5 --out fan-in",
		Args: cobra.MaximumNArgs(1),
		RunE: f.run,
	}
	f.register(cmd)
	flags := cmd.Flags()
	flags.StringArrayVar(&f.vary, "vary", nil, "an axis of the grid: `KEY=A,B,C`, for any scenario key, incast for the number of senders, or with for files; repeatable")
	flags.IntVar(&f.options.Seeds, "seeds", 3, "run each point on `N` seeds, counting up from --seed")
	flags.StringArrayVar(&f.options.Metrics, "metric", nil, "also keep this `KEY` of a run's result, as ports.s1:h5.ce_marked; repeatable")
	flags.IntVar(&f.options.Jobs, "jobs", 0, "do `N` runs at once (default: one for each core)")
	flags.StringVar(&f.shard, "shard", "", "do only part `I/N` of the runs, I from 1; 'rocelab report' merges the folders")
	flags.StringVar(&f.options.Dir, "out", "", "keep the runs, CSV, JSON and an HTML report in `DIR`, and resume from it")
	flags.BoolVar(&f.json, "json", false, "print the result as one JSON document")
	return cmd
}

func (f *sweepFlags) run(cmd *cobra.Command, args []string) error {
	if err := f.parse(cmd); err != nil {
		return err
	}
	layers, err := f.layers(args)
	if err != nil {
		return err
	}
	line := text.NewProgress(os.Stderr)
	var started time.Time
	var last sweep.Progress
	f.options.OnProgress = func(p sweep.Progress) {
		if last = p; started.IsZero() {
			if started = time.Now(); p.Resumed > 0 {
				fmt.Fprintf(cmd.ErrOrStderr(), "rocelab: resuming with %s of %s runs done\n", text.Count(p.Resumed), text.Count(p.Total))
			}
		}
		line.Show(text.SweepProgress(p, time.Since(started)))
	}
	r, err := sweep.Run(cmd.Context(), layers, f.options)
	line.Clear()
	if r == nil {
		return err
	}
	if f.options.Shard.Of > 1 && r.Missing > 0 && last.Done == last.Total {
		// The first warning is of missing runs, which are the other shards'.
		fmt.Fprintf(cmd.ErrOrStderr(), "rocelab: shard %s is done; 'rocelab report DIR...' merges it with the others\n", f.shard)
		if !f.json {
			r.Warnings = r.Warnings[1:]
		}
	}
	if err := errors.Join(err, printSweep(cmd, r, f.json, f.options.Metrics)); err != nil {
		return err
	}
	if mentionReport(cmd, f.options.Dir); last.Done < last.Total {
		return statusInterrupted
	}
	return nil
}

func (f *sweepFlags) parse(cmd *cobra.Command) (err error) {
	o, changed := &f.options, cmd.Flags().Changed
	o.Release = version
	for _, arg := range f.vary {
		axis, err := sweep.ParseAxis(arg)
		if err != nil {
			return err
		}
		o.Vary = append(o.Vary, axis)
		for _, value := range axis.Values[max(len(axis.Values)-1, 0):] {
			if layer, err := scenario.Set(axis.Key + "=" + value); err == nil {
				f.varied = append(f.varied, layer)
			}
		}
	}
	if err := checkCounts(cmd, "seeds", "jobs"); err != nil {
		return err
	}
	switch {
	case changed("out") && o.Dir == "":
		return errors.New("--out is empty; name a folder")
	case changed("incast") && slices.ContainsFunc(o.Vary, func(a sweep.Axis) bool { return a.Key == "incast" }):
		return errors.New("--incast and --vary incast both set the number of senders; drop one")
	case changed("shard") && o.Dir == "":
		return errors.New("--shard needs --out DIR, since it is the shards' folders that are merged")
	case changed("shard"):
		o.Shard, err = parseShard(f.shard)
	}
	return err
}

func parseShard(arg string) (sweep.Shard, error) {
	index, of, _ := strings.Cut(arg, "/")
	i, err := strconv.Atoi(index)
	n, err2 := strconv.Atoi(of)
	if err != nil || err2 != nil || i < 1 || i > n {
		return sweep.Shard{}, fmt.Errorf("--shard %.40q: write I/N with I from 1 to N, as in 2/8", arg)
	}
	return sweep.Shard{Index: i, Of: n}, nil
}

func printSweep(cmd *cobra.Command, r *sweep.Result, asJSON bool, metrics []string) (err error) {
	if asJSON {
		err = printJSON(cmd.OutOrStdout(), r)
	} else {
		err = text.Sweep(cmd.OutOrStdout(), r, metrics)
	}
	warn(cmd.ErrOrStderr(), r.Warnings)
	return err
}
