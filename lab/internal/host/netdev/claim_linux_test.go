package netdev

import (
	"bytes"
	"errors"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/vishvananda/netlink"
)

// shell runs iproute2 and ethtool in a namespace, as a witness that shares no code with us.
func shell(t *testing.T, ns *Namespace, script string) string {
	t.Helper()
	for _, tool := range []string{"ip", "ethtool"} {
		if _, err := exec.LookPath(tool); err != nil {
			t.Skip("needs " + tool)
		}
	}
	var out []byte
	if err := ns.Do(func() (err error) {
		out, err = exec.Command("sh", "-ec", script).CombinedOutput()
		return err
	}); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// plainVeth is a namespace with a veth pair as a user makes it: down, with every offload on.
func plainVeth(t *testing.T) *Namespace {
	ns := namespace(t)
	shell(t, ns, "ip link add name p0 type veth peer name h0")
	return ns
}

func take(t *testing.T, ns *Namespace, name string, options Options) *Port {
	t.Helper()
	p, err := Take(ns, name, options)
	check(t, err)
	t.Cleanup(func() { check(t, p.Close()) })
	return p
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) || errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("got %v, want a usage error with %q", err, text)
	}
}

func codes(warnings []Warning) (list []string) {
	for _, w := range warnings {
		list = append(list, w.Code)
	}
	return list
}

const describe = "ip -d link show p0 | grep -o 'UP[,>]\\|promiscuity [0-9]*\\|prog/xdp id [0-9]*'; ethtool -k p0; ethtool -k h0"

func TestTakePutsEverythingBack(t *testing.T) {
	ns := plainVeth(t)
	before := shell(t, ns, describe)
	p := take(t, ns, "p0", Options{})
	during := shell(t, ns, describe)
	for _, want := range []string{"UP", "promiscuity 1", "prog/xdp", "rx-vlan-offload: off", "rx-vlan-stag-hw-parse: off"} {
		if !strings.Contains(during, want) {
			t.Errorf("while taken, %q is missing from:\n%s", want, during)
		}
	}
	check(t, p.Close())
	if after := shell(t, ns, describe); after != before {
		t.Errorf("before:\n%s\nafter:\n%s", before, after)
	}
	// The queue is let go of in the background, which the next owner must wait for.
	take(t, ns, "p0", Options{})
}

func TestTakeRefuses(t *testing.T) {
	const up = "ip link set p0 up; ip link set h0 up; "
	for name, c := range map[string]struct{ script, port, want string }{
		"unknown":      {"true", "p9", `no interface "p9"`},
		"long name":    {"true", strings.Repeat("x", 200), "no interface"},
		"no name":      {"true", "", "no interface"},
		"loopback":     {"true", "lo", "not an Ethernet"},
		"tun":          {"ip tuntap add t0 mode tun", "t0", "not an Ethernet"},
		"IPv4 default": {up + "ip route add default dev p0", "p0", "default route"},
		"IPv6 default": {up + "ip -6 route add default via fe80::1 dev p0", "p0", "default route"},
		"other table":  {up + "ip route add default dev p0 table 7", "p0", "default route"},
		"multipath":    {up + "ip route add default nexthop dev h0 nexthop dev p0", "p0", "default route"},
		"under a bridge": {
			up + "ip link add br0 up type bridge; ip link set p0 master br0; ip route add default dev br0", "p0", "(through br0)"},
		"under a macvlan": {up + "ip link add m0 up link p0 type macvlan; ip route add default dev m0", "p0", "(through m0)"},
	} {
		t.Run(name, func(t *testing.T) {
			ns := plainVeth(t)
			shell(t, ns, c.script)
			before := shell(t, ns, describe)
			_, err := Take(ns, c.port, Options{})
			wantError(t, err, c.want)
			if shell(t, ns, describe) != before {
				t.Error("a refusal changed the interface")
			}
			if c.port == "p0" {
				take(t, ns, "p0", Options{Force: true})
			}
		})
	}
}

