package e2e

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rocelab/dataplane/units"
	"rocelab/lab/switchcheck"
)

func switchCheck(r *switchcheck.Report, id string) switchcheck.Check {
	for _, c := range r.Checks {
		if c.ID == id {
			return c
		}
	}
	return switchcheck.Check{}
}

// wantFigure holds a measurement, which may be missing, to within a share of the truth.
func wantFigure[N ~int64 | ~float64](t *testing.T, name string, got *N, truth, bound float64) {
	t.Helper()
	if got == nil {
		t.Errorf("%s was not measured", name)
		return
	}
	miss := float64(*got)/truth - 1
	if t.Logf("%s is %+.1f%% from %g", name, 100*miss, truth); math.Abs(miss) > bound {
		t.Fail()
	}
}

// roundASwitch cables t1 and t2 of the tester's node to p1 and p2 of another.
func roundASwitch(t *testing.T) (tester, box *Node) {
	tester, box = NewNode(t), NewNode(t)
	tester.Cable("t1", box, "p1", 1500)
	tester.Cable("t2", box, "p2", 1500)
	return tester, box
}

// measureRandomSwitch tells check-switch nothing but the link's rate.
func measureRandomSwitch(t *testing.T, seed uint64, leastPmax float64, watchdog bool) {
	random := rand.New(rand.NewPCG(seed, 17))
	between := func(low, high float64) float64 { return math.Round(low + (high-low)*random.Float64()) }
	kmin := between(40e3, 100e3)
	kmax, pmax := kmin+between(60e3, 200e3), between(leastPmax, 90)
	pause, headroom := kmax+between(60e3, 200e3), between(50e3, 150e3)
	resume, at, cell := pause-between(20e3, 100e3), []string{"enqueue", "dequeue"}[random.IntN(2)], []int{1, 144, 208, 256}[random.IntN(4)]
	settings := fmt.Sprintf("switch={cell: %dB, ecn: {kmin: %.0fB, kmax: %.0fB, pmax: %.0f%%, at: %s}, pfc: {pause_at: %.0fB, resume_at: %.0fB, headroom: %.0fB, watchdog: {detect: 400ms, restore: 100ms}}}",
		cell, kmin, kmax, pmax, at, pause, resume, headroom)
	tester, box := roundASwitch(t)
	defer box.Start("switch", "--port", "p1", "--port", "p2", "--set", "link.rate=200Mbps", "--set", settings).Kill()
	args := "check-switch --json --port t1 --port t2 --set link.rate=200Mbps"
	if !watchdog {
		args += " --skip watchdog"
	}
	if seed%2 == 1 {
		args += " --ipv6"
	}
	result := tester.Rocelab(strings.Fields(args)...)
	r := JSON[switchcheck.Report](t, result)
	m := &r.Measured
	wantFigure(t, "kmin", m.Kmin, kmin, 0.1)
	wantFigure(t, "kmax", m.Kmax, kmax, 0.1)
	wantFigure(t, "pmax", m.Pmax, pmax/100, 0.1)
	wantFigure(t, "cell", m.Cell, float64(cell), 0.1)
	wantFigure(t, "pause", m.PauseAt, pause, 0.1)
	wantFigure(t, "resume", m.ResumeAt, resume, 0.1)
	wantFigure(t, "headroom", m.Headroom, headroom, 0.1)
	if watchdog {
		wantFigure(t, "detect", m.WatchdogDetect, 400e6, 0.1)
		wantFigure(t, "restore", m.WatchdogRestore, 100e6, 0.1)
	}
	if t.Log("it took", r.Emulator.Wall.Time().Approx()); t.Failed() || m.MarksAt == nil || *m.MarksAt != at || result.Status != 0 {
		t.Errorf("%s\n%v\n%v\n%s", settings, m, r.Checks, result.Stderr)
	}
}

func TestCheckSwitchRecoversASwitchOverVeths(t *testing.T) {
	t.Parallel()
	measureRandomSwitch(t, 1, 50, false)
}

