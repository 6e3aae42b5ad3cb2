package tune

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rocelab/lab"
	"rocelab/lab/importer"
	"rocelab/lab/lint"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parse(text string) *scenario.Layer { return must(scenario.Parse("test", []byte(text))) }

// small runs on PFC. Slow links make it quick, and a floor near the fair share makes a short run steady.
func small(more ...string) *scenario.Scenario {
	layers := []*scenario.Layer{parse(`{duration: 4ms, topology: {star: 3}, link: {rate: 5Gbps}, nic: {dcqcn: {min_rate: 2400Mbps}},
 switch: {ecn: {kmin: 2MB, kmax: 4MB}, pfc: {pause_at: 200KB}}, flows: [{name: bulk, from: h1..h2, to: h3}]}`)}
	for _, text := range more {
		layers = append(layers, parse(text))
	}
	return must(scenario.Resolve(layers...))
}

// holds runs a partial scenario as a user would, on a seed that tune never saw too.
func holds(t *testing.T, s *scenario.Scenario, partial *scenario.Layer) {
	t.Helper()
	for _, seed := range []string{"seed=1", "seed=1000"} {
		tuned := must(s.With(partial, must(scenario.Set(seed))))
		if r := must(lab.Run(t.Context(), tuned, lab.Options{})); r.Verdict != result.Healthy || r.Steady.Utilization < 0.97 {
			t.Errorf("%s: %s at %v", seed, r.Verdict, r.Steady.Utilization)
		}
		for _, f := range must(lint.Check(tuned)).Findings {
			if f.Severity != result.Note {
				t.Errorf("lint: %s", f.Message)
			}
		}
	}
}

// The first grid alone keeps this quick. TestSoakMendsTheSharedScenarios takes the defaults.
func TestMendsTheSharedScenarios(t *testing.T) {
	mendsTheSharedScenarios(t, Options{Runs: 1, Alone: true})
}

func mendsTheSharedScenarios(t *testing.T, o Options) {
	for name, before := range map[string]result.Verdict{"thresholds-too-high": result.PFCBound, "thresholds-too-low": result.OverThrottled} {
		t.Run(name, func(t *testing.T) {
			path := "../../../shared/scenarios/" + name + ".yaml"
			if _, err := os.Stat(path); err != nil {
				t.Skip("needs ../shared")
			}
			s := must(scenario.Resolve(must(scenario.ReadFile(path))))
			r := must(Run(t.Context(), s, o))
			if !r.Met || r.Before.Verdict != before || r.Before.Met || slices.Min(r.After.Seeds) <= searchSeeds {
				t.Fatalf("%s\nbefore %+v\nafter %+v", r.Summary, r.Before, r.After)
			}
			holds(t, s, parse(r.Partial))
			// No curve that acts carries a burst as fast as PFC alone does, and the answer must say so.
			if want := !o.Alone && before == result.PFCBound; r.Harms != want || strings.Contains(r.Summary, "has a price") != want {
				t.Error(r.Summary)
			}
		})
	}
}

func TestSameAnswerOnAnyCores(t *testing.T) {
	one, four := must(Run(t.Context(), small(), Options{Jobs: 1, NIC: true, Runs: 1})), must(Run(t.Context(), small(), Options{Jobs: 4, NIC: true, Runs: 1}))
	if diff := cmp.Diff(one, four); diff != "" || !one.Met {
		t.Fatalf("%s\n%s", one.Summary, diff)
	}
	want, got := one.After.Settings.DCQCN, must(small().With(parse(one.Partial))).NIC.DCQCN
	if got.AI != want.AI || got.HAI != want.HAI || got.RateTimer != want.RateTimer.Time() || got.G != want.G {
		t.Errorf("the partial scenario sets %+v, not %+v", got, want)
	}
}

func TestOutranksOverrides(t *testing.T) {
	const high = "{kmin: 3MB, kmax: 5MB}"
	for _, override := range []string{
		`switch: {ecn: off}`, `switch: {ecn: {priorities: [1]}}`, `switch: {ecn: {per_priority: {3: ` + high + `}}}`,
		`switches: {s1: {ecn: off}}`, `switches: {s1: {ports: {h1..h3: {ecn: ` + high + `}}}}`, `switches: {s1: {ports: {h3: {ecn: {per_priority: {3: off}}}}}}`,
	} {
		s := small(override)
		r := must(Run(t.Context(), s, Options{Runs: 1, Alone: true}))
		if !r.Met {
			t.Fatalf("%s: %s", override, r.Summary)
		}
		for _, p := range must(s.With(parse(r.Partial))).Nodes[3].Ports {
			if !r.After.Settings.is(p.Switch.ECN.Curves[3]) {
				t.Errorf("%s: %s keeps its curve under\n%s", override, p.Name, r.Partial)
			}
		}
	}
}

