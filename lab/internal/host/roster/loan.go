package roster

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"rocelab/lab/internal/host/netdev"
	"rocelab/lab/internal/host/words"
)

const loanSuffix = ".port"

// Loan is the record of how some interfaces were before a verb took them.
type Loan struct {
	files []*file
	// Warnings name the interfaces that could not be recorded. A verb that may
	// not write the record works all the same.
	Warnings netdev.WarningList
}

// Borrow records the interfaces under the name of a lab or a verb, having put back
// those that a dead process left. Call it before they are taken, and End after
// they have been given up. It refuses an interface that is named twice.
func Borrow(borrower string, names ...string) (*Loan, error) {
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			return nil, fmt.Errorf("the interface %q is given twice; each port needs its own", name)
		}
	}
	originals := make([]netdev.Original, len(names))
	for i, name := range names {
		var err error
		if originals[i], err = netdev.ReadOriginal(name); err != nil {
			return nil, err
		}
		if j := slices.IndexFunc(originals[:i], func(o netdev.Original) bool { return o.Index == originals[i].Index }); j >= 0 {
			return nil, fmt.Errorf("%q and %q are two names of one interface; each port needs its own", names[j], name)
		}
	}
	l := new(Loan)
	for _, o := range originals {
		switch err := l.add(borrower, o); {
		case errors.Is(err, ErrTaken):
			return nil, errors.Join(fmt.Errorf("%s is %w; stop that first", o.Name, err), l.End(nil))
		case err != nil && (o.Down || len(o.Offloads) > 0):
			l.Warnings = append(l.Warnings, netdev.Warning{
				Code: words.Unrecorded, Interface: o.Name,
				Problem: fmt.Sprintf("its settings cannot be recorded (%v), so 'rocelab down' could not put them back after SIGKILL", err),
				Fix:     "run with sudo, or make " + dir + " writable",
			})
		}
	}
	return l, nil
}

func (l *Loan) add(borrower string, o netdev.Original) error {
	f, err := acquire(filepath.Join(dir, fmt.Sprintf("%d-%d", o.Namespace, o.Index)+loanSuffix))
	if err != nil {
		return err
	}
	l.files = append(l.files, f)
	// It may just have been put back.
	if o, err = netdev.ReadOriginal(o.Name); err != nil {
		return err
	}
	return f.write(record{Name: borrower, Interface: &o})
}

// End takes the error of giving the interfaces up, and returns it. After one, the
// records stay, for Down. End may be repeated, and does nothing on a nil Loan.
func (l *Loan) End(failure error) error {
	if l == nil {
		return failure
	}
	err := failure
	for _, f := range l.files {
		err = cmp.Or(err, f.end(failure))
	}
	l.files = nil
	return err
}
