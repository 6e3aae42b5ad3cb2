package netdev

import (
	"fmt"
	"slices"

	"rocelab/lab/internal/files/textfile"
	"rocelab/lab/internal/host/words"
)

// Warning is something about an interface that may spoil a run.
type Warning struct {
	// Code names the kind, such as generic-mode or peer-checksum.
	Code      string
	Interface string
	Problem   string
	Fix       string
}

// String is one line for a terminal. The kernel allows control characters in an interface's name.
func (w Warning) String() string {
	return textfile.Printable(fmt.Sprintf("%s: %s; %s", w.Interface, w.Problem, w.Fix))
}

// WarningList is the warnings about some interfaces.
type WarningList []Warning

// Lines has the String of each.
func (list WarningList) Lines() (lines []string) {
	for _, w := range list {
		lines = append(lines, w.String())
	}
	return lines
}

// GoneWarning is what to say of an interface whose Link is Gone.
func GoneWarning(name string) string {
	return name + " has been deleted or moved; to use a new interface of that name, start again"
}

func (c *Claim) warned(code string) bool {
	return slices.ContainsFunc(c.warnings, func(w Warning) bool { return w.Code == code })
}

func (c *Claim) warn(code, problem, fix string) {
	if c.warned(code) {
		return
	}
	c.warnings = append(c.warnings, Warning{Code: code, Interface: c.name, Problem: problem, Fix: fix})
}

// ClaimWarnings lists what is amiss with each interface, and between them.
func ClaimWarnings(claims ...*Claim) (warnings WarningList) {
	var widest *Claim
	for _, c := range claims {
		if widest == nil || c.mtu > widest.mtu {
			widest = c
		}
	}
	for i, c := range claims {
		warnings = append(warnings, c.warnings...)
		if end := slices.IndexFunc(claims[:i], func(other *Claim) bool { return other.ns == c.ns && other.index == c.peer }); end >= 0 {
			warnings = append(warnings, Warning{
				Code: words.Loop, Interface: c.name,
				Problem: fmt.Sprintf("it is the other end of %s, so a frame may go round for ever", claims[end].name),
				Fix:     "give each port a veth pair of its own, with a host at the far end",
			})
		}
		if c.mtu < widest.mtu {
			warnings = append(warnings, Warning{
				Code: words.MTUMismatch, Interface: c.name,
				Problem: fmt.Sprintf("its MTU is %d and that of %s is %d, so longer frames cannot leave by it", c.mtu, widest.name, widest.mtu),
				Fix:     fmt.Sprintf("run 'ip link set dev %s mtu %d'", c.name, widest.mtu),
			})
		}
	}
	return warnings
}

// Warnings lists what is amiss with the ports that came from Take, and between them.
func Warnings(ports ...*Port) WarningList {
	var claims []*Claim
	for _, p := range ports {
		if p.claim != nil {
			claims = append(claims, p.claim)
		}
	}
	return ClaimWarnings(claims...)
}
