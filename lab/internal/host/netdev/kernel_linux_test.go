package netdev

import (
	"errors"
	"strings"
	"testing"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
)

func TestAVerifiersRefusalIsOurFault(t *testing.T) {
	namespace(t)
	_, err := ebpf.NewProgram(&ebpf.ProgramSpec{Type: ebpf.XDP, Instructions: asm.Instructions{asm.Mov.Reg(asm.R0, asm.R5), asm.Return()}})
	err = ExplainLoad(err)
	problem, fix := ProblemAndFix(err)
	if !errors.Is(err, ErrVerifier) || !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(problem, "R5 !read_ok") || !strings.Contains(fix, "the fault is rocelab's") {
		t.Error(err)
	}
}

// No virtual interface has a MAC, so the kernel judges the request, and the reply is laid out as in net/ethtool/stats.c.
func TestTheMACsCounter(t *testing.T) {
	a, _ := cable(t, Veth{})
	check(t, a.Do(func() error {
		link, err := netlink.LinkByName("a")
		if err != nil {
			return err
		}
		reply, err := askMAC(link.Attrs().Index)
		const groupID, ethMAC = 2, 1
		if got := parseAttributes(reply.first(statsGroup)).number(groupID); got != ethMAC || sentByMAC(reply) != 0 {
			t.Errorf("group %d in %v", got, reply)
		}
		return err
	}))
	group := nest(statsGroup)
	for _, stat := range []int{framesTransmittedOK + 3, framesTransmittedOK} {
		value := nest(statsGroupStat)
		value.AddRtAttr(stat, nl.Uint64Attr(1<<40+uint64(stat)))
		group.AddChild(value)
	}
	if got := sentByMAC(parseAttributes(group.Serialize())); got != 1<<40 {
		t.Error(got)
	}
}

func TestAPortKeepsToItsMemory(t *testing.T) {
	for _, mtu := range []int{1500, 2200, 4200} {
		for queues := 1; queues <= 28; queues++ {
			if got := LockedMemory(queues, mtu); got > portMemory {
				t.Errorf("%d queues at MTU %d lock %d bytes", queues, mtu, got)
			}
		}
	}
}
