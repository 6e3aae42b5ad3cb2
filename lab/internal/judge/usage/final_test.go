package usage_test

import (
	"testing"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/judge/usage"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

func TestAChangeAtTheVeryEndHadNoEffect(t *testing.T) {
	s := &scenario.Scenario{Nodes: []scenario.Node{{Name: "before"}}, Changes: []scenario.Change{{At: units.Microsecond, Nodes: []scenario.Node{{Name: "after"}}}}}
	for end, want := range map[result.Nanos]string{1000: "before", 1001: "after"} {
		if got := usage.FinalNodes(s, end)[0].Name; got != want {
			t.Errorf("a run of %d ns ends under the settings from %s", end, got)
		}
	}
}
