package xsk_test

import (
	"os"
	"os/exec"
	"testing"
)

func TestExample(t *testing.T) {
	if os.Getenv("ROCELAB_EXAMPLE") != "" {
		Example()
		os.Exit(0)
	}
	if _, err := exec.LookPath("ip"); err != nil || os.Geteuid() != 0 {
		t.Skip("needs root and iproute2")
	}
	const script = `
		ip link add p1 type veth peer far
		for end in p1 far; do ip link set $end addrgenmode none; ip link set $end up; done
		ROCELAB_EXAMPLE=1 "$0" -test.run=^TestExample$
		awk '/far:/ {print $3, "arrived"}' /proc/net/dev`
	out, err := exec.Command("timeout", "60", "unshare", "--net", "--pid", "--kill-child", "sh", "-ec", script, os.Args[0]).CombinedOutput()
	if want := "0 dropped, 1 too short or long\n1 arrived\n"; err != nil || string(out) != want {
		t.Errorf("got %q and %v, want %q", out, err, want)
	}
}
