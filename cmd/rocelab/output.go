package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"rocelab/cmd/rocelab/internal/text"
	"rocelab/lab/saved"
)

// printJSON writes the one document that --json promises.
func printJSON[T any](w io.Writer, document T) error {
	out := bufio.NewWriterSize(w, 64<<10)
	return cmp.Or(saved.WriteJSON(out, document), out.Flush())
}

// printAs prints a verb's result as JSON, or as text for people.
func printAs[T any](cmd *cobra.Command, asJSON bool, result T, asText func(io.Writer, T) error) error {
	if asJSON {
		return printJSON(cmd.OutOrStdout(), result)
	}
	return asText(cmd.OutOrStdout(), result)
}

func warn(w io.Writer, warnings []string) {
	for _, warning := range warnings {
		// A warning may go on in indented lines.
		lines := strings.Split(warning, "\n  ")
		for i, line := range lines {
			lines[i] = text.Safe(line)
		}
		fmt.Fprintln(w, "rocelab: warning:", strings.Join(lines, "\n  "))
	}
}
