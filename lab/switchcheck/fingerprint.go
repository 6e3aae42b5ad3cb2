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
	scale   float64
	missing []string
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
	var body string
	if m.Cell != nil || s.stated.cell != nil {
		body = line("cell", fmt.Sprint(int(s.cells.cell)), "")
	} else {
		p.missing = append(p.missing, "cell")
	}
	pool, pfc := p.pfc(s.footprint(s.mtu))
	body += pool + p.classes()
	if s.marks.marked == 0 && s.marks.overflowed && s.err == nil {
		body += line("ecn", "off", "no mark at up to "+asBytes(s.marks.reach))
	} else {
		body += section("ecn", p.ecn(&s.marks))
	}
	body += section("pfc", pfc)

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

// classes moves the DSCPs that are not lossless where DSCP / 8 would have them. The lossy ones among them go to a priority that is lossy.
func (p *printer) classes() string {
	var priorities wire.PrioritySet
	for _, class := range p.Lossless {
		priorities |= class.Priority.Set()
	}
	var lossy wire.Priority
	for lossy < wire.Priorities-1 && priorities.Has(lossy) {
		lossy++
	}
	var moved []string
	for d := range dscps {
		usual := wire.Priority(d / 8)
		if i := slices.IndexFunc(p.Lossless, func(c Class) bool { return slices.Contains(c.DSCPs, d) }); i >= 0 && p.Lossless[i].Priority != usual {
			moved = append(moved, fmt.Sprintf("%d: %d", d, p.Lossless[i].Priority))
		} else if i < 0 && priorities.Has(usual) {
			moved = append(moved, fmt.Sprintf("%d: %d", d, lossy))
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
		a := checks.Significant(*p.DynamicAlpha, 3)
		pool = line("buffer", p.depth(pause.Value*(1+a)/a), "from alpha and the pause line") + line("partitions", "1", "that is all that one port can draw on")
		text += p.number("dynamic_alpha", alpha, asNumber)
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
