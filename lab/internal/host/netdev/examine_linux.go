package netdev

import (
	"errors"
	"net/netip"

	"rocelab/lab/internal/host/words"
)

// Examination is what could be learned about an interface.
type Examination struct {
	// Driver is the kernel module of a NIC, or the kind of a virtual interface.
	Driver string
	MTU    int
	// Locked is the memory that a real-time port on it locks.
	Locked int64
	// Refusal is why Take would refuse it without Force, or nil.
	Refusal error
	// Firm is set where Force would not help.
	Firm bool
	// Tried is set if a port was opened on it, and Failure is why that failed, or nil.
	Tried   bool
	Failure error
	// Mode is what the trial got. Without one it is what the driver claims, if ModeKnown.
	Mode      Mode
	ModeKnown bool
	// Warnings are those that the verbs would give.
	Warnings []Warning
}

// Examine opens a port on an interface for a moment, and puts everything back.
// The host's traffic passes meanwhile, but many NICs reset their link, so one
// that is in use is only looked at, unless force is set.
func Examine(ns *Namespace, name string, force bool) (Examination, error) {
	var e Examination
	c := &Claim{gauge: gauge{ns: ns}, name: name, options: ClaimOptions{Redirect: true}}
	err := ns.Do(func() error {
		link, err := c.find()
		if err != nil {
			return err
		}
		e.Driver, e.MTU, e.Refusal = c.driver.name, c.mtu, c.guard(link)
		e.Firm = errors.As(e.Refusal, new(firm))
		features, known := xdpFeatures(c.index)
		e.Mode = Mode{Native: features&xdpRedirect != 0, ZeroCopy: features&xdpZeroCopy != 0, Queues: countQueues(c.index)}
		e.ModeKnown, e.Locked = known, LockedMemory(e.Mode.Queues, c.mtu)
		c.inspect(link)
		return nil
	})
	if err != nil {
		return e, err
	}
	inUse := !c.driver.virtual && (c.warned(words.HasAddress) || c.warned(words.HasMaster))
	if e.Tried = force || e.Refusal == nil && !inUse; e.Tried {
		// No RoCE packet is for the unspecified address.
		port, err := Take(ns, name, Options{Frames: RealtimeFrames, Only: []netip.Addr{netip.IPv6Unspecified()}, Force: force})
		if err == nil {
			if e.Mode, e.ModeKnown = port.Mode(), true; e.Mode.Native {
				err = ns.Do(func() error { c.takesRedirects(); return nil })
			}
			for _, w := range Warnings(port) {
				c.warn(w.Code, w.Problem, w.Fix)
			}
		}
		e.Failure = errors.Join(err, port.Close())
	}
	e.Warnings = c.warnings
	return e, nil
}
