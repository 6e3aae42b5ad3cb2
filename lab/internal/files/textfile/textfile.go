// Package textfile reads text as people save and paste it.
package textfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	utf "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"rocelab/dataplane/units"
)

// Read returns the bytes of a file, or of standard input for "-". It refuses
// more than limit, and its errors name the file.
func Read(path string, limit units.Bytes) ([]byte, error) {
	file := os.Stdin
	if path != "-" {
		var err error
		if file, err = os.Open(path); err != nil {
			return nil, Named(path, err)
		}
		defer file.Close()
	}
	data, err := io.ReadAll(io.LimitReader(file, int64(limit)+1))
	if err != nil {
		return nil, Named(path, err)
	}
	if units.Bytes(len(data)) > limit {
		return nil, fmt.Errorf("%s: larger than the limit of %v", path, limit)
	}
	return data, nil
}

// Named puts a file's name before an error, in place of the system call's.
func Named(name string, err error) error {
	if e, ok := errors.AsType[*os.PathError](err); ok {
		err = e.Err
	}
	return fmt.Errorf("%s: %w", name, err)
}

// Decode turns UTF-8, Windows-1252, or UTF-16 with its byte-order mark,
// into UTF-8 whose lines end in \n. No-break spaces, curly quotes and
// typeset dashes become their ASCII twins, and invisible marks go. Lines keep
// their numbers. It refuses what is not text.
func Decode(data []byte) (string, error) {
	var unmarked encoding.Encoding = charmap.Windows1252
	if utf8.Valid(data) {
		unmarked = encoding.Nop
	}
	text, _, err := transform.String(utf.BOMOverride(unmarked.NewDecoder()), string(data))
	if err != nil {
		return "", err
	}
	if strings.ContainsRune(text, 0) {
		return "", errors.New("not a text file: it holds NUL bytes; if it is UTF-16 with no byte-order mark, save it as UTF-8")
	}
	text = strings.TrimSuffix(text, "\x1a") // the end-of-file mark of DOS
	text = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(text)
	return strings.Map(Plain, text), nil
}

// Plain is the character that was typed before a word processor or a web page
// dressed it up, or -1 for an invisible one. It suits strings.Map.
func Plain(r rune) rune {
	switch r {
	case '\u2018', '\u2019', '\u201a', '\u201b':
		return '\''
	case '\u201c', '\u201d', '\u201e', '\u201f':
		return '"'
	case '\u2010', '\u2011', '\u2012', '\u2013', '\u2212':
		return '-'
	case '\ufeff', '\u200b', '\u200e', '\u200f', '\u2060', '\u00ad':
		return -1
	}
	if r > unicode.MaxASCII && unicode.Is(unicode.Zs, r) {
		return ' '
	}
	return r
}

// Printable keeps a name from a file from steering a terminal.
func Printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return unicode.ReplacementChar
	}, s)
}
