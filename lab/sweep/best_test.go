package sweep

import (
	"strings"
	"testing"

	"rocelab/dataplane/units"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

func TestAJobIsJudgedByItsTime(t *testing.T) {
	// The first value has the shortest queue, and throttles the job. The others never mark.
	axis := must(ParseAxis("switch.ecn={kmin: 1KB, kmax: 2KB, pmax: 100%},{kmin: 5MB, kmax: 6MB},off"))
	r := must(Run(t.Context(), base("duration=null", "flows.bulk.size=2MB"), Options{Vary: []Axis{axis}}))
	if !strings.Contains(r.Summary, "quickest at switch.ecn={kmin: 5MB") || !strings.Contains(r.Summary, "over 1 other point") {
		t.Error(r.Summary)
	}
}

func TestAJobThatNeverFinishesHasNoBestPoint(t *testing.T) {
	r := must(Run(t.Context(), base("flows.bulk.size=1GB"), Options{Vary: []Axis{must(ParseAxis("switch.ecn.pmax=1%,5%"))}}))
	if !strings.Contains(r.Summary, "No run finished the job") || strings.Contains(r.Summary, "shortest queue") {
		t.Error(r.Summary)
	}
}

func TestAShortQueueMayNotCostGoodput(t *testing.T) {
	point := func(value string, queue, goodput float64) Point {
		return Point{Settings: map[string]string{"switch.x": value}, Verdict: result.Healthy, Metrics: map[string]Estimate{queueKey: {N: 1, Mean: queue}, goodputKey: {N: 1, Mean: goodput}}}
	}
	r := Result{Seeds: []uint64{1}, Vary: []Axis{{Key: "switch.x"}}, Points: []Point{point("long", 90, 100), point("idle", 1, 93), point("short", 10, 98)}}
	if got := r.best(nil); !strings.Contains(got, "switch.x=short") || !strings.Contains(got, "lose more than 3%") {
		t.Error(got)
	}
	for want, remote := range map[string][3]units.Rate{
		"switch.x=long":    {100, 100, 90},
		"switch.x=short":   {100, 100, 0}, // a run of 0.1.0
		"None is the best": {90, 100, 90},
	} {
		runs := map[runID]*record{}
		for point, rate := range remote {
			runs[runID{point, 1}] = &record{Remote: rate}
		}
		if got := r.best(runs); !strings.Contains(got, want) {
			t.Errorf("with remote flows at %v:%s", remote, got)
		}
	}
}

// The flows inside a leaf make up most of the sum, and keep it level while the uplinks idle.
func TestAShortQueueMayNotCostTheRemoteFlows(t *testing.T) {
	fabric := must(scenario.Parse("pod", []byte(`{duration: 20ms, link.rate: 100G, nic.dcqcn: {min_rate: 10Mbps, ai: 20Mbps},
 topology.leaf_spine: {leaves: 2, spines: 1, hosts_per_leaf: 2, uplink.rate: 10G}, flows: [{pattern: all-to-all, among: h1..h4, rate: 20G}]}`)))
	axis := must(ParseAxis("switch.ecn={kmin: 2KB, kmax: 3KB, pmax: 100%},{kmin: 20KB, kmax: 100KB, pmax: 20%}"))
	r := must(Run(t.Context(), []*scenario.Layer{fabric}, Options{Vary: []Axis{axis}, Seeds: 1}))
	if bySum := r.best(nil); !strings.Contains(bySum, "{kmin: 2KB") || !strings.Contains(r.Summary, "{kmin: 20KB") {
		t.Errorf("by the sum alone:%s\nby all: %s", bySum, r.Summary)
	}
}
