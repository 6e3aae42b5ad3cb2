//go:build guests

package e2e

import (
	"flag"
	"fmt"
	"strconv"
	"strings"
	"testing"
)

var rigBinary = flag.String("binary", "", "a static rocelab to run inside guests, in place of this tree's")

// rig is a guest with rocelab inside, between two hosts on this machine; guest/rig draws it. The hosts are
// outside so that they can send any frame, whatever the guest's kernel lets rocelab do.
type rig struct {
	t     *testing.T
	guest *Guest
	// west is 10.0.1.2 and east 10.0.2.2, each on its eth0.
	west, east *Node
}

func bootRig(t *testing.T, kernel Kernel) rig {
	t.Helper()
	n, binary := NewNode(t), *rigBinary
	if binary == "" {
		binary = Binary(t)
	}
	r := rig{t, n.Boot(GuestConfig{Kernel: kernel, Rig: binary})[0], NewNode(t), NewNode(t)}
	for i, host := range []*Node{r.west, r.east} {
		n.Shell(fmt.Sprintf("ip link set %s netns %d name eth0", rigTaps[i], host.Spawn("sleep", "infinity").PID()))
		host.Shell(fmt.Sprintf(`ip link set eth0 addrgenmode none mtu 4200; ip link set eth0 up
			ip address add 10.0.%d.2/24 dev eth0; ip route add default via 10.0.%[1]d.1`, i+1))
	}
	return r
}

// within is the rig as a subtest uses it: failures are that test's, and what it starts ends with it.
func (r rig) within(t *testing.T) rig {
	guest, west, east := *r.guest, *r.west, *r.east
	guest.t, west.t, east.t = t, t, t
	return rig{t, &guest, &west, &east}
}

// inside is a program in the guest, with its two streams kept apart.
type inside struct {
	rig           rig
	job           Job
	command, file string
}

// start runs a shell command in the guest. If the test fails, it gets SIGTERM and its standard error is logged.
func (r rig) start(command string) inside {
	r.t.Helper()
	file := fmt.Sprint("/tmp/inside", *r.guest.jobs)
	p := inside{r, r.guest.Start(fmt.Sprintf(`%s 2>%s.err & echo $! >%[2]s.pid
		wait $!; status=$?; : >%[2]s.ended; echo -n %s; cat %[2]s.err; exit $status`, command, file, stderrFollows)), command, file}
	r.t.Cleanup(func() {
		if r.t.Failed() {
			result := p.stop()
			r.t.Logf("%s: exit status %d\n%s", command, result.Status, result.Stderr)
		}
	})
	return p
}

const stderrFollows = "@stderr@"

// rocelab starts a verb in a namespace of the guest.
func (r rig) rocelab(namespace string, args ...string) inside {
	r.t.Helper()
	return r.start(fmt.Sprintf("ip netns exec %s rocelab '%s'", namespace, strings.Join(args, "' '")))
}

// ready waits until the verb passes frames, or has ended without.
func (p inside) ready() bool {
	p.rig.t.Helper()
	script := fmt.Sprintf("until grep -qs 'rocelab: ready' %s.err; do [ ! -e %[1]s.ended ] || exit 1; usleep 200000; done", p.file)
	return p.rig.guest.Start(script).Wait().Status == 0
}

func (p inside) wait() Result {
	p.rig.t.Helper()
	result := p.job.Wait()
	result.Command = p.command
	result.Stdout, result.Stderr, _ = strings.Cut(result.Stdout, stderrFollows)
	return result
}

func (p inside) stop() Result {
	p.rig.t.Helper()
	p.rig.guest.Start(fmt.Sprintf("[ -e %s.ended ] || kill $(cat %[1]s.pid)", p.file)).Wait()
	return p.wait()
}

// marksSeen is the kernel's count of IPv4 packets that came into the guest's first namespace with CE.
func (r rig) marksSeen() uint64 {
	r.t.Helper()
	text := r.guest.Shell(`awk '/^IpExt/ { if (column) print $column; for (i = 1; i <= NF; i++) if ($i == "InCEPkts") column = i }' /proc/net/netstat`)
	count, err := strconv.ParseUint(strings.TrimSpace(text), 10, 64)
	Check(r.t, err)
	return count
}
