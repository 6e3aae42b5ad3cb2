package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"rocelab/cmd/rocelab/internal/text"
	"rocelab/lab/up"
)

type removedLabs struct {
	Labs []up.Removal `json:"labs"`
}

func newDown() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "down [NAME]",
		Short: "Take down a lab of 'rocelab up', or every lab, and clear up after SIGKILL",
		Long: `Down stops the lab of that name, or every lab, and removes the namespaces that it made,
even after its process was killed. It also puts back the interfaces of a switch, mark, nic,
check-nic, check-switch or doctor that was killed; one that still runs is left alone.
It can be repeated. A switch or mark that had --name goes by that name.

What a detached lab had to say, its result included, is printed on standard error.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			name := cmp.Or(args...)
			if len(args) > 0 && name == "" {
				return errors.New("the name is empty; give a lab's name, or no argument to take down every lab")
			}
			labs, err := up.Down(cmd.Context(), name)
			var printErr error
			if asJSON {
				printErr = printJSON(cmd.OutOrStdout(), removedLabs{labs})
			} else if err == nil || len(labs) > 0 {
				fmt.Fprint(cmd.ErrOrStderr(), text.Logs(labs))
				_, printErr = io.WriteString(cmd.OutOrStdout(), text.Removals(name, labs))
			}
			return cmp.Or(err, printErr)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print what was done as one JSON document")
	return cmd
}
