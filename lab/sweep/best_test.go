package sweep

import (
	"strings"
	"testing"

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
	const lacking = -1
	r := Result{Seeds: []uint64{1}, Vary: []Axis{{Key: "switch.x"}}}
	for i, name := range []string{"short", "middle", "long", "broken"} {
		r.Points = append(r.Points, Point{Settings: map[string]string{"switch.x": name}, Verdict: result.Healthy, Metrics: map[string]Estimate{queueKey: {N: 1, Mean: float64(i)}}})
	}
	r.Points[3].Verdict = result.Lossy
	level := [4]float64{100, 100, 100, 100}
	for _, c := range []struct {
		whole, entry, remote [4]float64
		want                 []string
	}{
		{[4]float64{98, 100, 100, 200}, [4]float64{91, 100, 100, 200}, level, []string{"queue is switch.x=short"}},
		{[4]float64{93, 98, 100, 100}, level, level, []string{"queue is switch.x=middle", "loses 7.0% of the goodput."}},
		{level, [4]float64{78, 100, 100, 100}, level, []string{"queue is switch.x=middle", "loses 22.0% of the goodput of j."}},
		{level, level, [4]float64{0, 95, 100, 0}, []string{"queue is switch.x=long", "loses 100.0% of the goodput of the remote flows of j."}},
		{level, level, [4]float64{90, 100, 100, lacking}, []string{"queue is switch.x=middle"}},
		{level, level, [4]float64{90, lacking, 100, 100}, []string{"queue is switch.x=short"}}, // as after a run of 0.1.0
		{[4]float64{100, 90, 90, 0}, level, [4]float64{90, 100, 100, 0}, []string{"None is the best"}},
	} {
		runs := map[runID]*record{}
		for i := range r.Points {
			run := &record{Metrics: map[string]float64{goodputKey: c.whole[i]}, Entries: map[string]float64{"j": c.entry[i]}}
			if runs[runID{i, 1}] = run; c.remote[i] != lacking {
				run.Remote = map[string]float64{"j": c.remote[i]}
			}
		}
		for _, want := range c.want {
			if got := r.best(runs); !strings.Contains(got, want) {
				t.Errorf("%v:%s", c, got)
			}
		}
	}
}

// The flows inside a leaf make up most of the sum, and keep it level while the uplinks idle.
func TestAShortQueueMayNotCostTheRemoteFlows(t *testing.T) {
	fabric := must(scenario.Parse("pod", []byte(`{duration: 20ms, link.rate: 100G, nic.dcqcn: {min_rate: 10Mbps, ai: 20Mbps},
 topology.leaf_spine: {leaves: 2, spines: 1, hosts_per_leaf: 2, uplink.rate: 10G}, flows: [{pattern: all-to-all, among: h1..h4, rate: 20G}]}`)))
	axis := must(ParseAxis("switch.ecn={kmin: 2KB, kmax: 3KB, pmax: 100%},{kmin: 20KB, kmax: 100KB, pmax: 20%}"))
	r := must(Run(t.Context(), []*scenario.Layer{fabric}, Options{Vary: []Axis{axis}, Seeds: 1}))
	if !strings.Contains(r.Summary, "queue is switch.ecn={kmin: 20KB") || !strings.Contains(r.Summary, "of the remote flows of flow1") {
		t.Error(r.Summary)
	}
}
