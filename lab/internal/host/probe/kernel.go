package probe

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"rocelab/bpf"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/host/netdev"
	"rocelab/lab/internal/host/roster"
	"rocelab/lab/internal/judge/trace"
	"rocelab/nic/pairing"
)

// KernelOptions names the two interfaces of a Kernel.
type KernelOptions struct {
	Ports [2]string
	// Dilate is how many times slower than the wall clock the hosts run.
	Dilate float64
	Force  bool
}

// Kernel is a probe between two real interfaces. Frames never leave XDP, so they
// keep their timing however slow this process is; it injects through packet sockets.
type Kernel struct {
	ports   *roster.Pair
	sockets [2]*socket
	program *bpf.Probe
	native  bool
	dilation
	began   time.Duration
	sleeper *netdev.Poller
	// injected and unsent count our own frames for each port, and looked is when the links were last read.
	injected, unsent [2]uint64
	ledgers          [2]netdev.Ledger
	looked           time.Time
	waiting          []Report // injected since the last Run
	report           Report
	scratch          [wire.MaxFrame]byte
}

// OpenKernel takes both interfaces, and starts forwarding. Close puts them back.
func OpenKernel(o KernelOptions) (_ *Kernel, err error) {
	k := &Kernel{dilation: dilation(o.Dilate), began: monotonic(), sleeper: netdev.NewPoller()}
	if k.ports, err = roster.ClaimPair("check-nic", o.Ports, o.Force); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, k.Close())
		}
	}()
	if k.program, err = bpf.NewProbe([2]int{k.ports.Claims[0].Index(), k.ports.Claims[1].Index()}); err != nil {
		return nil, netdev.ExplainLoad(err)
	}
	if k.native, err = netdev.Splice(k.ports.Claims, k.program); err != nil {
		return nil, err
	}
	for i, c := range k.ports.Claims {
		if k.sockets[i], err = openSocket(c.Index()); err != nil {
			return nil, fmt.Errorf("%s: open a socket to inject through: %w", c.Name(), err)
		}
	}
	return k, nil
}

// Close takes the program off, which ends the forwarding.
func (k *Kernel) Close() (err error) {
	err = errors.Join(k.sockets[0].close(), k.sockets[1].close(), k.ports.Release())
	if k.program != nil {
		err = errors.Join(err, k.program.Close())
	}
	return err
}

// Warnings lists what is amiss with the interfaces.
func (k *Kernel) Warnings() []string { return k.ports.Warnings() }

// Mode is native or generic.
func (k *Kernel) Mode() string {
	if k.native {
		return "native"
	}
	return "generic"
}

// Traits implements Probe.
func (k *Kernel) Traits() Traits {
	t := Traits{Spacing: k.scale(wallSpacing), Settle: k.scale(wallSettle)}
	for i, s := range k.sockets {
		t.Ports = append(t.Ports, Port{Name: k.ports.Claims[i].Name(), Rate: s.rate, SendsPauses: s.virtual})
	}
	return t
}

// Now implements Probe.
func (k *Kernel) Now() units.Time { return k.scale(monotonic() - k.began) }

// Lost implements Probe. A link that went down counts too, since frames went with it.
func (k *Kernel) Lost() (uint64, error) {
	k.looked = time.Now()
	lost, err := k.program.Lost()
	if err != nil {
		return 0, err
	}
	for i, c := range k.ports.Claims {
		link, linkErr := c.Link()
		if link.Gone {
			linkErr = fmt.Errorf("%s was deleted or moved during the run; make it again, and start again", c.Name())
		}
		forwarded, err := k.program.Forwarded()
		if err := cmp.Or(linkErr, err); err != nil {
			return 0, err
		}
		// The driver counts most of the injections that it refuses.
		var known netdev.Losses
		known.TxDropped = max(link.Unsent, k.unsent[i])
		offered := forwarded[i] + k.injected[i]
		if k.native && !c.CountsInjected() {
			offered = forwarded[i] + k.unsent[i]
		}
		k.ledgers[i].Enter(k.looked, link, known, offered)
		lost += link.Overruns(0) + link.Downs + known.TxDropped
	}
	return lost, nil
}

// Settle ends the forwarding, and counts the frames that a port never sent and no
// driver reported. They come to light late, so when they were lost is not known.
func (k *Kernel) Settle() (unconfirmed uint64, err error) {
	err = k.program.SetHalted(true)
	netdev.Settle(func() bool {
		if err == nil {
			_, err = k.Lost()
		}
		return err != nil || k.ledgers[0].Balanced() && k.ledgers[1].Balanced()
	})
	for _, l := range k.ledgers {
		unconfirmed += l.Unconfirmed + l.Down
	}
	return unconfirmed, err
}

// Order implements Probe.
func (k *Kernel) Order(o Orders) error {
	flow := func(f pairing.Flow) bpf.ProbeFlow { return bpf.ProbeFlow{Src: f.Src, Dst: f.Dst, QP: uint32(f.DestQP)} }
	return k.program.Order(bpf.ProbeOrders{
		Everything: o.Everything, Spacing: k.wall(o.Spacing), FocusSpacing: k.wall(o.FocusSpacing), Focus: flow(o.Focus),
		Mark: [MaxMarked]bpf.ProbeFlow{flow(o.Mark[0]), flow(o.Mark[1])}, Marks: o.Marks,
		Spare: uint64(o.Spare), Recode: o.Recode, ECN: uint8(o.ECN),
	})
}

// Inject implements Probe. A frame that the port refuses is counted as lost.
func (k *Kernel) Inject(port trace.Port, p wire.Packet) error {
	s := k.sockets[port]
	if p.Kind == wire.PFC {
		p.SrcMAC = s.mac
	}
	frame := append([]byte(nil), k.scratch[:p.Encode(k.scratch[:])]...)
	r := Report{Event: trace.Event{At: k.Now(), Port: port, Origin: trace.Injected}}
	if k.injected[port]++; s.send(frame) != nil {
		k.unsent[port]++
	}
	r.Slack = k.Now() - r.At
	r.decode(frame, len(frame))
	k.waiting = append(k.waiting, r)
	return nil
}

// Run implements Probe.
func (k *Kernel) Run(until units.Time, take func(*Report)) error {
	// flush hands over the injected frames that left by a time, so that all come in order.
	flush := func(by units.Time) {
		for len(k.waiting) > 0 && k.waiting[0].At <= by {
			take(&k.waiting[0])
			k.waiting = k.waiting[1:]
		}
	}
	for {
		left := k.wall(until - k.Now())
		err := k.program.Read(func(from *bpf.ProbeReport) {
			r := &k.report
			r.At, r.Port, r.Origin = k.scale(from.At-k.began), trace.Port(from.Port), trace.Seen
			if from.Marked {
				r.Origin = trace.Marked
			}
			r.Counted, r.Frames, r.Bytes, r.Marks = from.Counted, from.Frames, units.Bytes(from.Bytes), from.Marks
			r.decode(from.First, from.Length)
			flush(r.At)
			take(r)
		})
		if flush(units.Never); err != nil || left <= 0 {
			return err
		}
		if left > nap && time.Since(k.looked) > lookEvery {
			if _, err := k.Lost(); err != nil {
				return err
			}
		}
		if left = k.wall(until - k.Now()); left > spin {
			k.sleeper.Wait(min(left-spin, nap))
		}
	}
}