// Linux routes, and its shaper drops where a switch would mark.
func TestCheckSwitchThroughLinuxAsARouter(t *testing.T) {
	t.Parallel()
	Need(t, "tc")
	for _, gateways := range []string{"--gateway 10.0.1.1 --gateway 10.0.2.1", "--gateway fd00:1::1 --gateway fd00:2::1"} {
		t.Run(gateways, func(t *testing.T) {
			t.Parallel()
			tester, box := roundASwitch(t)
			const address = `for i in 1 2; do sysctl -qw net.ipv6.conf.%[1]s$i.disable_ipv6=0 net.ipv6.conf.%[1]s$i.accept_dad=0
				ip address add 10.0.$i.%[2]d/24 dev %[1]s$i; ip address add fd00:$i::%[2]d/64 dev %[1]s$i nodad; ip address add fe80::%[2]d/64 dev %[1]s$i nodad; done
				`
			tester.Shell(fmt.Sprintf(address, "t", 2))
			box.Shell(fmt.Sprintf(address, "p", 1) + `sysctl -qw net.ipv4.ip_forward=1 net.ipv6.conf.all.forwarding=1
				tc qdisc add dev p2 root tbf rate 40mbit burst 2000 limit 50000`)
			result := tester.Rocelab(strings.Fields("check-switch --json --port t1 --port t2 --set link.rate=40Mbps " + gateways)...)
			r := new(JSON[switchcheck.Report](t, result))
			if result.Status != 1 || switchCheck(r, "frame.unchanged").Status != "pass" || switchCheck(r, "ecn.ect0").Status != "fail" ||
				switchCheck(r, "ecn.ce").Status != "inconclusive" || r.Method != "delay" || switchCheck(r, "ecn.kmin").Status != "inconclusive" || r.Measured.Kmin != nil || r.Measured.PauseAt != nil {
				t.Error(result)
			}
		})
	}
}

func TestCheckSwitchSaysWhatIsAmiss(t *testing.T) {
	t.Parallel()
	n, _ := roundASwitch(t)
	n.Shell("ip address add 10.0.1.2/24 dev t1")
	for args, want := range map[string]string{
		"":                                       "say what to measure",
		"--port t1":                              "2 to 16 ports",
		"--port t1 --port t1":                    "given twice",
		"--port t1 --port t9":                    "t9",
		"--self --port t1":                       "leave one of them out",
		"--self --skip marks":                    `no check "marks"`,
		"--port t1 --port t2 --wait 200ms":       "no frame with DSCP 26 passed both ways between t1 and t2",
		"--port t1 --port t2 --set nic.mtu=4096": "needs an MTU of 4140",
		"--port t1 --port t2 --gateway 10.0.1.1": "in the order of the ports",
		"--port t1 --port t2 --gateway 10.0.1.1 --gateway fd00::1":               "are mixed",
		"--port t1 --port t2 --gateway 10.0.1.1 --gateway 10.0.2.1 --wait 200ms": "did not answer",
	} {
		if result := n.Rocelab(strings.Fields("check-switch " + args)...); result.Status != 2 || !strings.Contains(result.Stderr, want) {
			t.Errorf("want %q: %v", want, result)
		}
	}
}

func TestCheckSwitchWritesFilesThatOtherVerbsTake(t *testing.T) {
	t.Parallel()
	n, dir := withoutRoot(t), t.TempDir()
	run := func(args string) Result { return n.Spawn(Binary(t), strings.Fields(args)...).Wait() }
	const self = "check-switch --self --backend sim --json --set link.rate=1Gbps --set switch.pfc.pause_at=100KB --set switch.ecn.kmin=30KB --set switch.ecn.pmax=50% --set switch.ecn.kmax="
	run(self + "60KB --out " + dir + "/out --fingerprint " + dir + "/leaf.yaml").MustSucceed(t)
	for _, name := range []string{"report.html", "junit.xml", "fingerprint.yaml"} {
		_, err := os.Stat(filepath.Join(dir, "out", name))
		Check(t, err)
	}
	again := JSON[switchcheck.Report](t, run("check-switch --self --backend sim --json --set link.rate=1Gbps --with "+dir+"/leaf.yaml --baseline "+dir+"/out/result.json").MustSucceed(t))
	wantFigure(t, "kmax", again.Measured.Kmax, float64(60*units.KB), 0.05)
	if changed := run(self + "80KB --baseline " + dir + "/out/result.json"); changed.Status != 1 {
		t.Error(changed)
	}
}
