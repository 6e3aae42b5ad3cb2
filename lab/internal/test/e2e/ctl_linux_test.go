package e2e

import (
	"encoding/binary"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"rocelab/dataplane/units"
	"rocelab/lab/result"
	"rocelab/lab/saved"
	"rocelab/lab/watch"
)

func (b *bench) ctl(name string, args ...string) result.Action {
	b.t.Helper()
	return JSON[watch.Answer](b.t, b.rocelab(append([]string{"ctl", name, "--json"}, args...)...).MustSucceed(b.t)).Action
}

func (b *bench) status(name string) *watch.Snapshot {
	b.t.Helper()
	return new(JSON[watch.Snapshot](b.t, b.rocelab("ctl", name, "status", "--json").MustSucceed(b.t)))
}

func (b *bench) declines(says string, args ...string) {
	b.t.Helper()
	if got := b.rocelab(args...); got.Status != 2 || !strings.Contains(got.Stderr, says) {
		b.t.Errorf("want a refusal with %q\n%v", says, got)
	}
}

func (b *bench) start(command string) *Process {
	b.t.Helper()
	p := b.launch(strings.Fields(command)...)
	p.Await("rocelab: ready")
	return p
}

// The script goes by the receiving kernel's count of bytes, and not by the clock.
const stormAndFlap = `
got() { ip netns exec b cat /sys/class/net/eth0/statistics/rx_bytes; }
flows() { from=$(got); while [ $(($(got) - from)) -lt 300000 ]; do sleep 0.05; done; }
stands() { sleep 0.2; from=$(got); sleep 0.4; echo "$1 $(($(got) - from))"; }
ip netns exec b iperf3 --server --one-off >/dev/null 2>&1 &
until ip netns exec b ss -ltn | grep -q 5201; do sleep 0.02; done
ip netns exec a iperf3 --client 10.0.0.2 --congestion cubic --time 80 >/dev/null 2>&1 &
flows
"$0" ctl $ROCELAB_LAB event 'pause_storm: {from: h2, priority: 0, quanta: 8000}'
until "$0" ctl $ROCELAB_LAB status | grep -q 'paused by the peer'; do sleep 0.02; done
stands storm
"$0" ctl $ROCELAB_LAB end 1
flows
"$0" ctl $ROCELAB_LAB event 'link_down: s1:h2'
stands flap
"$0" ctl $ROCELAB_LAB end 2
flows
kill $!
`

func TestAScriptDrivesAStormAndAFlapUnderTCP(t *testing.T) {
	t.Parallel()
	Need(t, "iperf3", "ss")
	b := newBench(t)
	b.write("lab.yaml", twoNamespaces)
	got := b.rocelab("up", "lab.yaml", "--set", "switch.pfc.priorities=[0]", "--out", "out", "--", "sh", "-ec", stormAndFlap, Binary(t))
	if got.Status != 0 && got.Status != 4 || !strings.Contains(got.Stdout, "storm 0\n") || !strings.Contains(got.Stdout, "flap 0\n") {
		t.Fatal(got)
	}
	r, err := saved.LoadRun(filepath.Join(b.dir, "out"))
	Check(t, err)
	if len(r.Actions) != 2 || r.Actions[0].Kind != "pause_storm" || r.Actions[1].Kind != "link_down" || r.Command.ExitStatus != 0 {
		t.Fatalf("%+v\n%v", r.Actions, got)
	}
	port := r.Series.Ports[slices.IndexFunc(r.Series.Ports, func(p result.PortSeries) bool { return p.Name == "s1:h2" })]
	for n, a := range r.Actions {
		inside := 0
		for i := 1; i < len(r.Series.Time); i++ {
			if r.Series.Time[i-1] < a.At+10e6 || r.Series.Time[i] > *a.Until {
				continue
			}
			// A storm holds the queue, and a dead link empties it. ARP and the like are in priority 0 too.
			if inside++; port.Utilization[i] != 0 || (port.Paused[i] == 1) != (n == 0) || n == 1 && port.QueueMax[i] != 0 {
				t.Fatalf("in the %s, sample %d: busy %v, paused %v, queue %v", a.Kind, i, port.Utilization[i], port.Paused[i], port.QueueMax[i])
			}
		}
		if inside == 0 {
			t.Errorf("no sample lies within %+v", a)
		}
	}
	if figure(t, r, "ports.s1:h2.drop_reasons.link_down") == 0 || len(r.PauseTrees) != 1 || r.PauseTrees[0].Name != "h2" || !strings.Contains(r.Summary, "pause storm at h2") {
		t.Errorf("%+v\n%v", r.PauseTrees, got)
	}
	page := b.sh("cat out/report.html")
	for _, text := range []string{"What was done", "from=h2 priority=0", "port=s1:h2", ">1: pause storm<", ">2: link down<", "paused by its peer", r.Actions[1].Until.Instant()} {
		if !strings.Contains(page, text) {
			t.Errorf("the report lacks %q", text)
		}
	}
	if b.rocelab("report", "out").MustSucceed(t); b.sh("cat out/report.html") != page || b.leftovers() != "" {
		t.Errorf("the report differs when drawn again, or this is left: %s", b.leftovers())
	}
}

