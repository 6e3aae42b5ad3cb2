package up

import (
	"strings"
	"testing"

	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/internal/host/live"
	"rocelab/lab/internal/host/netdev"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// flapped is a device that lost frames to one flap, before the lab had heard of it.
type flapped struct {
	live.Device
	lost uint64
}

func (f flapped) Stats() (stats netdev.Stats, err error) {
	stats.Link, stats.Lost.TxDown = netdev.Link{Up: true, Downs: 1}, f.lost
	return stats, nil
}

func TestAFlapSpoilsOnlyAVerdictThatItCouldChange(t *testing.T) {
	layer, err := scenario.Parse("lab.yaml", []byte("topology: {star: {hosts: 3}}\nhosts: {h1: {netns: a}}\n"))
	if err != nil {
		t.Fatal(err)
	}
	s, err := scenario.ResolveOpen(layer)
	if err != nil {
		t.Fatal(err)
	}
	p, err := plan.NewLive(s, plan.Live{})
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		roceTo          string
		lost, roceDrops uint64
		spoiled         bool
	}{
		"frames that may be RoCE": {"h1", 7, 0, true},
		"no frame lost":           {"h1", 0, 0, false},
		"RoCE drops known":        {"h1", 7, 1, false},
		"RoCE between others":     {"h3", 7, 0, false},
	} {
		l := &Lab{plan: p, real: []*realHost{{Host: &Host{Name: "h1"}, cable: &cable{Device: flapped{lost: c.lost}}}}}
		r := &result.Result{Flows: []result.Flow{{From: "h2", To: c.roceTo}}, Ports: make([]result.Port, 1)}
		r.Ports[0].Name, r.Ports[0].DropReasons, r.Total.RoCEDrops = "s1:h1", map[string]uint64{}, c.roceDrops
		err := l.judgeLinks(r)
		said := strings.Join(r.Emulator.Warnings, "\n")
		if err != nil || r.Emulator.Inconclusive != c.spoiled || strings.Contains(said, "may have been RoCE") != c.spoiled ||
			r.Total.Drops != c.lost || r.Ports[0].DropReasons["link_down"] != c.lost {
			t.Errorf("%s: %v, %d drops, %+v", name, err, r.Total.Drops, r.Emulator)
		}
	}
}
