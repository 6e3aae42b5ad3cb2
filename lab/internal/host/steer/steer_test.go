package steer

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/engine/fabric"
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
	"rocelab/lab/watch"
)

const small = `
duration: 600us
warmup: 0
link: {rate: 25Gbps}
topology: {leaf_spine: {leaves: 2, spines: 2, hosts_per_leaf: 2}}
nic: {timeout: 100us}
flows: [{name: bulk, from: h1..h3, to: h4}]
`

// rig is a fabric in virtual time, with a helm.
type rig struct {
	*Helm
	*fabric.Fabric
	t    *testing.T
	done chan struct{}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func resolve(t *testing.T, text string) *scenario.Scenario {
	t.Helper()
	layer, err := scenario.Parse("lab.yaml", []byte(text))
	check(t, err)
	s, err := scenario.Resolve(layer)
	check(t, err)
	return s
}

func newRig(t *testing.T, text string) *rig {
	s := resolve(t, text)
	p, err := plan.New(s)
	check(t, err)
	r := &rig{Fabric: fabric.New(p), t: t, done: make(chan struct{})}
	r.Helm = New(Target{Scenario: s, Player: r.Player, Done: r.done, Do: func(f func(units.Time)) { f(r.Now()) }})
	return r
}

func (r *rig) must(c watch.Command) result.Action {
	r.t.Helper()
	a, err := r.Steer(c)
	check(r.t, err)
	return a.Action
}

func set(assignments ...string) watch.Command { return watch.Command{Set: assignments} }

// outcome runs to the end, and gives all that was measured.
func (r *rig) outcome() string {
	r.Advance(units.Never)
	got := r.Result()
	got.Scenario = nil
	text, err := json.Marshal([]any{got, got.Series, r.Caught()})
	check(r.t, err)
	return string(text)
}

// kmin is that of priority 3 at the bottleneck, a microsecond from now.
func (r *rig) kmin() units.Bytes {
	r.Advance(r.Now() + units.Microsecond)
	return r.Queues(r.Plan.Nodes[3].Ports[0].Peer).Settings().ECN.Curves[3].Kmin
}

// The file's set events are worked out beforehand by other code than the helm's.
func TestACommandDoesWhatTheSameEventInTheFileWould(t *testing.T) {
	deeds := []string{
		"pause_storm: {from: h4, quanta: 2000}", "link_down: [leaf1, spine1]", "link_down: leaf2:h4", "loss: {between: [leaf2, h4], probability: 2%}",
		"drop: {flow: bulk, psn: next, count: 3}", "mark: {to: h4, psn: next, count: 50}", "drop: {flow: bulk, psn: 150}",
		"set: {switch.ecn: off}", "set: {switch.ecn: null}", "set: {switch.ecn: {kmin: 1KB, kmax: 9KB, pmax: 50%}}", "set: {switch.pfc.pause_at: 20KB}",
		"set: {switches.leaf2.ports.h4.ecn.pmax: 100%}", "set: {hosts.h1.nic.dcqcn: off}",
	}
	untouched, moved := newRig(t, small).outcome(), 0
	const seeds = 25
	for seed := range uint64(seeds) {
		random := rand.New(rand.NewPCG(seed, 17))
		type command struct {
			at units.Time
			watch.Command
		}
		var commands []command
		// The first is the file's own in both runs.
		all := []string{"{at: 200us, for: 150us, set: {switch.ecn.pmax: 30%}}"}
		own, at := small+"events: ["+all[0]+"]", units.Time(7)
		for id := 2; id < 8; id++ {
			at += units.Time(1+random.IntN(70_000)) * units.Nanosecond
			deed, span := deeds[random.IntN(len(deeds))], units.Time(1+random.IntN(100_000))*units.Nanosecond+3
			timed := fmt.Sprintf("for: %v, %s", span, deed)
			switch random.IntN(3) {
			case 0:
				commands = append(commands, command{at, watch.Command{Event: "{" + deed + "}"}})
				timed = deed
			case 1:
				commands = append(commands, command{at, watch.Command{Event: "{" + timed + "}"}})
			default:
				commands = append(commands, command{at, watch.Command{Event: "{for: 1s, " + deed + "}"}}, command{at + span, watch.Command{End: id}})
			}
			all = append(all, fmt.Sprintf("{at: %v, %s}", at, timed))
		}
		slices.SortFunc(commands, func(a, b command) int { return int(a.at - b.at) })
		r := newRig(t, own)
		for _, c := range commands {
			r.Advance(c.at)
			r.must(c.Command)
		}
		want := newRig(t, small+"events: ["+strings.Join(all, ",")+"]").outcome()
		if r.outcome() != want {
			t.Errorf("seed %d: the runs differ with\n%s", seed, strings.Join(all, "\n"))
		}
		if want[:2000] != untouched[:2000] {
			moved++
		}
	}
	if moved < seeds-2 {
		t.Errorf("only %d of %d runs were changed by their events", moved, seeds)
	}
}

func TestARefusalChangesNothing(t *testing.T) {
	const later = small + "events: [{at: 300us, set: {switch.ecn.kmax: 20KB}}]"
	r := newRig(t, later)
	r.Advance(100 * units.Microsecond)
	for _, c := range []struct {
		watch.Command
		says string
	}{
		{set("switch.ecn.pmax=90%", "switch.ecn.kmin=1GB"), "kmin 1GB is above kmax"},
		{set("switch.ecn.kmin=30KB"), "from 300 us, when another set begins or ends"},
		{set("switch.ecn.pmax=90%", "switch.cell=256"), "cannot change cell"},
		{set("link.rate=1Gbps"), "links of a fabric are fixed"},
		{set("seed=3"), "seed is fixed"},
		{set("switches.leaf9.buffer=1MB"), `no node named "leaf9"`},
		{set("ports.p1.rate=1G"), "ports is for the interfaces"},
		{set("switch.ecn"), "write KEY=VALUE"},
		{watch.Command{Set: []string{}}, "set needs KEY=VALUE"},
		{watch.Command{Event: "{at: 1ms, link_down: leaf2:h4}"}, "leave out at"},
		{watch.Command{Event: "link_down: [h1, h2]"}, "no link between"},
		{watch.Command{Event: "set: {nic.mtu: 512}"}, "cannot change mtu"},
		{watch.Command{Event: "drop: {to: leaf1, psn: 1}"}, "is a switch"},
		{watch.Command{Event: "drop: {flow: blk, psn: 1}"}, `did you mean "bulk"`},
		{watch.Command{Event: "for: 1s"}, "needs an action"},
		{watch.Command{Event: "{"}, "not valid YAML"},
		{watch.Command{End: 1}, "no time limit"},
		{watch.Command{End: 2}, "no action 2"},
		{watch.Command{End: 1, Event: "x"}, "one of set, event and end"},
	} {
		if _, err := r.Steer(c.Command); err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%+v: got %v, want %q", c.Command, err, c.says)
		}
	}
	if got := r.Actions(); len(got) != 0 {
		t.Errorf("it lists %+v", got)
	}
	if r.outcome() != newRig(t, later).outcome() {
		t.Error("the run has changed")
	}
	close(r.done)
	if _, err := r.Steer(set("switch.ecn=off")); err != errEnded {
		t.Errorf("after the end: %v", err)
	}
}

