package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"rocelab/lab/saved"
)

const stdoutPath = "/dev/stdout"

// files is what a verb was asked to write. All are opened before the work, so
// that a bad path does not cost a run, and no two may be the same.
type files struct {
	cmd    *cobra.Command
	folder *saved.Folder // nil without --out
	opened []*saved.File
	// taken says what writes to each place.
	taken map[string]string
}

// openFiles reserves the folder of --out, if the verb has that flag and it was given. Defer close.
func openFiles(cmd *cobra.Command, kind saved.Kind) (_ *files, err error) {
	f := &files{cmd: cmd, taken: map[string]string{}}
	if asJSON, _ := cmd.Flags().GetBool("json"); asJSON {
		f.taken[stdoutPath] = "--json"
	}
	if dir, given := f.path("out"); given {
		f.folder, err = saved.Reserve(dir, kind)
	}
	return f, err
}

func (f *files) path(flag string) (path string, given bool) {
	path, _ = f.cmd.Flags().GetString(flag)
	return path, f.cmd.Flags().Changed(flag)
}

// keepStdout refuses standard output to the files created after it.
func (f *files) keepStdout() { f.taken[stdoutPath] = "the counters" }

// create opens the file that a flag names, or gives nil if the flag was not
// given. If that is standard output, what the verb prints moves to standard error.
func (f *files) create(flag string) (*saved.File, error) {
	path, given := f.path(flag)
	if !given {
		return nil, nil
	} else if path == "-" {
		path = stdoutPath
	}
	if !replaceable(path, openings[flag]) {
		return nil, fmt.Errorf("--%s %s would replace a file of another kind; name a new file, or remove that one first", flag, path)
	}
	create := saved.Create
	if isLive(f.cmd) {
		create = saved.CreateLive
	}
	file, err := create(path)
	if err != nil {
		return nil, err
	}
	f.opened = append(f.opened, file)
	place := realPlace(path)
	if path == stdoutPath || file.IsStdout() {
		place, path = stdoutPath, "standard output"
		f.cmd.SetOut(f.cmd.ErrOrStderr())
	}
	if f.folder != nil && f.folder.Claims(file) {
		f.taken[place] = "--out"
	}
	if other, ok := f.taken[place]; ok && place != "/dev/null" {
		return nil, fmt.Errorf("--%s and %s would both write to %s; give --%[1]s a file of its own", flag, other, path)
	}
	f.taken[place] = "--" + flag
	return file, nil
}

// openings is how the file of each flag may begin. A capture is pcapng, or pcap in either byte order and resolution.
var openings = map[string][]string{
	"pcap":        {"\n\r\r\n", "\xd4\xc3\xb2\xa1", "\xa1\xb2\xc3\xd4", "\x4d\x3c\xb2\xa1", "\xa1\xb2\x3c\x4d"},
	"junit":       {"<?xml", "<testsuite"},
	"fingerprint": {"# A NIC as", "# A switch as"},
}

// replaceable keeps a slip such as 'run --pcap rack.yaml' from costing the user a scenario.
func replaceable(path string, openings []string) bool {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return true
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	first, _ := io.ReadAll(io.LimitReader(file, 16)) // what cannot be read matches nothing
	return slices.ContainsFunc(openings, func(opening string) bool { return strings.HasPrefix(string(first), opening) })
}

// realPlace is the same for all spellings of a path whose folder exists.
func realPlace(path string) string {
	dir, name := filepath.Split(path)
	dir, err := filepath.EvalSymlinks(dir + ".")
	dir, err2 := filepath.Abs(dir)
	if errors.Join(err, err2) != nil {
		return path
	}
	return filepath.Join(dir, name)
}

// close gives up whatever was not saved.
func (f *files) close() {
	for _, file := range f.opened {
		file.Discard()
	}
	if f.folder != nil {
		f.folder.Close()
	}
}