func TestSaysWhenNothingMeetsTheGoal(t *testing.T) {
	for change, why := range map[string]string{
		`nic: {dcqcn: off}`:            "pauses a run in the steady window",
		`flows: {bulk: {rate: 1Gbps}}`: "utilization down to 40",
		`flows: {bulk: {ecn: off}}`:    "pauses a run",
	} {
		if r := must(Run(t.Context(), small(change), Options{Runs: 40, Alone: true})); r.Met || r.Partial != "" || !strings.Contains(r.Summary, why) {
			t.Errorf("%s: %s", change, r.Summary)
		}
	}
}

// Importing the lines must give the curve that was run, which must meet the goal.
func TestPastedLinesSetWhatWasRun(t *testing.T) {
	r := must(Run(t.Context(), small(), Options{Paste: importer.Systems(), QueueBuffer: 2_000_000, Alone: true}))
	if len(r.Paste) != 6 {
		t.Fatalf("%d snippets: %s", len(r.Paste), r.Summary)
	}
	for _, snippet := range r.Paste {
		path := t.TempDir() + "/lines"
		if err := os.WriteFile(path, []byte(snippet.Text), 0o644); err != nil || snippet.Outcome == nil || !snippet.Outcome.Met {
			t.Fatalf("%v: %+v", err, snippet)
		}
		if !strings.Contains(strings.Join(snippet.Notes, "\n"), "are for queue 3") {
			t.Errorf("%s has the notes %q", snippet.System, snippet.Notes)
		}
		if snippet.System == "junos" {
			path += ",queue-buffer=2MB"
		}
		layers, _, err := importer.Layers([]string{path})
		if err != nil {
			t.Fatal(err)
		}
		if got := must(scenario.ResolveSettings(layers...)).Switch.ECN.Curves[3]; !snippet.Outcome.Settings.is(got) {
			t.Errorf("%s sets %+v, and %+v was run", snippet.System, got, snippet.Outcome.Settings)
		}
	}
}

// A leader that fails on fresh seeds must not be announced.
func TestConfirmationCanFail(t *testing.T) {
	s := must(newSearch(small(), Options{}))
	must(s.prepare(t.Context(), Options{Alone: true}))
	lucky := sample{verdict: result.Healthy}
	lucky.steady.Utilization = 1
	impostor := &candidate{settings: Settings{Kmin: 2_000_000, Kmax: 3_000_000, Pmax: 0.01}, checked: map[*condition]int{}, unmet: map[*condition]bool{}}
	if err := s.try(t.Context(), s.starts()); err != nil {
		t.Fatal(err)
	}
	s.score(impostor, lucky, lucky, lucky)
	s.ranking = slices.Insert(s.ranking, 0, impostor)
	if got := must(s.confirm(t.Context())); !got.met() || got.settings == impostor.settings || got.seeds[0] <= searchSeeds+freshSeeds {
		t.Errorf("confirmed %+v on %v", got.settings, got.seeds)
	}
}

func TestInterrupted(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	r := must(Run(ctx, small(), Options{Alone: true, OnProgress: func(p Progress) {
		if p.Stage == "confirming" {
			stop()
		}
	}}))
	if !r.Interrupted || r.Met || r.Partial != "" || r.After == nil {
		t.Errorf("%+v", r)
	}
}

func TestOtherTrafficDoesNotMeetTheGoalForRoCE(t *testing.T) {
	s := small(`{duration: 12ms, topology: {star: 4}, nic: {dcqcn: {min_rate: 900Mbps}}, switch: {ets: {0: 50%, 3: 50%, 6: strict}, ecn: {kmin: 0, kmax: 0, pmax: 100%}},
 flows: [{from: h1..h2, to: h3}, {from: h4, to: h3, op: udp}]}`)
	r := must(Run(t.Context(), s, Options{Runs: 40, Alone: true}))
	if r.Before.Met || r.Before.Utilization > 0.9 || !slices.Contains(r.Before.Doubts, "hidden-throttling") {
		t.Errorf("before: %+v", r.Before)
	}
	// Half of the link, less headers and the 3% that the goal allows.
	if !r.Met || r.After.Goodput < 2.23e9 || r.After.QueueMean > 200e3 {
		t.Errorf("%s\nafter: %+v", r.Summary, r.After)
	}
}

func TestTunesThePriorityThatTheSwitchUses(t *testing.T) {
	s := small(`{duration: 200us, nic: {dscp: {26: 3}}, switch: {dscp: {26: 4}}}`)
	if at := must(findPlace(must(lab.Run(t.Context(), s, lab.Options{})))); at.priority != 4 {
		t.Errorf("priority %d", at.priority)
	}
}

func TestAMissQuotesItsCause(t *testing.T) {
	r := must(Run(t.Context(), small(`{duration: 2ms, nic: {faults: [ignore-cnp]}}`), Options{Runs: 1, Alone: true}))
	if r.Met || !strings.Contains(r.Summary, "ignore-cnp is planted") {
		t.Error(r.Summary)
	}
}
