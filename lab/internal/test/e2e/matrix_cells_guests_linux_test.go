//go:build guests

package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"rocelab/lab/doctor"
	"rocelab/lab/niccheck"
	"rocelab/lab/result"
	"rocelab/lab/watch"
)

// A transfer has one message in flight, which fits in every ring on the way however long the guest stalls.
const cellMessages, cellMessage = 4, 32 << 10

var (
	cellTransfer = []string{"-s", fmt.Sprint(cellMessage), "-n", fmt.Sprint(cellMessages), "-t", "1"}
	bothPorts    = []string{"--port", "p1", "--port", "p2", "--json"}
	// The timeout outlasts any stall of a guest.
	patientNIC = []string{"nic", "--json", "--set", "nic.timeout=20s"}
)

// runs waits for a verb to be ready, or else holds its refusal to be the one wanted.
func (c cell) runs(p inside) bool {
	c.t.Helper()
	switch ready := p.ready(); {
	case ready && c.want == refused:
		c.t.Fatal("it was not refused")
	case ready:
		return true
	}
	c.wantRefusal(p.wait())
	return false
}

func (c cell) wantRefusal(r Result) {
	c.t.Helper()
	if c.want != refused || r.Status != 3 || !strings.Contains(r.Stderr, "AF_XDP carries no frame above") || !strings.Contains(r.Stderr, "Linux 6.6") {
		c.t.Fatalf("wanted the outcome %q, got %v", c.want, r)
	}
}

// wantMode asks the kernel how the programs on these interfaces are attached.
func (c cell) wantMode(namespace string, interfaces int) {
	c.t.Helper()
	flag := map[outcome]string{native: " xdp ", generic: " xdpgeneric "}[c.want]
	if links := c.guest.Shell("ip -n " + namespace + " link"); strings.Count(links, flag) != interfaces {
		c.t.Errorf("wanted %s XDP, and the kernel has:\n%s", c.want, links)
	}
}

// counters judges what a verb printed at its end.
func (c cell) counters(r Result) *watch.Snapshot {
	c.t.Helper()
	s := new(JSON[watch.Snapshot](c.t, r.MustSucceed(c.t)))
	for _, port := range s.Ports {
		if !strings.HasPrefix(string(port.Mode), string(c.want)) || port.Drops+port.HostDrops+port.Malformed+s.Emulator.HostDrops > 0 {
			c.t.Errorf("wanted %s XDP and no drops, got %+v", c.want, port)
		}
	}
	return s
}

// wantTransferred judges the end of a transfer that was ours.
func (c cell) wantTransferred(s *watch.Snapshot) {
	c.t.Helper()
	if len(s.QPs) != 1 || s.QPs[0].Bytes != cellMessages*cellMessage || int(s.QPs[0].MTU) != c.roceMTU() || s.QPs[0].Retransmits+s.NICs[0].ICRCErrors > 0 {
		c.t.Errorf("wanted %d bytes in packets of %d, each sent once; got %+v, %+v", cellMessages*cellMessage, c.roceMTU(), s.QPs, s.NICs)
	}
}

// writeToSoftRoCE has a client of ours write to the guest's Soft-RoCE, which acknowledges only packets
// that are whole and have a good ICRC.
func (c cell) writeToSoftRoCE(client func(args ...string) *watch.Snapshot) {
	c.t.Helper()
	server := c.start(fmt.Sprint("ib_write_bw -x 1 -s ", cellMessage))
	c.guest.awaitListener(18515)
	c.wantTransferred(client(slices.Concat(patientNIC, cellTransfer, []string{"--mtu", fmt.Sprint(c.roceMTU()), "10.0.0.2"})...))
	server.wait().MustSucceed(c.t)
}

func (c cell) fromWest(args ...string) *watch.Snapshot {
	c.t.Helper()
	return new(JSON[watch.Snapshot](c.t, c.west.Rocelab(append(args, "--port", "eth0")...).MustSucceed(c.t)))
}

func (c cell) wantMarks(made, seen uint64) {
	c.t.Helper()
	if c.t.Log(made, "marks"); made == 0 || made != seen {
		c.t.Errorf("rocelab counted %d marks, and the far end %d; Soft-RoCE has had %d duplicates", made, seen, c.guest.Counter("duplicate_request"))
	}
}

func (c cell) testSwitch() { c.testForwarder("switch") }
func (c cell) testMark()   { c.testForwarder("mark") }

