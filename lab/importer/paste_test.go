package importer

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"rocelab/dataplane/units"
	"rocelab/lab/scenario"
)

func TestPastedThresholdsImportAgain(t *testing.T) {
	const queueBuffer = 20*units.MB + 37
	o := options(t, "queue-buffer="+queueBuffer.String())
	for _, system := range Systems() {
		t.Run(string(system), func(t *testing.T) {
			rapid.Check(t, func(r *rapid.T) {
				var asked Thresholds
				asked.Kmax = units.Bytes(rapid.Int64Range(1, int64(queueBuffer)).Draw(r, "kmax"))
				asked.Kmin = units.Bytes(rapid.Int64Range(0, int64(asked.Kmax)).Draw(r, "kmin"))
				asked.Pmax = units.Probability(rapid.IntRange(1, 1000).Draw(r, "pmax")) / 1000
				where := PasteOptions{System: system, Queue: rapid.IntRange(0, 7).Draw(r, "queue"), QueueBuffer: queueBuffer}
				s, err := Paste(asked, where)
				if err != nil {
					r.Fatal(err)
				}
				p, err := importText(o, s.Text)
				if err != nil {
					r.Fatal(err, "\n", s.Text)
				}
				want := scenario.Curve{Kmin: scenario.Threshold{Bytes: s.Rounded.Kmin}, Kmax: scenario.Threshold{Bytes: s.Rounded.Kmax}, Pmax: s.Rounded.Pmax}
				if got := resolve(t, p).Switch.ECN.Curves[where.Queue]; got == nil || *got != want {
					r.Fatalf("%simports as %v, want %v", s.Text, got, want)
				}
				if warnings := strings.Join(p.Warnings(), "\n"); strings.Contains(warnings, "not understood") {
					r.Fatal(warnings)
				}
				if told := strings.Contains(strings.Join(s.Notes, "\n"), " becomes "); told != (asked != s.Rounded) {
					r.Fatalf("%v became %v, and the notes are %q", asked, s.Rounded, s.Notes)
				}
				if again, err := Paste(s.Rounded, where); err != nil || again.Text != s.Text {
					r.Fatalf("rounding twice gives %q, %v", again.Text, err)
				}
			})
		})
	}
}

func TestPasteRoundsToTheNearest(t *testing.T) {
	asked := Thresholds{Kmin: 149_600, Kmax: 1_540_400, Pmax: 0.074}
	for system, want := range map[System]Thresholds{
		SONiC: {149_600, 1_540_400, 0.07}, Cumulus: {149_600, 1_540_400, 0.07},
		NXOS: {150_000, 1_540_000, 0.07}, EOS: {150_000, 1_540_000, 0.07}, AOSCX: {150_000, 1_540_000, 0.07},
		Junos: {100_000, 1_500_000, 0.07},
	} {
		if s, err := Paste(asked, PasteOptions{System: system, QueueBuffer: 10 * units.MB}); err != nil || s.Rounded != want {
			t.Errorf("%s: %v, %v; want %v", system, s.Rounded, err, want)
		}
	}
}

// The lines must change the curve of a switch that has one, and nothing else.
func TestPasteOverAWholeConfiguration(t *testing.T) {
	for name, where := range map[string]PasteOptions{
		"sonic.json": {System: "sonic", Queue: 3, Profile: "MARK"},
		"cumulus.nv": {System: "cumulus", Queue: 3},
		"nxos.cfg":   {System: "nxos", Queue: 2, Profile: "FABRIC"},
		"aoscx.cfg":  {System: "aoscx", Queue: 1, Profile: "MARK"},
		"eos.cfg":    {System: "eos", Queue: 5, Port: "Ethernet1"},
	} {
		t.Run(name, func(t *testing.T) {
			s, err := Paste(Thresholds{11 * units.KB, 222 * units.KB, 0.33}, where)
			if err != nil {
				t.Fatal(err)
			}
			var o Options
			if where.Port != "" {
				o = options(t, "port="+where.Port)
			}
			p, err := importText(o, fixture(t, name), s.Text)
			_, rest, _ := strings.Cut(fixtures[name].values, "ecn.priorities")
			outcome{values: "ecn.kmin=11KB ecn.kmax=222KB ecn.pmax=33% ecn.priorities" + rest}.check(t, p, err)
		})
	}
}

func TestPasteRefuses(t *testing.T) {
	sound := Thresholds{units.KB, units.MB, 0.1}
	for fault, o := range map[string]PasteOptions{
		"want one of sonic, junos": {System: "ios"},
		"queue's buffer":           {System: "junos"},
		"queue 8":                  {System: "eos", Queue: 8},
		"only letters":             {System: "eos", Port: "Ethernet1\nshutdown"},
	} {
		if _, err := Paste(sound, o); err == nil || !strings.Contains(err.Error(), fault) {
			t.Errorf("%+v: %v, want %q", o, err, fault)
		}
	}
}
