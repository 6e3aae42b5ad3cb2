// Package spelling finds the word that a mistyped one was meant to be.
package spelling

import "strings"

// longest bounds the work on a word that is too long to be a slip.
const longest = 100

// Nearest is the known word that got is a slip for, or empty if none is near.
func Nearest(got string, known []string) (best string) {
	letters := []rune(strings.ToLower(got))
	if len(letters) > longest {
		return ""
	}
	least := len(letters)/3 + 2
	for _, candidate := range known {
		if d := distance(letters, []rune(strings.ToLower(candidate))); d < least && d < len(letters) {
			best, least = candidate, d
		}
	}
	return best
}

// distance counts insertions, deletions, changes and swaps of neighbours.
func distance(a, b []rune) int {
	before, above, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		before, above, row = above, row, before
		row[0] = i + 1
		for j := range b {
			change := above[j]
			if a[i] != b[j] {
				change++
			}
			row[j+1] = min(change, above[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], before[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
