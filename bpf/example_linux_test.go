package bpf_test

import (
	"os"
	"os/exec"
	"testing"
)

func TestExample(t *testing.T) {
	if os.Getenv("ROCELAB_EXAMPLE") != "" {
		ExampleSteer()
		os.Exit(0)
	}
	if _, err := exec.LookPath("ip"); err != nil || os.Geteuid() != 0 {
		t.Skip("needs root and iproute2")
	}
	const script = `
		ip link add p1 up type veth peer far
		ip link set far addrgenmode none; ip link set far up
		ip address add 10.0.0.1/24 dev far; ip neighbour add 10.0.0.2 lladdr 02:00:00:00:00:02 dev far
		ping -i 0.01 -s 100 -w 60 10.0.0.2 >/dev/null 2>&1 &
		ROCELAB_EXAMPLE=1 "$0" -test.run=^TestExample$`
	out, err := exec.Command("timeout", "60", "unshare", "--net", "--pid", "--kill-child", "sh", "-ec", script, os.Args[0]).CombinedOutput()
	if want := "142 bytes of EtherType 0x0800\n"; err != nil || string(out) != want {
		t.Errorf("got %q and %v, want %q", out, err, want)
	}
}
