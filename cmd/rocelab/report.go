package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"rocelab/cmd/rocelab/internal/text"
	"rocelab/lab/saved"
	"rocelab/lab/sweep"
)

type reportFlags struct {
	out  string
	json bool
}

func newReport() *cobra.Command {
	var f reportFlags
	cmd := &cobra.Command{
		Use:   "report DIR...",
		Short: "Draw a saved run or sweep again, or merge a sweep's shards",
		Long: "Print the run, sweep, switch or marker that --out kept in DIR, and write its report.html again.\n" +
			"Given the folders of a sweep's shards, merge them.",
		Example: "  rocelab report out\n  rocelab report shard-1 shard-2 shard-3 --out whole",
		RunE:    f.run,
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			return nil, cobra.ShellCompDirectiveFilterDirs
		},
	}
	cmd.Flags().StringVar(&f.out, "out", "", "write to `DIR` (default: the folder given, if there is only one)")
	cmd.Flags().BoolVar(&f.json, "json", false, "print the result as one JSON document")
	return cmd
}

func (f *reportFlags) run(cmd *cobra.Command, dirs []string) error {
	if len(dirs) == 0 {
		return errors.New("name a folder that --out wrote, as in 'rocelab report out'")
	} else if cmd.Flags().Changed("out") && f.out == "" {
		return errors.New("--out is empty; name a folder")
	}
	kind, err := saved.KindOf(dirs[0])
	if err != nil {
		return err
	}
	if f.out == "" && len(dirs) == 1 {
		f.out = dirs[0]
	}
	if kind == saved.Sweep {
		return f.merge(cmd, dirs)
	} else if len(dirs) > 1 {
		return fmt.Errorf("only the shards of a sweep can be merged, and %s holds the output of %q; give one folder at a time", dirs[0], kind)
	}
	if kind == saved.Device {
		return f.device(cmd, dirs[0])
	}
	r, err := saved.LoadRun(dirs[0])
	if err != nil {
		return err
	}
	if err := f.save(dirs[0], kind, func() error { return saved.RedrawRun(f.out, r) }, func(to *saved.Folder) error { return to.SaveRun(r) }); err != nil {
		return err
	}
	// The run's own status is history: what was asked for is the report.
	if err := printResult(cmd, r, f.json); err != nil && !errors.As(err, new(status)) {
		return err
	}
	mentionReport(cmd, f.out)
	return nil
}

func (f *reportFlags) device(cmd *cobra.Command, dir string) error {
	r, err := saved.LoadDevice(dir)
	if err == nil {
		err = f.save(dir, saved.Device, func() error { return saved.RedrawDevice(f.out, r) }, func(to *saved.Folder) error { return to.SaveDevice(r) })
	}
	if err != nil {
		return err
	}
	if warn(cmd.ErrOrStderr(), r.Emulator.Warnings); f.json {
		err = printJSON(cmd.OutOrStdout(), r)
	} else {
		_, err = io.WriteString(cmd.OutOrStdout(), text.Status(&r.Snapshot))
	}
	mentionReport(cmd, f.out)
	return err
}

// save redraws the report in the folder that was read, or writes all to another.
func (f *reportFlags) save(from string, kind saved.Kind, redraw func() error, write func(*saved.Folder) error) error {
	source, err := os.Stat(from)
	if target, err2 := os.Stat(f.out); err == nil && err2 == nil && os.SameFile(source, target) {
		return redraw()
	}
	folder, err := saved.Reserve(f.out, kind)
	if err != nil {
		return err
	}
	defer folder.Close()
	return write(folder)
}

func (f *reportFlags) merge(cmd *cobra.Command, dirs []string) error {
	r, err := sweep.Merge(dirs, f.out)
	if err != nil {
		return err
	}
	if err := printSweep(cmd, r, f.json, nil); err != nil {
		return err
	}
	if mentionReport(cmd, f.out); f.out == "" {
		fmt.Fprintln(cmd.ErrOrStderr(), "rocelab: add --out DIR to keep the merged sweep, with its CSV files and its report")
	}
	if len(dirs) > 1 && r.Missing > 0 {
		return statusInconclusive
	}
	return nil
}

// mentionReport says where to look, if there is a folder.
func mentionReport(cmd *cobra.Command, dir string) {
	if dir != "" {
		fmt.Fprintln(cmd.ErrOrStderr(), "rocelab: wrote", text.Safe(filepath.Join(dir, "report.html")))
	}
}