func TestAVethPeersDefaultRouteIsNotOurs(t *testing.T) {
	ns := plainVeth(t)
	shell(t, ns, "ip link set p0 up; ip link set h0 up; ip route add default dev h0")
	take(t, ns, "p0", Options{})
}

func TestTakeAllIsAllOrNothing(t *testing.T) {
	ns := plainVeth(t)
	before := shell(t, ns, describe)
	_, err := TakeAll([]Interface{{ns, "p0"}, {ns, "p1"}}, Options{})
	wantError(t, err, `no interface "p1"`)
	if shell(t, ns, describe) != before {
		t.Error("p0 was not put back")
	}
}

func TestAnotherProgram(t *testing.T) {
	ns := plainVeth(t)
	program, err := ebpf.NewProgram(&ebpf.ProgramSpec{
		Name: "theirs", Type: ebpf.XDP, AttachType: ebpf.AttachXDP, Instructions: asm.Instructions{asm.Mov.Imm(asm.R0, 2), asm.Return()},
	})
	check(t, err)
	check(t, ns.Do(func() error {
		link, err := netlink.LinkByName("p0")
		if err != nil {
			return err
		}
		return netlink.LinkSetXdpFd(link, program.FD())
	}))
	check(t, program.Close())
	before := shell(t, ns, describe)

	_, err = Take(ns, "p0", Options{})
	wantError(t, err, "XDP program (theirs)")
	p := take(t, ns, "p0", Options{Force: true})
	_, err = Take(ns, "p0", Options{})
	wantError(t, err, "another rocelab")
	_, err = Take(ns, "p0", Options{Force: true})
	wantError(t, err, "--force cannot undo")
	check(t, p.Close())
	if after := shell(t, ns, describe); after != before {
		t.Errorf("before:\n%s\nafter:\n%s", before, after)
	}
}

// Each warning's own fix must end it.
func TestWarningsAndTheirFixes(t *testing.T) {
	const sound = "ip link set h0 up; ethtool -K h0 tx off gro on; "
	for code, script := range map[string]string{
		"peer-checksum": sound + "ethtool -K h0 tx on",
		"peer-gro":      sound + "ethtool -K h0 gro off",
		"peer-mtu":      sound + "ip link set p0 mtu 4200",
		"has-master":    sound + "ip link add br0 type bridge; ip link set p0 master br0",
	} {
		t.Run(code, func(t *testing.T) {
			ns := plainVeth(t)
			shell(t, ns, script)
			warnings := func() []Warning {
				c, err := NewClaim(ns, "p0", ClaimOptions{Redirect: true})
				check(t, err)
				check(t, c.Release())
				return ClaimWarnings(c)
			}
			got := warnings()
			if !slices.Equal(codes(got), []string{code}) {
				t.Fatalf("got %v", got)
			}
			shell(t, ns, strings.Split(got[0].Fix, "'")[1])
			if left := warnings(); len(left) > 0 {
				t.Errorf("after %q: %v", got[0].Fix, left)
			}
		})
	}
}

func TestChecksumsMatterOnlyWhereAStackMaySend(t *testing.T) {
	for script, sends := range map[string]bool{
		"true": false, "ip address add 10.0.0.2/24 dev h0": true, "ip link add br0 type bridge; ip link set h0 master br0": true,
	} {
		ns := plainVeth(t)
		shell(t, ns, "ip link set h0 up; ethtool -K h0 tx on; "+script)
		nic, err := NewClaim(ns, "p0", ClaimOptions{Shared: true})
		check(t, err)
		check(t, nic.Release())
		doctor, err := Examine(ns, "p0", false)
		check(t, err)
		if nic.warned("peer-checksum") != sends || !slices.Contains(codes(doctor.Warnings), "peer-checksum") {
			t.Errorf("%s: nic has %v, and doctor %v", script, nic.warnings, doctor.Warnings)
		}
	}
}

