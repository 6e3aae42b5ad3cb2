package saved

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"rocelab/lab/internal/draw/report"
)

// FuzzResult holds result.json to an error, or to a result that can be drawn.
func FuzzResult(f *testing.F) {
	_, r := runAndSave(f.Context(), f)
	f.Add(must(json.Marshal(r)))
	f.Fuzz(func(t *testing.T, data []byte) {
		if loaded, err := parseResult(bytes.NewReader(data)); err == nil {
			loaded.Series = r.Series
			if err := report.Run(io.Discard, loaded); err != nil {
				t.Error(err)
			}
		}
	})
}

func TestFilesPastTheLimitsAreNotRead(t *testing.T) {
	dir, _ := runAndSave(t.Context(), t)
	for _, c := range []struct {
		name string
		size int64
	}{{flowsName, int64(largestSeries)}, {resultName, int64(largestResult)}} {
		// The file is sparse, so it takes no room.
		if err := os.Truncate(filepath.Join(dir, c.name), c.size+1); err != nil {
			t.Fatal(err)
		}
		if _, err := LoadRun(dir); err == nil || !strings.Contains(err.Error(), c.name+" is larger than the limit") {
			t.Errorf("%s: got %v", c.name, err)
		}
	}
}

// TestEachValueSpoiled reaches what a fuzzer's random bytes seldom do: sound JSON with one absurd value.
func TestEachValueSpoiled(t *testing.T) {
	_, r := runAndSave(t.Context(), t)
	text := must(json.Marshal(r))
	skipFrom := bytes.Index(text, []byte(`"scenario":`))
	skipTo := skipFrom + len(must(json.Marshal(r.Scenario)))
	seen := map[string]bool{}
	for _, at := range regexp.MustCompile(`("\w+"):(-?[\d.e+-]+|"[^"\\]*")`).FindAllSubmatchIndex(text, -1) {
		key := string(text[at[2]:at[3]])
		if at[0] > skipFrom && at[0] < skipTo || seen[key] {
			continue
		}
		seen[key] = true
		for _, value := range []string{"null", "-1", "9223372036854775807", `"nowhere"`} {
			t.Run(key+"="+value, func(t *testing.T) {
				defer func() {
					if p := recover(); p != nil {
						t.Errorf("%v\n%s", p, debug.Stack())
					}
				}()
				if loaded, err := parseResult(bytes.NewReader(slices.Concat(text[:at[4]], []byte(value), text[at[5]:]))); err == nil {
					loaded.Series = r.Series
					if err := report.Run(io.Discard, loaded); err != nil {
						t.Error(err)
					}
				}
			})
		}
	}
}
