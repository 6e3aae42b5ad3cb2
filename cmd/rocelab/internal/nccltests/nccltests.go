// Package nccltests runs a collective over a range of sizes, and prints the table of NVIDIA's nccl-tests.
package nccltests

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"rocelab/dataplane/units"
	"rocelab/lab"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// Names lists the collectives.
var Names = []string{
	string(scenario.AllReduce), string(scenario.AllGather), string(scenario.ReduceScatter), string(scenario.AllToAllCollective), string(scenario.Gather),
}

// Table is what --json prints.
type Table struct {
	Schema     int                 `json:"schema"`
	Name       string              `json:"name"`
	Seed       uint64              `json:"seed"`
	Collective scenario.Collective `json:"collective"`
	Ranks      int                 `json:"ranks"`
	Rows       []Row               `json:"rows"`
	// MeanBusBW is nil unless every size finished.
	MeanBusBW   *units.Rate `json:"avg_busbw_bps"`
	Interrupted bool        `json:"interrupted"`
}

// Row is one size. Its figures are nil if the collective did not finish.
type Row struct {
	Size       units.Bytes        `json:"size_bytes"`
	Count      int64              `json:"count"`
	Time       *result.Nanos      `json:"time_ns"`
	AlgBW      *units.Rate        `json:"algbw_bps"`
	BusBW      *units.Rate        `json:"busbw_bps"`
	IdealBusBW units.Rate         `json:"ideal_busbw_bps"`
	LineBusBW  units.Rate         `json:"line_busbw_bps"`
	Shortfall  []result.Shortfall `json:"shortfall,omitempty"`
	Verdict    result.Verdict     `json:"verdict"`
	Summary    string             `json:"summary"`
}

// Test is a collective on a fabric, ready to run.
type Test struct {
	Table
	base  *scenario.Scenario
	entry string
	sizes []units.Bytes
}

// element is the size of a float.
const element = 4

// New runs one round of the scenario's first collective as this one, beside its other flows. If it has none, one among all hosts replaces them.
func New(layers []*scenario.Layer, name string, r Range) (*Test, error) {
	if !slices.Contains(Names, name) {
		return nil, fmt.Errorf("there is no collective named %q; use one of %v", name, Names)
	}
	sizes, err := r.sizes()
	if err != nil {
		return nil, err
	}
	s, err := scenario.ResolveOpen(layers...)
	if err != nil {
		return nil, err
	}
	t := &Test{Table: Table{Schema: 1, Name: s.Name, Seed: s.Seed, Collective: scenario.Collective(name), Rows: []Row{}}, entry: name}
	sets := []string{"expect=null"}
	if i := slices.IndexFunc(s.Flows, func(f scenario.Flow) bool { return f.Collective != "" }); i >= 0 {
		t.entry, t.Ranks = s.Flows[i].Name, len(s.Flows[i].Among)
		if sets = append(sets, t.key("collective")+name, t.key("every")+"null", t.key("count")+"null", t.key("duration")+"null"); s.Flows[i].Collective != t.Collective {
			sets = append(sets, t.key("algorithm")+"null", t.key("pxn")+"null")
		}
	} else {
		var hosts []string
		for _, n := range s.Nodes {
			if n.Host != nil {
				hosts = append(hosts, n.Name)
			}
		}
		among, _ := json.Marshal(hosts) // strings always encode
		t.Ranks, sets = len(hosts), append(sets, "duration=null", "warmup=null", fmt.Sprintf("flows=[{name: %s, collective: %[1]s, size: 1, among: %s}]", name, among))
	}
	more, err := setAll(sets...)
	if err != nil {
		return nil, err
	}
	if t.base, err = scenario.Resolve(slices.Concat(layers, more)...); err != nil {
		return nil, err
	}
	// As in nccl-tests, a size holds whole floats, and for most collectives the same number for each rank.
	for _, size := range sizes {
		if size -= size % (element * t.parts()); size > 0 {
			t.sizes = append(t.sizes, size)
		}
	}
	if t.sizes == nil {
		return nil, fmt.Errorf("-e %d is less than a float for each of %d ranks; raise it to %d or more", r.Most, t.parts(), element*t.parts())
	}
	return t, nil
}

func (t *Test) key(name string) string { return fmt.Sprintf("flows.%q.%s=", t.entry, name) }

func (t *Test) parts() units.Bytes {
	if t.Collective == scenario.AllReduce {
		return 1
	}
	return units.Bytes(t.Ranks)
}

func setAll(args ...string) (layers []*scenario.Layer, err error) {
	for _, arg := range args {
		layer, err := scenario.Set(arg)
		if err != nil {
			return nil, err
		}
		layers = append(layers, layer)
	}
	return layers, nil
}

// Run measures each size in turn, and shows each row as it comes.
func (t *Test) Run(ctx context.Context, o lab.Options, show func(Row) error) error {
	var sum units.Rate
	for _, size := range t.sizes {
		layers, err := setAll(fmt.Sprint(t.key("size"), int64(size)))
		if err != nil {
			return err
		}
		s, err := t.base.With(layers...)
		if err != nil {
			return err
		}
		r, err := lab.Run(ctx, s, o)
		if t.Interrupted = ctx.Err() != nil; t.Interrupted {
			return nil
		} else if err != nil {
			return err
		}
		g := &r.Groups[slices.IndexFunc(r.Groups, func(g result.Group) bool { return g.Name == t.entry })]
		row := Row{size, int64(size / element / t.parts()), g.Finish, g.AlgBW, g.BusBW, g.IdealBusBW, g.LineBusBW, g.Shortfall, r.Verdict, r.Summary}
		if g.BusBW != nil {
			sum += *g.BusBW
		} else if g.Failed == 0 && s.Duration > 0 && r.Verdict != result.Deadlocked {
			row.Summary = fmt.Sprintf("The scenario's duration of %v was over first. %s", s.Duration, r.Summary)
		}
		t.Rows = append(t.Rows, row)
		if err := show(row); err != nil {
			return err
		}
	}
	if !slices.ContainsFunc(t.Rows, func(r Row) bool { return r.BusBW == nil }) {
		t.MeanBusBW = new(sum / units.Rate(len(t.Rows)))
	}
	return nil
}
