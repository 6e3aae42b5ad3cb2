package tune

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/internal/judge/job"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// finalist is a leader as it fared on seeds that took no part in choosing it.
type finalist struct {
	settings Settings
	seeds    []uint64
	margins  []Margin
}

func (f *finalist) met() bool { return f.margins[0].After.Met }

func (f *finalist) harmless() bool { return narrowest(f.margins).Harm == "" }

// confirm runs the leader on fresh seeds. If it fails there, they join the
// search wherever it failed, and the next leader gets new ones.
func (s *search) confirm(ctx context.Context) (*finalist, error) {
	for attempt := uint64(0); ; attempt++ {
		c := s.ranking[0]
		f := &finalist{settings: c.settings, seeds: seedsFrom(s.given.scenario.Seed+searchSeeds+attempt*freshSeeds, freshSeeds)}
		if c.miss > 0 {
			f.seeds = s.given.seeds
		}
		var err error
		if f.margins, err = s.margins(ctx, f.settings, f.seeds); err != nil {
			return nil, err
		}
		if c.miss > 0 || f.met() && (f.harmless() || c.harm > 0 || c.idle) || attempt == confirmations-1 {
			return f, nil
		}
		for i, under := range append([]*condition{s.given}, s.conditions...) {
			if f.margins[i].Harm != "" || i == 0 && !f.met() {
				under.seeds, c.harm = append(under.seeds, f.seeds...), max(c.harm, f.margins[i].harm(0))
			}
		}
		if err := s.settle(ctx); err != nil {
			return nil, err
		}
		if err := s.improve(ctx); err != nil {
			return nil, err
		}
	}
}

// reasonToKeep is empty where a finalist should replace present settings that meet the goal.
func (s *search) reasonToKeep(ctx context.Context, f *finalist) (string, error) {
	if !f.met() {
		return "no other settings that were tried met the goal", nil
	}
	if m := narrowest(f.margins); m.Harm != "" {
		reason := fmt.Sprintf("the best of the others would do harm (%s: %s)", m.Condition, m.Harm)
		if given := f.margins[0]; -given.Loss-given.Noise > job.Tolerated {
			reason += fmt.Sprintf(", though it runs this traffic %.0f%% faster; if that harm cannot arise in your fabric, state what can with --across", -100*given.Loss)
		}
		return reason, nil
	}
	for i, c := range s.conditions {
		if m := f.margins[1+i]; c.own && m.After.Met && !m.Before.Met {
			return "", nil
		}
	}
	// A gain that is large but unclear gets more seeds, once.
	for seeds := f.seeds; ; seeds = seedsFrom(seeds[0], 3*freshSeeds) {
		samples, err := s.measure(ctx, append(s.given.trials(Settings{}, seeds), s.given.trials(f.settings, seeds)...))
		if err != nil {
			return "", err
		}
		before, after := samples[:len(seeds)], samples[len(seeds):]
		cost := stat.Mean(column(before, s.aim.cost), nil)
		gain, noise := s.aim.gain(before, after)
		saving := fmt.Sprintf("the best of the others saves %.1f%% of the time", 100*gain/cost)
		if s.aim.goal == Queue {
			saving = "the best of the others shortens the queue by " + advice.Depth(units.Bytes(max(gain, 0)), s.aim.rate)
		}
		switch {
		case gain <= 0 || !s.aim.summarize(f.settings, seeds, after).Met:
			return "no others that were tried do better", nil
		case gain < s.aim.slight(cost):
			return saving + ", which is too slight to change a fabric for", nil
		case gain > noise:
			return "", nil
		case len(seeds) > freshSeeds:
			return fmt.Sprintf("%s, which is within the noise of %d seeds", saving, len(seeds)), nil
		}
	}
}

