package tune

import (
	"strings"
	"testing"
)

// Only the uplink marks, and the flows inside a leaf take up much of what those across it lose.
func TestASumDoesNotHideStarvedFlows(t *testing.T) {
	for _, size := range []string{"null", "1GB"} {
		sc := small(`{topology: {star: null, leaf_spine: {leaves: 2, spines: 1, hosts_per_leaf: 2}}, nic.dcqcn.min_rate: 100Mbps, switch.ecn: {kmin: 100KB, kmax: 180KB, pmax: 1%},
 flows: [{name: j, pattern: all-to-all, among: h1..h4, size: ` + size + `}]}`)
		s := must(newSearch(sc, Options{Goal: Queue}))
		must(s.prepare(t.Context(), Options{Alone: true}))
		m := must(s.margin(t.Context(), s.given, Settings{Kmin: 10_000, Kmax: 12_000, Pmax: 1}, s.given.seeds))
		if !strings.Contains(m.Condition, "remote") || m.Harm == "" || m.After.Goodput >= m.Before.Goodput {
			t.Errorf("size %s: %+v", size, m)
		}
		said := must(s.untimed(t.Context(), Settings{}, s.given.seeds))
		if strings.Contains(said, "No round of j finishes") != (size == "1GB") {
			t.Errorf("size %s: %q", size, said)
		}
	}
}
