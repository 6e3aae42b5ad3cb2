// Package lint judges a scenario's settings without running it, and shows the
// arithmetic. docs/lint.md describes the rules and the report.
package lint

import (
	"slices"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/internal/judge/rules"
	"rocelab/lab/internal/judge/survey"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

const schema = 1

// Report is what lint has to say. Ports with the same figures share a row.
type Report struct {
	Schema int    `json:"schema"`
	Name   string `json:"name"`
	// DefaultFabric is set where the files gave none, and a star stood in.
	DefaultFabric bool `json:"default_fabric"`
	// AnyToAny is set where there are no flows, so that any host may send to any other.
	AnyToAny bool             `json:"any_to_any"`
	Findings []result.Finding `json:"findings"`
	Queues   []Queue          `json:"queues"`
	Headroom []Headroom       `json:"headroom"`
	Settings []Setting        `json:"settings"`
}

// Queue is the egress queues that carry RoCE under one set of thresholds.
type Queue struct {
	Ports    []string   `json:"ports"`
	Priority int        `json:"priority"`
	Rate     units.Rate `json:"rate_bps"`
	// Kmin, Kmax and Pmax are nil where it does not mark.
	Kmin *Threshold         `json:"kmin"`
	Kmax *Threshold         `json:"kmax"`
	Pmax *units.Probability `json:"pmax"`
	// Pause is the lowest line among the ports that feed it, when one does so alone; nil without PFC.
	Pause *Threshold `json:"pause"`
	// Loop is the longest time from a mark until slower data arrives, with empty
	// queues. Reaction is the longest from a pause until the data stops; nil without PFC.
	Loop     result.Nanos  `json:"loop_ns"`
	Reaction *result.Nanos `json:"pfc_reaction_ns"`
	// FanIn is the most ports that feed one of them.
	FanIn int `json:"fan_in"`
	// MostFlows is how many endless flows pmax holds by the fluid model, or nil where that does not apply.
	MostFlows *int `json:"most_flows"`
}

// Threshold is a depth, and the time that its port takes to drain it.
type Threshold struct {
	Bytes units.Bytes  `json:"depth_bytes"`
	Drain result.Nanos `json:"drain_ns"`
	// FanIn is how many ports must feed the queue for it to get so deep before
	// they are paused. It is nil without PFC, and where no number is enough.
	FanIn *int `json:"fan_in_to_reach,omitempty"`
}

// Headroom is the lossless ingress ports with one kind of link.
type Headroom struct {
	Ports []string    `json:"ports"`
	Rate  units.Rate  `json:"rate_bps"`
	Cable float64     `json:"cable_m"`
	Bytes units.Bytes `json:"headroom_bytes"`
	// Computed is set where Bytes is our figure and not the user's.
	Computed bool `json:"computed"`
	// Modelled takes the peer's pfc.response, and Standard the longest that a real port may take.
	Modelled Margin `json:"modelled"`
	Standard Margin `json:"standard"`
}

// Margin is how far some headroom goes with a peer that takes Response to obey a pause.
type Margin struct {
	Response result.Nanos `json:"response_ns"`
	Need     units.Bytes  `json:"need_bytes"`
	// LongestCable is nil where the headroom is short even with no cable.
	LongestCable *float64 `json:"longest_cable_m"`
}

// Setting is a value that the rules rest on, and where it came from.
type Setting struct {
	Key   string `json:"key"`
	Value string `json:"value"`
	// Place is the file and line, or the flag. It is empty where Assumed is set.
	Assumed bool     `json:"assumed"`
	Place   string   `json:"place"`
	Where   []string `json:"where"`
}

// Passed reports whether no finding is an error.
func (r *Report) Passed() bool {
	return !slices.ContainsFunc(r.Findings, func(f result.Finding) bool { return f.Severity == result.Error })
}

// Check judges a scenario. It fails only where a flow cannot be carried.
func Check(s *scenario.Scenario) (*Report, error) {
	if err := s.Verify(); err != nil {
		return nil, err
	}
	p, err := plan.New(s)
	if err != nil {
		return nil, err
	}
	v := survey.Trace(p).Under(s.Nodes)
	findings := append(append([]result.Finding{}, rules.Check(v)...), rules.Assumed(v)...)
	advice.InVendorsWords(s, findings)
	return &Report{
		Schema: schema, Name: s.Name, AnyToAny: v.Open, Findings: findings,
		Queues: queues(v), Headroom: headroom(v), Settings: settings(v),
	}, nil
}

// CheckLayers judges whole or partial scenarios, each laid over those before
// it. Where none gives a fabric, they are judged on a star of five hosts.
func CheckLayers(layers ...*scenario.Layer) (*Report, error) {
	bare := !slices.ContainsFunc(layers, (*scenario.Layer).HasFabric)
	if bare {
		star, err := scenario.Set("topology.star.hosts=5")
		if err != nil {
			return nil, err
		}
		layers = append(slices.Clone(layers), star)
	}
	s, err := scenario.ResolveOpen(layers...)
	if err != nil {
		return nil, err
	}
	r, err := Check(s)
	if err == nil {
		r.DefaultFabric = bare
	}
	return r, err
}
