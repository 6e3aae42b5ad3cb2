package advicetest

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"rocelab/lab/internal/judge/catalog"
	. "rocelab/lab/internal/test/findingtest"
	"rocelab/lab/lint"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

var (
	first     = flag.Uint64("first", 1, "the seed of the first random scenario")
	scenarios = flag.Uint64("scenarios", 120, "how many random scenarios to try")
)

// mostFrames bounds a run that a fix makes longer. Beyond it, the longer window is read off the scenario.
const mostFrames = 300_000

func TestAdviceOnBuiltins(t *testing.T) {
	for _, example := range scenario.Builtins() {
		if example.Name != "soft-roce" { // a bench for real hosts
			t.Run(example.Name, func(t *testing.T) { try(t, Scenario(t, example.Name)) })
		}
	}
}

func TestAdviceOnRandomScenarios(t *testing.T) {
	tried := map[string]int{}
	for seed := *first; seed < *first+*scenarios; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			sets := random(seed)
			s, err := resolve(nil, sets)
			if err != nil {
				return // its twists contradict one another
			}
			for _, code := range try(t, s) {
				tried[code]++
			}
			if t.Failed() {
				t.Logf(`--set "%s"`, strings.Join(sets, `" --set "`))
			}
		})
	}
	t.Logf("fixes tried: %v", tried)
	if *scenarios >= 100 && len(tried) < 20 {
		t.Errorf("the scenarios brought only %d kinds of fix", len(tried))
	}
}

func resolve(base *scenario.Scenario, sets []string) (*scenario.Scenario, error) {
	var layers []*scenario.Layer
	for _, set := range sets {
		layer, err := scenario.Set(set)
		if err != nil {
			return nil, err
		}
		layers = append(layers, layer)
	}
	if base == nil {
		return scenario.ResolveOpen(layers...)
	}
	return base.With(layers...)
}

// split has a real shell read the flags of a fix.
func split(t *testing.T, fix string) (sets []string) {
	t.Helper()
	at := strings.Index(fix, "--set ")
	if at < 0 {
		return nil
	}
	out, err := exec.Command("sh", "-c", `printf '%s\0' `+fix[at:]).Output()
	if err != nil {
		t.Fatalf("a shell refuses %q: %v", fix, err)
	}
	for pair := range slices.Chunk(strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00"), 2) {
		if len(pair) != 2 || pair[0] != "--set" {
			t.Fatalf("a shell makes %q of %q", pair, fix)
		}
		sets = append(sets, pair[1])
	}
	return sets
}

// try pastes each fix of a scenario's run, which shows lint's too, and returns their codes.
func try(t *testing.T, s *scenario.Scenario) (codes []string) {
	before := Run(t, s)
	checkFirstSentence(t, before)
	checkLintForesees(t, before)
	runs, moves := map[string]*result.Result{}, map[string]move{}
	var together []string
	for _, f := range before.Findings {
		sets := split(t, f.Fix)
		if sets == nil {
			continue
		}
		fixed, err := resolve(s, sets)
		if err != nil {
			t.Errorf("%s: %q is refused: %v", f.Code, f.Fix, err)
			continue
		}
		codes, together = append(codes, f.Code), append(together, sets...)
		if bytes.Equal(text(t, s), text(t, fixed)) {
			t.Errorf("%s: %q changes nothing", f.Code, f.Fix)
			continue
		}
		old := settings(s)
		for key, value := range settings(fixed) {
			if was, ok := old[key]; ok && was != value {
				m := move{f.Code, cmp.Compare(value, was)}
				if other, ok := moves[key]; ok && other.way != m.way {
					t.Errorf("%s and %s advise opposite changes to %s", other.code, f.Code, key)
				}
				moves[key] = m
			}
		}

		var was, is float64
		switch about := catalog.Of(f.Code).About; {
		case about == catalog.Nothing:
			t.Errorf("%s has the fix %q, but is about nothing", f.Code, f.Fix)
			continue
		case about == catalog.Settings:
			was, is = faulty(t, s, f), faulty(t, fixed, f)
		case about == catalog.Window && float64(before.Emulator.Frames)*float64(fixed.Duration) > mostFrames*float64(before.Duration.Time()):
			was, is = badness(before, f), shortness(fixed.Duration, fixed.Warmup)
		default:
			key := strings.Join(sets, " ")
			if runs[key] == nil {
				runs[key] = Run(t, fixed)
			}
			was, is = badness(before, f), badness(runs[key], f)
		}
		if is >= was {
			t.Errorf("%s: %.4g became %.4g after %q\n%s\n%s", f.Code, was, is, f.Fix, f.Message, before.Summary)
		}
	}
	if _, err := resolve(s, together); err != nil {
		t.Errorf("together: the fixes are refused: %v", err)
	}
	return codes
}

// move is the way in which a finding's fix changes a figure.
type move struct {
	code string
	way  int
}

func text(t *testing.T, s *scenario.Scenario) []byte {
	text, err := s.YAML()
	if err != nil {
		t.Fatal(err)
	}
	text, _, _ = bytes.Cut(text, []byte("\nassumed:"))
	return text
}

// faulty counts a finding's places at which lint finds the same.
func faulty(t *testing.T, s *scenario.Scenario, f result.Finding) float64 {
	report, err := lint.Check(s)
	if err != nil {
		t.Fatal(err)
	}
	return named(report.Findings, f)
}

func checkFirstSentence(t *testing.T, r *result.Result) {
	sentence, _, _ := strings.Cut(r.Summary, ". ")
	for _, f := range r.Findings {
		if (f.Severity == result.Error || slices.Contains([]string{"starved-flows", "long-queue", "low-throughput"}, f.Code)) && !slices.Contains(r.Doubts, f.Code) {
			t.Errorf("%s is not among the doubts %v", f.Code, r.Doubts)
		}
	}
	for _, code := range r.Doubts {
		if !strings.Contains(sentence, code) || Find(r.Findings, code) == nil {
			t.Errorf("the doubt %s lacks a finding, or is not in %q", code, sentence)
		}
	}
}

// checkLintForesees wants lint to have told of any loss in a lossless priority.
func checkLintForesees(t *testing.T, r *result.Result) {
	if lost := Find(r.Findings, "drop-headroom"); lost != nil && !slices.ContainsFunc(Codes(r.Findings), func(code string) bool {
		return slices.Contains([]string{"headroom-short", "pfc-mismatch", "nic-fault", "watchdog"}, code)
	}) {
		t.Errorf("lint is clean, but %s", lost.Message)
	}
}
