package sweep

import (
	"strings"
	"testing"

	"rocelab/lab/result"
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
	if got := r.best(false); !strings.Contains(got, "switch.x=short") || !strings.Contains(got, "lose more than 3%") {
		t.Error(got)
	}
}
