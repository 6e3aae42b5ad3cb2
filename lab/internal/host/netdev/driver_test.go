package netdev

import (
	"strings"
	"testing"

	"rocelab/lab/internal/test/reference"
)

func TestNativeRedirectsOnlyWhereNoneIsLost(t *testing.T) {
	const able = xdpRedirect | xdpTransmit | xdpTransmitsSG
	modern := func(mtu, queues, maxQueues int) egress {
		return egress{name: "eth1", mtu: mtu, queues: queues, maxQueues: maxQueues, cpus: 8, features: able, featuresKnown: true}
	}
	for _, c := range []struct {
		driver string
		egress egress
		want   string
	}{
		{"mlx5_core", modern(4200, 8, 63), ""},
		{"mlx5_core", modern(1500, 1, 63), "ethtool -L eth1 combined 8"},
		{"i40e", modern(1500, 4, 4), "at most 4 CPUs"},
		{"ice", modern(4200, 1, 64), ""},
		{"bnxt_en", modern(1500, 1, 64), ""},
		{"bnxt_en", modern(4200, 8, 64), "lower the MTU"},
		{"virtio_net", modern(1500, 1, 8), ""},
		{"virtio_net", modern(1500, 1, 16), "at most 8 queues"},
		{"never seen", modern(4200, 1, 1), ""},
		{"never seen", egress{mtu: 1500}, "does not say"},
		{"never seen", egress{mtu: 1500, features: xdpRedirect, featuresKnown: true}, "cannot send"},
		{"veth", egress{mtu: 1500}, ""},
		{"veth", egress{mtu: 4200}, "Linux 6.6"},
	} {
		problem, fix := driverNamed(c.driver).redirectFault(c.egress)
		if (problem == "") != (c.want == "") || !strings.Contains(problem+fix, c.want) {
			t.Errorf("%s %+v: %q, %q; want %q", c.driver, c.egress, problem, fix, c.want)
		}
	}
}

func TestPauseFiltersAreNamed(t *testing.T) {
	for name, want := range map[string]string{"ice": "host sends", "i40e": "host sends", "ixgbe": "it receives", GoodDriver: "", "veth": ""} {
		if got := driverNamed(name).pauseFault(); (got == "") != (want == "") || !strings.Contains(got, want) {
			t.Errorf("%s: %q", name, got)
		}
	}
}

func TestReferenceOfDrivers(t *testing.T) {
	table := reference.New("Driver", "What is particular to it", "Read in")
	for _, d := range drivers {
		if list := quirks(d); len(list) > 0 {
			table.Row(reference.Code(d.name), strings.Join(list, " "), d.source)
		}
	}
	table.Keep(t, "kernels.md", "drivers")
}

// quirks lists what is particular to the driver, each with what we do about it.
func quirks(d driver) (list []string) {
	for _, q := range []struct {
		has  bool
		text string
	}{
		{!d.redirects, "has no native XDP"},
		{d.queuePerCPU, "needs a queue for each CPU for native XDP"},
		{d.spareQueues, "runs in generic mode if it can have more queues than CPUs"},
		{d.injectedUncounted, "may not count the frames that `check-nic` injects"},
		{d.firstBufferOnly, "appears to cut jumbo frames short, so those use generic mode"},
		{d.xdpUncounted, "leaves what XDP sends out of `tx_packets`"},
		{d.overrunsInDropped, "may count receive overruns in `rx_dropped`"},
		{d.dropsSentPFC, "drops PFC frames that the host sends (warning `pfc-filtered`)"},
		{d.dropsReceivedPFC, "discards PFC frames that it receives (warning `pfc-filtered`)"},
	} {
		if q.has {
			list = append(list, strings.ToUpper(q.text[:1])+q.text[1:]+".")
		}
	}
	return list
}
