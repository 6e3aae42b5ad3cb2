package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"rocelab/cmd/rocelab/internal/text"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
	"rocelab/lab/watch"
)

// watching holds the flags of the verbs that stay up. A verb calls open before
// it touches an interface, defers close, sets heading, and calls follow once frames pass.
type watching struct {
	json, jsonLines    bool
	metricsAt          string
	interval, duration wallTime

	metrics *watch.Metrics
	// control and series are the verb's to set, and may be nil.
	control *watch.Control
	series  *result.Series
	hangups chan os.Signal
	view    *text.Live
	out     io.Writer
	// heading says what the verb has been set to, given its first snapshot.
	heading func(*watch.Snapshot) string
	// ready is set once the verb has said so.
	ready bool
	// onReady, if set, is called right after the verb has said that it is ready.
	onReady func()
	// quiet leaves the terminal to another program until the end.
	quiet bool
}

func (w *watching) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	w.interval = wallTime(time.Second)
	flags.BoolVar(&w.json, "json", false, "print only the final counters, as one JSON document")
	flags.BoolVar(&w.jsonLines, "json-lines", false, "print a line of JSON for each interval, and one at the end")
	flags.StringVar(&w.metricsAt, "metrics", "", "serve Prometheus metrics at `[HOST:]PORT`; on loopback unless a host is given")
	flags.Var(&w.interval, "interval", "wall `TIME` between reports")
	flags.VarP(&w.duration, "duration", "D", "stop after this much wall `TIME`, as 30s")
}

func (w *watching) open(cmd *cobra.Command) (err error) {
	switch {
	case w.json && w.jsonLines:
		return errors.New("--json prints one document and --json-lines a stream; choose one")
	case time.Duration(w.interval) < 10*time.Millisecond:
		return fmt.Errorf("--interval %v: use 10ms or more", &w.interval)
	case w.metricsAt != "":
		if w.metrics, err = watch.ListenMetrics(w.metricsAt); err != nil {
			return err
		}
	}
	// By default it would end the process with the interfaces not put back.
	w.hangups = make(chan os.Signal, 1)
	signal.Notify(w.hangups, syscall.SIGHUP)
	w.out = cmd.OutOrStdout()
	w.view = text.NewLive(w.out, cmd.ErrOrStderr())
	return nil
}

func (w *watching) close() {
	if w.metrics != nil {
		w.metrics.Close()
	}
	w.closeControl()
}

func (w *watching) closeControl() {
	if err := w.control.Close(); err != nil {
		w.note("warning: " + err.Error() + "; 'rocelab down' clears up")
	}
}

// note prints a line on standard error, clear of the table. Any goroutine may call it.
func (w *watching) note(line string) { w.view.Note(line) }

// follow says that the verb is ready, reports until it ends, and prints the
// final counters. On SIGHUP the source gets what resolve then returns.
func (w *watching) follow(cmd *cobra.Command, source watch.Source, resolve func() (*scenario.Scenario, error)) error {
	final, err := w.until(cmd, source, resolve)
	if final == nil {
		return err
	}
	return cmp.Or(err, w.print(final))
}

func (w *watching) print(final *watch.Snapshot) error {
	switch {
	case w.json:
		return printJSON(w.out, final)
	case w.jsonLines:
		return json.NewEncoder(w.out).Encode(final)
	}
	return w.view.Final(final)
}

// until is follow for a verb that prints an ending of its own. The snapshot is nil if there is none.
func (w *watching) until(cmd *cobra.Command, source watch.Source, resolve func() (*scenario.Scenario, error)) (*watch.Snapshot, error) {
	final, err := watch.Run(cmd.Context(), source, watch.Options{
		Interval: time.Duration(w.interval), Duration: time.Duration(w.duration), Metrics: w.metrics,
		OnStart: w.start, OnSnapshot: w.show, Reload: w.hangups, Settings: resolve, OnReload: w.reloaded,
		Control: w.control, Series: w.series, OnCommand: func(c watch.Command, a *watch.Answer) { w.note("ctl: " + text.Answer(c, a)) },
	})
	w.closeControl()
	if w.view.Clear(); final != nil {
		w.view.News(final)
		if n := final.Emulator.ReportsDropped; n > 0 {
			w.note("reports dropped from standard output: " + text.Count(n))
		}
	}
	return final, err
}

func (w *watching) start(first *watch.Snapshot) {
	w.note(w.heading(first))
	for _, warning := range first.Emulator.Warnings {
		w.view.Warn(warning)
	}
	if w.metrics != nil {
		w.note("metrics at " + w.metrics.URL())
	}
	w.ready = true
	if w.note("ready"); w.onReady != nil {
		_ = standard.flush() // so that another program's output comes after ours; a failure is kept for the end
		w.onReady()
	}
}

func (w *watching) show(s *watch.Snapshot) error {
	switch w.view.News(s); {
	case w.json, w.quiet && !w.jsonLines:
		return nil
	case standard.out.behind():
		return watch.ErrDropped
	case w.jsonLines:
		return json.NewEncoder(w.out).Encode(s)
	}
	return w.view.Show(s)
}

func (w *watching) reloaded(err error) {
	if err == nil {
		w.note("new settings applied")
		return
	}
	w.note("keeping the old settings: " + err.Error())
}
