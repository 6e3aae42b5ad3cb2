package tune

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"rocelab/lab/scenario"
	"rocelab/lab/sweep"
)

const nvidia = "switch: {ecn: {kmin: 150KB, kmax: 1500KB, pmax: 100%}}"

func TestKeepsNVIDIAsCurveAt400G(t *testing.T) {
	s := must(scenario.Resolve(parse(`{duration: 20ms, topology: {star: 5}, link: {rate: 400Gbps, length: 30m},
 nic: {profile: connectx, mtu: 4096}, flows: [{name: w, from: h1..h4, to: h5}]}`), parse(nvidia)))
	r := must(Run(t.Context(), s, Options{Alone: true}))
	if !r.Met || !r.Kept || !strings.Contains(r.Partial, "{kmin: 150KB, kmax: 1.5MB, pmax: 100%}") {
		t.Errorf("%s\n%s", r.Summary, r.Partial)
	}
}

// twoToOne is healthy, with a queue that other thresholds would shorten much.
func twoToOne(more ...string) *scenario.Scenario {
	return small(append([]string{`{duration: 20ms, nic: {dcqcn: {min_rate: 1Gbps}}, switch: {ecn: {kmin: 150KB, kmax: 190KB, pmax: 20%}, pfc: {pause_at: 400KB}}}`}, more...)...)
}

func TestTheConditionsChangeTheAnswer(t *testing.T) {
	s := twoToOne()
	alone, held := must(Run(t.Context(), s, Options{Runs: 1, Alone: true})), must(Run(t.Context(), s, Options{Runs: 1}))
	if alone.Kept || !alone.Met || !held.Met || held.Harms || held.Partial == alone.Partial {
		t.Fatalf("%s\n%s", alone.Summary, held.Summary)
	}
	var names []string
	for _, m := range held.Margins {
		if names = append(names, m.Condition); !held.Kept && m.Harm != "" {
			t.Errorf("%s: %s", m.Condition, m.Harm)
		}
	}
	for _, kind := range []string{"as given", "fan-in", "burst of", "all-to-all", "CNPs", "NICs pace"} {
		if !strings.Contains(strings.Join(names, ";"), kind) {
			t.Errorf("%q is not among %q", kind, names)
		}
	}
}

func TestAJobIsTunedForItsTime(t *testing.T) {
	s := small(`{duration: null, nic: {dcqcn: {min_rate: 10Mbps}}, switch: {ecn: {kmin: 1KB, kmax: 2KB, pmax: 100%}, pfc: {pause_at: 2MB}}, flows: {bulk: {size: 200KB}}}`)
	r := must(Run(t.Context(), s, Options{Runs: 1, Alone: true}))
	if r.Objective != Finish || !r.Met || r.Kept || *r.After.Finish > *r.Before.Finish*9/10 {
		t.Fatalf("%s: %s", r.Objective, r.Summary)
	}
	if again := must(Run(t.Context(), must(s.With(parse(r.Partial))), Options{Runs: 1, Alone: true})); !again.Kept {
		t.Errorf("its own answer is not kept: %s", again.Summary)
	}
	if short := must(Run(t.Context(), must(s.With(parse("duration: 100us"))), Options{Runs: 1, Alone: true})); short.Met || !strings.Contains(short.Summary, "does not finish") {
		t.Error(short.Summary)
	}
}

func TestKeepingChangesNothing(t *testing.T) {
	for _, curves := range []string{`switch: {ecn: {kmin: 10us, kmax: 1%}}`, `switches: {s1: {ports: {h1: {ecn: {kmin: 7KB}}}}}`, `switch: {ecn: off}`} {
		s := small(`{duration: null, flows: {bulk: {size: 4KB}}}`, curves)
		r := must(Run(t.Context(), s, Options{Runs: 1, Alone: true}))
		if !r.Kept || !reflect.DeepEqual(curvesOf(must(s.With(parse(r.Partial)))), curvesOf(s)) {
			t.Errorf("%s: %s\n%s", curves, r.Summary, r.Partial)
		}
	}
}

func TestRefusesWhereNoSenderRunsDCQCN(t *testing.T) {
	const other = `{duration: 100us, nic: {controller: dctcp}}`
	if _, err := Run(t.Context(), small(other, `hosts: {h3: {nic: {controller: dcqcn}}}`), Options{}); err == nil || !strings.Contains(err.Error(), "dctcp") || !strings.Contains(err.Error(), "rocelab sweep") {
		t.Error(err)
	}
	if _, err := Run(t.Context(), small(other, `hosts: {h1: {nic: {controller: dcqcn}}}`), Options{Runs: 1, Alone: true}); err != nil {
		t.Error(err)
	}
}