// decide fills in the answer, and returns the settings to lay over the scenario: none where it keeps its own.
func (s *search) decide(ctx context.Context, r *Result, f *finalist, at place) (v Settings, err error) {
	samples, err := s.measure(ctx, append(s.given.trials(Settings{}, f.seeds), s.given.trials(f.settings, f.seeds)...))
	if err != nil {
		return v, err
	}
	before, after := *s.aim.summarize(Settings{}, f.seeds, samples[:len(f.seeds)]), *s.aim.summarize(f.settings, f.seeds, samples[len(f.seeds):])
	before.Settings = at.settings
	r.Before, r.After, r.Margins = &before, &after, f.margins
	reason := ""
	if before.Met {
		if reason, err = s.reasonToKeep(ctx, f); err != nil {
			return v, err
		}
	}
	switch {
	case reason != "":
		r.Met, r.Kept, r.After = true, true, r.Before
		if f.settings != v {
			r.BestOther = &after
		} else {
			reason = fmt.Sprintf("a queue that the port sends in under %v leaves too little to gain", slightDelay)
		}
		r.Partial = s.reach.unchanged(s.given.scenario, at.settings)
		r.Summary = fmt.Sprintf("Keep the present settings: %s. They gave %s.", reason, s.gave(&before))
		return v, nil
	case !f.met():
		r.Summary = s.missed(r)
	case f.harmless():
		r.Met, r.Summary = true, fmt.Sprintf("These settings gave %s.", s.gave(&after))
		if len(s.conditions) > 0 {
			r.Summary += fmt.Sprintf(" Under %s they keep within %.3g%% of the present ones' speed, or better it.", advice.Some(len(s.conditions), "other condition"), 100*s.aim.tolerance())
		}
	case s.mends(f):
		m := slices.MaxFunc(f.margins, func(a, b Margin) int { return cmp.Compare(a.Loss, b.Loss) })
		price := fmt.Sprintf("%.1f%% less goodput", 100*m.Loss)
		if m.Entry != "" {
			price = fmt.Sprintf("%s in place of %s", m.After.Finish.Time().Approx(), m.Before.Finish.Time().Approx())
		}
		r.Met, r.Harms, r.Summary = true, true, fmt.Sprintf("These settings gave %s, where the present ones are %s. That has a price (%s: %s), as has every mend that was tried.",
			s.gave(&after), before.Verdict, m.Condition, price)
	default:
		m := narrowest(f.margins)
		r.Summary = fmt.Sprintf("No change is advised. With the present settings the scenario %s, but all that were tried and meet the goal do harm elsewhere (%s: %s, for the mildest). "+
			"If that cannot arise in your fabric, state what can with --across.", before.fault(s.aim.goal), m.Condition, m.Harm)
	}
	if r.Met {
		r.Partial = s.reach.partial(f.settings)
	}
	return f.settings, nil
}

// mends reports whether a finalist is worth the speed that it costs. Where marking never acts, PFC alone
// carries a burst at line rate, and every curve that does act is slower. Nothing less is mended at a price.
func (s *search) mends(f *finalist) bool {
	return s.broken && !f.margins[0].Before.Met && !narrowest(f.margins).HarmBeyondSpeed
}

func (s *search) gave(o *Outcome) string {
	if s.aim.goal == Finish {
		return fmt.Sprintf("a time of %s, as the mean of %d fresh seeds", o.Finish.Time().Approx(), len(o.Seeds))
	}
	return fmt.Sprintf("%v on each of %d fresh seeds, with a mean queue of %s", s.aim, len(o.Seeds), o.QueueMean.Approx())
}

func (s *search) missed(r *Result) string {
	next := "Check that the flows can fill the link and that the warm-up outlasts their recovery, or lower --utilization"
	if v := r.After.Verdict; v == result.Deadlocked || v == result.Lossy || v == result.PFCBound {
		next = "Look at the buffer, the pause line and the warm-up, which 'rocelab run' diagnoses"
	}
	if s.aim.goal == Finish && r.After.Verdict != result.Deadlocked {
		next = "Check that the duration leaves the job time to finish"
	}
	loses := func(e scenario.Event) bool { return e.Loss != nil || e.Drop != nil || e.LinkDown != nil }
	if s.aim.goal == Queue && r.After.Verdict == result.Lossy && slices.ContainsFunc(s.given.scenario.Events, loses) {
		next = "No thresholds prevent the drops that events cause, so tune with --set events=null"
	} else if s.nic == (DCQCN{}) && s.given.scenario.NIC.DCQCN != nil {
		next += "; --nic searches DCQCN's settings too"
	}
	return fmt.Sprintf("None of the %d settings tried met the goal of %v. The closest %s. One of its runs says: \"%s\" %s.", len(s.ranking), s.aim, r.After.fault(s.aim.goal), r.After.Summary, next)
}

// untimed is a further sentence where a job finishes no round with the answer's settings, so that only its goodput was weighed.
func (s *search) untimed(ctx context.Context, v Settings, seeds []uint64) (string, error) {
	for _, c := range append([]*condition{s.given}, s.conditions...) {
		samples, err := s.measure(ctx, c.trials(v, seeds))
		if err != nil {
			return "", err
		} else if entries := advice.Gather(samples, func(s sample) []string { return s.unfinished }); len(entries) > 0 {
			return fmt.Sprintf(" No round of %s finishes (%s), so its time was not judged; give a longer duration.", advice.List(entries), c.name), nil
		}
	}
	return "", nil
}

// caveats are the further sentences of an answer.
func (s *search) caveats(r *Result) (text string) {
	var missed, rests []string
	for i, c := range s.conditions {
		if m := r.Margins[1+i]; r.Met && !c.sudden && (r.Kept && !m.Before.Met || !r.Kept && !m.After.Met) {
			missed = append(missed, c.name)
		}
	}
	if missed != nil {
		text += " They miss the goal under: " + strings.Join(missed, "; ") + "."
	}
	for _, a := range slices.DeleteFunc(slices.Clone(r.Assumed), func(a Assumption) bool { return a.Effect == "" }) {
		rests = append(rests, a.Key)
	}
	if rests != nil {
		text += " The answer rests on the assumed " + advice.Join(rests) + "; state yours."
	}
	return text + r.After.caveat()
}
