package compare

import (
	"math/rand/v2"
	"testing"

	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/result"
)

var (
	verdictGauge = gauge{key: verdictKey}
	goodputGauge = gauge{key: "goodput_bps", role: throughput, moreIsBetter: true}
	queueGauge   = gauge{key: "queue_mean_bytes", role: lesser, share: tenth}
	victimGauge  = gauge{key: "victim", role: entry, moreIsBetter: true, share: tenth}
)

// decide adds seeds as Run does. Each draw is a verdict's severity, goodput, queue and a victim's goodput.
func decide(old, new func() [4]float64) (o Outcome, seeds int) {
	looks, _ := Budget{}.looks()
	var sides [2][]run
	for _, seeds = range looks {
		for i, draw := range []func() [4]float64{old, new} {
			for len(sides[i]) < seeds {
				x := draw()
				sides[i] = append(sides[i], run{readings: []reading{{verdictGauge, x[0]}, {goodputGauge, x[1]}, {queueGauge, x[2]}, {victimGauge, x[3]}}})
			}
		}
		var settled bool
		if o, settled = conclude(judge(pairs(sides[0], sides[1], len(looks)), len(looks), 0)); settled {
			break
		}
	}
	return o, seeds
}

func always(x [4]float64) func() [4]float64 { return func() [4]float64 { return x } }

func TestOutcomes(t *testing.T) {
	paused, throttled := float64(advice.StepsDown(result.PFCBound)), float64(advice.StepsDown(result.OverThrottled))
	for name, c := range map[string]struct {
		old, new [4]float64
		want     Outcome
	}{
		"nothing moves":                    {[4]float64{0, 100, 50, 10}, [4]float64{0, 100, 50, 10}, Same},
		"too little to matter":             {[4]float64{0, 100, 50, 10}, [4]float64{0, 99.5, 47, 10}, Same},
		"a shorter queue":                  {[4]float64{0, 100, 50, 10}, [4]float64{0, 100, 20, 10}, Better},
		"a longer queue":                   {[4]float64{0, 100, 50, 10}, [4]float64{0, 100, 90, 10}, Worse},
		"no queue and less throughput":     {[4]float64{0, 100, 50, 10}, [4]float64{0, 98, 0, 10}, Worse},
		"a worse verdict and all else won": {[4]float64{0, 100, 50, 10}, [4]float64{paused, 120, 1, 20}, Worse},
		"pauses mended for 2%":             {[4]float64{paused, 100, 50, 10}, [4]float64{0, 98, 5, 10}, Better},
		"pauses traded for an idle link":   {[4]float64{paused, 100, 50, 10}, [4]float64{throttled, 80, 5, 10}, Worse},
		"more throughput and more queue":   {[4]float64{0, 100, 50, 10}, [4]float64{0, 105, 90, 10}, Mixed},
		"a shorter queue and a victim":     {[4]float64{0, 100, 50, 10}, [4]float64{0, 100, 20, 2}, Mixed},
	} {
		if got, seeds := decide(always(c.old), always(c.new)); got != c.want || seeds != firstSeeds {
			t.Errorf("%s: %s after %d seeds, want %s at the first look", name, got, seeds, c.want)
		}
	}
}

// The noise here is far above the margins, and the sides share none of it: the worst case for a false call.
func TestNoiseAloneIsRarelyCalledAChange(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	const trials = 1000
	for _, noise := range []float64{0.01, 0.3} {
		draw := func() [4]float64 {
			return [4]float64{float64(random.IntN(2)), 100 * (1 + noise*random.NormFloat64()), 50 * random.ExpFloat64(), 10 * (1 + noise*random.NormFloat64())}
		}
		called := 0
		for range trials {
			if o, _ := decide(draw, draw); o != Same && o != Unclear {
				called++
			}
		}
		if t.Logf("noise %v: %d of %d", noise, called, trials); called > trials/20 {
			t.Errorf("with noise of %v, %d of %d trials found a change where there is none", noise, called, trials)
		}
	}
}

func TestALossHiddenInNoiseNeverPasses(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	side := func(goodput, queue float64) func() [4]float64 {
		return func() [4]float64 { return [4]float64{0, goodput + 3*random.NormFloat64(), queue, 10} }
	}
	found := map[Outcome]int{}
	for range 500 {
		o, _ := decide(side(100, 50), side(97, 5))
		found[o]++
	}
	if found[Worse]+found[Unclear] < 499 || found[Worse] < 250 {
		t.Errorf("3%% less throughput under 3%% of noise gave %v", found)
	}
}

func TestAFaultOnOneSeedOfManyIsNoPass(t *testing.T) {
	seed := 0
	rarely := func() [4]float64 {
		if seed++; seed == 2 {
			return [4]float64{float64(advice.StepsDown(result.Lossy)), 100, 5, 10}
		}
		return [4]float64{0, 100, 5, 10}
	}
	if o, seeds := decide(always([4]float64{0, 100, 50, 10}), rarely); o != Unclear || seeds != usualSeeds {
		t.Errorf("%s after %d seeds", o, seeds)
	}
}
