package niccheck

import (
	"math"
	"strings"
	"testing"

	"rocelab/dataplane/units"
	"rocelab/lab"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

func TestAnIncastFaresAsWithTheNICThatWasMeasured(t *testing.T) {
	incast := func(t *testing.T, nic string) *result.Result {
		var layers []*scenario.Layer
		for _, text := range []string{"{duration: 60ms, link.rate: 25G, topology.star: 6, flows: [{from: h1..h5, to: h6}]}", nic} {
			layer, err := scenario.Parse("incast.yaml", []byte(text))
			if err != nil {
				t.Fatal(err)
			}
			layers = append(layers, layer)
		}
		s, err := scenario.Resolve(layers...)
		if err != nil {
			t.Fatal(err)
		}
		r, err := lab.Run(t.Context(), s, lab.Options{Jobs: 1})
		if err != nil {
			t.Fatal(err)
		}
		return r
	}
	for _, profile := range []string{"paper", "hpcc", "connectx", "connectx7"} {
		t.Run(profile, func(t *testing.T) {
			t.Parallel()
			s := settings(t, "nic.profile="+profile, "link.rate=25G")
			b, err := newBench(s, false)
			if err != nil {
				t.Fatal(err)
			}
			// The suite is not told the profile.
			r, err := runOn(t.Context(), b, stated{cable: s.Link.Delay}, &Options{Skip: []string{"pfc", "sender.recovers"}}, units.Second)
			if err != nil {
				t.Fatal(err)
			}
			want, got := incast(t, "nic.profile: "+profile), incast(t, r.Fingerprint)
			if got.Verdict != want.Verdict || math.Abs(float64(got.Steady.Goodput)/float64(want.Steady.Goodput)-1) > 0.05 {
				t.Errorf("%s at %v, want %s at %v:\n%s", got.Verdict, got.Steady.Goodput, want.Verdict, want.Steady.Goodput, r.Fingerprint)
			}
		})
	}
}

func TestAFingerprintNamesItsGuesses(t *testing.T) {
	m := &Measured{SendsCNPs: new(true), CNPScope: new(Scope("peer-or-port"))}
	stepped := &Measured{AI: new(units.Rate(5e6)), HAI: new(units.Rate(50e6))}
	for _, c := range []struct {
		*Measured
		stated
		want []string
	}{
		{m, stated{}, []string{"scope: port", "change a verdict: scope.", "measured: profile,"}},
		{m, stated{scope: new("peer")}, []string{"scope: peer "}},
		{m, stated{profile: "connectx7", profileScope: "port"}, []string{"profile: connectx7", "scope: port"}},
		{m, stated{profile: "paper", profileScope: "qp"}, []string{"scope: port", "change a verdict: scope."}},
		{stepped, stated{profile: "hpcc"}, []string{"profile: hpcc"}},
		{stepped, stated{profile: "paper"}, []string{"profile: connectx ", "change a verdict: profile."}},
	} {
		got := fingerprint(c.Measured, &c.stated, nil)
		if strings.Contains(got, "Guessed") != strings.Contains(strings.Join(c.want, ""), "verdict") {
			t.Errorf("%+v:\n%s", c.stated, got)
		}
		for _, want := range c.want {
			if !strings.Contains(got, want) {
				t.Errorf("%+v: no %q in\n%s", c.stated, want, got)
			}
		}
	}
}
