package watch

import (
	"rocelab/dataplane"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/result"
)

// Record is the whole run of a switch or a marker, as --out keeps it.
type Record struct {
	// Verb is switch or mark, and Name that of --name, if it was given.
	Verb string `json:"verb"`
	Name string `json:"name"`
	// Release is the version of the rocelab command that ran.
	Release string `json:"release"`
	// Duration is the emulated time that the run covered.
	Duration result.Nanos `json:"duration_ns"`
	// Snapshot is the final one.
	Snapshot
	// Queues has the settings at the end, for each priority of a port that marks or is lossless.
	Queues []QueueSettings `json:"queues"`

	// Scenario is the settings at the start, as YAML. It and Series are kept beside the JSON.
	Scenario []byte         `json:"-"`
	Series   *result.Series `json:"-"`
}

// QueueSettings is how one priority of one port marks and pauses.
type QueueSettings struct {
	Port     string `json:"port"`
	Priority int    `json:"priority"`
	Lossless bool   `json:"lossless"`
	// Kmin, Kmax and Pmax are nil where it does not mark.
	Kmin *units.Bytes       `json:"kmin_bytes"`
	Kmax *units.Bytes       `json:"kmax_bytes"`
	Pmax *units.Probability `json:"pmax"`
}

// NewRecord joins what Run gave to the settings of each port, in the order of the snapshot's.
func NewRecord(verb string, final *Snapshot, series *result.Series, ports []dataplane.PortConfig) *Record {
	r := &Record{Verb: verb, Duration: final.now(), Snapshot: *final, Queues: []QueueSettings{}, Series: series}
	for i := range ports {
		for prio, curve := range ports[i].ECN.Curves {
			q := QueueSettings{Port: final.Ports[i].Name, Priority: prio, Lossless: ports[i].PFC.Priorities.Has(wire.Priority(prio))}
			if curve.On {
				q.Kmin, q.Kmax, q.Pmax = &curve.Kmin, &curve.Kmax, &curve.Pmax
			}
			if curve.On || q.Lossless {
				r.Queues = append(r.Queues, q)
			}
		}
	}
	return r
}
