package doctor

import (
	"errors"
	"fmt"
	"slices"

	"rocelab/lab/internal/host/netdev"
	"rocelab/lab/internal/host/roster"
	"rocelab/lab/internal/host/words"
)

// roceHeaders is what Linux's RDMA stack takes off an MTU before it picks the RoCE MTU.
const roceHeaders = 96

// checkInterface also gives the memory that a port on it locks.
func checkInterface(name string, force bool) (_ []Check, locked int64, _ error) {
	// Examine sees for itself if another verb has the interface.
	loan, err := roster.Borrow("doctor", name)
	if err != nil && !errors.Is(err, roster.ErrTaken) {
		return nil, 0, err
	}
	e, err := netdev.Examine(nil, name, force)
	if err := errors.Join(err, loan.End(nil)); err != nil {
		return nil, 0, err
	}
	checks := judgeInterface(e)
	for i := range checks {
		checks[i].Interface = name
	}
	return checks, e.Locked, nil
}

func judgeInterface(e netdev.Examination) []Check {
	checks := []Check{
		{ID: words.Driver, Status: OK, Got: fmt.Sprintf("%s, receive queues: %d", e.Driver, e.Mode.Queues)},
		tried(words.Free, e.Refusal, Warning, "no default route and no other XDP program"),
	}
	warned := func(codes ...string) bool {
		return slices.ContainsFunc(e.Warnings, func(w netdev.Warning) bool { return slices.Contains(codes, w.Code) })
	}
	// Where the verbs have a warning, it stands in place of the check.
	if !warned(words.GenericMode) {
		checks = append(checks, judgeMode(e))
	}
	checks = append(checks, judgeZeroCopy(e), judgeMTU(e.MTU))
	if e.Tried && e.Failure == nil && !warned(words.OffloadFixed) {
		checks = append(checks, Check{ID: words.Offloads, Status: OK, Got: "VLAN stripping and hardware merging can be turned off"})
	}
	if e.Driver == "veth" && !warned(words.PeerUnseen, words.PeerChecksum, words.PeerGRO, words.PeerVLAN, words.PeerMTU) {
		checks = append(checks, Check{ID: words.Peer, Status: OK, Got: "its offloads and MTU suit XDP"})
	}
	for _, w := range e.Warnings {
		checks = append(checks, Check{ID: w.Code, Status: Warning, Got: w.Problem, Fix: w.Fix})
	}
	return checks
}

func judgeMode(e netdev.Examination) Check {
	if e.Tried {
		return tried(words.XDPMode, e.Failure, Fail, "native: the program runs in the driver")
	}
	c := Check{ID: words.XDPMode, Status: Skip, Got: "not tried, as it is in use"}
	if !e.Firm && len(netdev.ReadPrivileges().Missing) == 0 {
		c.Fix = "pass --force to try; the link may drop for some seconds"
	}
	if e.ModeKnown && e.Mode.Native {
		c.Got += "; its driver claims native XDP"
	} else if e.ModeKnown {
		c.Got += "; its driver claims no native XDP"
	}
	return c
}

func judgeZeroCopy(e netdev.Examination) Check {
	c := Check{ID: words.ZeroCopy, Status: OK}
	switch {
	case !e.Tried || e.Failure != nil:
		c.Status, c.Got = Skip, "not tried"
		if e.ModeKnown && e.Mode.ZeroCopy {
			c.Got += "; its driver claims it"
		}
	case e.Mode.ZeroCopy:
		c.Got = "yes"
	case e.Driver == "veth" || e.Driver == "tap":
		c.Got = "no, as on every " + e.Driver + ": frames are copied"
	default:
		c.Status, c.Got = Warning, "no: frames are copied, which limits the rate"
		c.Fix = "for more, use 'rocelab mark', or a NIC whose driver has zero-copy at this MTU, such as " + netdev.GoodDriver
	}
	return c
}

func judgeMTU(mtu int) Check {
	roce := 4096
	for roce >= 256 && roce+roceHeaders > mtu {
		roce /= 2
	}
	if roce < 1024 {
		return Check{
			ID: words.MTU, Status: Warning, Got: fmt.Sprintf("%d is too small for the usual RoCE MTU of 1024", mtu),
			Fix: "raise it to 1500 at both ends of the link",
		}
	}
	c := Check{ID: words.MTU, Status: OK, Got: fmt.Sprintf("%d carries a RoCE MTU of %d", mtu, roce)}
	if roce < 4096 {
		c.Got += fmt.Sprintf(" (4096 needs %d)", jumboMTU)
	}
	return c
}
