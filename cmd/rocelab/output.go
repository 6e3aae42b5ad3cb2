package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strings"

	"rocelab/cmd/rocelab/internal/text"
	"rocelab/lab/saved"
)

// printJSON writes the one document that --json promises.
func printJSON[T any](w io.Writer, document T) error {
	out := bufio.NewWriterSize(w, 64<<10)
	return cmp.Or(saved.WriteJSON(out, document), out.Flush())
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
