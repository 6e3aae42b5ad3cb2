package saved

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/files/sheet"
	"rocelab/lab/internal/files/textfile"
	"rocelab/lab/result"
)

// These are far above what any release writes.
const mostTracks, mostCells = 1000, 5_000_000

// table is a CSV file with a row for each interval of each track. A track's
// rows are together, and its first starts at zero.
type table[T any] struct {
	labels  []label[T]
	columns []column[T]
}

type label[T any] struct {
	name string
	of   func(*T) *string
}

type column[T any] struct {
	name string
	get  func(track *T, i int) float64
	add  func(track *T, x float64)
}

// numbers makes a column of a slice. Its values are far below 2^53, so a float64 holds them exactly.
func numbers[T any, N ~int64 | ~uint64 | ~float64](name string, of func(*T) *[]N) column[T] {
	return column[T]{
		name: name,
		get:  func(track *T, i int) float64 { return float64((*of(track))[i]) },
		add:  func(track *T, x float64) { *of(track) = append(*of(track), N(x)) },
	}
}

var fabricTable = table[result.Series]{columns: []column[result.Series]{
	numbers("ce_marked", func(s *result.Series) *[]uint64 { return &s.Marks }),
	numbers("pause_frames", func(s *result.Series) *[]uint64 { return &s.Pauses }),
	numbers("cnps", func(s *result.Series) *[]uint64 { return &s.CNPs }),
	numbers("drops", func(s *result.Series) *[]uint64 { return &s.Drops }),
}}

var portTable = table[result.PortSeries]{
	labels: []label[result.PortSeries]{{"port", func(p *result.PortSeries) *string { return &p.Name }}},
	columns: []column[result.PortSeries]{
		numbers("queue_mean_bytes", func(p *result.PortSeries) *[]units.Bytes { return &p.QueueMean }),
		numbers("queue_max_bytes", func(p *result.PortSeries) *[]units.Bytes { return &p.QueueMax }),
		numbers("utilization", func(p *result.PortSeries) *[]units.Probability { return &p.Utilization }),
		numbers("paused_share", func(p *result.PortSeries) *[]units.Probability { return &p.Paused }),
		numbers("ce_marked", func(p *result.PortSeries) *[]uint64 { return &p.Marks }),
		numbers("pause_frames", func(p *result.PortSeries) *[]uint64 { return &p.Pauses }),
		numbers("drops", func(p *result.PortSeries) *[]uint64 { return &p.Drops }),
	},
}

var flowTable = table[result.FlowSeries]{
	labels: []label[result.FlowSeries]{
		{"flow", func(f *result.FlowSeries) *string { return &f.Name }},
		{"from", func(f *result.FlowSeries) *string { return &f.From }},
		{"to", func(f *result.FlowSeries) *string { return &f.To }},
	},
	columns: []column[result.FlowSeries]{
		numbers("goodput_bps", func(f *result.FlowSeries) *[]units.Rate { return &f.Goodput }),
		numbers("rate_bps", func(f *result.FlowSeries) *[]units.Rate { return &f.Rate }),
		numbers("alpha", func(f *result.FlowSeries) *[]float64 { return &f.Alpha }),
	},
}

func (t table[T]) header() []string {
	names := []string{"start_ns", "end_ns"}
	for _, l := range t.labels {
		names = append(names, l.name)
	}
	for _, c := range t.columns {
		names = append(names, c.name)
	}
	return names
}

