package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"rocelab/lab/internal/host/netdev"
)

// Node is a network namespace that lasts as long as its test.
type Node struct {
	*netdev.Namespace
	t testing.TB
	// env is added to the environment of its processes.
	env []string
}

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Need skips the test unless these programs are installed.
func Need(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip("needs " + program)
		}
	}
}

// NewNode makes a namespace with its loopback up. It skips the test without root.
func NewNode(t testing.TB) *Node {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("needs root")
	}
	Need(t, "ip", "ethtool")
	ns, err := netdev.NewNamespace()
	Check(t, err)
	t.Cleanup(func() { ns.Close() })
	n := &Node{ns, t, watchForRaces(t)}
	// Like a container, it has a process, by which rocelab finds a veth's peer.
	n.Spawn("sleep", "infinity")
	n.Shell("ip link set lo up")
	return n
}

// Host makes a node whose stack is cabled to a new, silent port of n. Its
// interface is eth0, with the given addresses (such as 10.0.0.1/24) and the
// offloads that an XDP peer needs. An MTU of zero means 1500.
func (n *Node) Host(port string, mtu int, addresses ...string) *Node {
	n.t.Helper()
	host := NewNode(n.t)
	Check(n.t, netdev.AddVeth(netdev.Veth{
		A:   netdev.End{Namespace: n.Namespace, Name: port},
		B:   netdev.End{Namespace: host.Namespace, Name: "eth0", Host: true},
		MTU: mtu,
	}))
	for _, address := range addresses {
		if strings.Contains(address, ":") {
			address += " nodad"
		}
		host.Shell("ip address add " + address + " dev eth0")
	}
	return host
}

// Cable joins a new port of n to a new port of other, which may be n. The kernel sends nothing on either.
func (n *Node) Cable(port string, other *Node, otherPort string, mtu int) {
	n.t.Helper()
	Check(n.t, netdev.AddVeth(netdev.Veth{
		A:   netdev.End{Namespace: n.Namespace, Name: port},
		B:   netdev.End{Namespace: other.Namespace, Name: otherPort},
		MTU: mtu,
	}))
}

// Tap makes a silent tap, for a guest.
func (n *Node) Tap(name string, mtu int) {
	n.t.Helper()
	n.Shell(fmt.Sprintf("ip tuntap add name %[1]s mode tap; ip link set dev %[1]s addrgenmode none mtu %[2]d; ip link set dev %[1]s up", name, mtu))
}

// Shell runs a script in the node and returns its output. Any failing command ends the test.
func (n *Node) Shell(script string) string {
	n.t.Helper()
	return n.Spawn("sh", "-ec", script).Wait().MustSucceed(n.t).Stdout
}

// HasXDP reports whether an interface has an XDP program, as iproute2 sees it.
func (n *Node) HasXDP(port string) bool {
	n.t.Helper()
	return strings.Contains(n.Shell("ip link show dev "+port), "prog/xdp")
}
