package inspect

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"rocelab/lab/internal/files/capture"
	"rocelab/lab/internal/files/textfile"
)

type input struct {
	name      string
	file      *os.File
	data      *bufio.Reader
	isCapture bool
	isFolder  bool
}

var otherPackers = []struct{ magic, tool string }{
	{"\x28\xb5\x2f\xfd", "zstd -dc"}, {"\xfd7zX", "xz -dc"}, {"BZh", "bzip2 -dc"}, {"\x04\x22\x4d\x18", "lz4 -dc"}, {"PK\x03\x04", "unzip -p"},
}

func open(ctx context.Context, path string, stdin io.Reader) (*input, error) {
	in, source := &input{name: "standard input"}, stdin
	if path != "-" {
		var err error
		in.name = printable(path)
		if in.file, err = os.Open(path); err != nil {
			return in, err
		}
		if info, err := in.file.Stat(); err != nil || info.IsDir() {
			in.isFolder = true
			return in, err
		}
		source = in.file
	}
	in.data = bufio.NewReaderSize(interruptible{ctx, source}, capture.BufferSize)
	start, err := in.data.Peek(4)
	if bytes.HasPrefix(start, []byte("\x1f\x8b")) {
		unpacked, bad := gzip.NewReader(in.data)
		if bad != nil {
			return in, fmt.Errorf("cannot be unpacked: %w", bad)
		}
		in.data = bufio.NewReaderSize(unpacked, capture.BufferSize)
		start, err = in.data.Peek(4)
	}
	switch {
	case err != nil && err != io.EOF:
		return in, err
	case len(start) == 0:
		return in, errors.New("is empty")
	}
	for _, p := range otherPackers {
		if bytes.HasPrefix(start, []byte(p.magic)) {
			return in, fmt.Errorf("only gzip is unpacked here; use '%s FILE | rocelab inspect -'", p.tool)
		}
	}
	in.isCapture = capture.Recognise(start)
	return in, nil
}

// interruptible gives up on a read when ctx ends, since a quiet pipe blocks for ever.
type interruptible struct {
	ctx    context.Context
	source io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	var n int
	done := make(chan error, 1)
	go func() {
		var err error
		n, err = r.source.Read(p)
		done <- err
	}()
	select {
	case err := <-done:
		return n, err
	case <-r.ctx.Done():
		return 0, r.ctx.Err()
	}
}

// printable leaves out the NULs with which some files pad a name.
func printable(s string) string { return textfile.Printable(strings.TrimRight(s, "\x00")) }