func (c cell) testForwarder(verb string) {
	p := c.rocelab("mid", slices.Concat([]string{verb}, bothPorts, markAll)...)
	if !c.runs(p) {
		return
	}
	c.wantMode("mid", 2)
	before := c.marksSeen()
	c.writeToSoftRoCE(c.fromWest)
	c.wantMarks(c.counters(p.stop()).Port("p2").CEMarked, c.marksSeen()-before)
}

// The NIC is Soft-RoCE's server and then its client, with 'mark' as the cable.
func (c cell) testNIC() {
	onH1 := []string{"--port", "h1", "--mtu", fmt.Sprint(c.roceMTU())}
	server := c.rocelab("a", slices.Concat(patientNIC, onH1)...)
	if !c.runs(server) {
		return
	}
	c.wantMode("a", 1)
	cable := c.rocelab("mid", slices.Concat([]string{"mark"}, bothPorts, markAll)...)
	if !cable.ready() {
		c.t.Fatal("mark did not start")
	}
	before := c.marksSeen()
	// perftest sends no fewer than five messages.
	c.start(fmt.Sprintf("ib_write_bw -x 1 -u 22 --tclass 106 -t 1 -n %d -s %d 10.0.0.1", 2*cellMessages, cellMessage/2)).wait().MustSucceed(c.t)
	received := c.counters(server.stop())
	c.wantTransferred(received)
	if received.NICs[0].CNPSent == 0 {
		c.t.Error("it sent no CNP")
	}
	c.writeToSoftRoCE(func(args ...string) *watch.Snapshot {
		return c.counters(c.rocelab("a", append(args, "--port", "h1")...).wait())
	})
	marked := new(JSON[watch.Snapshot](c.t, cable.stop().MustSucceed(c.t)))
	// The NIC counts marked data only, and Soft-RoCE's ACKs may be marked too.
	if made, seen := marked.Port("p1").CEMarked, received.NICs[0].Marked; seen == 0 || seen > made || made-seen > cellMessages {
		c.t.Errorf("mark counted %d marks, and the NIC %d", made, seen)
	}
	c.wantMarks(marked.Port("p2").CEMarked, c.marksSeen()-before)
}

func (c cell) testUp() {
	c.guest.Shell("echo '{topology: {star: {hosts: 2}}, hosts: {h1: {interface: p1}, h2: {interface: p2}}}' >/tmp/lab.yaml")
	p := c.rocelab("mid", slices.Concat([]string{"up", "/tmp/lab.yaml", "--json", "--set", fmt.Sprint("nic.mtu=", c.roceMTU())}, markAll)...)
	if !c.runs(p) {
		return
	}
	c.wantMode("mid", 2)
	before := c.marksSeen()
	c.writeToSoftRoCE(c.fromWest)
	r := JSON[*result.Result](c.t, p.stop().MustSucceed(c.t))
	c.wantMarks(uint64(figure(c.t, r, "ports.s1:h2.ce_marked")), c.marksSeen()-before)
	if e := r.Emulator; outcome(e.XDPMode) != c.want || e.HostDrops+r.Total.Drops > 0 {
		c.t.Errorf("wanted %s XDP and no drops, got %d drops and %+v", c.want, r.Total.Drops, e)
	}
}

func (c cell) testRun() {
	run := []string{"run", "--incast", "2", "--json", "--set", "duration=100us", "--set", "warmup=0", "--set", fmt.Sprint("nic.mtu=", c.roceMTU()), "--backend"}
	ran := c.rocelab("mid", append(run, "xdp")...).wait()
	if c.want == refused {
		c.wantRefusal(ran)
		for _, args := range [][]string{append(run, "auto"), {"check-nic", "--self", "--skip", "sender,pfc", "--set", "nic.mtu=4096"}} {
			if auto := c.rocelab("mid", args...).wait(); auto.Status != 0 || !strings.Contains(auto.Stderr, "using the sim backend") {
				c.t.Errorf("%s did not fall back to sim: exit %d, %s", args[0], auto.Status, auto.Stderr)
			}
		}
		return
	}
	xdp := JSON[result.Result](c.t, ran.MustSucceed(c.t))
	simulated := c.west.Rocelab(append(run, "sim")...).MustSucceed(c.t)
	sim := JSON[result.Result](c.t, simulated)
	if e := xdp.Emulator; outcome(e.XDPMode) != c.want || e.Inconclusive || e.HostDrops > 0 || e.KernelFrames != sim.Emulator.Frames || figure(c.t, &xdp, "ports.*.ce_marked") == 0 {
		c.t.Errorf("wanted marks, and %d frames through %s XDP; got %+v, %+v", sim.Emulator.Frames, c.want, e, xdp.Total)
	}
	own := cmpopts.IgnoreMapEntries(func(key string, _ any) bool { return key == "backend" || key == "clock" || key == "emulator" })
	if diff := cmp.Diff(JSON[map[string]any](c.t, simulated), JSON[map[string]any](c.t, ran), own); diff != "" {
		c.t.Errorf("sim and xdp differ:\n%s", diff)
	}
}

