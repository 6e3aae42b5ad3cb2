package manualtest

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

var (
	// A figure takes its unit with it, since 990 KB may be 1.01 MB the next time.
	figure  = regexp.MustCompile(`0x[0-9a-f]+|\b\d+([.,]\d+)*( ([KMG]?B|[KMG]?b/s|[num]?s)\b)?`)
	spacing = regexp.MustCompile(`[ \t]+`)
	margin  = regexp.MustCompile(`(?m)[ \t]+$`)
)

// appears returns an error, with the first line at fault, unless the output has the text that the step shows.
func (s step) appears(output string) error {
	normal := func(text string) string {
		if text = margin.ReplaceAllString(text, ""); s.figuresVary {
			return spacing.ReplaceAllString(figure.ReplaceAllString(text, "#"), " ")
		}
		return text
	}
	got, pattern := normal(output+"\n"), `(?m)^`
	for line := range strings.Lines(s.text) {
		if strings.TrimSpace(line) == "..." {
			pattern += `(.*\n)*`
			continue
		}
		pattern += strings.ReplaceAll(regexp.QuoteMeta(normal(line)), `\.\.\.`, `.*`)
		if !regexp.MustCompile(pattern).MatchString(got) {
			return fmt.Errorf("%s: the output differs from this line on:\n%sIt is:\n%s", s.place, line, output)
		}
	}
	return nil
}

func TestOutputIsCompared(t *testing.T) {
	const output = "HEALTHY in 20 ms\n  h1  990 KB  pass \n\n  h2  12 KB  FAIL\n"
	for _, c := range []struct {
		shown      string
		vary, same bool
	}{
		{"HEALTHY in ...\n  h1  990 KB  pass\n", false, true},
		{"HEALTHY in 20 ms\n...\n  h2  12 KB  FAIL\n", false, true},
		{"HEALTHY in 20 ms\n  h2  12 KB  FAIL\n", false, false},
		{"  h2  12 KB  FAIL\n...\nHEALTHY in 20 ms\n", false, false},
		{"HEALTHY in 21 ms\n", false, false},
		{"HEALTHY\n", false, false},
		{"  h1 990 KB  pass\n", false, false},
		{" h1 1.01 MB pass\n", true, true},
		{"  h3  990 KB  pass\n", true, false},
		{"  h2  12 KB  pass\n", true, false},
	} {
		s := step{snippet: snippet{text: c.shown}, figuresVary: c.vary}
		if err := s.appears(output); (err == nil) != c.same {
			t.Errorf("%q gave %v", c.shown, err)
		}
	}
}
