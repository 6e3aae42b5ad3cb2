// Declared prints the words that are declared under lab/internal, a line to each,
// for the promises of cmd/rocelab, whose tests cannot import those packages.
package main

import (
	"fmt"
	"slices"

	"rocelab/lab/internal/host/words"
	"rocelab/lab/internal/judge/catalog"
	"rocelab/lab/internal/judge/catalog/seen"
)

func main() {
	for what, table := range map[string]catalog.Table{"lint finding": catalog.Lint, "run finding": slices.Concat(catalog.Lint, catalog.Run), "inspect finding": seen.All} {
		for _, kind := range table {
			fmt.Println(what, kind.Code)
		}
	}
	for what, list := range map[string]words.List{
		"doctor check":          slices.Concat(words.HostChecks, words.PortChecks, words.Warnings),
		"reason of a live port": slices.Concat(words.HostDrops, words.Malformed),
		"variable of up":        words.Variables,
	} {
		for _, word := range list {
			fmt.Println(what, word.Name)
		}
	}
}
