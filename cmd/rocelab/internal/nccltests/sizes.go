package nccltests

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"rocelab/dataplane/units"
)

// Size is a flag in nccl-tests' form, in which K, M and G are powers of 1024.
type Size units.Bytes

const largest, mostSizes = 1024 * units.GiB, 1000

var sizeForm = regexp.MustCompile(`^([0-9]{1,13}(?:\.[0-9]{1,9})?)([KMG]?)$`)

// Set also takes a scenario's sizes, such as 1GB.
func (s *Size) Set(text string) error {
	bytes, err := units.ParseBytes(text)
	if m := sizeForm.FindStringSubmatch(strings.ToUpper(text)); m != nil {
		n, _ := strconv.ParseFloat(m[1], 64) // the form is that of a number
		bytes, err = units.Bytes(min(n*float64(map[string]units.Bytes{"": 1, "K": units.KiB, "M": units.MiB, "G": units.GiB}[m[2]]), 2*float64(largest))), nil
	}
	if err != nil || bytes < 1 || bytes > largest {
		return errors.New("give a size from 1 to 1024G, such as 8, 64K or 1G")
	}
	*s = Size(bytes)
	return nil
}

func (s *Size) String() string { return strconv.FormatInt(int64(*s), 10) }

// Type names the flag's value in the help.
func (*Size) Type() string { return "SIZE" }

// Range is the sizes to try. A Factor above 1 outranks Step.
type Range struct {
	Least, Most, Step Size
	Factor            int
}

func (r Range) sizes() (all []units.Bytes, err error) {
	switch {
	case r.Least > r.Most:
		return nil, fmt.Errorf("-b %d is above -e %d; raise -e, or lower -b", r.Least, r.Most)
	case r.Factor < 1 || r.Factor > 1<<20:
		return nil, fmt.Errorf("-f %d: give a factor from 2 to 1048576, or leave it out to step by -i", r.Factor)
	}
	for size := r.Least; size <= r.Most; size = max(size*Size(r.Factor), size+1) {
		if all = append(all, units.Bytes(size)); len(all) > mostSizes {
			return nil, fmt.Errorf("that range has more than %d sizes; step by a factor, as in -f 2", mostSizes)
		} else if r.Factor == 1 {
			size += r.Step - 1
		}
	}
	return all, nil
}
