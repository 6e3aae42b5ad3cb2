package niccheck

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rocelab/dataplane/units"
)

// asGoodAsZero is the loosest bound on a CNP's interval or delay that is written as zero.
// Under a looser one the true value could be any of those in use.
const asGoodAsZero = 10 * units.Microsecond

// profilesFor lists the profiles whose state machines raise the rate as this NIC did, the nearest first.
func profilesFor(m *Measured) (fitting []string, why string) {
	switch {
	case m.HAI != nil:
		return []string{"connectx", "hpcc"}, "a hyper step follows one additive step"
	case m.AI == nil:
		return nil, ""
	case m.FastRecoverySteps != nil && *m.FastRecoverySteps == 1 && m.CNPScope != nil && slices.Contains(m.CNPScope.readings(), "port") &&
		(m.CNPPending == nil || *m.CNPPending == "discard"):
		return []string{"connectx7", "paper"}, "the additive step repeats, and the rest is a ConnectX's"
	}
	return []string{"paper", "connectx7"}, "the additive step repeats"
}

// fingerprint writes the measurements as a partial scenario. It states only
// what was measured, and names the rest, which the profile supplies.
func fingerprint(m *Measured, st *stated, checks []Check) string {
	var missing, guessed []string
	var b strings.Builder
	line := func(indent, key, value, comment string) {
		text := indent + key + ": " + value
		if comment != "" {
			text = fmt.Sprintf("%-30s # %s", text, comment)
		}
		b.WriteString(strings.TrimRight(text, " ") + "\n")
	}
	number := func(indent, key string, q quantity, write func(float64) string) {
		switch e, ok := m.get(q); {
		case !ok:
			missing = append(missing, key)
		case !e.resolved() && (q.key != cnpInterval.key && q.key != cnpDelay.key || e.value+e.off > nanos(asGoodAsZero)):
			missing = append(missing, key+" ("+q.describe(e)+")")
		case !e.resolved():
			line(indent, key, "0", q.describe(e))
		case e.off == 0:
			line(indent, key, write(e.value), "")
		default:
			line(indent, key, write(e.value), "± "+q.format(e.off))
		}
	}
	time := func(ns float64) string { return units.Time(significant(ns*float64(units.Nanosecond), 3)).String() }
	rate := func(bps float64) string { return units.Rate(significant(bps, 3)).String() }
	section := func(name string, on *bool, body func()) {
		switch {
		case on == nil:
			missing = append(missing, name)
		case !*on:
			line("  ", name, "off", "")
		default:
			start := b.Len()
			line("  ", name, "", "")
			heading := b.Len()
			if body(); b.Len() == heading {
				text := b.String()[:start]
				b.Reset()
				b.WriteString(text)
			}
		}
	}

	if fitting, why := profilesFor(m); slices.Contains(fitting, st.profile) || fitting == nil && st.profile != "" {
		line("  ", "profile", st.profile, "as stated")
	} else if fitting != nil {
		line("  ", "profile", fitting[0], "the nearest: "+why)
		guessed = append(guessed, "profile")
	} else {
		missing = append(missing, "profile")
	}
	number("  ", "data_dscp", dataDSCP, asCount)
	section("cnp", m.SendsCNPs, func() {
		number("    ", "interval", cnpInterval, time)
		if m.CNPScope == nil {
			missing = append(missing, "scope")
		} else if readings := m.CNPScope.readings(); len(readings) == 1 {
			line("    ", "scope", readings[0], "")
		} else if said := *cmp.Or(st.scope, &st.profileScope); slices.Contains(readings, said) {
			line("    ", "scope", said, "as stated; the traffic showed "+string(*m.CNPScope))
		} else {
			// The wider scope answers fewer marks, so it flatters no fabric.
			line("    ", "scope", readings[1], string(*m.CNPScope)+": the traffic could not tell which")
			guessed = append(guessed, "scope")
		}
		if m.CNPPending != nil {
			line("    ", "pending", string(*m.CNPPending), "")
		} else {
			missing = append(missing, "pending")
		}
		number("    ", "delay", cnpDelay, time)
		number("    ", "dscp", cnpDSCP, asCount)
	})
	section("dcqcn", m.ObeysCNPs, func() {
		if cut, ok := m.get(firstCut); ok {
			// DCQCN takes at most half, so a deeper first cut starts from below line rate.
			line("    ", "cut_scale", asShare(min(cut.value, 0.5)), "the first cut was "+firstCut.describe(cut))
			line("    ", "first_rate", asShare(max(min(2*(1-cut.value), 1), 1e-3)), "")
			line("    ", "initial_alpha", "1", "")
		} else {
			missing = append(missing, "cut_scale")
		}
		number("    ", "rate_timer", rateTimer, time)
		number("    ", "fast_recovery_steps", fastSteps, asCount)
		number("    ", "ai", aiStep, rate)
		number("    ", "hai", haiStep, rate)
		number("    ", "min_rate", minRate, rate)
	})

	head := "# A NIC as 'rocelab check-nic' measured it, for 'rocelab run --with'.\n" +
		"# The profile supplies all else, such as g, the alpha timer and the byte counter.\n"
	if len(missing) > 0 {
		head += "# Could not be measured: " + strings.Join(missing, ", ") + ".\n"
	}
	if len(guessed) > 0 {
		head += "# Guessed, and able to change a verdict: " + strings.Join(guessed, ", ") + ".\n"
	}
	var defects []string
	for _, c := range checks {
		if c.Status == Fail && !entryOf(c.ID).setting {
			defects = append(defects, c.ID)
		}
	}
	if len(defects) > 0 {
		head += "# The NIC failed checks that the emulated one will not: " + strings.Join(defects, ", ") + ".\n"
	}
	if b.Len() == 0 {
		return head + "nic: {}\n"
	}
	return head + "nic:\n" + b.String()
}
