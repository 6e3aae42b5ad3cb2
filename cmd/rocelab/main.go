// Command rocelab emulates RoCEv2 congestion: ECN marking, PFC and DCQCN.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"rocelab/cmd/rocelab/internal/text"

	"github.com/spf13/cobra"
)

func main() {
	// The first signal asks the verb to finish; the second ends the process.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)

	catchSIGPIPE()
	root := newRoot()
	root.SetOut(&standard.out)
	root.SetErr(&standard.err)
	root.PersistentPreRun = func(cmd *cobra.Command, _ []string) {
		if isLive(cmd) {
			standard.spool()
		}
	}
	err := root.ExecuteContext(ctx)
	// By now the interfaces are back, so only the exit waits for a reader.
	_ = standard.flush() // explain has its error
	if err = standard.out.explain(err); err != nil && err.Error() != "" {
		fmt.Fprintln(&standard.err, "rocelab:", text.SafeLines(err.Error()))
		_ = standard.flush()
	}
	os.Exit(int(statusOf(err)))
}

// isLive reports whether a verb may pass real frames, which wait for no reader of its output.
func isLive(cmd *cobra.Command) bool {
	return slices.Contains([]string{"switch", "mark", "nic", "up", "check-nic", "check-switch"}, cmd.Name())
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:           "rocelab",
		Short:         "Emulate RoCEv2 congestion: ECN marking, PFC and DCQCN on real frames",
		Version:       version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.Flags().Bool("version", false, "print the version")
	root.SetVersionTemplate("rocelab {{.Version}}\n")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
	})
	group := func(title string, verbs ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, verb := range verbs {
			verb.GroupID = title
		}
		root.AddCommand(verbs...)
	}
	group("Bench-test ECN and PFC settings",
		newRun(), newScenarios(), newImport(), newLint(), newSweep(), newTune(), newCompare(), newCollective(), newUplinks(), newReport(), newInspect())
	group("Reproduce a switch's marking on real hosts",
		newCheckSwitch(), newSwitch(), newMark(), newUp(), newDown(), newCtl(), newDoctor())
	group("Validate a NIC", newCheckNIC(), newNIC())
	root.AddCommand(newVersion(), newManual())
	return root
}
