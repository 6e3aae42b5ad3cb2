package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"

	"github.com/spf13/cobra"

	"rocelab/cmd/rocelab/internal/child"
	"rocelab/cmd/rocelab/internal/text"
	"rocelab/lab/result"
	"rocelab/lab/saved"
	"rocelab/lab/scenario"
	"rocelab/lab/up"
	"rocelab/lab/watch"
)

type upFlags struct {
	source   source
	watching watching
	realtime realtime
	detach   bool

	scenario, command []string
}

func newUp() *cobra.Command {
	var f upFlags
	cmd := &cobra.Command{
		Use:   "up SCENARIO [--detach | -- COMMAND...]",
		Short: "Keep a scenario's fabric up, with namespaces and interfaces as its hosts",
		Long: `Up runs a scenario's switches in real time, for programs of your own. A host with
netns is a network namespace, ready for 'ip netns exec'; one with interface is whatever
is behind that interface. With assist it also gets PFC, CNPs and DCQCN.

It stays up until SIGINT, SIGTERM or 'rocelab down', and then prints its counters.
With a COMMAND it runs that, with ROCELAB_<HOST>_IPV4, _IPV6, _NETNS and _INTERFACE in
its environment, and then judges the scenario's expect. SIGHUP reads the settings again,
and 'rocelab ctl' changes them or starts an event.`,
		Example: `  sudo rocelab up lab.yaml
  sudo rocelab up lab.yaml -- sh -c 'ip netns exec $ROCELAB_H1_NETNS ping -c 3 $ROCELAB_H2_IPV4'
  sudo rocelab up soft-roce --dilate 2000 --detach --json`,
		RunE: f.run,
	}
	f.source.register(cmd)
	f.realtime.register(cmd)
	f.watching.register(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&f.detach, "detach", false, "print the hosts' addresses and return; the lab stays up until 'rocelab down'")
	flags.String("out", "", "at the end, keep the result, the scenario, CSV time series and an HTML report in `DIR`")
	flags.Lookup("json").Usage = "print only the result, or with --detach the hosts, as one JSON document"
	return cmd
}

func (f *upFlags) parse(cmd *cobra.Command, args []string) error {
	f.scenario = args
	dash := cmd.ArgsLenAtDash()
	if dash >= 0 {
		f.scenario, f.command = args[:dash], args[dash:]
	}
	switch {
	case len(f.scenario) == 0:
		return errors.New("name a scenario: a file, - for standard input, or a built-in such as soft-roce")
	case len(f.scenario) > 1:
		return fmt.Errorf("up takes one scenario; if %q begins a command, put -- before it", f.scenario[1])
	case dash >= 0 && len(f.command) == 0:
		return errors.New("nothing follows --; give a command, or leave that out")
	case f.detach && dash >= 0:
		return errors.New("--detach leaves the lab up, and a command takes it down; choose one")
	case f.detach && f.watching.jsonLines:
		return errors.New("--json-lines has nowhere to go after --detach; use --metrics, or --out")
	case dash >= 0:
		if _, err := exec.LookPath(f.command[0]); err != nil {
			return fmt.Errorf("cannot run %q: %w", f.command[0], errors.Unwrap(err))
		}
	}
	return nil
}

func (f *upFlags) resolve() (*scenario.Scenario, error) {
	layers, err := f.source.layers(f.scenario)
	if err != nil {
		return nil, err
	}
	return scenario.ResolveOpen(layers...)
}

func (f *upFlags) run(cmd *cobra.Command, args []string) (err error) {
	if err := f.parse(cmd, args); err != nil {
		return err
	}
	if f.detach && !child.Detached() {
		exit, err := child.Detach(cmd.Context())
		return cmp.Or[error](err, status(exit))
	}
	s, err := f.resolve()
	if err != nil {
		return err
	}
	options, done, err := f.realtime.options(cmd, saved.Run)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(done(), err) }()
	if err := f.watching.open(cmd); err != nil {
		return err
	}
	defer f.watching.close()
	lab, err := up.Start(s, up.Options{Realtime: options, Rename: !f.detach})
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(lab.Close(), err) }()
	if f.watching.control, err = watch.ListenControl(lab.Name()); err != nil {
		return err
	}
	defer f.watching.closeControl() // before the lab gives up its name
	f.watching.heading = func(*watch.Snapshot) string {
		return text.LabSettings(lab.Name(), lab.Hosts(), s, options.Dilate, !f.detach)
	}

	final, outcome, err := f.follow(cmd, lab)
	if final == nil {
		return err
	}
	r, resultErr := lab.Result(outcome)
	if resultErr != nil {
		return cmp.Or(err, resultErr)
	}
	r.Emulator.Release = version
	if folder := f.realtime.files.folder; folder != nil {
		err = errors.Join(err, folder.SaveRun(r))
	}
	return cmp.Or(err, f.print(cmd, r, final))
}

