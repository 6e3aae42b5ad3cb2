package switchcheck

import (
	"fmt"
	"slices"
	"strings"

	"rocelab/dataplane/link"
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/judge/checks"
)

// printer writes the lines of a fingerprint, and gathers the keys that it must leave out.
type printer struct {
	*Measured
	// scale takes a depth to the emulated switch's count, where the real one stores bytes of its own with each frame.
	scale float64
	// reserved is the stated room beside the pool.
	reserved units.Bytes
	missing  []string
}

func line(key, value, comment string) string {
	if comment == "" {
		return key + ": " + value + "\n"
	}
	return fmt.Sprintf("%-26s # %s\n", key+": "+value, comment)
}

func section(name, body string) (text string) {
	for l := range strings.Lines(body) {
		text += "  " + l
	}
	if text == "" {
		return ""
	}
	return name + ":\n" + text
}

func (p *printer) number(key string, q quantity, write checks.Format) string {
	e, ok := p.get(q)
	if !ok {
		p.missing = append(p.missing, key)
		return ""
	} else if e.Off == 0 {
		return line(key, write(e.Value), "")
	}
	return line(key, write(e.Value), "± "+q.format(e.Off))
}

func (p *printer) choice(key string, value *string) string {
	if value == nil {
		p.missing = append(p.missing, key)
		return ""
	}
	return line(key, *value, "")
}

func (p *printer) depth(n float64) string { return fmt.Sprintf("%dB", bytesOf(n*p.scale)) }

// fingerprint writes the measurements as a partial scenario. It states only what was measured, and names the rest.
func (s *suite) fingerprint(all []Check) string {
	m := &s.measured
	p := &printer{Measured: m, scale: float64(link.Cells(s.stored(s.mtu), s.cells.cell)) / s.footprint(s.mtu)}
	p.reserved = s.stated.port.PFC.PauseAt.Reserved
	var body string
	if m.Cell != nil || s.stated.cell != nil {
		body = line("cell", fmt.Sprint(int(s.cells.cell)), "")
	} else {
		p.missing = append(p.missing, "cell")
	}
	if m.Kmin != nil {
		body += line("threshold_cells", "1", "the thresholds were measured as the chip rounds them")
	}
	pool, pfc := p.pfc(s.footprint(s.mtu))
	body += pool + p.classes()
	if s.marks.marked == 0 && s.marks.overflowed && s.err == nil {
		if body += line("ecn", "off", "no mark at up to "+asBytes(s.marks.reach)); s.holds {
			p.missing = append(p.missing, "whether more senders would be marked, above "+asBytes(s.marks.reach))
		}
	} else {
		ecn := p.ecn(&s.marks)
		// By default the priority of CNPs is not marked.
		if s.marks.marked > 0 && p.priorityOf(s.dscp) == p.priorityOf(s.stated.settings.NIC.CNP.DSCP) {
			ecn += line("priorities", "[0, 1, 2, 3, 4, 5, 6, 7]", "the data shares its priority with CNPs")
		}
		body += section("ecn", ecn)
	}
	body += section("pfc", pfc)
	if !s.holds {
		p.missing = append(p.missing, "the limit of a lossy queue")
	}

	head := "# A switch as 'rocelab check-switch' measured it, for --with.\n" +
		fmt.Sprintf("# The curve and the lines are those of DSCP %d.\n", s.dscp)
	if p.scale != 1 {
		head += fmt.Sprintf("# It stores about %d bytes beside each frame, so depths are scaled to hold as many frames of %d bytes.\n", s.cells.overhead, s.stored(s.mtu))
	}
	if m.Averaging != nil {
		head += fmt.Sprintf("# It averages the depth over about %d frames, and the emulated one will not.\n", *m.Averaging)
	}
	if len(p.missing) > 0 {
		head += "# Could not be measured: " + strings.Join(p.missing, ", ") + ".\n"
	}
	var defects []string
	for i, e := range catalogue {
		if all[i].Status == checks.Fail && e.key == "" {
			defects = append(defects, e.id)
		}
	}
	if len(defects) > 0 {
		head += "# The switch failed checks that the emulated one may not: " + strings.Join(defects, ", ") + ".\n"
	}
	if body == "" {
		return head + "switch: {}\n"
	}
	return head + section("switch", body)
}

