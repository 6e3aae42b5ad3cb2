package bpf

import (
	"errors"
	"fmt"
	"net/netip"
	"sync"

	"github.com/cilium/ebpf"
)

// SteerOptions says which frames a Steer takes.
type SteerOptions struct {
	// Queues is the interface's number of receive queues; zero means one.
	Queues int
	// Only, if not empty, limits it to PFC frames, QCN's messages, and RoCEv2 packets
	// for these addresses. The rest goes to the host's stack.
	Only []netip.Addr
}

// SteerCounts is what a Steer has done with frames.
type SteerCounts struct {
	// Steered went to a socket, which may still have had no room for them.
	Steered uint64
	// Passed went to the host's stack.
	Passed uint64
	// NoSocket arrived on a queue without a socket, and were dropped.
	NoSocket uint64
}

// Steer is the program that hands one interface's frames to AF_XDP sockets.
type Steer struct {
	program         *ebpf.Program
	sockets, counts *ebpf.Map
}

// steerSpec is parsed once: a large lab loads hundreds of copies.
var steerSpec = sync.OnceValues(loadSteer)

// NewSteer loads the program for one interface.
func NewSteer(options SteerOptions) (*Steer, error) {
	spec, err := steerSpec()
	if err != nil {
		return nil, err
	}
	spec = spec.Copy()
	spec.Maps["sockets"].MaxEntries = uint32(max(options.Queues, 1))

	if len(options.Only) == 0 {
		var all struct {
			Program *ebpf.Program `ebpf:"rocelab_all"`
			Sockets *ebpf.Map     `ebpf:"sockets"`
			Counts  *ebpf.Map     `ebpf:"counts"`
		}
		if err := load(spec, &all); err != nil {
			return nil, err
		}
		return &Steer{all.Program, all.Sockets, all.Counts}, nil
	}

	addresses := spec.Maps["addresses"]
	addresses.MaxEntries = uint32(len(options.Only))
	for _, address := range options.Only {
		addresses.Contents = append(addresses.Contents, ebpf.MapKV{Key: address.As16(), Value: uint8(1)})
	}
	var roce struct {
		Program *ebpf.Program `ebpf:"rocelab_roce"`
		Sockets *ebpf.Map     `ebpf:"sockets"`
		Counts  *ebpf.Map     `ebpf:"counts"`
	}
	if err := load(spec, &roce); err != nil {
		return nil, err
	}
	return &Steer{roce.Program, roce.Sockets, roce.Counts}, nil
}

// SetSocket gives a queue's frames to the AF_XDP socket that is bound to it.
func (s *Steer) SetSocket(queue, fd int) error {
	if err := s.sockets.Put(uint32(queue), uint32(fd)); err != nil {
		return fmt.Errorf("steer queue %d to its socket: %w", queue, err)
	}
	return nil
}

// Attach puts the program on an interface of the calling thread's network
// namespace: in the driver if that has XDP, else in generic mode.
func (s *Steer) Attach(ifindex int) (*Attachment, error) { return attach(s.program, ifindex) }

// Counts sums the counters of all CPUs.
func (s *Steer) Counts() (SteerCounts, error) {
	var perCPU []steerSteerCounts
	if err := s.counts.Lookup(uint32(0), &perCPU); err != nil {
		return SteerCounts{}, fmt.Errorf("read the XDP counters: %w", err)
	}
	var sum SteerCounts
	for _, c := range perCPU {
		sum.Steered += c.Steered
		sum.Passed += c.Passed
		sum.NoSocket += c.NoSocket
	}
	return sum, nil
}

// Close unloads the program, once no Attachment holds it.
func (s *Steer) Close() error {
	return errors.Join(s.program.Close(), s.sockets.Close(), s.counts.Close())
}
