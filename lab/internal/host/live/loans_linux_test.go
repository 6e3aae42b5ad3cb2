package live

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"rocelab/dataplane"
	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/lab/internal/host/netdev"
)

// counting is a real port that counts the frames which left it without a copy.
type counting struct {
	*netdev.Port
	forwarded int
}

func (c *counting) Forward(frame []byte) bool {
	taken := c.Port.Forward(frame)
	if taken {
		c.forwarded++
	}
	return taken
}

// veths opens both ends of some cables. All of ours but the last share a UMEM.
func veths(t *testing.T, n int) (ours, hosts []*netdev.Port) {
	if os.Geteuid() != 0 {
		t.Skip("needs root")
	}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	ns, err := netdev.NewNamespace()
	must(err)
	t.Cleanup(func() { ns.Close() })
	var near, far []netdev.Interface
	for i := range n {
		a, b := fmt.Sprint("p", i), fmt.Sprint("h", i)
		must(netdev.AddVeth(netdev.Veth{A: netdev.End{Namespace: ns, Name: a}, B: netdev.End{Namespace: ns, Name: b}}))
		near, far = append(near, netdev.Interface{Namespace: ns, Name: a}), append(far, netdev.Interface{Namespace: ns, Name: b})
	}
	open := func(interfaces []netdev.Interface, o netdev.Options) []*netdev.Port {
		ports, err := netdev.OpenAll(interfaces, o)
		must(err)
		t.Cleanup(func() { netdev.CloseAll(ports) })
		return ports
	}
	ours = append(open(near[:n-1], netdev.Options{Frames: 64, Kept: Lent}), open(near[n-1:], netdev.Options{Frames: 64})...)
	return ours, open(far, netdev.Options{Frames: netdev.RealtimeFrames})
}

// The rings hold 64 frames, and one port queues thousands while the others flood, filter and forward.
func TestALongQueueTakesNoChunksFromTheOtherPorts(t *testing.T) {
	const ports, slow, everyone = 4, 2, 4
	ours, hosts := veths(t, ports)
	world := link.NewWorld(400*units.Gbps, 0)
	loop, _ := New(world, Endless{world.Clock}, Options{})
	bridge := new(dataplane.Bridge)
	sw := dataplane.New(world, dataplane.Config{Buffer: units.GB, Forwarder: bridge})
	config := &dataplane.PortConfig{QoS: link.DefaultQoS(), Lossy: dataplane.Lossy{Limit: dataplane.Limit{Bytes: units.GB}}}
	var devices [ports]counting
	for i, port := range ours {
		c := link.PortConfig{Name: port.Name(), Rate: 100 * units.Gbps}
		if i == slow {
			c.Rate = 100 * units.Mbps
		}
		devices[i].Port = port
		bridge.Pin([6]byte{2, 5: byte(i)}, i)
		loop.Attach(&sw.AddPort(c, config).Port, &devices[i], WireOptions{})
	}

	var due [ports][ports][][]byte // by sender and receiver
	var wall time.Duration
	turn := func(after time.Duration) {
		wall += after
		for caughtUp := false; !caughtUp || loop.steps > 0; {
			caughtUp = loop.play(wall)
			if _, err := loop.push(); err != nil {
				t.Fatal(err)
			}
		}
		for to, h := range hosts {
			for got := h.Receive(); got != nil; got = h.Receive() {
				want := &due[got[11]%ports][to]
				if len(*want) == 0 || !bytes.Equal(got, (*want)[0]) {
					t.Fatalf("host %d got a frame that was not due next: % x", to, got[:20])
				}
				*want = (*want)[1:]
			}
		}
	}
	random, direct := rand.New(rand.NewPCG(1, 1)), 0
	for n := range 10 * Lent {
		from, to := random.IntN(ports), random.IntN(ports+1)
		frame := append([]byte{2, 0, 0, 0, 0, byte(to), 2, 0, 0, 0, 0, byte(from), 0x88, 0xb5},
			bytes.Repeat(binary.BigEndian.AppendUint32(nil, uint32(n)), 12+random.IntN(360))...)
		for i := range ports {
			if i != from && (i == to || to == everyone) {
				due[from][i] = append(due[from][i], frame)
			}
		}
		if from+to == 1 {
			direct++
		}
		if !hosts[from].Send(frame) || hosts[from].Flush() != nil {
			t.Fatal("a host could not send")
		}
		if n%32 == 0 {
			turn(10 * time.Microsecond)
		}
	}
	if queued := world.Pool.InUse(); queued < 2*Lent {
		t.Fatalf("only %d frames are queued", queued)
	}
	for range 1000 {
		turn(2 * time.Millisecond)
	}

	for i, port := range ours {
		for to, left := range due[i] {
			if len(left) > 0 {
				t.Errorf("%d frames from host %d never reached host %d", len(left), i, to)
			}
		}
		if stats, err := port.Stats(); err != nil || stats.Lost.Total() > 0 || !stats.Balanced {
			t.Errorf("%s: %+v, %v", port.Name(), stats, err)
		}
	}
	if got := devices[0].forwarded + devices[1].forwarded; got < direct || devices[ports-1].forwarded > 0 {
		t.Errorf("%d frames left the fast ports without a copy, and %d went straight between them", got, direct)
	}
}
