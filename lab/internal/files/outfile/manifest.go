package outfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

const (
	manifestName = "rocelab.json"
	// format rises only when an older release would misread a folder. New files,
	// keys and columns do not raise it, since readers pass over those they do not know.
	format          = 1
	largestManifest = 1 << 16
)

// SweepKind is the Kind of a sweep's folder.
const SweepKind = "sweep"

// Manifest is the file rocelab.json, which marks a folder as ours.
type Manifest struct {
	Format int `json:"format"`
	// Kind is the verb that wrote the folder.
	Kind string `json:"kind"`
	// Files are those that are ours to replace.
	Files []string `json:"files"`
	// Complete is false while the files are being swapped, when some may be old and some new.
	Complete bool `json:"complete"`
}

// ReadManifest says what a folder holds.
func ReadManifest(dir string) (Manifest, error) {
	path := filepath.Join(dir, manifestName)
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return Manifest{}, fmt.Errorf("%s is not a folder that --out wrote: there is no %s", dir, path)
	} else if err != nil {
		return Manifest{}, err
	}
	defer file.Close()
	return parseManifest(file, path)
}

func parseManifest(file *os.File, path string) (m Manifest, err error) {
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return m, fmt.Errorf("%s is not a regular file", path)
	}
	err = json.NewDecoder(io.LimitReader(file, largestManifest)).Decode(&m)
	switch {
	case m.Format > format:
		return m, fmt.Errorf("%s has format %d, and this release reads up to %d; use a newer rocelab", path, m.Format, format)
	case err != nil || m.Format < 1 || m.Kind == "":
		return m, fmt.Errorf("%s is damaged, or was not written by rocelab", path)
	}
	return m, nil
}
