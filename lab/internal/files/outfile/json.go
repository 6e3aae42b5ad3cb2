package outfile

import (
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// WriteJSON writes one indented document and a newline. It streams, where
// encoding/json would hold a large result in memory twice over.
func WriteJSON[T any](w io.Writer, document T) error {
	if err := json.MarshalWrite(w, document, jsonv1.DefaultOptionsV1(), jsontext.WithIndent("  "), jsontext.EscapeForHTML(false)); err != nil {
		return err
	}
	_, err := io.WriteString(w, "\n")
	return err
}