func TestPeerInAnotherNamespace(t *testing.T) {
	a, b := cable(t, Veth{})
	first := take(t, a, "a", Options{})
	if got := codes(Warnings(first)); !slices.Equal(got, []string{"peer-unseen"}) {
		t.Errorf("with no process in the peer's namespace: %v", got)
	}
	check(t, first.Close())

	resident := exec.Command("sleep", "60")
	check(t, b.Do(resident.Start))
	defer func() { resident.Process.Kill(); resident.Wait() }()
	got := Warnings(take(t, a, "a", Options{}))
	if len(got) != 1 || got[0].Code != "peer-checksum" || !strings.Contains(got[0].Fix, "nsenter --net=/proc/") {
		t.Errorf("got %v", got)
	}
}

func TestGenericModeAndMismatchedMTUs(t *testing.T) {
	ns := plainVeth(t)
	// A macvlan has no XDP of its own.
	shell(t, ns, "ip link set p0 up addrgenmode none; ip link set h0 addrgenmode none; ip link add m0 link p0 mtu 1400 type macvlan; ip link set m0 addrgenmode none")
	wire, generic := take(t, ns, "h0", Options{}), take(t, ns, "m0", Options{})
	if got := codes(Warnings(wire, generic)); !slices.Contains(got, "generic-mode") || !slices.Contains(got, "mtu-mismatch") {
		t.Errorf("warnings %v", got)
	}
	if mode := generic.Mode(); mode.Native || mode.ZeroCopy {
		t.Errorf("mode %+v", mode)
	}
	frame, mac := numbered(1, 1000), generic.MAC()
	copy(frame, mac[:])
	wire.Send(frame)
	check(t, wire.Flush())
	if got := awaitNumbered(generic); !bytes.Equal(got, frame) {
		t.Errorf("received %d bytes", len(got))
	}
}

// awaitNumbered passes over what the kernel itself sends.
func awaitNumbered(p *Port) []byte {
	for {
		if frame := await(p); frame == nil || frame[12] == 0x88 {
			return frame
		}
	}
}

func TestLinkDownIsSurvivedAndCounted(t *testing.T) {
	nsA, nsB := cable(t, Veth{})
	a, b := take(t, nsA, "a", Options{}), open(t, nsB, "b", Options{})
	send := func(n int) error {
		if !a.Send(numbered(n, 100)) {
			t.Fatal("no room")
		}
		return a.Flush()
	}
	expect := func(p *Port, n int) {
		t.Helper()
		if got := await(p); !bytes.Equal(got, numbered(n, 100)) {
			t.Fatalf("wanted frame %d, got % x", n, got)
		}
	}

	shell(t, nsB, "ip link set dev b down")
	for n := range 300 {
		check(t, send(n))
	}
	if s := stats(t, a); s.Lost.TxDown != 300 || s.Lost.Total() != 300 || s.Link.Up || s.Link.Downs != 1 {
		t.Errorf("with the peer down: %+v", s)
	}
	shell(t, nsB, "ip link set dev b up")

	shell(t, nsA, "ip link set dev a down")
	if err := send(1000); !errors.Is(err, ErrDown) {
		t.Errorf("got %v, want ErrDown", err)
	}
	for n := range 200 {
		check(t, send(n))
	}
	shell(t, nsA, "ip link set dev a up")
	check(t, send(1001))
	expect(b, 1000)
	expect(b, 1001)
	b.Send(numbered(1002, 100))
	check(t, b.Flush())
	expect(a, 1002)
	if s := stats(t, a); s.Lost.ByReason()["tx_link_down"] != 500 || !s.Link.Up || s.Link.Downs != 2 {
		t.Errorf("up again: %+v", s)
	}

	shell(t, nsA, "ip link del dev a")
	if err := send(0); !errors.Is(err, ErrGone) {
		t.Errorf("got %v, want ErrGone", err)
	}
	if a.Wait(0) {
		t.Error("a deleted interface would keep a poll loop spinning")
	}
	if s := stats(t, a); !s.Link.Gone || s.Link.Downs != 3 {
		t.Errorf("deleted: %+v", s)
	}
}
