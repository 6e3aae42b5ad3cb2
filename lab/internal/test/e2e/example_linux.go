package e2e

import (
	"os"
	"regexp"
	"testing"
)

// exampleVariable is set in the process that RunExample starts.
const exampleVariable = "ROCELAB_EXAMPLE"

// exampleHosts puts a host behind p1 and another behind p2. The first keeps pinging the second.
const exampleHosts = `
mount -t tmpfs run /run
for i in 1 2; do
	ip netns add h$i
	ip link add p$i up type veth peer eth0 address 02:00:00:00:00:0$i netns h$i
	ip netns exec h$i sh -ec "ethtool -K eth0 tx off gro on; ip address add 10.0.0.$i/24 dev eth0; ip link set eth0 up" >&2
done
ip -n h1 neighbour add 10.0.0.2 lladdr 02:00:00:00:00:02 dev eth0
ip netns exec h1 ping -i 0.01 -w 100 10.0.0.2 >/dev/null 2>&1 &
`

// RunExample calls a Go example that needs root and the ports p1 and p2, and wants all that it prints
// to match a pattern. The test is run again for that, in namespaces that end with it.
func RunExample(t *testing.T, example func(), pattern string) {
	t.Helper()
	if os.Getenv(exampleVariable) != "" {
		example()
		os.Exit(0)
	}
	Need(t, "unshare", "ping")
	r := NewNode(t).Spawn("unshare", "--pid", "--kill-child", "--mount-proc", "sh", "-ec",
		exampleHosts+exampleVariable+`=1 exec "$@"`, "sh", os.Args[0], "-test.run=^"+t.Name()+"$").Wait()
	if r.Status != 0 || !regexp.MustCompile("^"+pattern+"$").MatchString(r.Stdout) {
		t.Errorf("want %s\n%v", pattern, r)
	}
}