// dataFrame is a SEND Only with its BTH written out by hand.
func dataFrame(t *testing.T, qp, psn uint32) []byte {
	frame := markFrame(t, "10.0.0.2", 0, markECT0, 122)
	bth := binary.BigEndian.AppendUint32([]byte{4, 0, 0xff, 0xff}, qp)
	copy(frame[42:], binary.BigEndian.AppendUint32(bth, psn))
	return frame
}

// cross sends PSNs 1 to 4 on two queue pairs, and says which arrived, with a * for CE.
func cross(t *testing.T, from, to markSocket) string {
	t.Helper()
	for _, qp := range []uint32{7, 8} {
		for psn := range uint32(4) {
			from.send(dataFrame(t, qp, psn+1))
		}
	}
	from.send(dataFrame(t, 9, 9))
	var seen []string
	for {
		frame := to.receive()
		if len(frame) != 122 || frame[42] != 4 {
			continue
		} else if frame[49] == 9 {
			return strings.Join(seen, " ")
		}
		seen = append(seen, fmt.Sprint(frame[49], ".", frame[53], map[bool]string{true: "*"}[frame[15] == markCE]))
	}
}

func TestCtlPicksPacketsOfARealFlow(t *testing.T) {
	for verb, c := range map[string]struct{ command, which string }{
		"switch": {"switch --port p1 --port p2 --name x", "to: p2"},
		"up":     {"up real.yaml", "flow: theirs"},
	} {
		t.Run(verb, func(t *testing.T) {
			t.Parallel()
			b, hosts := newLabHost(t)
			b.write("real.yaml", "name: x\ntopology: {star: 2}\nhosts: {h1: {interface: p1}, h2: {interface: p2}}\nflows: [{name: theirs, from: h1, to: h2, stand_in: true}]\n")
			b.start(c.command + " --set link.rate=100Mbps --set switch.ecn=off")
			from, to := markRig{t: t}.socket(hosts[0]), markRig{t: t}.socket(hosts[1])
			for _, event := range []string{"drop: {%s, psn: 2}", "mark: {%s, qp: 8, psn: 4, count: 2}", "mark: {%s, psn: next, count: 2}"} {
				b.ctl("x", "event", fmt.Sprintf(event, c.which))
			}
			for _, want := range []string{"7.1* 7.3* 7.4 8.1 8.3 8.4*", "7.1 7.2 7.3 7.4 8.1 8.2 8.3 8.4*", "7.1 7.2 7.3 7.4 8.1 8.2 8.3 8.4"} {
				if got := cross(t, from, to); got != want {
					t.Errorf("got %s, want %s", got, want)
				}
			}
			for _, a := range b.status("x").Actions {
				if *a.Caught != 2 {
					t.Errorf("%s caught %d", a.Detail, *a.Caught)
				}
			}
		})
	}
}

