package switchcheck

import (
	"slices"
	"testing"

	"rocelab/lab/internal/judge/checks"
	"rocelab/lab/scenario"
)

// The lines are worked out by hand from SONiC's files, for 100G over 5 m.
func TestEachChipsLinesAreRecovered(t *testing.T) {
	lines := map[string]struct{ pause, headroom, alpha, cell, kmin float64 }{
		"tomahawk3": {38462204/2/5 + 2540, 68580, 0.25, 254, 150114},
		"tomahawk4": {61796168/2/2 + 9144, 129032, 1, 254, 150114},
		"tomahawk5": {144527016/2/2 + 8636, 300990, 1, 254, 150114},
		"trident3":  {30508800/2 + 4608, 160000, 1, 256, 150016},
		"spectrum2": {24219648/2 + 19456, 40960, 1, 144, 156672},
		"spectrum3": {45531136/2 + 38912, 37888, 1, 144, 156672},
		"spectrum4": {52161690/2 + 19456, 113664, 1, 192, 159744},
	}
	for _, chip := range scenario.Chips() {
		t.Run(chip.Name, func(t *testing.T) {
			t.Parallel()
			s := settingsOf("{link: {length: 5m}, nic: {mtu: 4096}, switch: {chip: " + chip.Name + ", ecn: {kmin: 150000, kmax: 600KB, pmax: 100%}}}")
			r, want := trial{actual: s, options: Options{Skip: []string{"watchdog"}}}.run(), lines[chip.Name]
			for _, id := range []string{"pfc.pause-at", "pfc.resume-at", "pfc.headroom", "pfc.alpha", "buffer.cell", "ecn.kmin", "ecn.kmax"} {
				if r.check(id).Status != checks.Pass {
					t.Errorf("%v", r.check(id))
				}
			}
			wantNear(t, r, 0.002, map[string]float64{pauseAt.key: want.pause, alpha.key: want.alpha, cell.key: want.cell})
			for q, truth := range map[*quantity]float64{&headroom: want.headroom, &kmin: want.kmin} {
				if share, covered := errorOf(r, *q, truth); !covered {
					t.Errorf("%s is %.1f%% from %g:\n%v", q.name, 100*share, truth, &r.Measured)
				}
			}
		})
	}
}

func TestAWatchdogThatPollsIsLateByRight(t *testing.T) {
	const dog = "switch.pfc.watchdog: {detect: 20ms, restore: 30ms, poll: 20ms}"
	if r := own(small, dog); slices.ContainsFunc([]string{"watchdog.detect", "watchdog.restore"}, func(id string) bool { return r.check(id).Status != checks.Pass }) {
		t.Errorf("%v%s", &r.Measured, r.unpassed())
	}
	slower := settingsOf(small, dog, "switch.pfc.watchdog.detect: 60ms")
	wantFailures(t, trial{actual: slower, told: settingsOf(small, dog)}.run(), "watchdog.detect")
}

func TestANamedChipIsHeldAgainstARealSwitch(t *testing.T) {
	imported := must(scenario.ParseImported("eos", "leaf.cfg", "switch.chip: trident3\n", []scenario.Origin{{Stated: true, Place: "leaf.cfg:1"}}))
	for s, want := range map[*scenario.Scenario]bool{
		settingsOf("switch.chip: trident3"): true, settingsOf("seed: 2"): false, must(scenario.ResolveSettings(imported)): false,
	} {
		if w := (&stated{settings: s}); w.says("switch.buffer") != want || w.says("switch.pfc.dynamic_alpha") != want || w.says("switch.pfc.headroom") || w.says("switch.ecn.kmin") {
			t.Errorf("chip %q from %q: want its buffer and alpha stated: %v", s.Switch.Chip, s.System(anyPort, "switch.chip"), want)
		}
	}
}

func TestAFixedLineAtTheEndOfThePoolHasNoAlpha(t *testing.T) {
	for _, pool := range []string{"210KB", "240KB", "280KB", "330KB"} {
		r := trial{actual: settingsOf(small, "switch.buffer: "+pool), options: Options{Skip: []string{"watchdog"}}}.run()
		if m := &r.Measured; m.DynamicAlpha != nil || m.PauseLine != nil && *m.PauseLine != fixedLine {
			t.Errorf("in a pool of %s:\n%v", pool, m)
		}
	}
}

func TestAlphaDoesNotRestOnAStatedReserve(t *testing.T) {
	actual := settingsOf("switch: {chip: spectrum3, buffer: 1MB, ecn: {kmin: 40KB, kmax: 120KB, pmax: 40%}}")
	r := trial{actual: actual, told: settingsOf(), options: Options{Skip: []string{"watchdog"}}}.run()
	if _, covered := errorOf(r, alpha, 1); !covered {
		t.Error(&r.Measured)
	}
	// Over a chip, the fingerprint is neither rounded again nor given a second reserve.
	sw := settingsOf("switch.chip: spectrum3", r.Fingerprint).Switch
	if sw.ThresholdCells != 1 || sw.PFC.Reserved != 0 {
		t.Error(r.Fingerprint)
	}
}

func TestAFingerprintMarksDataThatSharesItsPriorityWithCNPs(t *testing.T) {
	r := own(small, "switch: {dscp: {48: 3}, ecn: {priorities: [3]}}")
	if settingsOf(r.Fingerprint).Switch.ECN.Curves[3] == nil {
		t.Error(r.Fingerprint)
	}
}
