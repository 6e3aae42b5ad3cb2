package diagnose_test

import (
	"slices"
	"testing"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/engine/fabric"
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/internal/host/observe"
	"rocelab/lab/internal/judge/diagnose"
	. "rocelab/lab/internal/test/findingtest"
	"rocelab/lab/result"
)

const noRoCE = "no-roce"

func TestLabIsJudgedForRoCEOnlyIfItCarriedSome(t *testing.T) {
	for op, roce := range map[string]bool{"udp": false, "write": true} {
		p, err := plan.NewLive(Scenario(t, star, "switch.pfc=off", "switch.ecn=off", "flows.data.op="+op), plan.Live{})
		if err != nil {
			t.Fatal(err)
		}
		f := fabric.New(p)
		observe.Attach(f)
		for f.Next() < 4*units.Millisecond {
			f.Advance(f.Next())
		}
		f.Stop(result.Stopped)
		r := f.Result()
		diagnose.Conclude(p, r, f.Caught())
		// The queue is long either way, which "uncongested" must not hide.
		codes := Codes(r.Findings)
		if slices.Contains(codes, "roce-lossy") != roce || slices.Contains(codes, "ecn-off") != roce || slices.Contains(codes, noRoCE) == roce || slices.Contains(r.Doubts, noRoCE) == roce {
			t.Errorf("%s: findings %v, doubts %v", op, codes, r.Doubts)
		}
	}
}
