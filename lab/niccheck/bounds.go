package niccheck

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"rocelab/dataplane/units"
)

// bound is a limit that the user sets on a measurement.
type bound struct {
	boundable
	limit float64
	isMax bool
}

// boundable is a measurement under the name of the setting that it shows, or else under one of its own.
type boundable struct {
	name  string
	q     quantity
	parse func(string) (float64, error)
}

var boundables = []boundable{
	{"nic.cnp.delay", cnpDelay, parseTime},
	{"nic.cnp.interval", cnpInterval, parseTime},
	{"nic.cnp.dscp", cnpDSCP, parseCount},
	{"nic.data_dscp", dataDSCP, parseCount},
	{"nic.dcqcn.cut_scale", firstCut, parseShare},
	{"nic.dcqcn.cut_period", reaction, parseTime},
	{"nic.dcqcn.rate_timer", rateTimer, parseTime},
	{"nic.dcqcn.fast_recovery_steps", fastSteps, parseCount},
	{"nic.dcqcn.ai", aiStep, parseRate},
	{"nic.dcqcn.hai", haiStep, parseRate},
	{"nic.dcqcn.min_rate", minRate, parseRate},
	{"nic.pfc.response", pauseDelay, parseTime},
	{"recovery", recovery, parseTime},
}

func parseTime(text string) (float64, error) {
	t, err := units.ParseTime(text)
	return nanos(t), err
}

func parseRate(text string) (float64, error) {
	r, err := units.ParseRate(text)
	return float64(r), err
}

func parseShare(text string) (float64, error) {
	p, err := units.ParseProbability(text)
	return float64(p), err
}

func parseCount(text string) (float64, error) {
	n, err := strconv.ParseUint(text, 10, 16)
	if err != nil {
		return 0, fmt.Errorf("%q is not a whole number up to 65535", text)
	}
	return float64(n), nil
}

// bounds reads Max and Min.
func (o *Options) bounds() (all []bound, err error) {
	for i, text := range slices.Concat(o.Max, o.Min) {
		b, flag := bound{isMax: i < len(o.Max)}, "--min"
		if b.isMax {
			flag = "--max"
		}
		if err := b.read(text, o, all); err != nil {
			return nil, fmt.Errorf("%s %q: %w", flag, text, err)
		}
		all = append(all, b)
	}
	return all, nil
}

func (b *bound) read(text string, o *Options, earlier []bound) (err error) {
	name, value, ok := strings.Cut(text, "=")
	if !ok {
		return fmt.Errorf("it is not KEY=VALUE; write it as %s=200us", boundables[0].name)
	}
	name = strings.TrimSpace(name)
	var names []string
	for _, known := range boundables {
		if names = append(names, known.name); known.name == name {
			b.boundable = known
		}
	}
	if b.parse == nil {
		return fmt.Errorf("no check measures %q; use one of %s", name, strings.Join(names, ", "))
	}
	if b.limit, err = b.parse(strings.TrimSpace(value)); err != nil {
		return err
	}
	switch id := measuredBy(b.q.key); {
	case len(o.Scripts) > 0:
		return fmt.Errorf("scripts run in place of %s, which measures it; put the limit in a script", id)
	case matches(id, o.Skip):
		return fmt.Errorf("%s measures it, and is skipped; leave out one of the two", id)
	}
	for _, most := range earlier {
		if most.name == name && most.isMax && !b.isMax && most.limit < b.limit {
			return fmt.Errorf("it is above the --max of %s, so nothing could pass; change one of them", b.q.format(most.limit))
		}
	}
	return nil
}

func (b bound) String() string {
	if b.isMax {
		return b.q.name + " at most " + b.q.format(b.limit)
	}
	return b.q.name + " at least " + b.q.format(b.limit)
}

// holds passes only if all that e might be is inside the bound, and fails only if none is.
func (b bound) holds(e estimate) Status {
	over := b.limit - e.value
	if b.isMax {
		over = -over
	}
	switch {
	case over > e.off:
		return Fail
	case over+e.off <= 0:
		return Pass
	}
	return Inconclusive
}

// bounded holds every queue pair's figures against the bounds that go with a check.
func (s *suite) bounded(e entry, c Check) Check {
	var wanted []string
	if c.Status != Skip {
		wanted = []string{c.Wanted}
	}
	for _, b := range s.bounds {
		if !slices.Contains(e.measures, b.q.key) {
			continue
		}
		readings := s.readings[b.q.key]
		outcomes := []Check{}
		if len(readings) == 0 || e.everyQP && len(readings) < len(s.flowsIn(experiments[e.stage].role)) {
			why := "there is a bound on the " + b.q.name + ", which was not measured"
			if len(readings) > 0 {
				why += " on every QP"
			} else if c.Note != "" {
				why += ": " + c.Note
			}
			outcomes = append(outcomes, Check{Status: Inconclusive, Got: notMeasured, Note: why})
		}
		for _, r := range readings {
			o := Check{Status: b.holds(r.estimate), Got: b.q.describe(r.estimate)}
			switch o.Status {
			case Fail:
				o.Note = s.named(r.about, e.id, "the "+b.q.name+" is beyond the bound")
			case Inconclusive:
				o.Note = s.named(r.about, e.id, tooCoarse(b.q.format(r.off)))
			}
			outcomes = append(outcomes, o)
		}
		for _, o := range outcomes {
			if weight(o) > weight(c) {
				c = o
			}
		}
		wanted = append(wanted, b.String())
		c.ID, c.Wanted = e.id, strings.Join(wanted, "; ")
	}
	return c
}