func (p *printer) ecn(m *marks) (text string) {
	switch c := &m.curve; {
	case p.Kmin == nil:
		p.missing = append(p.missing, "kmin", "kmax", "pmax")
	case p.Kmax == nil:
		// With the default kmax and pmax, kmin alone would make another curve.
		text = p.number("kmin", kmin, p.depth) + line("kmax", p.depth(c.kmax.Value), "the deepest that was reached; the ramp goes on") +
			line("pmax", checks.AsShare(c.pmax.Value), "the share marked there")
		p.missing = append(p.missing, "the true kmax and pmax")
	case p.Pmax == nil:
		text = p.number("kmin", kmin, p.depth) + p.number("kmax", kmax, p.depth) + line("pmax", "100%", "a step")
	default:
		text = p.number("kmin", kmin, p.depth) + p.number("kmax", kmax, p.depth) + p.number("pmax", pmax, checks.AsShare)
	}
	return text + p.choice("at", p.MarksAt) + p.choice("not_ect", p.NotECT)
}

// priorityOf is where the emulated switch is to put a DSCP: at DSCP / 8, unless that makes a lossy one lossless or the reverse.
func (p *printer) priorityOf(d wire.DSCP) wire.Priority {
	var priorities wire.PrioritySet
	for _, class := range p.Lossless {
		if priorities |= class.Priority.Set(); slices.Contains(class.DSCPs, int(d)) {
			return class.Priority
		}
	}
	if usual := wire.Priority(d / 8); !priorities.Has(usual) {
		return usual
	}
	var lossy wire.Priority
	for lossy < wire.Priorities-1 && priorities.Has(lossy) {
		lossy++
	}
	return lossy
}

// classes lists the DSCPs that are not where the default has them.
func (p *printer) classes() string {
	var moved []string
	for d := range wire.DSCP(dscps) {
		if priority := p.priorityOf(d); priority != wire.Priority(d/8) {
			moved = append(moved, fmt.Sprintf("%d: %d", d, priority))
		}
	}
	if moved == nil {
		return ""
	}
	return line("dscp", "{"+strings.Join(moved, ", ")+"}", "")
}

// pfc gives the line of the pool, if that follows from the pause line, and those of the section.
func (p *printer) pfc(frame float64) (pool, text string) {
	if p.Lossless == nil {
		p.missing = append(p.missing, "pfc")
		return "", ""
	}
	var priorities []string
	for _, class := range p.Lossless {
		priorities = append(priorities, fmt.Sprint(class.Priority))
	}
	if text = line("priorities", "["+strings.Join(priorities, ", ")+"]", ""); priorities == nil {
		return "", text
	}
	pause, _ := p.get(pauseAt)
	resume, resumes := p.get(resumeAt)
	if p.DynamicAlpha != nil {
		a, reserved := checks.Significant(*p.DynamicAlpha, 3), float64(p.reserved)
		if reserved >= pause.Value {
			reserved = 0
		}
		pool = line("buffer", p.depth((pause.Value-reserved)*(1+a)/a), "from alpha and the pause line") + line("partitions", "1", "that is all that one port can draw on")
		text += p.number("dynamic_alpha", alpha, asNumber) + line("reserved", p.depth(reserved), "not measured: the buffer above allows for this much")
	} else {
		// The default pool must not be what pauses a few senders.
		const defaultPool, senders = 64 * units.MB, 8
		if senders*pause.Value > float64(defaultPool) {
			pool = line("buffer", p.depth(senders*pause.Value), "not measured: room for eight senders at the pause line")
		}
		if text += p.number("pause_at", pauseAt, p.depth); p.PauseAt != nil && p.PauseLine == nil {
			p.missing = append(p.missing, "whether the pause line is dynamic")
		}
	}
	// The default follows the pause line two frames below it, which a fixed resume line cannot.
	if !resumes || pause.Value-resume.Value > resume.Off+3*frame {
		text += p.number("resume_at", resumeAt, p.depth)
	}
	text += p.number("headroom", headroom, p.depth)
	switch time := func(ns float64) string {
		return units.Time(checks.Significant(ns, 3) * float64(units.Nanosecond)).String()
	}; {
	case p.Watchdog == nil:
		p.missing = append(p.missing, "watchdog")
	case *p.Watchdog == noAction:
		text += line("watchdog", "off", "none acted within "+p.storm.Approx())
	default:
		text += section("watchdog", line("action", *p.Watchdog, "")+p.number("detect", detect, time)+p.number("restore", restore, time))
	}
	return pool, text
}
