package observe_test

import (
	"fmt"
	"runtime"
	"slices"
	"testing"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/engine/fabric"
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/internal/host/observe"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
	"rocelab/nic"
)

// realPair is a lab whose two real hosts are played by NICs that the fabric knows nothing of.
type realPair struct {
	*fabric.Fabric
	hosts [2]*nic.NIC
}

const lossy = `
topology: {star: {hosts: 2}}
events: [{at: 0, loss: {port: "s1:h2", probability: 1%}}]`

func newRealPair(t *testing.T, network string, assist bool, live plan.Live, adjust ...func(*nic.Config)) *realPair {
	layer, err := scenario.Parse("lab", fmt.Appendf(nil, "hosts: {h1: {netns: a, assist: %v}, h2: {netns: b, assist: %[1]v}}%s", assist, network))
	if err != nil {
		t.Fatal(err)
	}
	s, err := scenario.ResolveOpen(layer)
	if err != nil {
		t.Fatal(err)
	}
	p, err := plan.NewLive(s, live)
	if err != nil {
		t.Fatal(err)
	}
	f := &realPair{Fabric: fabric.New(p)}
	observe.Attach(f.Fabric)
	for i := range f.hosts {
		id := scenario.NodeID(i)
		config := nic.Config{QoS: link.DefaultQoS(), AckEvery: 16, Timeout: units.Millisecond, RetryLimit: 100}
		for _, change := range adjust {
			change(&config)
		}
		f.hosts[i] = nic.New(f.World, p.LinkConfig(scenario.PortID{Node: id}), plan.FirstQPN(id), config)
		link.Connect(&f.hosts[i].Port, f.Socket(id))
	}
	return f
}

func (f *realPair) connect(op nic.Op, psn wire.PSN) [2]*nic.QP {
	qps := [2]*nic.QP{f.hosts[0].NewQP(), f.hosts[1].NewQP()}
	for i, qp := range qps {
		from, to := scenario.NodeID(i), scenario.NodeID(1-i)
		hop := scenario.PortID{Node: to}
		if f.Plan.Routed {
			hop = f.Plan.Nodes[from].Ports[0].Peer
		}
		qp.Connect(nic.QPConfig{
			Path:   nic.Path{Src: plan.Addr(from, 4), Dst: plan.Addr(to, 4), NextHop: f.Plan.MAC(hop), SrcPort: 50000},
			Remote: qps[to].Number(), SendPSN: psn, ReceivePSN: psn, MTU: 1024, Message: 16 * units.KiB, Op: op, Window: 128,
		})
	}
	return qps
}

// agrees ends the lab. What it read off the hosts' frames must be what they counted.
func (f *realPair) agrees(t *testing.T, sent units.Bytes, qps int) {
	t.Helper()
	f.Stop(result.Stopped)
	r, sender, receiver := f.Result(), f.hosts[0].Counters(), f.hosts[1].Counters()
	if receiver.Delivered != sent || sender.Retransmits == 0 || len(r.Flows) != 1 {
		t.Fatalf("%+v, %+v, %+v", sender, receiver, r.Flows)
	}
	if got := r.Flows[0]; got.Delivered != sent || got.QPs != qps || got.Retransmits != sender.Retransmits || r.Total.DataPackets != receiver.DataReceived {
		t.Errorf("measured %+v and %d packets; counted %+v and %+v", got, r.Total.DataPackets, sender, receiver)
	}
}

func TestRealHostsAreMeasuredAsTheyCountThemselves(t *testing.T) {
	for _, assist := range []bool{false, true} {
		for _, op := range []nic.Op{nic.Write, nic.Send, nic.Read} {
			t.Run(fmt.Sprintf("assist %v, op %d", assist, op), func(t *testing.T) {
				f := newRealPair(t, lossy, assist, plan.Live{})
				qps := f.connect(op, 0xffff00)
				requester := qps[0]
				if op == nic.Read {
					requester = qps[1]
				}
				requester.Post(0, 2*units.MiB)
				f.Advance(units.Second)
				f.agrees(t, 2*units.MiB, 1)
			})
		}
	}
}

func TestHostsThatKeepEarlyPacketsAreMeasuredToo(t *testing.T) {
	for name, adjust := range map[string]func(*nic.Config){
		"selective": func(c *nic.Config) { c.Selective, c.RecoveryWindow = true, 512 },
		"reorder":   func(c *nic.Config) { c.Reorder, c.RecoveryWindow = true, 32 },
	} {
		for _, assist := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", assist ", assist), func(t *testing.T) {
				f := newRealPair(t, lossy, assist, plan.Live{}, adjust)
				for i := range wire.PSN(3) {
					f.connect(nic.Write, 0xffff00-i<<20)[0].Post(0, units.MiB)
				}
				f.Advance(units.Second)
				f.agrees(t, 3*units.MiB, 3)
			})
		}
	}
}

func TestARealHostsPathHasEveryPortThatSentItsData(t *testing.T) {
	for _, balance := range []string{"ecmp", "spray"} {
		f := newRealPair(t, "\ntopology: {leaf_spine: {leaves: 2, spines: 3, hosts_per_leaf: 1}}\nswitch: {balance: "+balance+"}", false, plan.Live{})
		f.connect(nic.Write, 0)[0].Post(0, 64*units.KiB)
		f.Advance(units.Millisecond)
		f.Stop(result.Stopped)
		r, want := f.Result(), []string{"h1:leaf1"}
		for _, p := range r.Ports {
			if p.TxBytes > units.KiB && p.Name != want[0] {
				want = append(want, p.Name)
			}
		}
		if got := r.Flows[0].Path; len(want) < 4 || !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
			t.Errorf("%s: the path is %v, and the data left by %v", balance, got, want)
		}
	}
}

// Queue pairs go dormant here even while they wait to send a lost packet again, and one wakes now and then.
func TestQueuePairsThatComeAndGoCostLittleAndAreCountedOnce(t *testing.T) {
	const early, late, size = 1000, 3000, 16 * units.KiB
	f := newRealPair(t, lossy, true, plan.Live{Idle: 200 * units.Microsecond})
	sleeper, sent := f.connect(nic.Write, 0)[0], units.Bytes(0)
	churn := func(n int) (heap int64) {
		var open [][2]*nic.QP
		for i := range n {
			open = append(open, f.connect(nic.Write, wire.PSN(i<<10)))
			open[i][0].Post(f.Now(), size)
			if sent += size; i%100 == 0 {
				sleeper.Post(f.Now(), size)
				sent += size
			}
			f.Advance(f.Now() + 100*units.Microsecond)
		}
		f.Advance(f.Now() + 10*units.Millisecond)
		for _, qps := range open {
			qps[0].Close()
			qps[1].Close()
		}
		runtime.GC()
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		return int64(memory.HeapAlloc)
	}
	before := churn(early)
	each := (churn(late) - before) / late
	if t.Logf("%d bytes are kept for each", each); each > 300 {
		t.Error("that is too much")
	}
	f.agrees(t, sent, 1+early+late)
}
