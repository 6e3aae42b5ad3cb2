//go:build release

package e2e

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"rocelab/dataplane/units"
	"rocelab/lab/result"
)

var soakFor = flag.Duration("soak", 10*time.Minute, "how long TestSoak runs")

// soakSlack is how far resident memory may wander: half of Go's smallest heap goal, in KiB.
const soakSlack = 2048

// soaked is one process under watch, and its samples.
type soaked struct {
	name             string
	node             *Node
	process          *Process
	resident, opened []int
	received         []float64
}

func (s *soaked) sample(t *testing.T) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.process.PID()))
	if s.process.Ended() {
		t.Fatal(s.process.Wait())
	}
	Check(t, err)
	// Pages of the binary come and go with the host's page cache.
	_, rest, _ := strings.Cut(string(status), "RssAnon:")
	var resident int
	_, err = fmt.Sscan(rest, &resident)
	Check(t, err)
	descriptors, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", s.process.PID()))
	Check(t, err)
	s.resident, s.opened = append(s.resident, resident), append(s.opened, len(descriptors))
	s.received = append(s.received, sumOfSeries(scrape(s.node), "rocelab_port_rx_frames_total"))
}

func sumOfSeries(page, name string) (sum float64) {
	for line := range strings.Lines(page) {
		if fields := strings.Fields(line); strings.HasPrefix(line, name+"{") {
			sum += metric(page, strings.TrimPrefix(fields[0], "rocelab_"))
		}
	}
	return sum
}

// fifth is the median of the samples in the i'th fifth of the soak.
func fifth(samples []int, i int) int {
	part := slices.Sorted(slices.Values(samples[i*len(samples)/5 : (i+1)*len(samples)/5]))
	return part[len(part)/2]
}

// warm brings the heap to its goal. A process that allocates little would take most of the soak for that, and seem to leak.
func (s *soaked) warm() {
	const scrapes = 300
	for range scrapes {
		scrape(s.node)
	}
}

// judge leaves the first fifth to the queues and tables, which fill.
func (s *soaked) judge(t *testing.T) {
	var resident, opened [5]int
	for i := range 5 {
		resident[i], opened[i] = fifth(s.resident, i), fifth(s.opened, i)
		if n := len(s.received); s.received[(i+1)*n/5-1] <= s.received[i*n/5] {
			t.Errorf("%s received nothing in fifth %d", s.name, i+1)
		}
	}
	reloads := strings.Count(s.process.Stderr(), "new settings applied")
	t.Logf("%-10s KiB by fifth %v, descriptors %v, %.0f frames, %d reloads, %d scrapes, %v of CPU",
		s.name, resident, opened, slices.Max(s.received), reloads, len(s.received), cpuTime(s.process))
	// The frames of the longest queue so far stay allocated, so a step in memory may be a step in this.
	var queued [5]units.Bytes
	lines := jsonLines(t, s.process.Stdout())
	for i, line := range lines {
		var sum units.Bytes
		for _, port := range line.Ports {
			sum += port.QueueMax
		}
		queued[5*i/len(lines)] = max(queued[5*i/len(lines)], sum)
	}
	t.Logf("%-10s most queued by fifth %v, %v skipped", s.name, queued, time.Duration(lines[len(lines)-1].Emulator.Skipped))
	if resident[4] > resident[1]+soakSlack || opened[4] > opened[1] {
		t.Errorf("%s grows", s.name)
	}
	if reloads == 0 || strings.Contains(s.process.Stderr(), "keeping the old settings") {
		t.Errorf("%s did not reload:\n%s", s.name, s.process.Stderr())
	}
}

