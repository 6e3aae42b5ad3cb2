package e2e

import (
	"strconv"
	"strings"
	"syscall"
	"testing"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/host/probe"
	"rocelab/lab/niccheck"
	"rocelab/lab/watch"
)

// received is what a host's own kernel has counted.
func received(t *testing.T, host *Node) uint64 {
	n, err := strconv.ParseUint(strings.TrimSpace(host.Shell("awk '/eth0:/ {print $3}' /proc/net/dev")), 10, 64)
	Check(t, err)
	return n
}

// A redirect above the egress port's MTU fails in the kernel's core, and no counter moves.
const shrink = "ip link set dev p2 mtu 1000"

func TestMarkCountsRedirectsThatFailUnseen(t *testing.T) {
	r := newMarkRig(t, 1500)
	mark, from := r.start(), r.socket(r.a)
	r.middle.Shell(shrink)
	before := received(t, r.b)
	for i := range 100 {
		from.send(markFrame(t, "10.0.0.9", 0, markECT0, 600+i%4*200))
	}
	s := JSON[watch.Snapshot](t, mark.Stop())
	p, arrived := s.Port("p2"), received(t, r.b)-before
	if arrived != 75 || p.TxFrames != 100 || p.HostDrops != 25 || p.HostDropReasons["tx_unconfirmed"] != 25 || s.Emulator.HostDrops != 25 {
		t.Errorf("%d arrived; %+v", arrived, p)
	}
}

// Until mark hears of it they are host drops, and then its own.
func TestMarkCountsFramesForAPortThatIsGone(t *testing.T) {
	r := newMarkRig(t, 1500)
	mark, from := r.start(), r.socket(r.a)
	r.middle.Shell("ip link delete p2")
	for range 100 {
		from.send(markFrame(t, "10.0.0.9", 0, markECT0, 600))
	}
	s := JSON[watch.Snapshot](t, mark.Stop())
	if p := s.Port("p2"); p.HostDrops+p.DropReasons["link_down"] != 100 {
		t.Errorf("%+v", p)
	}
}

// A tap takes a thousand frames for a reader that never comes, and reports no drop.
func TestSwitchCountsFramesThatNeverLeft(t *testing.T) {
	r := newMarkRig(t, 1500)
	r.middle.Tap("tap0", 1500)
	r.openTap("tap0")
	sw, from := r.middle.Start("switch", "--port", "p1", "--port", "tap0", "--json-lines", "--interval", "50ms"), r.socket(r.a)
	for range 100 {
		from.send(markFrame(t, "10.0.0.9", 0, markECT0, 600))
	}
	sw.Await(`"host_drops":100,"host_drop_reasons":{"tx_unconfirmed":100}`)
	sw.Stop()
}

func TestCheckNICIsSpoiledByUnseenLoss(t *testing.T) {
	r := newMarkRig(t, 1500)
	check, from := r.middle.Start("check-nic", "--port", "p1", "--port", "p2", "--json"), r.socket(r.a)
	r.middle.Shell(shrink)
	for range 10 {
		from.send(markFrame(t, "10.0.0.9", 0, markECT0, 1400))
	}
	Eventually(t, "the probe to take the frames", func() bool {
		return strings.TrimSpace(r.middle.Shell("awk '/p1:/ {print $3}' /proc/net/dev")) != "0"
	})
	check.Signal(syscall.SIGINT)
	result := check.Wait()
	if e := JSON[niccheck.Report](t, result).Emulator; e.HostDrops != 10 || !e.Inconclusive {
		t.Error(result)
	}
}

func TestCheckNICNoticesADeletedPort(t *testing.T) {
	r := newMarkRig(t, 1500)
	check := r.middle.Start("check-nic", "--port", "p1", "--port", "p2", "--wait", "24h")
	r.middle.Shell("ip link delete p2")
	if result := check.Wait(); result.Status == 0 || !strings.Contains(result.Stderr, "p2 was deleted or moved") || r.middle.HasXDP("p1") {
		t.Error(result)
	}
}

// Under --dilate, one wait for a NIC's answer can last minutes.
func TestTheProbeNoticesADeletedPortInMidWait(t *testing.T) {
	r := newMarkRig(t, 1500)
	r.middle.Spawn("sh", "-c", "until ip link show dev p2 | grep -q xdp; do sleep 0.1; done; sleep 1; ip link delete p2")
	err := r.middle.Do(func() error {
		k, err := probe.OpenKernel(probe.KernelOptions{Ports: [2]string{"p1", "p2"}, Dilate: 1})
		if err != nil {
			return err
		}
		defer k.Close()
		return k.Run(units.FromDuration(Patience), func(*probe.Report) {})
	})
	if err == nil || !strings.Contains(err.Error(), "p2") {
		t.Errorf("the wait ended with %v", err)
	}
}
