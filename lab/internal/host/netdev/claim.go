package netdev

import (
	"errors"
	"fmt"
	"slices"

	"rocelab/bpf"
)

// ClaimOptions says what an interface is wanted for.
type ClaimOptions struct {
	// Shared is set where the host's stack keeps its own traffic. The interface
	// then may carry the default route, and is not made promiscuous.
	Shared bool
	// Redirect is set where an XDP program will send on it.
	Redirect bool
	// Force takes it although it carries the default route or another XDP program.
	Force bool
}

// Claim is someone else's interface, set up for an XDP program until Release.
//
// The program and promiscuous mode are held by descriptors, and end with the
// process. Offloads, and a program put aside by Force, come back only on Release.
type Claim struct {
	gauge
	name string
	mtu  int
	// peer is the index of a veth's other end, if that is in the same namespace.
	peer     int
	options  ClaimOptions
	undo     []func() error
	warnings []Warning
}

// NewClaim checks that the interface may be taken, brings it up, makes it
// promiscuous, and turns off the offloads that would change frames on their way in.
func NewClaim(ns *Namespace, name string, options ClaimOptions) (*Claim, error) {
	c := &Claim{gauge: gauge{ns: ns}, name: name, options: options}
	if err := ns.Do(c.take); err != nil {
		_ = c.Release()
		return nil, err
	}
	return c, nil
}

// Name is the interface's name.
func (c *Claim) Name() string { return c.name }

// Index is the interface's index in its namespace.
func (c *Claim) Index() int { return c.index }

// MaxFrame is the longest frame that the kernel sends on it: the MTU, the Ethernet header and a VLAN tag.
func (c *Claim) MaxFrame() int { return c.mtu + 14 + 4 }

// Forwarder is an XDP program that redirects frames from one interface to another.
type Forwarder interface {
	Attach(ifindex int) (*bpf.Attachment, error)
	AttachGeneric(ifindex int) (*bpf.Attachment, error)
	SetHalted(halted bool) error
}

// Splice attaches a Forwarder to two claimed interfaces of one namespace, and
// waits for their carriers. Native XDP silently drops what it redirects to an
// interface that cannot take it, so unless both can, both run in generic mode.
func Splice(claims [2]*Claim, program Forwarder) (native bool, err error) {
	// It forwards nothing until the links' counts have begun.
	if err := program.SetHalted(true); err != nil {
		return false, err
	}
	var attached [2]*bpf.Attachment
	attachBoth := func(attach func(int) (*bpf.Attachment, error)) (err error) {
		for i, c := range claims {
			if attached[i], err = attach(c.index); err != nil {
				return c.explain(err)
			}
			c.undo = append(c.undo, attached[i].Close)
		}
		return nil
	}
	err = claims[0].ns.Do(func() error {
		if err := attachBoth(program.Attach); err != nil {
			return err
		}
		native = true
		for i, c := range claims {
			refusal := attached[i].Generic()
			if err := c.settle(refusal); err != nil {
				return err
			}
			native = refusal == nil && c.takesRedirects() && native
		}
		if native {
			return nil
		}
		if err := errors.Join(attached[0].Close(), attached[1].Close(), attachBoth(program.AttachGeneric)); err != nil {
			return err
		}
		// Taking a native program off may reset the link again.
		return errors.Join(claims[0].settle(nil), claims[1].settle(nil))
	})
	return native, errors.Join(err, program.SetHalted(false))
}

// Release puts the interface back as it was found. It may be repeated.
func (c *Claim) Release() error {
	if c == nil || len(c.undo) == 0 {
		return nil
	}
	steps := c.undo
	c.undo = nil
	err := c.ns.Do(func() (err error) {
		for _, step := range slices.Backward(steps) {
			err = errors.Join(err, step())
		}
		return err
	})
	if err != nil {
		if link, _ := c.Link(); !link.Gone {
			return fmt.Errorf("%s: put back as it was: %w", c.name, err)
		}
	}
	return nil
}

// Take makes a port of someone else's interface: a veth, a tap or a NIC. See
// NewClaim for what it changes; Close puts that back.
func Take(ns *Namespace, name string, options Options) (*Port, error) {
	claim, err := NewClaim(ns, name, ClaimOptions{Shared: len(options.Only) > 0, Force: options.Force})
	if err != nil {
		return nil, err
	}
	p := &Port{name: name, claim: claim, gauge: &claim.gauge}
	err = ns.Do(func() error {
		if err := p.open(options); err != nil {
			return err
		}
		return claim.settle(p.attachment.Generic())
	})
	if err != nil {
		_ = p.Close()
		return nil, err
	}
	return p, nil
}

// TakeAll takes each interface. It takes all or none.
func TakeAll(interfaces []Interface, options Options) ([]*Port, error) {
	return all(interfaces, options, Take)
}
