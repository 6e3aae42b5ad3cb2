package netdev

import (
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"rocelab/bpf"
	"rocelab/dataplane/xsk"
)

const (
	// frameOverhead is the Ethernet header and two VLAN tags, which the MTU leaves out.
	frameOverhead = 14 + 2*4
	maxTxFrames   = 1024
	// A NIC may have a queue for each of a hundred CPUs. Their rings shrink to
	// share portMemory, down to minQueueFrames.
	portMemory     = 128 << 20
	minQueueFrames = 512
)

// Open makes a port of an interface as it is, which suits the lab's own veths.
func Open(ns *Namespace, name string, options Options) (*Port, error) {
	p := &Port{name: name, gauge: &gauge{ns: ns}}
	err := ns.Do(func() (err error) {
		if err = p.open(options); err == nil {
			_, err = p.gauge.start()
		}
		return err
	})
	if err != nil {
		_ = p.Close()
		return nil, err
	}
	return p, nil
}

func (p *Port) open(options Options) error {
	link, err := findLink(p.name)
	if err != nil {
		return err
	}
	p.mtu, p.gauge.index, p.gauge.driver = link.Attrs().MTU, link.Attrs().Index, driverOf(link)
	copy(p.mac[:], link.Attrs().HardwareAddr)
	if err := p.bind(link.Attrs().Index, options); err != nil {
		return explain(fmt.Errorf("%s: %w", p.name, err), capNetAdmin, capNetRaw, capBPF, capPerfmon)
	}
	return nil
}

// socketSizes has the options of each queue's socket. The first also sends.
func socketSizes(queues, mtu, frames int) []xsk.Options {
	sizes := make([]xsk.Options, queues)
	for received := frames; ; received = max(received*7/8, minQueueFrames) {
		for queue := range sizes {
			sizes[queue] = xsk.Options{Queue: queue, MaxFrame: mtu + frameOverhead, RxFrames: received, TxFrames: 1}
		}
		sizes[0].TxFrames = min(frames, maxTxFrames)
		if received <= minQueueFrames || memoryOf(sizes) <= portMemory {
			return sizes
		}
	}
}

func memoryOf(sizes []xsk.Options) (bytes int64) {
	for _, s := range sizes {
		bytes += int64(s.Memory())
	}
	return bytes
}

// LockedMemory is the bytes that a real-time port locks.
func LockedMemory(queues, mtu int) int64 { return memoryOf(socketSizes(queues, mtu, RealtimeFrames)) }

func (p *Port) bind(index int, options Options) (err error) {
	queues := countQueues(index)
	if p.steer, err = bpf.NewSteer(bpf.SteerOptions{Queues: queues, Only: options.Only}); err != nil {
		return err
	}
	// The program goes first: whether it is native decides if zero-copy can
	// work, and some drivers set up their zero-copy queues only under one.
	if p.attachment, err = p.steer.Attach(index); err != nil {
		return err
	}
	for queue, sizes := range socketSizes(queues, p.mtu, options.Frames) {
		sizes.Copy, sizes.BusyPoll, sizes.UMEM = p.attachment.Generic() != nil, options.BusyPoll, options.umem
		socket, err := xsk.Open(index, sizes)
		if err != nil {
			return err
		}
		p.sockets = append(p.sockets, socket)
		if err := p.steer.SetSocket(queue, socket.FD()); err != nil {
			return err
		}
	}
	// What arrived before the sockets were there was never the port's to lose.
	counts, err := p.steer.Counts()
	p.early = counts.NoSocket
	return err
}

// Wait sleeps until a frame may be waiting or the timeout has passed, and
// reports which. Call it once Receive has returned nil.
func (p *Port) Wait(timeout time.Duration) bool {
	if p.polled == nil {
		p.polled = NewPoller(p)
	}
	return p.polled.Wait(timeout)
}

// Poller sleeps on several ports at once.
type Poller struct {
	fds []unix.PollFd
}

// NewPoller watches these ports.
func NewPoller(ports ...*Port) *Poller {
	w := new(Poller)
	for _, p := range ports {
		for _, fd := range p.FDs() {
			w.fds = append(w.fds, unix.PollFd{Fd: int32(fd), Events: unix.POLLIN})
		}
	}
	return w
}

// Wait sleeps until a frame may be waiting or the timeout has passed, and
// reports which. Unlike Go's timers it keeps to waits far below a millisecond.
func (w *Poller) Wait(timeout time.Duration) bool {
	limit := unix.NsecToTimespec(int64(max(timeout, 0)))
	n, err := unix.Ppoll(w.fds, &limit, nil)
	return n > 0 || err == unix.EINTR
}

// Available tries what the xdp backend needs: a namespace, a veth pair, the
// XDP program, sockets, and a frame across. Its error wraps errors.ErrUnsupported.
func Available() error {
	err := TryLink(0)
	if err != nil && !errors.Is(err, errors.ErrUnsupported) {
		return unsupported(err, "'rocelab doctor' says more")
	}
	return err
}

// TryLink sends one frame of the full MTU between two ports in a new namespace.
func TryLink(mtu int) error {
	ns, err := NewNamespace()
	if err != nil {
		return err
	}
	defer ns.Close()
	if err := AddVeth(Veth{A: End{Namespace: ns, Name: "a"}, B: End{Namespace: ns, Name: "b"}, MTU: mtu}); err != nil {
		return err
	}
	ports, err := OpenAll([]Interface{{ns, "a"}, {ns, "b"}}, Options{Frames: LockstepFrames}) // a lab's own size, or it would pass where no lab fits
	if err != nil {
		return err
	}
	defer CloseAll(ports)
	from, to := ports[0], ports[1]
	size := from.MTU() + 14
	from.Send(make([]byte, size))
	if err := from.Flush(); err != nil {
		return err
	}
	for deadline := time.Now().Add(5 * time.Second); time.Now().Before(deadline); to.Wait(time.Until(deadline)) {
		if len(to.Receive()) == size {
			return nil
		}
	}
	return fmt.Errorf("a frame of %d bytes did not cross a veth pair over AF_XDP", size)
}
