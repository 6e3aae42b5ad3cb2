package e2e

import (
	"strings"
	"syscall"
	"testing"
	"time"
)

// 'ip netns add' leaves loopback down.
func TestNICServesBothIPVersionsWithLoopbackDown(t *testing.T) {
	t.Parallel()
	n := NewNode(t)
	a, b := n.Host("p1", 0, "10.0.0.1/24", "fd00::1/64"), n.Host("p2", 0, "10.0.0.2/24", "fd00::2/64")
	b.Shell("ip link set lo down; ip address flush dev lo")
	if r := b.Rocelab(nicArgs("--metrics", "9477", "-D", "10ms")...); r.Status != 2 || !strings.Contains(r.Stderr, "ip link set lo up") {
		t.Error(r)
	}
	startSwitch(n, 2)
	b.Start(nicArgs()...)
	for _, server := range []string{"10.0.0.2", "fd00::2"} {
		a.Rocelab(nicArgs(server, "--iters", "1")...).MustSucceed(t)
	}
	if r := a.Rocelab(nicArgs("10.0.0.1")...); r.Status != 2 || !strings.Contains(r.Stderr, "address of eth0 itself") {
		t.Error(r)
	}
}

func TestNICGoodputEndsWithTheDataOfAClientThatHangs(t *testing.T) {
	t.Parallel()
	n := NewNode(t)
	a, b := n.Host("p1", 0, "10.0.0.1/24"), n.Host("p2", 0, "10.0.0.2/24")
	startSwitch(n, 2)
	server := b.Start(nicArgs("--json-lines", "--interval", "50ms")...)
	client := a.Start(nicArgs("10.0.0.2", "--rate-limit", "5Mbps", "--size", "1GB")...)
	Eventually(t, "data", func() bool {
		lines := jsonLines(t, server.Stdout())
		return len(lines) > 0 && len(lines[len(lines)-1].QPs) > 0 && lines[len(lines)-1].QPs[0].Bytes > 0
	})
	client.Signal(syscall.SIGSTOP)
	time.Sleep(time.Second)
	client.Kill()
	server.Await("did not finish")

	lines := jsonLines(t, server.Stop().Stdout)
	qp := lines[len(lines)-1].QPs[0]
	for _, s := range lines {
		if len(s.QPs) > 0 && s.QPs[0].Bytes == qp.Bytes && *qp.Ended > s.Wall {
			t.Fatalf("all the data had come by %d ns, and the span ends at %d", s.Wall, *qp.Ended)
		}
	}
}