func (t table[T]) write(w io.Writer, times []result.Nanos, tracks []T) error {
	rows := [][]string{t.header()}
	for k := range tracks {
		var start result.Nanos
		for i, end := range times {
			row := []string{strconv.FormatInt(int64(start), 10), strconv.FormatInt(int64(end), 10)}
			for _, l := range t.labels {
				row = append(row, sheet.Text(*l.of(&tracks[k])))
			}
			for _, c := range t.columns {
				row = append(row, sheet.Number(c.get(&tracks[k], i)))
			}
			rows, start = append(rows, row), end
		}
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// read gives the tracks, and the ends of each one's intervals. It finds the
// columns by name, and passes over those of a later release.
func (t table[T]) read(in io.Reader) (tracks []T, times [][]result.Nanos, err error) {
	data, err := io.ReadAll(in)
	if err != nil {
		return nil, nil, err
	}
	if bytes.Count(data, []byte(",")) > mostCells {
		return nil, nil, fmt.Errorf("it has more cells than the limit of %d", mostCells)
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, nil, err
	}
	rows := csv.NewReader(strings.NewReader(text))
	found, err := rows.Read()
	if err != nil {
		return nil, nil, fmt.Errorf("it has no header: %w", err)
	}
	wanted := t.header()
	for _, name := range wanted {
		if !slices.Contains(found, name) {
			return nil, nil, fmt.Errorf("line 1 has no column %s; use the file as --out wrote it", name)
		}
	}
	for {
		row, err := rows.Read()
		if err == io.EOF {
			return tracks, times, nil
		} else if err != nil {
			return nil, nil, err
		}
		cell := func(name string) string { return row[slices.Index(found, name)] }
		if tracks, times, err = t.add(tracks, times, cell); err != nil {
			line, _ := rows.FieldPos(0)
			return nil, nil, fmt.Errorf("line %d: %w; use the file as --out wrote it", line, err)
		}
	}
}

func (t table[T]) add(tracks []T, times [][]result.Nanos, cell func(string) string) ([]T, [][]result.Nanos, error) {
	start, err := strconv.ParseInt(cell("start_ns"), 10, 64)
	end, err2 := strconv.ParseInt(cell("end_ns"), 10, 64)
	if err != nil || err2 != nil || end < start {
		return nil, nil, fmt.Errorf("%.40q to %.40q is not an interval in whole nanoseconds", cell("start_ns"), cell("end_ns"))
	}
	if start == 0 && len(tracks) == mostTracks {
		return nil, nil, fmt.Errorf("there are more ports or flows than the limit of %d", mostTracks)
	} else if start == 0 {
		tracks, times = append(tracks, *new(T)), append(times, nil)
	} else if len(times) == 0 || lastOf(lastOf(times)) != result.Nanos(start) {
		return nil, nil, errors.New("the interval does not start where the one above ended")
	}
	last := len(tracks) - 1
	times[last] = append(times[last], result.Nanos(end))
	for _, l := range t.labels {
		name := sheet.ParseText(cell(l.name))
		if start != 0 && name != *l.of(&tracks[last]) {
			return nil, nil, fmt.Errorf("%s changes in the middle of a series", l.name)
		}
		*l.of(&tracks[last]) = name
	}
	for _, c := range t.columns {
		x, err := strconv.ParseFloat(cell(c.name), 64)
		if err != nil || !(x >= 0 && x < math.MaxInt64) {
			return nil, nil, fmt.Errorf("%s is %.40q, which is not a number of zero or more", c.name, cell(c.name))
		}
		c.add(&tracks[last], x)
	}
	return tracks, times, nil
}

// readAt reads tracks that must have the given intervals.
func (t table[T]) readAt(in io.Reader, want []result.Nanos) ([]T, error) {
	tracks, times, err := t.read(in)
	for _, got := range times {
		if !slices.Equal(got, want) {
			return nil, fmt.Errorf("its intervals are not those of %s: it is cut short, or from another run", fabricName)
		}
	}
	return tracks, err
}

func readFabric(t table[result.Series], in io.Reader, duration result.Nanos, s *result.Series) error {
	tracks, times, err := t.read(in)
	switch {
	case err != nil || len(tracks) == 0 && duration == 0:
		return err
	case len(tracks) != 1 || lastOf(times[0]) != duration:
		return fmt.Errorf("it does not cover the %s of %s: it is cut short, or from another run", duration.Time().Approx(), resultName)
	}
	*s = tracks[0]
	s.Time = times[0]
	return nil
}

func lastOf[T any](list []T) T { return list[len(list)-1] }
