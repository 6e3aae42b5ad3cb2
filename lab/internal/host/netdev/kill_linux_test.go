package netdev

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/vishvananda/netlink"
)

// TestMain lets the test binary be the process that gets killed. It takes p0,
// and cables a namespace of its own to the one that it was started in.
func TestMain(m *testing.M) {
	if os.Getenv("NETDEV_TEST_VICTIM") == "" {
		os.Exit(m.Run())
	}
	must := func(err error) {
		if err != nil {
			panic(err)
		}
	}
	ns, err := NewNamespace()
	must(err)
	defer ns.Close()
	must(AddVeth(Veth{A: End{Namespace: ns, Name: "inner"}, B: End{Name: "outer"}}))
	inner, err := Open(ns, "inner", Options{})
	must(err)
	defer inner.Close()
	taken, err := Take(nil, "p0", Options{})
	must(err)
	defer taken.Close()
	fmt.Println("ready")
	io.Copy(io.Discard, os.Stdin)
}

func TestSIGKILLLeavesNothing(t *testing.T) {
	ns := plainVeth(t)
	victim := exec.Command(os.Args[0])
	victim.Env, victim.Stderr = append(os.Environ(), "NETDEV_TEST_VICTIM=1"), os.Stderr
	_, err := victim.StdinPipe()
	check(t, err)
	out, err := victim.StdoutPipe()
	check(t, err)
	check(t, ns.Do(victim.Start))
	_, err = bufio.NewReader(out).ReadString('\n')
	check(t, err)

	traces := func() (found []string) {
		links := shell(t, ns, "ip -d link show")
		for _, trace := range []string{"outer", "prog/xdp", "promiscuity 1"} {
			if strings.Contains(links, trace) {
				found = append(found, trace)
			}
		}
		return found
	}
	if found := traces(); len(found) != 3 {
		t.Errorf("while it runs there is only %v", found)
	}
	check(t, victim.Process.Kill())
	victim.Wait()
	for deadline := time.Now().Add(30 * time.Second); len(traces()) > 0; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("left behind: %v", traces())
		}
	}
}

// A kill may come at any instant, so the kernel must never show the veth in a stranger's namespace without the mark.
func TestAHostsVethIsMarkedFromTheFirst(t *testing.T) {
	inside, theirs, mark := namespace(t), namespace(t), NewMark("test")
	news, done := make(chan netlink.LinkUpdate, 100), make(chan struct{})
	defer close(done)
	check(t, theirs.Do(func() error { return netlink.LinkSubscribe(news, done) }))
	joined, err := AddHost(Host{Port: End{Namespace: inside, Name: "h1"}, Namespace: theirs, Mark: mark})
	check(t, err)
	for up := false; !up; {
		select {
		case link := <-news:
			if link.Attrs().Alias != string(mark) {
				t.Fatalf("%s has the alias %q", link.Attrs().Name, link.Attrs().Alias)
			}
			up = link.Attrs().Name == joined.Interface && link.Attrs().Flags&net.FlagUp != 0
		case <-time.After(30 * time.Second):
			t.Fatal("it never came up")
		}
	}
}
