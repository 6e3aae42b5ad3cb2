package e2e

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// ordinaryUser has no account, and owns nothing.
const ordinaryUser = 54321

// asUser is the start of a command that runs with these capabilities alone, and may lock no memory without one.
func asUser(capabilities ...string) []string {
	set, id := "-all", fmt.Sprint(ordinaryUser)
	for _, name := range capabilities {
		set += ",+" + strings.ToLower(name)
	}
	return []string{"prlimit", "--memlock=0", "setpriv", "--reuid", id, "--regid", id, "--clear-groups", "--pdeathsig", "keep",
		"--inh-caps", set, "--ambient-caps", set}
}

// newLabHost is a bench with a bit of everything that a verb may ask for: hosts
// behind p1 and p2, an address on p3 and a host behind it, and small scenarios.
// Its /run is root's, as a real one is.
func newLabHost(t *testing.T) (b *bench, hosts [3]*Node) {
	b = newBench(t)
	Need(t, "setpriv", "prlimit")
	hosts = [3]*Node{b.Host("p1", 0, "10.0.0.1/24"), b.Host("p2", 0, "10.0.0.2/24"), b.Host("p3", 0, "10.0.3.1/24")}
	b.write("small.yaml", "duration: 100us\ntopology: {star: 3}\nflows: [{from: h1..h2, to: h3}]\n")
	b.write("lab.yaml", "topology: {star: 2}\nlink: {rate: 100Mbps}\nhosts: {h1: {netns: a}, h2: {netns: b}}\n")
	b.write("leaf.json", `{"WRED_PROFILE": {"A": {"ecn": "ecn_all", "wred_green_enable": "true", "green_min_threshold": "1000", "green_max_threshold": "200000",
		"green_drop_probability": "5"}}, "QUEUE": {"Ethernet0|3": {"wred_profile": "A"}}}`)
	// The checkout may lie where the user cannot go.
	b.sh(fmt.Sprintf(`ip address add 10.0.3.2/24 dev p3; chmod 755 /run; chown %d .; mkdir /run/bin /run/netns
		touch /run/bin/rocelab; mount --bind '%s' /run/bin/rocelab`, ordinaryUser, Binary(t)))
	return b, hosts
}

func (b *bench) launchWith(capabilities []string, command string) *Process {
	b.t.Helper()
	return b.spawn(append(asUser(capabilities...), "sh", "-c", "exec /run/bin/rocelab "+command)...)
}

// documentedCapabilities reads the table of docs/install.md.
func documentedCapabilities(t *testing.T) map[string][]string {
	page, err := os.ReadFile("../../../../docs/install.md")
	Check(t, err)
	_, table, _ := strings.Cut(strings.ReplaceAll(string(page), "`", ""), "\n| Verb |")
	table, _, _ = strings.Cut(table, "\n\n")
	lines := strings.Split(table, "\n")
	names, rows := strings.Fields(strings.ReplaceAll(lines[0], "|", "")), map[string][]string{}
	for _, line := range lines[2:] {
		cells := strings.Split(line, "|")
		var set []string
		for i, name := range names {
			if strings.TrimSpace(cells[i+2]) != "" {
				set = append(set, name)
			}
		}
		rows[strings.TrimSpace(cells[1])] = set
	}
	return rows
}

// The quickest uses of two slow verbs.
const (
	oneCheck  = "check-nic --self --set link.rate=1Gbps --skip cnp,sender,pfc,receiver.answers,receiver.interval,receiver.scope"
	quickTune = "tune small.yaml --runs 1 --utilization 1% --set link.rate=10Gbps"
)