func TestAcross(t *testing.T) {
	axes := func(args ...string) (all []sweep.Axis) {
		for _, arg := range args {
			all = append(all, must(sweep.ParseAxis(arg)))
		}
		return all
	}
	conditions := must(across(small(), axes("flows.incast.qps=1,2", "incast=3,4")))
	if last := conditions[3]; len(conditions) != 4 || last.name != "incast=4 flows.incast.qps=2" || len(last.scenario.Flows[0].From) != 4 || last.scenario.Flows[0].QPs != 2 {
		t.Errorf("%+v", last)
	}
	for arg, fault := range map[string]string{
		"seed=1,2": "its own seeds", "switch.ecn.kmin=1KB": "what tune searches", "incast=x": "number of senders", "nic.mtu=7": "--across nic.mtu=7",
		"incast=2" + strings.Repeat(",2", mostConditions): "limit of 64",
	} {
		if _, err := Run(t.Context(), small(), Options{Across: axes(arg)}); err == nil || !strings.Contains(err.Error(), fault) {
			t.Errorf("%s: %v", arg, err)
		}
	}
}

func TestNamesTheAssumedValueThatTheAnswerRestsOn(t *testing.T) {
	// The default alpha puts the pause line at 111 KB, and a quarter of it at 30 KB.
	s := small(`{duration: null, switch: {buffer: 1MB, ecn: {kmin: 60KB, kmax: 100KB}, pfc: {pause_at: null}}}`, `{duration: 12ms, switch: {ecn: {pmax: 100%}}}`)
	search := must(newSearch(s, Options{}))
	all := must(search.assumptions(t.Context(), Settings{}, must(search.prepare(t.Context(), Options{Alone: true})), []uint64{1, 2}))
	effects := map[string]string{}
	for _, a := range all {
		effects[a.Key] = a.Effect
	}
	stated := slices.ContainsFunc(all, func(a Assumption) bool { return a.Key == "switch.buffer" })
	if !strings.Contains(effects["switch.pfc.dynamic_alpha"], "pauses") || effects["link.delay"] != "" || stated {
		t.Errorf("%+v", all)
	}
}

func TestKeepSaysWhy(t *testing.T) {
	const job, quick = "{duration: null, flows: {bulk: {size: 4KB}}}", "switch: {ecn: {kmin: 20KB, kmax: 40KB}}"
	for _, c := range []struct {
		s     *scenario.Scenario
		o     Options
		says  string
		rival bool
	}{
		{small(quick, "flows: {bulk: {from: h1}}"), Options{Alone: true}, "in under 5us leaves too little to gain. They gave no steady pause", false},
		{small(quick, job), Options{Alone: true}, "no others that were tried do better. They gave a time of", true},
		{small("switch: {ecn: {kmin: 8KB, kmax: 12KB, pmax: 100%}}"), Options{Alone: true}, "which is too slight to change a fabric for", true},
		// Endless flows have no time to finish, and so cannot miss that goal.
		{small(quick, job, "duration: 100us"), Options{Across: []sweep.Axis{{Key: "flows.bulk.size", Values: []string{"null"}}}}, "Keep the present settings", true},
	} {
		c.o.Runs = 1
		r := must(Run(t.Context(), c.s, c.o))
		if !r.Kept || !r.Met || r.After != r.Before || (r.BestOther != nil) != c.rival || !strings.Contains(r.Summary, c.says) || strings.Contains(r.Summary, "miss the goal") {
			t.Errorf("want %q, got %s", c.says, r.Summary)
		}
	}
}

func TestKeepNamesTheHarmAndTheGainThatItForgoes(t *testing.T) {
	f := &finalist{margins: []Margin{{After: &Outcome{Met: true}, Loss: -0.2, Margin: 0.2}, {Condition: "all-to-all", Margin: -0.1, Harm: "13.0% less speed"}}}
	if reason := must(new(search).reasonToKeep(t.Context(), f)); !strings.Contains(reason, "harm (all-to-all: 13.0% less speed), though it runs this traffic 20% faster") {
		t.Error(reason)
	}
}

func TestAChipsBufferIsNotAssumed(t *testing.T) {
	r := must(Run(t.Context(), small(`{duration: 100us, switch: {chip: tomahawk5}, flows: {bulk: {size: 4KB}}}`), Options{Runs: 1, Alone: true}))
	if len(r.Assumed) == 0 || slices.ContainsFunc(r.Assumed, func(a Assumption) bool { return a.Key == "switch.buffer" }) {
		t.Errorf("%+v", r.Assumed)
	}
}

func TestDropsOfAnEventAreNotBlamedOnTheBuffer(t *testing.T) {
	r := must(Run(t.Context(), small(`{duration: 100us, events: [{at: 0, drop: {flow: bulk, psn: 1}}]}`), Options{Runs: 1, Alone: true}))
	if r.Met || !strings.Contains(r.Summary, "events=null") {
		t.Error(r.Summary)
	}
}
