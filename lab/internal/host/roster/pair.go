package roster

import (
	"errors"

	"rocelab/lab/internal/host/netdev"
)

// Pair is two interfaces that an XDP program will join, recorded and claimed.
type Pair struct {
	Claims [2]*netdev.Claim
	loan   *Loan
}

// ClaimPair takes both interfaces for a verb, or neither.
func ClaimPair(verb string, names [2]string, force bool) (_ *Pair, err error) {
	p := new(Pair)
	if p.loan, err = Borrow(verb, names[:]...); err != nil {
		return nil, err
	}
	for i, name := range names {
		if p.Claims[i], err = netdev.NewClaim(nil, name, netdev.ClaimOptions{Redirect: true, Force: force}); err != nil {
			return nil, errors.Join(err, p.Release())
		}
	}
	return p, nil
}

// Warnings lists what is amiss with the interfaces, each with its fix.
func (p *Pair) Warnings() []string {
	return append(netdev.ClaimWarnings(p.Claims[:]...), p.loan.Warnings...).Lines()
}

// Release puts both back as they were. It may be repeated.
func (p *Pair) Release() error {
	return p.loan.End(errors.Join(p.Claims[1].Release(), p.Claims[0].Release()))
}