// follow watches the lab until a signal, its duration or its command ends it.
func (f *upFlags) follow(cmd *cobra.Command, lab *up.Lab) (final *watch.Snapshot, o up.Outcome, err error) {
	signalled := cmd.Context()
	ctx, stop := context.WithCancel(signalled)
	defer stop()
	cmd.SetContext(ctx)
	ended := make(chan error, 1)
	switch {
	case f.detach:
		f.watching.onReady = func() {
			err := f.announce(cmd.OutOrStdout(), lab)
			if ended <- err; err != nil {
				stop()
			}
		}
	case f.command != nil:
		env, err := lab.Environment()
		if err != nil {
			return nil, o, err
		}
		stdout := os.Stdout
		if f.watching.json || f.watching.jsonLines {
			stdout = os.Stderr
		}
		f.watching.onReady = func() {
			go func() {
				exit, err := child.Run(ctx, f.command, env, stdout)
				o.Command = &result.Command{ExitStatus: exit}
				ended <- err
				stop()
			}()
		}
	default:
		ended <- nil
	}
	f.watching.quiet = f.watching.onReady != nil
	final, err = f.watching.until(cmd, lab, f.source.again(f.resolve, f.scenario...))
	if !f.watching.ready {
		return nil, o, err
	}
	cutShort := len(ended) == 0
	stop()
	if failure := <-ended; failure != nil {
		return nil, o, failure
	}
	switch interrupted := signalled.Err() != nil; {
	case f.command != nil && interrupted:
		o.Ended = result.Interrupted
	case f.command != nil && !cutShort:
		o.Ended = result.Finished
	case interrupted:
		o.Ended = result.Stopped
	default:
		o.Ended = result.AtDuration
	}
	return final, o, err
}

type detachedLab struct {
	Name    string    `json:"name"`
	PID     int       `json:"pid"`
	Hosts   []up.Host `json:"hosts"`
	Metrics string    `json:"metrics_url,omitempty"`
	Log     string    `json:"log"`
}

// announce says where the hosts are, and lets the process that the user started return.
func (f *upFlags) announce(w io.Writer, lab *up.Lab) (err error) {
	log, err := lab.Log()
	if err != nil {
		return err
	}
	defer func() {
		if log.Close(); err != nil {
			_ = os.Remove(log.Name()) // a lab that never detached leaves nothing
		}
	}()
	if f.watching.json {
		document := detachedLab{Name: lab.Name(), PID: os.Getpid(), Hosts: lab.Hosts(), Log: log.Name()}
		if f.watching.metrics != nil {
			document.Metrics = f.watching.metrics.URL()
		}
		err = printJSON(w, document)
	} else {
		_, err = io.WriteString(w, text.LabHosts(lab.Hosts()))
		f.watching.note(fmt.Sprintf("process %d; its messages go to %s, and 'rocelab down' prints them", os.Getpid(), log.Name()))
	}
	if err := cmp.Or(err, standard.flush()); err != nil {
		return err
	}
	return child.Ready(log)
}

// print gives the result and its exit status. To end a lab that stays up is no error, whatever it measured.
func (f *upFlags) print(cmd *cobra.Command, r *result.Result, final *watch.Snapshot) error {
	if f.watching.jsonLines {
		if err := json.NewEncoder(cmd.OutOrStdout()).Encode(final); err != nil {
			return err
		}
		cmd.SetOut(cmd.ErrOrStderr())
	}
	err := printResult(cmd, r, f.watching.json && !f.detach)
	if c := r.Command; c != nil && r.Ended == result.AtDuration {
		f.watching.note(fmt.Sprintf("%s was still running when the lab ended, and was sent SIGTERM; its exit status is %d", f.command[0], c.ExitStatus))
	} else if c != nil && c.ExitStatus != 0 {
		f.watching.note(fmt.Sprintf("%s ended with exit status %d", f.command[0], c.ExitStatus))
	}
	if _, judged := err.(status); judged && r.Ended == result.Stopped {
		return nil
	}
	return err
}
