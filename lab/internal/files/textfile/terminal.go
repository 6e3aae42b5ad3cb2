package textfile

import (
	"regexp"
	"strings"
)

var (
	escape = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]|\x1b[=>]`)
	// A pager rubs its mark out with backspaces and blanks.
	pagerMark = regexp.MustCompile(`(?i)(?: ?-{2,3} ?\(?more(?: \d+%)?\)? ?-{2,3}(?:\(\d+%\))?(?:, next page.*?Control-C)?|<--- more --->)(?: ?\x08+ *\x08+)?`)
	rubbedOut = regexp.MustCompile(`\x08+ *\x08*`)
)

// FromTerminal takes colours and a pager's marks out of a line of a saved terminal session.
// It reports whether there was such a mark, which spoils the line's indentation.
func FromTerminal(line string) (_ string, paged bool) {
	if strings.Contains(line, "\x1b") {
		line = escape.ReplaceAllString(line, "")
	}
	if paged = strings.Contains(line, "--") && pagerMark.MatchString(line); paged {
		line = pagerMark.ReplaceAllString(line, "")
	}
	if strings.Contains(line, "\b") {
		line = rubbedOut.ReplaceAllString(line, "")
	}
	return line, paged
}
