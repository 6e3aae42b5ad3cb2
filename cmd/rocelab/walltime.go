package main

import (
	"errors"
	"strconv"
	"time"

	"rocelab/dataplane/units"
)

// wallTime is a flag's span of wall time. A bare number is seconds, as for iperf3 and perftest.
type wallTime time.Duration

func (t *wallTime) Type() string { return "time" }

func (t *wallTime) String() string {
	if *t == 0 {
		return ""
	}
	return time.Duration(*t).String()
}

func (t *wallTime) Set(s string) error {
	if _, err := strconv.ParseFloat(s, 64); err == nil {
		s += "s"
	}
	d, err := time.ParseDuration(s)
	if err != nil {
		span, err := units.ParseTime(s)
		if err != nil {
			return err
		}
		d = span.Duration()
	}
	if d <= 0 {
		return errors.New("give a time above zero, as 10s")
	}
	*t = wallTime(d)
	return nil
}