func TestCtlSteersASwitchAndAMarker(t *testing.T) {
	for _, verb := range []string{"switch", "mark"} {
		t.Run(verb, func(t *testing.T) {
			t.Parallel()
			b, hosts := newLabHost(t)
			b.write("with.yaml", "link: {rate: 1Mbps}\nswitch: {ecn: off}\n")
			p := b.start(verb + " --port p1 --port p2 --name <b>x --json --with with.yaml --out out")
			const name = "<b>x"
			from, to := markRig{t: t}.socket(hosts[0]), markRig{t: t}.socket(hosts[1])
			pings := func() bool { return hosts[0].Spawn("ping", "-c", "1", "-w", "1", "10.0.0.2").Wait().Status == 0 }
			marks := func() bool { return strings.Contains(cross(t, from, to), "*") }

			b.declines("is above kmax", "ctl", name, "set", "switch.ecn={kmin: 2B, kmax: 1B, pmax: 100%}")
			b.declines("would have no effect", "ctl", name, "set", "switch.ecn={kmin: 0, kmax: 1B, pmax: 100%}", "nic.mtu=512")
			before := marks()
			b.ctl(name, "set", "switch.ecn={kmin: 0, kmax: 1B, pmax: 100%}")
			Eventually(t, "marks", marks)
			p.Signal(syscall.SIGHUP)
			if p.Await("new settings applied"); before || marks() {
				t.Errorf("it marked before the set (%v), or after the reload", before)
			}

			Eventually(t, "a ping", pings)
			down := b.ctl(name, "event", "link_down: p2")
			if s := b.status(name); pings() || s.Port("p2").Up || !s.Port("p1").Up {
				t.Errorf("the link is not down: %+v", s)
			}
			b.ctl(name, "end", fmt.Sprint(down.ID))
			b.ctl(name, "event", "{for: 30ms, link_down: p1}")
			Eventually(t, "the links", func() bool { return b.status(name).Port("p1").Up && pings() })
			if loss := "loss: {port: 'p1:switch', probability: 100%}"; verb == "mark" {
				b.declines("mark cannot do loss", "ctl", name, "event", loss)
			} else if b.ctl(name, "event", loss); pings() || b.status(name).Port("p1").DropReasons["injected"] == 0 {
				t.Error("nothing was lost on the way in")
			}

			final := stopForCounters(p)
			r, err := saved.LoadDevice(filepath.Join(b.dir, "out"))
			Check(t, err)
			var kinds []string
			for _, a := range r.Actions[:4] {
				kinds = append(kinds, a.Kind)
			}
			var marked uint64
			for _, n := range r.Series.Ports[1].Marks {
				marked += n
			}
			if e := final.Emulator; fmt.Sprint(kinds) != "[set reload link_down link_down]" || marked != final.Port("p2").CEMarked || marked == 0 || e.Reloads != 2 || e.ReloadsRefused != 2 {
				t.Errorf("actions %v, %d marks in the series, and at the end %+v", kinds, marked, final)
			}
			page := b.sh("cat out/report.html")
			b.rocelab("report", "out", "--out", "copy").MustSucceed(t)
			if b.sh("diff -r out copy"); !strings.Contains(page, "3: link down") || strings.Contains(page, name) || !strings.Contains(page, "&lt;b&gt;x") {
				t.Errorf("the report:\n%s", page)
			}
			b.sh("sed -i '$d' copy/ports.csv")
			b.declines("cut short", "report", "copy")
		})
	}
}

func TestASwitchKeepsEachPortToItsOwnRate(t *testing.T) {
	t.Parallel()
	b, hosts := newLabHost(t)
	b.write("slow.yaml", "link: {rate: 100Kbps}\nswitch: {ecn: {kmin: 0, kmax: 1B, pmax: 100%}}\n")
	p := b.start("switch --port p1 --port p2 --json --set link.rate=1Gbps --set switch.ecn.kmin=1MB --set switch.ecn.kmax=2MB --with p2=slow.yaml")
	one, two := markRig{t: t}.socket(hosts[0]), markRig{t: t}.socket(hosts[1])
	Eventually(t, "marks at p2", func() bool { return strings.Contains(cross(t, one, two), "*") })
	back := cross(t, two, one)
	if s := stopForCounters(p); strings.Contains(back, "*") || s.Port("p1").Rate != units.Gbps || s.Port("p2").Rate != 100*units.Kbps || !strings.Contains(p.Stderr(), "p2: 100 Kb/s") {
		t.Errorf("%s came back; %+v\n%s", back, s, p.Stderr())
	}
}

func TestTheSocketIsTheOwnersAndLeavesNothing(t *testing.T) {
	t.Parallel()
	b, _ := newLabHost(t)
	before := b.leftovers()
	p := b.start("mark --port p1 --port p2 --name lab")
	if got := b.launchWith(nil, "ctl lab status").Wait(); got.Status != 3 || !strings.Contains(got.Stderr, "only from its owner and root") {
		t.Errorf("another user: %v", got)
	}
	if got := b.sh("stat -c '%a %F' /run/rocelab/*.sock"); got != "600 socket\n" {
		t.Error(got)
	}
	b.declines(`the name "lab" is in use`, "switch", "--port", "p1", "--port", "p3", "--name", "lab")
	b.declines("there is lab", "ctl", "lap", "status")
	if got := b.rocelab("__complete", "ctl", ""); !strings.HasPrefix(got.Stdout, "lab\n") {
		t.Error(got)
	}
	if got := b.rocelab("up", "lab.yaml", "--", "sh", "-c", "echo $ROCELAB_LAB; $0 ctl $ROCELAB_LAB status", Binary(t)); !strings.HasPrefix(got.Stdout, "lab-2\n") || !strings.Contains(got.Stdout, "s1:h2") {
		t.Errorf("a lab of the same name: %v", got)
	}
	b.rocelab("down").MustSucceed(t)
	b.status("lab")

	p.Kill()
	b.declines("was killed", "ctl", "lab", "status")
	b.start("switch --port p1 --port p2 --name lab").Kill()
	if got := b.rocelab("down", "lab").MustSucceed(t); !strings.HasPrefix(got.Stdout, "lab: its process had ended") || b.leftovers() != before {
		t.Errorf("%v\nleft: %s", got, b.leftovers())
	}
}
