// Package sweep runs a scenario over a grid of settings and several seeds.
// docs/sweep.md describes its result and its folder.
package sweep

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"rocelab/lab/scenario"
)

const (
	schema       = 1
	defaultSeeds = 3

	mostPoints, mostSeeds, mostRuns = 10_000, 1_000, 200_000
	mostAxes, mostMetrics           = 16, 64
)

// definition is sweep.json: all that says which sweep a folder holds.
type definition struct {
	Schema  int      `json:"schema"`
	Name    string   `json:"name"`
	Vary    []Axis   `json:"vary"`
	Seeds   []uint64 `json:"seeds"`
	Metrics []string `json:"metrics"`
	// Fingerprint covers every point's resolved scenario, and so every file and flag behind it.
	Fingerprint string `json:"fingerprint"`
	// Impossible says, by point, why its settings cannot go together.
	Impossible map[int]string `json:"impossible"`
	// Scenario is that of the first possible point, as YAML, for people to read.
	Scenario string `json:"scenario"`
}

func (d *definition) points() int {
	n := 1
	for _, a := range d.Vary {
		n = min(n*len(a.Values), mostPoints+1)
	}
	return n
}

// choices gives the place of a point on each axis. The last axis changes fastest.
func (d *definition) choices(point int) []int {
	choices := make([]int, len(d.Vary))
	for i, a := range slices.Backward(d.Vary) {
		choices[i], point = point%len(a.Values), point/len(a.Values)
	}
	return choices
}

func (d *definition) checkSize() error {
	switch points := d.points(); {
	case len(d.Vary) == 0 || points == 0:
		return errors.New("there is nothing to vary; add --vary KEY=A,B,C, as in --vary switch.ecn.kmin=50KB,100KB")
	case len(d.Vary) > mostAxes:
		return fmt.Errorf("more keys vary than the limit of %d", mostAxes)
	case points > mostPoints:
		return fmt.Errorf("the grid has more points than the limit of %d", mostPoints)
	case len(d.Seeds) == 0 || len(d.Seeds) > mostSeeds || points*len(d.Seeds) > mostRuns:
		return fmt.Errorf("%d points on %d seeds is outside the limits of 1 to %d seeds and %d runs", points, len(d.Seeds), mostSeeds, mostRuns)
	case len(d.Metrics) > mostMetrics:
		return fmt.Errorf("there are more metrics than the limit of %d", mostMetrics)
	}
	return nil
}

// differs says how another sweep is not this one, or nothing.
func (d *definition) differs(other *definition) string {
	switch {
	case !slices.EqualFunc(d.Vary, other.Vary, func(a, b Axis) bool { return a.Key == b.Key && slices.Equal(a.Values, b.Values) }):
		return "it varies other keys or values"
	case !slices.Equal(d.Seeds, other.Seeds):
		return "it has other seeds"
	case d.Fingerprint != other.Fingerprint:
		return "its scenario, its settings or its release's defaults differ"
	case !slices.Equal(d.Metrics, other.Metrics):
		return "it has other metrics"
	}
	return ""
}

// grid can make the scenario of each point.
type grid struct {
	definition
	base []*scenario.Layer
	axes [][][]*scenario.Layer
	// warnings are those of reading an axis's files.
	warnings []string
}

func newGrid(ctx context.Context, base []*scenario.Layer, o Options) (*grid, error) {
	seeds := cmp.Or(o.Seeds, defaultSeeds)
	if seeds < 1 || seeds > mostSeeds {
		return nil, fmt.Errorf("--seeds %d: give 1 to %d", seeds, mostSeeds)
	}
	g := &grid{base: base, definition: definition{Schema: schema, Vary: o.Vary, Seeds: make([]uint64, seeds), Impossible: map[int]string{}}}
	if err := g.checkSize(); err != nil {
		return nil, err
	}
	for i, a := range g.Vary {
		if slices.ContainsFunc(g.Vary[:i], func(b Axis) bool { return strings.HasPrefix(strings.ToLower(b.Key)+".", strings.ToLower(a.Key)+".") }) {
			return nil, fmt.Errorf("--vary %.100q would undo an earlier --vary; give each key once, and the wider key first", a.Key)
		}
		layers, warnings, err := a.layers()
		if err != nil {
			return nil, err
		}
		g.axes, g.warnings = append(g.axes, layers), append(g.warnings, warnings...)
	}
	first, last, err := g.survey(ctx)
	if err != nil {
		return nil, err
	}
	if first.Seed > math.MaxUint64-uint64(seeds-1) {
		return nil, fmt.Errorf("seed %d leaves no room for %d seeds", first.Seed, seeds)
	}
	for i := range g.Seeds {
		g.Seeds[i] = first.Seed + uint64(i)
	}
	yaml, err := first.YAML()
	if err != nil {
		return nil, err
	}
	g.Name, g.Scenario = first.Name, string(yaml)
	if g.Metrics, err = chooseMetrics(o.Metrics, first, last); err != nil {
		return nil, err
	}
	return g, g.checkSize()
}

// survey resolves every point, and returns the first and the last that are possible.
func (g *grid) survey(ctx context.Context) (first, last *scenario.Scenario, err error) {
	hash := sha256.New()
	for point := range g.points() {
		if ctx.Err() != nil {
			return nil, nil, ctx.Err()
		}
		s, err := g.scenario(point)
		if err != nil {
			g.Impossible[point] = err.Error()
		} else {
			first, last = cmp.Or(first, s), s
		}
		if err := json.NewEncoder(hash).Encode(s); err != nil {
			return nil, nil, err
		}
	}
	if first == nil {
		return nil, nil, fmt.Errorf("no point of the grid can run; the first: %s", g.Impossible[0])
	}
	g.Fingerprint = fmt.Sprintf("%x", hash.Sum(nil))
	return first, last, nil
}

// scenario lays a point's values, and then more, over the base.
func (g *grid) scenario(point int, more ...string) (*scenario.Scenario, error) {
	layers := slices.Clone(g.base)
	for i, choice := range g.choices(point) {
		if g.Vary[i].Key == incastKey {
			// As with --incast, the flags then apply to its fabric and its flows.
			layers = slices.Insert(layers, min(1, len(layers)), g.axes[i][choice]...)
		} else {
			layers = append(layers, g.axes[i][choice]...)
		}
	}
	for _, assignment := range append(more, "expect=null") {
		layer, err := scenario.Set(assignment)
		if err != nil {
			return nil, err
		}
		layers = append(layers, layer)
	}
	s, err := scenario.Resolve(layers...)
	if err != nil {
		message := strings.ReplaceAll(err.Error(), "\n", "; ")
		for _, a := range g.Vary {
			message = a.reword(message)
		}
		return nil, errors.New(message)
	}
	return s, nil
}
