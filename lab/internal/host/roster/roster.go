// Package roster records the labs that are up and the interfaces that verbs have
// taken, so that they can be found and undone however their processes ended.
//
// A process writes down all that it may touch before it touches anything. What a
// lab then makes bears its mark, and only what bears that is ever removed. Whether
// it still runs, and as which process, is told by a lock that the kernel drops
// with the process, and never by a stored id.
package roster

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"rocelab/lab/internal/host/netdev"
)

// Entry is a lab's hold on its name.
type Entry struct {
	file *file
	mark netdev.Mark
}

const labSuffix = ".json"

// pathOf hashes the name, which may be longer than that of a file.
func pathOf(name string) string {
	sum := sha256.Sum256([]byte(name))
	return filepath.Join(dir, fmt.Sprintf("%x", sum[:16])+labSuffix)
}

// Enter takes a name, clearing what a dead lab of that name left, and records
// the namespaces that the new one will use.
func Enter(name string, namespaces []string) (*Entry, error) {
	f, err := acquire(pathOf(name))
	if err != nil {
		return nil, explain(err)
	}
	e := &Entry{file: f, mark: netdev.NewMark(name)}
	_, stale := f.takeLog()
	if err := errors.Join(stale, f.lock(runningByte), f.write(record{Name: name, Mark: e.mark, Namespaces: namespaces})); err != nil {
		return nil, errors.Join(fmt.Errorf("record the lab: %w", err), f.end(nil))
	}
	return e, nil
}

// Mark is what the lab puts on all that it makes.
func (e *Entry) Mark() netdev.Mark { return e.mark }

// Leave removes what the lab made, and then gives up its name. After an error, or with a Log, the record stays for Down.
func (e *Entry) Leave() error {
	_, err := e.file.clear()
	if _, missing := os.Lstat(e.file.logPath()); missing == nil {
		return err
	}
	return e.file.end(err)
}
