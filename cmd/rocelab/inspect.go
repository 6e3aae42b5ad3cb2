package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"rocelab/cmd/rocelab/internal/text"
	"rocelab/dataplane/units"
	"rocelab/lab/inspect"
	"rocelab/lab/scenario"
)

func newInspect() *cobra.Command {
	var asJSON, all bool
	var rate, interval, cabling string
	cmd := &cobra.Command{
		Use:   "inspect FILE...",
		Short: "Explain a capture, or the counters of NICs and switches",
		Long: `Given captures (pcap or pcapng, gzipped or not; - is standard input), inspect
lists each RoCEv2 flow with its rate, class, marks, CNPs and losses, the time
paused, and what DCBX advertises. Several captures are merged by time.

Given two dumps of ethtool -S, rdma statistic or hw_counters, the earlier first,
it reads marks and pauses together. One dump is read as totals since boot.

Given the PFC, queue, WRED and watchdog tables of SONiC, Junos, EOS, NX-OS or
Cumulus, pasted with their prompts, it names the port where the pauses begin.
With LLDP neighbours or --cabling, it follows them across switches to the host.

Findings do not change the exit status.`,
		Example: `  rocelab inspect incident.pcapng.gz --rate 100G
  tcpdump -i mlx5_0 -s 128 -c 1000000 -w - | rocelab inspect -
  rocelab inspect before.txt after.txt --interval 60s
  rocelab inspect evening/*.txt morning/*.txt --interval 12h --rate 400G`,
		RunE: func(cmd *cobra.Command, paths []string) (err error) {
			if len(paths) == 0 {
				return errors.New("name a capture, - for standard input, or dumps of counters; see 'rocelab inspect --help'")
			}
			o := inspect.Options{Stdin: cmd.InOrStdin()}
			if o.LinkRate, err = aboveZero(cmd, "rate", rate, units.ParseRate); err != nil {
				return err
			}
			if o.Interval, err = aboveZero(cmd, "interval", interval, units.ParseTime); err != nil {
				return err
			}
			if cmd.Flags().Changed("cabling") {
				if o.Cabling, err = cablingOf(cmd, cabling); err != nil {
					return fmt.Errorf("--cabling: %w", err)
				}
			}
			report, err := inspect.Files(cmd.Context(), paths, o)
			switch out := cmd.OutOrStdout(); {
			case err != nil:
			case report.Counters != nil && asJSON:
				err = printJSON(out, report.Counters)
			case report.Counters != nil:
				err = text.CounterDumps(out, report.Counters, all)
			case asJSON:
				err = printJSON(out, report.Capture)
			default:
				err = text.Capture(out, report.Capture, all)
			}
			if cmd.Context().Err() != nil {
				return statusInterrupted
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON document")
	cmd.Flags().BoolVar(&all, "all", false, "list every flow, pause, port and counter, not only the most telling")
	cmd.Flags().StringVar(&rate, "rate", "", "the link's `RATE`, such as 100G, which turns pause quanta into time")
	cmd.Flags().StringVar(&interval, "interval", "", "the `TIME` between two dumps of counters, such as 60s; with one dump, the uptime")
	cmd.Flags().StringVar(&cabling, "cabling", "", "the `SCENARIO` whose topology says what is cabled to each switch, for dumps without LLDP")
	return cmd
}

// cablingOf reads a scenario that need have no flows.
func cablingOf(cmd *cobra.Command, name string) (*scenario.Scenario, error) {
	layers, err := (&source{cmd: cmd}).layers([]string{name})
	if err != nil {
		return nil, err
	}
	return scenario.ResolveOpen(layers...)
}

// aboveZero parses a flag's quantity, which is zero only if the flag was not given.
func aboveZero[T units.Rate | units.Time](cmd *cobra.Command, flag, value string, parse func(string) (T, error)) (T, error) {
	if !cmd.Flags().Changed(flag) {
		return 0, nil
	}
	v, err := parse(value)
	if err == nil && v <= 0 {
		err = errors.New("must be above zero")
	}
	if err != nil {
		return 0, fmt.Errorf("--%s: %w", flag, err)
	}
	return v, nil
}
