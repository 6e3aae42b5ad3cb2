package sweep

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/files/outfile"
	"rocelab/lab/internal/files/textfile"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/result"
)

// The definition and the journal are the record. The other files are made from them.
const (
	definitionName = "sweep.json"
	journalName    = "runs.jsonl"
	resultName     = "result.json"
	pointsName     = "points.csv"
	runsName       = "runs.csv"
	reportName     = "report.html"

	largestDefinition = 64 * units.MB
	longestLine       = 64 << 10
)

type runID struct {
	Point int    `json:"point"`
	Seed  uint64 `json:"seed"`
}

// record is a line of the journal. It has a verdict or an error.
type record struct {
	runID
	Verdict result.Verdict     `json:"verdict,omitempty"`
	Doubts  []string           `json:"doubts,omitempty"`
	Metrics map[string]float64 `json:"metrics,omitempty"`
	Error   string             `json:"error,omitempty"`
	Release string             `json:"release"`
	// Unfinished is set where the scenario is a job, and the run ended before it did.
	Unfinished bool `json:"unfinished,omitempty"`
	// Entries has the goodput of each endless entry, and Remote is job.RemoteUntimed. Release 0.1.0 kept neither.
	Entries map[string]float64 `json:"entry_bps,omitempty"`
	Remote  map[string]float64 `json:"remote_bps,omitempty"`
	// retry keeps an error of this machine's out of the journal, so that resuming does the run.
	retry bool
}

// store holds the finished runs of one sweep, and keeps them in a folder if it has one.
type store struct {
	*definition
	mu   sync.Mutex
	runs map[runID]*record

	dir     string
	folder  *outfile.Folder
	journal *os.File
	synced  time.Time
}

// openStore starts a sweep in dir, or takes up the same one where it stopped.
func openStore(dir string, d *definition) (*store, error) {
	s := &store{definition: d, runs: map[runID]*record{}, dir: dir}
	if dir == "" {
		return s, nil
	}
	if err := s.open(); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *store) open() (err error) {
	if s.folder, err = outfile.OpenFolder(s.dir, outfile.SweepKind, definitionName, journalName, resultName, pointsName, runsName, reportName); err != nil {
		return err
	}
	old, err := readDefinition(s.dir)
	if errors.Is(err, fs.ErrNotExist) {
		if info, err := os.Stat(filepath.Join(s.dir, journalName)); err == nil && info.Size() > 0 {
			return fmt.Errorf("%s has runs, but no %s to say of which sweep; name another folder", s.dir, definitionName)
		}
		// The definition comes last, so that a folder which has one has a journal too.
		old, err = s.definition, s.folder.Write(outfile.Entry{Name: journalName, Write: func(io.Writer) error { return nil }}, outfile.JSON(definitionName, s.definition))
	}
	if err != nil {
		return err
	}
	if how := s.differs(old); how != "" {
		return fmt.Errorf("%s holds a different sweep: %s; repeat its command to resume it, or name another folder", s.dir, how)
	}
	if s.journal, err = s.folder.Append(journalName); err != nil {
		return err
	}
	whole, err := s.readJournal(s.journal)
	if err != nil {
		return fmt.Errorf("%s: %w", filepath.Join(s.dir, journalName), err)
	}
	return s.journal.Truncate(whole)
}

func readDefinition(dir string) (*definition, error) {
	path := filepath.Join(dir, definitionName)
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	data, err := textfile.Read(path, largestDefinition)
	if err != nil {
		return nil, err
	}
	d, err := parseDefinition(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return d, nil
}

func parseDefinition(data []byte) (*definition, error) {
	d := &definition{}
	err := json.Unmarshal(data, d)
	if d.Schema > schema {
		return nil, fmt.Errorf("it has schema %d, and this release reads up to %d; use a newer rocelab", d.Schema, schema)
	}
	if err == nil {
		err = d.checkSize()
	}
	if err != nil {
		return nil, fmt.Errorf("it is damaged: %w", err)
	}
	return d, nil
}

// readJournal returns the length of the whole lines. What follows them was cut off by a kill or a full disk.
func (s *store) readJournal(in io.Reader) (whole int64, err error) {
	lines := bufio.NewReaderSize(in, longestLine)
	for n := 1; ; n++ {
		line, err := lines.ReadSlice('\n')
		if err == io.EOF {
			return whole, nil
		} else if err != nil && err != bufio.ErrBufferFull {
			return 0, err
		}
		if whole += int64(len(line)); err == nil && len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		r := &record{runID: runID{Point: -1}}
		if err != nil || json.Unmarshal(line, r) != nil || !s.fits(r) || hasNull(line) {
			return 0, fmt.Errorf("line %d is damaged; delete it, and resuming the sweep will do that run again", n)
		}
		if _, err := s.keep(r); err != nil {
			return 0, fmt.Errorf("line %d: %w", n, err)
		}
	}
}

func (d *definition) fits(r *record) bool {
	const largest = 1e30
	for _, x := range r.Metrics {
		if x < 0 || x > largest {
			return false
		}
	}
	return r.Point >= 0 && r.Point < d.points() && d.Impossible[r.Point] == "" && slices.Contains(d.Seeds, r.Seed) &&
		(slices.Contains(advice.Verdicts, r.Verdict) && r.Error == "" || r.Verdict == "" && r.Error != "")
}

// hasNull finds a metric that a record would take for zero.
func hasNull(line []byte) bool {
	var r struct{ Metrics map[string]*float64 }
	return json.Unmarshal(line, &r) != nil || slices.Contains(slices.Collect(maps.Values(r.Metrics)), nil)
}

// keep reports whether a run is new. One that is not must agree with its twin.
func (s *store) keep(r *record) (isNew bool, err error) {
	old := s.runs[r.runID]
	if old == nil {
		s.runs[r.runID] = r
	} else if old.Verdict != r.Verdict || !maps.Equal(old.Metrics, r.Metrics) {
		return false, fmt.Errorf("point %d on seed %d is there twice with different results, from releases %q and %q; use one release throughout", r.Point, r.Seed, old.Release, r.Release)
	}
	return old == nil, nil
}

// add writes a run in one call, which a kill cannot undo. The sync is against a power cut.
func (s *store) add(r *record) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if isNew, err := s.keep(r); !isNew || r.retry || s.journal == nil {
		return err
	}
	err := json.NewEncoder(s.journal).Encode(r)
	if err == nil && time.Since(s.synced) > 5*time.Second {
		err, s.synced = s.journal.Sync(), time.Now()
	}
	if err != nil {
		// Nothing may follow half a line.
		s.journal.Close()
		return fmt.Errorf("cannot add to the sweep in %s: %w; the same command resumes it", s.dir, err)
	}
	return nil
}

func (s *store) finish() (*Result, error) {
	r := s.result()
	if s.folder == nil {
		return r, nil
	}
	if err := s.journal.Sync(); err != nil {
		return nil, err
	}
	return r, s.folder.Write(
		outfile.JSON(resultName, r),
		outfile.Entry{Name: pointsName, Write: r.writePoints},
		outfile.Entry{Name: runsName, Write: r.writeRuns},
		outfile.Entry{Name: reportName, Write: func(w io.Writer) error { return r.page(s.Scenario).Write(w) }},
	)
}

func (s *store) close() {
	s.journal.Close()
	s.folder.Close()
}
