package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/link"
	"github.com/vishvananda/netlink"
)

type diagnosis struct {
	Checks []struct{ ID, Interface, Status, Got, Fix string }
}

func (d diagnosis) expect(t *testing.T, wanted map[string]string) {
	t.Helper()
	got := map[string]string{}
	for _, c := range d.Checks {
		got[strings.TrimSpace(c.Interface+" "+c.ID)] = c.Status + ": " + c.Got + "; " + c.Fix
	}
	for id, want := range wanted {
		status, text, _ := strings.Cut(want, ": ")
		if !strings.HasPrefix(got[id], status) || !strings.Contains(got[id], text) {
			t.Errorf("%s: got %q, want %q", id, got[id], want)
		}
	}
}

func TestDoctorsFixesMendAVeth(t *testing.T) {
	t.Parallel()
	n := NewNode(t)
	host := n.Host("p0", 0, "10.0.0.1/24")
	host.Shell("ethtool -K eth0 tx on gro off; ip link set eth0 mtu 4200")
	const describe = "ip -d link show p0 | grep -o 'promiscuity [0-9]*\\|xdp'; ethtool -k p0"
	before := n.Shell(describe)

	found := JSON[diagnosis](t, n.Rocelab("doctor", "--json", "p0").MustSucceed(t))
	found.expect(t, map[string]string{
		"capabilities": "ok", "namespaces": "ok", "af-xdp": "ok", "multi-buffer": "ok", "nic": "ok", "mark": "ok", "check-nic": "ok",
		"p0 xdp-mode": "ok: native", "p0 zero-copy": "ok: no", "p0 mtu": "ok: RoCE MTU of 1024",
		"p0 peer-checksum": "warning: tx off", "p0 peer-gro": "warning: gro on", "p0 peer-mtu": "warning: mtu 4200",
	})
	if n.Shell(describe) != before {
		t.Error("doctor left the interface changed")
	}
	for _, c := range found.Checks {
		if strings.HasPrefix(c.ID, "peer-") {
			n.Shell(strings.Split(c.Fix, "'")[1])
		}
	}
	_, port, _ := strings.Cut(n.Rocelab("doctor", "p0").MustSucceed(t).Stdout, "Interface p0")
	if strings.Contains(port, "WARNING") || !strings.Contains(port, "RoCE MTU of 4096") || !strings.Contains(port, "suit XDP") {
		t.Errorf("after the fixes:%s", port)
	}
}

func TestDoctorSparesTheDefaultRoute(t *testing.T) {
	t.Parallel()
	host := NewNode(t).Host("p0", 0, "10.0.0.1/24")
	host.Shell("ip route add default dev eth0")
	JSON[diagnosis](t, host.Rocelab("doctor", "--json", "eth0").MustSucceed(t)).expect(t, map[string]string{
		"eth0 free": "warning: default route", "eth0 xdp-mode": "skip: --force",
	})
	JSON[diagnosis](t, host.Rocelab("doctor", "--json", "--force", "eth0").MustSucceed(t)).expect(t, map[string]string{
		"eth0 xdp-mode": "ok: native",
	})
}

func TestDoctorNamesWhatIsMissing(t *testing.T) {
	t.Parallel()
	Need(t, "setpriv", "prlimit")
	n := NewNode(t)
	for drop, wanted := range map[string]map[string]string{
		"-all":       {"capabilities": "fail: CAP_NET_ADMIN, CAP_NET_RAW, CAP_BPF", "af-xdp": "skip"},
		"-sys_admin": {"capabilities": "ok", "namespaces": "fail: CAP_SYS_ADMIN", "mark": "ok"},
		"-ipc_lock":  {"memlock": "warning: 16 KiB", "af-xdp": "fail: ulimit -l"},
	} {
		result := n.Spawn("prlimit", "--memlock=16384", "setpriv", "--inh-caps=-all", "--bounding-set="+drop, Binary(t), "doctor", "--json").Wait()
		if result.Status != 3 {
			t.Error(result)
		}
		JSON[diagnosis](t, result).expect(t, wanted)
	}
}

// Each of 32 queues has 513 frames of two 4 KiB chunks, and 32 chunks on their way back. One sends 1,024 frames, and the others 1.
func TestDoctorCountsLockedMemoryInChunks(t *testing.T) {
	t.Parallel()
	Need(t, "setpriv", "prlimit")
	n := NewNode(t)
	n.Shell("ip link add p0 mtu 4200 numrxqueues 32 numtxqueues 32 type veth peer name h0 mtu 4200 numrxqueues 32 numtxqueues 32")
	result := n.Spawn("prlimit", "--memlock=16384", "setpriv", "--inh-caps=-all", "--bounding-set=-ipc_lock", Binary(t), "doctor", "--json", "p0").Wait()
	JSON[diagnosis](t, result).expect(t, map[string]string{"memlock": fmt.Sprintf("warning: ulimit -l %d'", 4*(32*(513*2+32)+2*(1024+31)))})
}

func TestDoctorRefusesWhatIsNoPort(t *testing.T) {
	t.Parallel()
	n := NewNode(t)
	for name, want := range map[string]string{"lo": "not an Ethernet interface", "eth9": `no interface "eth9"`} {
		if r := n.Rocelab("doctor", name); r.Status != 2 || r.Stdout != "" || !strings.Contains(r.Stderr, want) {
			t.Error(r)
		}
	}
}

func TestDoctorOffersForceOnlyWhereItWorks(t *testing.T) {
	t.Parallel()
	n := NewNode(t)
	for _, port := range []string{"p1", "p2", "linked", "loose"} {
		n.Host(port, 0)
	}
	startSwitch(n, 2)
	program, err := ebpf.NewProgram(&ebpf.ProgramSpec{Type: ebpf.XDP, AttachType: ebpf.AttachXDP, Instructions: asm.Instructions{asm.Mov.Imm(asm.R0, 2), asm.Return()}})
	Check(t, err)
	defer program.Close()
	Check(t, n.Do(func() error {
		linked, _ := netlink.LinkByName("linked")
		held, err := link.AttachXDP(link.XDPOptions{Program: program, Interface: linked.Attrs().Index})
		if err != nil {
			return err
		}
		t.Cleanup(func() { held.Close() })
		loose, _ := netlink.LinkByName("loose")
		return netlink.LinkSetXdpFd(loose, program.FD())
	}))
	for port, works := range map[string]bool{"p1": false, "linked": false, "loose": true} {
		plain, forced := n.Rocelab("doctor", port), n.Rocelab("doctor", "--force", port)
		if strings.Contains(plain.Stdout, "--force") != works || forced.Status == 0 != works {
			t.Errorf("%v\n%v", plain, forced)
		}
	}
}
