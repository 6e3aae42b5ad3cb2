package sweep

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"rocelab/lab/internal/files/outfile"
)

// Merge joins the folders of one sweep's shards. If out is set, it becomes a
// folder of that sweep with all their runs; it may be one of dirs.
func Merge(dirs []string, out string) (*Result, error) {
	if len(dirs) == 0 {
		return nil, errors.New("there is no folder to merge")
	}
	var all *store
	for _, dir := range dirs {
		if m, err := outfile.ReadManifest(dir); err != nil {
			return nil, err
		} else if m.Kind != outfile.SweepKind {
			return nil, fmt.Errorf("%s holds the output of %q, and not a sweep", dir, m.Kind)
		}
		d, err := readDefinition(dir)
		if err != nil {
			return nil, err
		}
		if all == nil {
			all = &store{definition: d, runs: map[runID]*record{}}
		} else if how := all.differs(d); how != "" {
			return nil, fmt.Errorf("%s is not a shard of the same sweep as %s: %s", dir, dirs[0], how)
		}
		if err := all.gather(filepath.Join(dir, journalName)); err != nil {
			return nil, err
		}
	}
	s, err := openStore(out, all.definition)
	if err != nil {
		return nil, err
	}
	defer s.close()
	for point := range all.points() {
		for _, seed := range all.Seeds {
			if r := all.runs[runID{point, seed}]; r != nil {
				if err := s.add(r); err != nil {
					return nil, err
				}
			}
		}
	}
	return s.finish()
}

func (s *store) gather(path string) error {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", path)
	}
	if _, err := s.readJournal(file); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
