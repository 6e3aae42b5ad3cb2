package main

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"
)

// version is the latest release. make replaces it with one that names the commit.
var version = "0.2.0"

type build struct {
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func newVersion() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			if asJSON {
				return printJSON(cmd.OutOrStdout(), build{version, runtime.Version(), platform})
			}
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "rocelab %s (%s, %s)\n", version, runtime.Version(), platform)
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON document")
	return cmd
}