func TestEachVerbNeedsExactlyItsCapabilities(t *testing.T) {
	t.Parallel()
	forwards := func(status int) func(*Process, [3]*Node) {
		return func(p *Process, hosts [3]*Node) {
			p.Await("rocelab: ready")
			hosts[0].Shell("ping -c 1 -w 60 10.0.0.2")
			p.Signal(syscall.SIGINT)
			if r := p.Wait(); r.Status != status {
				p.t.Error(r)
			}
		}
	}
	cases := map[string]struct {
		command string
		// before precedes each try. works judges the one with the whole set; by default it must exit 0.
		before func(*bench)
		works  func(*Process, [3]*Node)
	}{
		"run on xdp":              {command: "run small.yaml --backend xdp"},
		"check-nic --self on xdp": {command: oneCheck + " --backend xdp"},
		"switch":                  {command: "switch --port p1 --port p2 --duration 80s", works: forwards(0)},
		"mark":                    {command: "mark --port p1 --port p2 --set link.rate=1Gbps --duration 80s", works: forwards(0)},
		"check-nic --port":        {command: "check-nic --port p1 --port p2 --wait 80s", works: forwards(130)},
		"check-switch --port": {command: "check-switch --port p1 --port p2 --wait 80s", works: func(p *Process, _ [3]*Node) {
			p.Await("rocelab: ready")
			p.Signal(syscall.SIGINT)
			if r := p.Wait(); r.Status != 130 {
				p.t.Error(r)
			}
		}},
		"nic": {command: "nic --port p3 --duration 80s", works: func(p *Process, hosts [3]*Node) {
			p.Await("rocelab: ready")
			hosts[2].Rocelab("nic", "--port", "eth0", "--iters", "1", "10.0.3.2").MustSucceed(p.t)
			p.Stop()
		}},
		"up": {command: `up lab.yaml -- sh -c 'ip netns exec a ping -c 1 -w 60 $ROCELAB_H2_IPV4'`},
		"down": {command: "down", before: func(b *bench) {
			b.rocelab("down").MustSucceed(b.t)
			b.sh("ip link set p1 down")
			b.up("lab.yaml", "--set", "name=killed", "--set", "hosts={h1: {netns: c}, h2: {netns: null, interface: p1}}").Kill()
			b.up("lab.yaml")
		}},
		"doctor":    {command: "doctor"},
		"doctor IF": {command: "doctor p1"},
	}
	rows := documentedCapabilities(t)
	maps.DeleteFunc(rows, func(_ string, set []string) bool { return len(set) == 0 })
	if got, want := slices.Sorted(maps.Keys(rows)), slices.Sorted(maps.Keys(cases)); !slices.Equal(got, want) {
		t.Fatalf("the table has the rows %q, want %q", got, want)
	}
	for row, c := range cases {
		t.Run(row, func(t *testing.T) {
			t.Parallel()
			b, hosts := newLabHost(t)
			try := func(set []string) *Process {
				if c.before != nil {
					c.before(b)
				}
				return b.launchWith(set, c.command)
			}
			for i, name := range rows[row] {
				r := try(slices.Delete(slices.Clone(rows[row]), i, i+1)).Wait()
				if r.Status != 3 || !strings.Contains(r.Stdout+r.Stderr, "CAP_"+name) {
					t.Errorf("without CAP_%s: %v", name, r)
				}
			}
			if p := try(rows[row]); c.works != nil {
				c.works(p, hosts)
			} else {
				p.Wait().MustSucceed(t)
			}
			if left := b.leftovers(); left != "/run/bin/rocelab\n" {
				t.Errorf("in /run:\n%s", left)
			}
		})
	}
}

func TestTheOtherVerbsNeedNoCapability(t *testing.T) {
	t.Parallel()
	b, _ := newLabHost(t)
	for _, command := range []string{
		"version", "scenarios", "run small.yaml --out out --pcap a.pcapng", "inspect a.pcapng", "report out", "lint small.yaml",
		"import leaf.json", "sweep small.yaml --vary incast=2 --seeds 1", quickTune, oneCheck,
	} {
		b.launchWith(nil, command).Wait().MustSucceed(t)
	}
}