// Soft-RoCE sends no CNP, so the hosts here are both ours.
func (c cell) testCheckNIC() {
	// An emulated CPU is too uneven to time a NIC by.
	const timed = "receiver.delay,receiver.interval,receiver.scope"
	// About 600 frames a second, at either MTU.
	clock := []string{"--dilate", "1000", "--set", fmt.Sprintf("link.rate=%dGbps", 5*c.roceMTU()/1024)}
	p := c.rocelab("mid", slices.Concat([]string{"check-nic", "--skip", "sender,pfc," + timed, "--set", "nic.cnp.dscp=48"}, bothPorts, clock)...)
	if !c.runs(p) {
		return
	}
	c.wantMode("mid", 2)
	before := c.marksSeen()
	nic := slices.Concat(patientNIC, clock, []string{"--set", "nic.cnp.interval=20us", "--port", "eth0", "--mtu", fmt.Sprint(c.roceMTU())})
	server := c.east.Start(nic...)
	client := c.west.Start(append(nic, "-n", "0", "-s", "8192", "-t", "4", "10.0.2.2")...)
	checked := p.wait()
	client.Kill()
	received := stopForCounters(server)
	r := new(JSON[niccheck.Report](c.t, checked))
	for _, id := range []string{"receiver.unprovoked", "receiver.answers", "receiver.count", "receiver.no-loop", "cnp.opcode", "cnp.length", "cnp.reserved", "cnp.icrc", "cnp.dest-qp", "cnp.dscp"} {
		if check := nicCheck(r, id); check.Status != niccheck.Pass {
			c.t.Error(check)
		}
	}
	if e := r.Emulator; checked.Status != 0 || r.Verdict != niccheck.Pass || e.HostDrops > 0 {
		c.t.Errorf("exit %d: %s, %+v", checked.Status, r.Summary, e)
	}
	if nic, seen := received.NICs[0], c.marksSeen()-before; nic.Marked == 0 || seen < nic.Marked || nic.ICRCErrors > 0 || int(received.QPs[0].MTU) != c.roceMTU() {
		c.t.Errorf("the guest's kernel saw %d marks, and the receiver has %+v, %+v", seen, nic, received.QPs)
	}
}

// doctor must foretell what the other verbs do, and give no warning that is not true.
func (c cell) testDoctor() {
	want := map[string]doctor.Status{}
	if c.kernel == Linux61 {
		want["multi-buffer"] = doctor.Warning
	}
	switch c.want {
	case refused:
		want["xdp-mode"], want["zero-copy"] = doctor.Fail, doctor.Skip
	case generic:
		want["generic-mode"] = doctor.Warning
	}
	if c.want != refused && c.driver != "veth" {
		want["zero-copy"] = doctor.Warning
	}
	ran := c.rocelab("mid", "doctor", "p1", "--json").wait()
	got, loaded := map[string]doctor.Status{}, 0
	for _, check := range JSON[doctor.Report](c.t, ran).Checks {
		// An emulated CPU is often late, but not always.
		if check.Status != doctor.OK && check.ID != "timers" {
			got[check.ID] = check.Status
			c.t.Logf("%+v", check)
		} else if slices.Contains([]string{"af-xdp", "nic", "mark", "check-nic"}, check.ID) {
			loaded++
		}
		if check.Status == doctor.Fail {
			c.wantRefusal(Result{Command: ran.Command, Status: ran.Status, Stderr: check.Got + "; " + check.Fix})
		}
	}
	if !maps.Equal(got, want) || loaded != 4 || c.want != refused && ran.Status != 0 {
		c.t.Errorf("wanted %v and four programs loaded; got %v, %d loaded and exit %d", want, got, loaded, ran.Status)
	}
}
