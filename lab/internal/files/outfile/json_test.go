package outfile

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"time"
)

type label string

func (l label) MarshalText() ([]byte, error) { return []byte(l), nil }

func TestJSONIsWhatTheStandardLibraryWrites(t *testing.T) {
	type document struct {
		Text    string
		Label   label
		ByText  map[string]int
		ByInt   map[int]bool
		Raw     json.RawMessage
		Numbers []float64
		Short   float32
		Nil     []int
		Empty   []int
		None    struct{}
		Omitted *int `json:",omitempty"`
		Zero    int  `json:",omitzero"`
		Took    time.Duration
	}
	for _, text := range []string{"", "<a&b>", "\"\\/\b\f\n\r\t\x00\x7f", "\u2028\u2029", "é😀\ufffd", "caf\xe9"} {
		d := document{
			Text: text, Label: label(text), ByText: map[string]int{text: 1, "b": 2, "B": 3}, ByInt: map[int]bool{10: true, 9: false},
			Raw: json.RawMessage(`{"b": 1.0, "a": [ ], "c": "\u00e9<"}`), Numbers: []float64{0, 1e-7, 1e21, 0.1, 1e20}, Short: 0.1, Empty: []int{}, Took: time.Second,
		}
		var got, want bytes.Buffer
		standard := json.NewEncoder(&want)
		standard.SetIndent("", "  ")
		standard.SetEscapeHTML(false)
		if err := standard.Encode(d); err != nil {
			t.Fatal(err)
		}
		// A byte that is not UTF-8 becomes U+FFFD in both, which only the standard library escapes.
		if err := WriteJSON(&got, d); err != nil || got.String() != strings.ReplaceAll(want.String(), `\ufffd`, "\ufffd") {
			t.Errorf("%q: %v\n%s\nwant\n%s", text, err, &got, &want)
		}
	}
}
