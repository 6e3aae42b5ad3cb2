package main

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"rocelab/cmd/rocelab/internal/text"
	"rocelab/lab/watch"
)

func newCtl() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "ctl NAME status | set KEY=VALUE... | event YAML | end ID",
		Short: "Read, change or upset a lab, a switch or a marker while it runs",
		Long: `Ctl steers a running 'up', 'switch' or 'mark'. NAME is the lab's, or that given with --name.

  status   prints its counters, and what has been done to it
  set      changes settings, with the keys of --set; all of them, or none
  event    starts an entry of a scenario's events now; write it without at
  end      cuts short the event with that ID

A refused change says why, changes nothing and exits 2. Only the owner and root are heard.`,
		Example: `  sudo rocelab ctl lab status
  sudo rocelab ctl lab set switch.ecn.kmin=20KB switch.ecn.kmax=80KB
  sudo rocelab ctl lab event '{for: 500ms, pause_storm: {from: h2, priority: 3}}'
  sudo rocelab ctl lab event 'link_down: s1:h2'
  sudo rocelab ctl lab event 'drop: {to: h2, psn: next}'`,
		ValidArgsFunction: completeCtl,
		RunE: func(cmd *cobra.Command, args []string) error {
			command, err := parseCtl(args)
			if err != nil {
				return err
			}
			if command == nil {
				return printStatus(cmd, args[0], asJSON)
			}
			answer, err := watch.Send(cmd.Context(), args[0], *command)
			if err != nil {
				return err
			}
			if warn(cmd.ErrOrStderr(), answer.Warnings); asJSON {
				return printJSON(cmd.OutOrStdout(), answer)
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), text.Answer(*command, answer))
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the counters, or the action, as one JSON document")
	return cmd
}

// parseCtl gives nil for status.
func parseCtl(args []string) (*watch.Command, error) {
	const usage = "write 'rocelab ctl NAME' and then status, set KEY=VALUE..., event YAML or end ID"
	if len(args) < 2 {
		if names := watch.Names(); names != nil {
			return nil, fmt.Errorf("%s; NAME may be %s", usage, strings.Join(names, ", "))
		}
		return nil, errors.New(usage)
	}
	switch word, rest := args[1], args[2:]; {
	case word == "status" && len(rest) == 0:
		return nil, nil
	case word == "status":
		return nil, fmt.Errorf("status takes nothing more, and got %q", rest[0])
	case word == "set" && len(rest) > 0:
		return &watch.Command{Set: rest}, nil
	case word == "set":
		return nil, errors.New("set needs KEY=VALUE, as in switch.ecn.kmin=100KB")
	case word == "event" && len(rest) == 1 && rest[0] != "":
		return &watch.Command{Event: rest[0]}, nil
	case word == "event":
		return nil, errors.New("event takes one argument; put it in quotes, as in '{for: 1s, link_down: s1:h2}'")
	case word == "end":
		if id, err := strconv.Atoi(strings.Join(rest, " ")); err == nil && id > 0 {
			return &watch.Command{End: id}, nil
		}
		return nil, errors.New("end takes the number of one action, as event and status print it")
	}
	return nil, fmt.Errorf("%q is not a command: %s", args[1], usage)
}

func printStatus(cmd *cobra.Command, name string, asJSON bool) error {
	s, err := watch.Status(cmd.Context(), name)
	if err != nil {
		return err
	}
	if warn(cmd.ErrOrStderr(), s.Emulator.Warnings); asJSON {
		return printJSON(cmd.OutOrStdout(), s)
	}
	_, err = io.WriteString(cmd.OutOrStdout(), text.Status(s))
	return err
}

func completeCtl(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	var words []string
	switch len(args) {
	case 0:
		words = watch.Names()
	case 1:
		words = []string{"status\tprint the counters", "set\tchange settings", "event\tstart an event now", "end\tcut an event short"}
	}
	return words, cobra.ShellCompDirectiveNoFileComp
}
