package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"rocelab/cmd/rocelab/internal/text"
	"rocelab/lab"
	"rocelab/lab/niccheck"
	"rocelab/lab/saved"
	"rocelab/lab/scenario"
)

// checking holds the flags that check-nic and check-switch share, and the files that they name.
type checking struct {
	settings
	self, json        bool
	backend, baseline string
	wait              time.Duration
	dilate            float64
	skip              []string

	files              *files
	junit, fingerprint *saved.File
}

// checkWords is the part of those flags' help that differs.
type checkWords struct {
	self, wait, dilate string
	// groups lists what --skip takes beside ids, and readers the verbs that have a use for the fingerprint.
	groups, readers string
	ids             []string
}

func (c *checking) register(cmd *cobra.Command, w checkWords) {
	c.settings.register(cmd)
	flags := cmd.Flags()
	c.wait = time.Minute
	flags.Var((*wallTime)(&c.wait), "wait", "wall `TIME` to wait for "+w.wait)
	flags.Float64Var(&c.dilate, "dilate", 1, w.dilate)
	flags.BoolVar(&c.self, "self", false, w.self)
	flags.StringVar(&c.backend, "backend", "auto", "with --self, how frames travel: xdp (through the kernel; needs root), sim (in memory) or auto")
	flags.StringSliceVar(&c.skip, "skip", nil, "leave out a `CHECK`, or a group: "+w.groups+"; repeatable")
	flags.StringVar(&c.baseline, "baseline", "", "compare with an earlier run's JSON in `FILE`, and fail on a change")
	flags.BoolVar(&c.json, "json", false, "print the result as one JSON document")
	flags.String("out", "", "write result.json, report.html, junit.xml and fingerprint.yaml to `DIR`")
	flags.String("junit", "", "write the checks to `FILE` as JUnit XML")
	flags.String("fingerprint", "", "write the measurements to `FILE` as a partial scenario, for "+w.readers)
	_ = cmd.RegisterFlagCompletionFunc("skip", cobra.FixedCompletions(w.ids, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}

// readInputs refuses flags that make no sense, the verb's own first, and reads the settings and any baseline.
func readInputs[Report any](cmd *cobra.Command, c *checking, check func(*cobra.Command) error, read func(path string) (*Report, error)) (s *scenario.Scenario, baseline *Report, err error) {
	if err := cmp.Or(check(cmd), c.checkShared(cmd)); err != nil {
		return nil, nil, err
	}
	if s, err = c.device(); err == nil && cmd.Flags().Changed("baseline") {
		baseline, err = unlessInterrupted(func() (*Report, error) { return read(c.baseline) })
	}
	return s, baseline, err
}

func (c *checking) checkShared(cmd *cobra.Command) error {
	if !c.self && cmd.Flags().Changed("backend") {
		return errors.New("--backend goes with --self; leave it out")
	} else if c.dilate == 0 {
		return errStoppedClock
	}
	return checkBackend(c.backend)
}

// open reserves the files of --out, --junit and --fingerprint. Unless it fails, defer files.close.
func (c *checking) open(cmd *cobra.Command, kind saved.Kind) (err error) {
	if c.files, err = openFiles(cmd, kind); err != nil {
		return err
	}
	if c.junit, err = c.files.create("junit"); err == nil {
		c.fingerprint, err = c.files.create("fingerprint")
	}
	if err != nil {
		c.files.close()
	}
	return err
}

// backendFor is empty for a real device.
func (c *checking) backendFor(stderr io.Writer, s *scenario.Scenario) lab.Backend {
	if c.backend != "auto" {
		return lab.Backend(c.backend)
	} else if c.self {
		return chooseBackend(stderr, s, false)
	}
	return ""
}

// checkProgress gives the callbacks of a run, and what clears their line after it.
func checkProgress(stderr io.Writer) (onProgress func(doing string), onReady func(warnings []string), clear func()) {
	line := text.NewProgressThrough(stderr, os.Stderr)
	return line.Show, func(warnings []string) {
		warn(stderr, warnings)
		fmt.Fprintln(stderr, "rocelab: ready")
	}, line.Clear
}

// printChecks writes a report as JSON or as a table, and then its warnings.
func printChecks[Report any](cmd *cobra.Command, c *checking, r *Report, table func(io.Writer, *Report) error, warnings []string) error {
	defer warn(cmd.ErrOrStderr(), warnings)
	if c.json {
		return printJSON(cmd.OutOrStdout(), r)
	}
	return table(cmd.OutOrStdout(), r)
}

// saveBesideFolder writes the files of --junit and --fingerprint, where they were asked for.
func (c *checking) saveBesideFolder(ctx context.Context, writeJUnit func(io.Writer) error, yaml string) error {
	save := func(file *saved.File, write func(io.Writer) error) error {
		if file == nil {
			return nil
		} else if err := write(untilInterrupted(ctx, file)); err != nil {
			return err
		}
		return file.Commit()
	}
	return errors.Join(save(c.junit, writeJUnit), save(c.fingerprint, func(w io.Writer) error {
		_, err := io.WriteString(w, yaml)
		return err
	}))
}

func checksStatus(verdict niccheck.Status, interrupted bool) error {
	if interrupted {
		return statusInterrupted
	}
	switch verdict {
	case niccheck.Fail:
		return statusFailed
	case niccheck.Inconclusive:
		return statusInconclusive
	}
	return nil
}
