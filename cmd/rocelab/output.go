package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"rocelab/cmd/rocelab/internal/text"
)

// printJSON writes the one document that --json promises.
func printJSON[T any](w io.Writer, document T) error {
	enc := json.NewEncoder(w)
	enc.SetIndent("", "  ")
	enc.SetEscapeHTML(false)
	return enc.Encode(document)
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
