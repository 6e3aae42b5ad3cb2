package e2e

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"io"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// GuestConfig describes a virtual machine.
type GuestConfig struct {
	// Kernel is Linux61 if empty.
	Kernel Kernel
	// Rig gives it this binary as rocelab, and the cables and taps that guest/rig describes. Only Kernel then applies.
	Rig string
	// Tap is made in the node, unless it is there already. The guest has it as eth0, with Linux's Soft-RoCE as rxe0.
	Tap string
	// IPv4 is an address with its prefix, such as 10.0.0.1/24, and has GID index 1.
	// IPv6 is optional, and has GID index 2. The MAC is 02:00 and the IPv4 address.
	IPv4, IPv6 string
	// MTU is 1500 if zero, which gives a RoCE MTU of 1024; 4200 gives 4096.
	MTU int
}

// Guest is a running virtual machine. It has busybox, ip, ethtool, rdma, rping, ibv_devinfo,
// ibv_rc_pingpong, ib_write_bw, ib_send_bw, ib_read_bw and ib_write_lat.
type Guest struct {
	t     testing.TB
	qemu  *Process
	input io.Writer
	jobs  *int
}

// Boot starts the guests together under QEMU's software emulation, and waits for them.
func (n *Node) Boot(configs ...GuestConfig) []*Guest {
	n.t.Helper()
	Need(n.t, "qemu-system-x86_64", "apt-get", "dpkg")
	guests := make([]*Guest, len(configs))
	for i, config := range configs {
		guests[i] = n.boot(config)
	}
	for _, g := range guests {
		g.qemu.Await("guest ready")
	}
	return guests
}

func (n *Node) boot(c GuestConfig) *Guest {
	n.t.Helper()
	kernel := cmp.Or(c.Kernel, Linux61)
	image, err := guestImages[kernel]()
	Check(n.t, err)
	console := filepath.Join(n.t.TempDir(), "console")
	n.t.Cleanup(func() {
		if text, _ := os.ReadFile(console); n.t.Failed() {
			n.t.Logf("console of Linux %s %s:\n%s", kernel, c.IPv4, text)
		}
	})
	// On a busy host the kernel's check of its timer interrupt fails, and it panics.
	const bootLine = "console=ttyS0 quiet panic=-1 mitigations=off no_timer_check"
	// Verbs programs spin, and at full priority would starve a process under test that is outside the guest.
	niceness := "10"
	if c.Rig != "" {
		niceness = "0"
	}
	cmd := exec.Command("nice", "-n", niceness, "qemu-system-x86_64",
		"-accel", "tcg", "-cpu", "qemu64", "-nodefaults", "-display", "none", "-no-reboot",
		"-kernel", filepath.Join(image, "vmlinuz"), "-serial", "file:"+console, "-serial", "stdio")
	if c.Rig != "" {
		// Linux would take a stall for a faulty TSC, and change to a clock that is slow to emulate.
		cmd.Args = append(cmd.Args, "-m", "1024", "-smp", "2", "-initrd", rigInitrd(n.t, image, c.Rig), "-append", bootLine+" tsc=reliable")
		cmd.Args = append(cmd.Args, rigCables()...)
	} else {
		prefix, err := netip.ParsePrefix(c.IPv4)
		Check(n.t, err)
		ip, mtu := prefix.Addr().As4(), cmp.Or(c.MTU, 1500)
		if n.Spawn("ip", "link", "show", "dev", c.Tap).Wait().Status != 0 {
			n.Tap(c.Tap, mtu)
		}
		cmd.Args = append(cmd.Args, "-m", "256", "-initrd", filepath.Join(image, "initrd.cpio"),
			"-append", fmt.Sprintf("%s mtu=%d ip4=%s ip6=%s", bootLine, mtu, c.IPv4, c.IPv6),
			"-netdev", "tap,id=n,script=no,downscript=no,vhost=off,vnet_hdr=off,ifname="+c.Tap,
			"-device", fmt.Sprintf("virtio-net-pci,netdev=n,romfile=,mac=02:00:%02x:%02x:%02x:%02x", ip[0], ip[1], ip[2], ip[3]))
	}
	input, err := cmd.StdinPipe()
	Check(n.t, err)
	return &Guest{t: n.t, input: input, jobs: new(0), qemu: n.spawn(cmd)}
}

// Job is a script running in a guest.
type Job struct {
	guest  *Guest
	id     int
	script string
}

// Start starts a shell script, which is killed after 80 s: rxe retries for ever.
func (g *Guest) Start(script string) Job {
	g.t.Helper()
	*g.jobs++
	_, err := fmt.Fprintln(g.input, *g.jobs, base64.StdEncoding.EncodeToString([]byte(script)))
	Check(g.t, err)
	return Job{g, *g.jobs, script}
}

// Serve starts a server, and waits until the guest listens on this TCP port.
// perftest and ibv_rc_pingpong use 18515 unless told otherwise.
func (g *Guest) Serve(port int, script string) Job {
	g.t.Helper()
	job := g.Start(script)
	g.awaitListener(port)
	return job
}

func (g *Guest) awaitListener(port int) {
	g.t.Helper()
	g.Shell(fmt.Sprintf("until netstat -ltn | grep -q ':%d '; do usleep 50000; done", port))
}

// Wait waits for the script to end. Both of its streams are in Stdout.
func (j Job) Wait() Result {
	t, qemu := j.guest.t, j.guest.qemu
	t.Helper()
	var answer string
	var answered bool
	Eventually(t, "the guest to run "+j.script, func() bool {
		_, answer, _ = strings.Cut(qemu.Stdout(), fmt.Sprintf("\n%d ", j.id))
		answer, _, answered = strings.Cut(answer, " .\n")
		return answered || qemu.Ended()
	})
	if !answered {
		t.Fatalf("the guest ended while running %s\n%v", j.script, qemu.Wait())
	}
	digits, encoded, _ := strings.Cut(answer, " ")
	status, err := strconv.Atoi(digits)
	Check(t, err)
	text, err := base64.StdEncoding.DecodeString(encoded)
	Check(t, err)
	return Result{Command: j.script, Stdout: string(text), Status: status}
}

// Shell runs a script and returns its output. A failure ends the test.
func (g *Guest) Shell(script string) string {
	g.t.Helper()
	return g.Start(script).Wait().MustSucceed(g.t).Stdout
}

// Counter reads one of rxe's counters, such as rcvd_pkts, out_of_seq_request or completer_retry_err.
func (g *Guest) Counter(name string) uint64 {
	g.t.Helper()
	// The kernel serves values up to 10 ms old.
	text := g.Shell("usleep 20000; cat /sys/class/infiniband/rxe0/ports/1/hw_counters/" + name)
	count, err := strconv.ParseUint(strings.TrimSpace(text), 10, 64)
	Check(g.t, err)
	return count
}

// Kill pulls the guest's plug.
func (g *Guest) Kill() { g.qemu.Kill() }
