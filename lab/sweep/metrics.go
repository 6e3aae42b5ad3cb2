package sweep

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"rocelab/lab"
	"rocelab/lab/scenario"
)

// The metrics that the maps and tables show.
const (
	utilizationKey = "steady.utilization"
	queueKey       = "steady.queue_mean_bytes"
	pausesKey      = "steady.pause_frames"
	nicPausesKey   = "steady.nic_pause_frames"
	goodputKey     = "steady.goodput_bps"
	dropsKey       = "total.drops"
)

// finishKey is a job's time. No run's result has it, and it is no part of a sweep's definition, so that older folders resume.
const finishKey = "job.finish_ns"

// bandwidths are a collective's, and lead the tables.
var bandwidths = []string{"busbw_bps", "ideal_busbw_bps", "algbw_bps"}

var usualMetrics = []string{
	utilizationKey, queueKey, "steady.queue_p99_bytes", goodputKey, "steady.fairness", "steady.ce_packets",
	pausesKey, nicPausesKey, "total.pause_frames", dropsKey, "total.retransmits",
}

// chooseMetrics adds completion times for the first entries that have them, and
// the user's keys, which it tries on runs that stop at once.
func chooseMetrics(asked []string, samples ...*scenario.Scenario) ([]string, error) {
	const mostEntries = 4
	metrics, entries := slices.Clone(usualMetrics), 0
	add := func(key string) {
		if !slices.Contains(metrics, key) {
			metrics = append(metrics, key)
		}
	}
	for _, f := range samples[0].Flows {
		if (f.Size > 0 || f.Pattern == scenario.Poisson || f.Pattern == scenario.Listed) && entries < mostEntries {
			entries++
			for _, key := range []string{"flows", "finished", "fct_p50_ns", "fct_p99_ns", "slowdown_p99"} {
				add("groups." + f.Name + "." + key)
			}
			for i := 0; i < len(bandwidths) && f.Collective != ""; i++ {
				add("groups." + f.Name + "." + bandwidths[i])
			}
		}
	}
	stopped, stop := context.WithCancel(context.Background())
	stop()
	for _, key := range asked {
		var err error
		for _, s := range samples {
			if err = tryMetric(stopped, s, key); err == nil {
				break
			}
		}
		if err != nil {
			return nil, fmt.Errorf("--metric %.100q: %w", key, err)
		}
		add(key)
	}
	return metrics, nil
}

func tryMetric(stopped context.Context, s *scenario.Scenario, key string) error {
	r, err := lab.Run(stopped, s, lab.Options{})
	if err != nil {
		return err
	}
	switch values, err := r.Lookup(key); {
	case err != nil:
		return fmt.Errorf("%w; 'rocelab run --json' shows the keys", err)
	case len(values) != 1:
		return fmt.Errorf("it names %d values; name one, such as a port's, or an entry's under groups", len(values))
	case values[0].Number == nil && values[0].String() != "null":
		return errors.New("it is not a number")
	}
	return nil
}