// TestSoak sends from one nic through switch and mark to another, while short
// clients come and go. In up, an assisted host writes to another, and a third does so on ever new queue pairs,
// while ctl reads its counters, changes a setting and starts storms.
func TestSoak(t *testing.T) {
	lab, sw, marker := newBench(t), NewNode(t), NewNode(t)
	client, visitor, server := sw.Host("p1", 0, "10.0.0.1/24"), sw.Host("p3", 0, "10.0.0.3/24"), marker.Host("p2", 0, "10.0.0.2/24")
	sw.Cable("p2", marker, "p1", 0)
	lab.write("lab.yaml", `
topology: {star: 3}
hosts: {h1: {netns: a, assist: true}, h2: {netns: b, assist: true}, h3: {netns: c, assist: true}}
`)
	// If the test dies, the load still ends.
	limit := (*soakFor + 5*time.Minute).String()
	thresholds := func(round int) {
		lab.write("next.yaml", fmt.Sprintf("link: {rate: 10Mbps}\nswitch: {ecn: {kmin: %dKB, kmax: 50KB, pmax: 20%%}}\n", 2+round%5))
		Check(t, os.Rename(lab.dir+"/next.yaml", lab.dir+"/settings.yaml"))
	}
	thresholds(0)
	// At these rates one message queues for longer than the usual timeout, and a busy host adds to that.
	const patient = "--set=nic.timeout=2s"
	with := func(args ...string) []string {
		return append(args, "--with", lab.dir+"/settings.yaml", patient, "--metrics", "9477", "--duration", limit, "--json-lines")
	}
	all := []*soaked{
		{name: "switch", node: sw, process: startSwitch(sw, 3, with()...)},
		{name: "mark", node: marker, process: marker.Start(with("mark", "--port", "p1", "--port", "p2")...)},
		{name: "nic server", node: server, process: server.Start(with("nic", "--port", "eth0")...)},
		{name: "nic client", node: client, process: client.Start(with("nic", "--port", "eth0", "--rate-limit", "3Mbps", "--qp", "2", "10.0.0.2")...)},
		{name: "up", node: lab.Node, process: lab.up(with("lab.yaml", "--out", "out")...)},
	}
	nicIn := func(netns string, args ...string) *Process {
		return lab.spawn(append([]string{"ip", "netns", "exec", netns, Binary(t), "nic", "--port", "eth0", "--set", "link.rate=20Mbps", patient, "--json"}, args...)...)
	}
	nicIn("b", "--duration", limit).Await("rocelab: ready")
	address := strings.TrimSpace(lab.sh(`ip -n b -4 -o address show eth0 | sed 's|.*inet \([0-9.]*\).*|\1|'`))
	nicIn("a", "--qp", "2", "--rate-limit", "2Mbps", "--duration", limit, address).Await("rocelab: ready")

	for _, s := range all {
		s.warm()
	}
	visits := 0
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for round, began := 0, time.Now(); time.Since(began) < *soakFor || round < 20; round++ {
		<-tick.C
		thresholds(round)
		for _, s := range all {
			if s.sample(t); round%3 == 0 {
				s.process.Signal(syscall.SIGHUP)
			}
		}
		lab.ctl("lab", "set", fmt.Sprintf("switch.ecn.pmax=%d%%", 10+round%7))
		lab.ctl("lab", "event", "{for: 1ms, pause_storm: {from: h2, quanta: 10}}")
		if lab.status("lab"); round%2 == 0 {
			visitor.Rocelab("nic", "--port", "eth0", "--set", "link.rate=10Mbps", patient, "--qp", "2", "--iters", "1", "10.0.0.2").MustSucceed(t)
		} else {
			nicIn("c", "--qp", "2", "--iters", "1", address).Wait().MustSucceed(t)
			visits++
		}
	}
	for _, s := range all {
		s.judge(t)
	}
	for _, s := range slices.Backward(all) {
		s.process.Stop()
	}
	r := JSON[*result.Result](t, Result{Stdout: lab.sh("cat out/result.json")})
	if row := r.Flows[1]; row.From != "h3" || row.QPs != 2*visits || row.Delivered != units.Bytes(row.QPs)*65536 {
		t.Errorf("%d clients of two queue pairs each came to %+v", visits, row)
	}
	t.Logf("up saw %d queue pairs come and go", r.Flows[1].QPs)
}