func TestAReloadDropsWhatWasSetForGood(t *testing.T) {
	r := newRig(t, small+"switch: {ecn: {kmin: 1KB}}")
	r.must(set("switch.ecn.kmin=2KB"))
	forGood := r.kmin()
	r.must(watch.Command{Event: "{for: 10us, set: {switch.ecn.kmin: 3KB}}"})
	check(t, r.Reload(resolve(t, small+"switch: {ecn: {kmin: 4KB}}")))
	timed := r.kmin()
	r.Advance(20 * units.Microsecond)
	if got := []units.Bytes{forGood, timed, r.kmin()}; !slices.Equal(got, []units.Bytes{2000, 3000, 4000}) {
		t.Errorf("kmin went %v", got)
	}
	var got []string
	for _, a := range r.Actions() {
		got = append(got, fmt.Sprintf("%s %s %s at %d, ends %v", a.By, a.Kind, a.Detail, a.At, a.Until != nil))
	}
	if want := []string{
		"ctl set switch.ecn.kmin=2KB at 0, ends true", "ctl set switch.ecn.kmin=3KB at 1000, ends true", "signal reload switch.ecn.kmin=4KB at 1000, ends false",
	}; !slices.Equal(got, want) {
		t.Errorf("it lists %q", got)
	}
}

func TestSetsDoNotPileUp(t *testing.T) {
	r := newRig(t, small)
	for i := range mostSets + 10 {
		r.must(set(fmt.Sprintf("switch.ecn.kmin=%dB", 1000+i)))
		if got := r.kmin(); got != units.Bytes(1000+i) || len(r.sets()) > 1 {
			t.Fatalf("set %d: kmin is %v, with %d sets kept", i, got, len(r.sets()))
		}
	}
}

func TestAnActionThatIsOverCostsLittleMemory(t *testing.T) {
	r := newRig(t, small)
	act := func(rounds int) (heap int) {
		for i := range rounds {
			r.must(set(fmt.Sprintf("switch.ecn.pmax=%d%%", 10+i%7)))
			r.must(watch.Command{Event: "{for: 10ns, pause_storm: {from: h2, quanta: 1}}"})
			r.Advance(r.Now() + 20*units.Nanosecond)
		}
		runtime.GC()
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		return int(memory.HeapAlloc)
	}
	const rounds = 200
	before := act(50)
	each := (act(rounds) - before) / (2 * rounds)
	if t.Logf("%d bytes are kept for each of %d", each, len(r.Actions())); each > 600 {
		t.Error("that is too much")
	}
}

// A command from the control socket is refused and changes nothing, or is listed and lets the run go on.
func FuzzCommand(f *testing.F) {
	f.Add([]byte(`{"set":["switch.ecn.kmin=1KB","nic.controller=timely"]}`))
	f.Add([]byte(`{"event":"{for: 5us, pause_storm: {from: h4, quanta: 9}}"}`))
	f.Add([]byte(`{"event":"{loss: {port: \"h1:leaf1\", probability: 50%}}"}`))
	f.Add([]byte(`{"set":["switch.balance=spray","switch.buffer=10KB","nic.recovery=selective"]}`))
	f.Add([]byte(`{"end":1}`))
	f.Fuzz(func(t *testing.T, request []byte) {
		var c watch.Command
		if json.Unmarshal(request, &c) != nil {
			return
		}
		r := newRig(t, small)
		r.Advance(10 * units.Microsecond)
		_, err := r.Steer(c)
		if r.Advance(30 * units.Microsecond); len(r.Actions()) > 1 || (err == nil) != (len(r.Actions()) == 1) {
			t.Errorf("%v, and the actions are %+v", err, r.Actions())
		}
	})
}
