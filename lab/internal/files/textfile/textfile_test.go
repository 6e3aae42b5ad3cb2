package textfile

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestDecode(t *testing.T) {
	long := strings.Repeat("# plain\n", 500)
	for data, want := range map[string]string{
		"":                                 "",
		"\ufeffa\r\nb\rc\r\r\n\x1a":        "a\nb\nc\n",
		"\xff\xfea\x00\xb5\x00":            "aµ",
		"\xfe\xff\x00a\xd8\x3d\xde\x00":    "a😀",
		"\ufeffa\xb5":                      "a\ufffd",
		"µ":                                "µ",
		long + "2µs":                       long + "2µs",
		long + "2\xb5s":                    long + "2µs",
		"55\xb5s \x93x\x94":                `55µs "x"`,
		"a\u00a0‘b’\u202f\u2013c\u200b\td": "a 'b' -c\td",
	} {
		if got, err := Decode([]byte(data)); err != nil || got != want {
			t.Errorf("%q: got %q, %v; want %q", data, got, err, want)
		}
	}
	for _, data := range []string{"a\x00b\x00", "\x7fELF\x00\x00"} {
		if got, err := Decode([]byte(data)); err == nil {
			t.Errorf("%q: got %q, want an error", data, got)
		}
	}
}

func TestRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a")
	if _, err := Read(path, 4); !errors.Is(err, os.ErrNotExist) || !strings.HasPrefix(err.Error(), path) {
		t.Errorf("a missing file: %v", err)
	}
	if err := os.WriteFile(path, []byte("1234"), 0o600); err != nil {
		t.Fatal(err)
	}
	if data, err := Read(path, 4); err != nil || string(data) != "1234" {
		t.Errorf("at the limit: %q, %v", data, err)
	}
	if _, err := Read(path, 3); err == nil || !strings.Contains(err.Error(), "limit of 3B") {
		t.Errorf("past the limit: %v", err)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte("\xff\xfea\x00\r\x00"))
	f.Add([]byte("55\xb5s\r\n“x”"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if text, err := Decode(data); err == nil && (!utf8.ValidString(text) || strings.ContainsAny(text, "\x00\r\ufeff\u00a0")) {
			t.Errorf("got %q", text)
		}
	})
}
