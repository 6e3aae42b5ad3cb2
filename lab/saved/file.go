package saved

import (
	"io"

	"rocelab/lab/internal/files/outfile"
)

// File is a single file being written, such as a capture. Nothing shows at its
// path until Commit, unless that is a device or a pipe, which gets each write at once.
type File struct{ file *outfile.File }

// Create makes sure that path can be written, so call it before the work that
// fills it, and defer Discard. On a named pipe it waits for a reader.
func Create(path string) (*File, error) { return wrap(outfile.Create(path)) }

// CreateLive is Create for work that cannot wait. On a named pipe, it is the first Write that waits for a reader.
func CreateLive(path string) (*File, error) { return wrap(outfile.CreateLive(path)) }

func wrap(file *outfile.File, err error) (*File, error) {
	if err != nil {
		return nil, err
	}
	return &File{file}, nil
}

// Write adds to the file. Its error names the path.
func (f *File) Write(data []byte) (int, error) { return f.file.Write(data) }

// IsStream reports whether it is a pipe, a socket or a device, where a Write may wait for ever.
// As the capture of real traffic, such a file is given up at the end if it is not being read.
func (f *File) IsStream() bool { return f.file.IsStream() }

// IsStdout reports whether the file is also this process's standard output,
// where anything else that is printed would be mixed into it.
func (f *File) IsStdout() bool { return f.file.IsStdout() }

// Commit puts the file in place, over any that was there, and closes it.
func (f *File) Commit() error { return f.file.Commit() }

// Discard gives the file up, unless it was committed.
func (f *File) Discard() { f.file.Discard() }

// WriteJSON writes a result or a report as --json prints it.
func WriteJSON[T any](w io.Writer, document T) error { return outfile.WriteJSON(w, document) }
