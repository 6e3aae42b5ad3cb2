package switchcheck

import (
	"fmt"
	"math"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/judge/checks"
	"rocelab/lab/result"
)

// Measured is what the switch did. A nil field could not be measured. Depths count what frames
// take in the switch, in whole cells, and the lines are those of one sender into an otherwise empty switch.
type Measured struct {
	Kmin *units.Bytes `json:"kmin_bytes"`
	Kmax *units.Bytes `json:"kmax_bytes"`
	// Pmax is the share of the frames that is marked at Kmax.
	Pmax *units.Probability `json:"pmax"`
	// MarksAt is enqueue or dequeue, and NotECT pass or drop.
	MarksAt *string `json:"marks_at"`
	NotECT  *string `json:"not_ect"`
	// Averaging is set for a switch that marks on an average of the depth, over about so many frames.
	Averaging *int `json:"averaging_frames"`
	// REDProbability is set for one that spaces its marks as RED does. It is the setting that gives Pmax there.
	REDProbability *units.Probability `json:"red_probability"`

	Cell     *units.Bytes `json:"cell_bytes"`
	PauseAt  *units.Bytes `json:"pause_at_bytes"`
	ResumeAt *units.Bytes `json:"resume_at_bytes"`
	Headroom *units.Bytes `json:"headroom_bytes"`
	// PauseLine is fixed, or dynamic if it is DynamicAlpha times the free pool.
	PauseLine    *string  `json:"pause_line"`
	DynamicAlpha *float64 `json:"dynamic_alpha"`
	// Lossless has the classes that a pause holds at the egress.
	Lossless []Class `json:"lossless"`

	// Watchdog is what became of a queue that stayed paused: drop, forward or none.
	Watchdog        *string       `json:"watchdog"`
	WatchdogDetect  *result.Nanos `json:"watchdog_detect_ns"`
	WatchdogRestore *result.Nanos `json:"watchdog_restore_ns"`

	// Uncertainty has, under the same keys, how far each number may be off.
	Uncertainty map[string]float64 `json:"uncertainty"`

	// storm is how long the watchdog was given.
	storm units.Time
}

// Class is a priority and the DSCPs in it.
type Class struct {
	Priority wire.Priority `json:"priority"`
	DSCPs    []int         `json:"dscps"`
}

const fixedLine, dynamicLine = "fixed", "dynamic"

// quantity is a number among the fields of Measured.
type quantity struct {
	key, name string
	format    checks.Format
	load      func(*Measured) (float64, bool)
	store     func(*Measured, float64)
}

func quantityOf[N units.Bytes | units.Probability | result.Nanos | int | float64](key, name string, format checks.Format, field func(*Measured) **N) quantity {
	half := 0.5
	return quantity{key, name, format,
		func(m *Measured) (float64, bool) {
			if v := *field(m); v != nil {
				return float64(*v), true
			}
			return 0, false
		},
		func(m *Measured, x float64) {
			if N(half) == 0 {
				x = math.Round(x)
			}
			*field(m) = new(N(x))
		},
	}
}

var (
	kmin           = quantityOf("kmin_bytes", "kmin", asBytes, func(m *Measured) **units.Bytes { return &m.Kmin })
	kmax           = quantityOf("kmax_bytes", "kmax", asBytes, func(m *Measured) **units.Bytes { return &m.Kmax })
	pmax           = quantityOf("pmax", "pmax", checks.AsShare, func(m *Measured) **units.Probability { return &m.Pmax })
	redProbability = quantityOf("red_probability", "RED's probability", checks.AsShare, func(m *Measured) **units.Probability { return &m.REDProbability })
	averaging      = quantityOf("averaging_frames", "frames averaged over", asNumber, func(m *Measured) **int { return &m.Averaging })
	cell           = quantityOf("cell_bytes", "cell", asBytes, func(m *Measured) **units.Bytes { return &m.Cell })
	pauseAt        = quantityOf("pause_at_bytes", "pause line", asBytes, func(m *Measured) **units.Bytes { return &m.PauseAt })
	resumeAt       = quantityOf("resume_at_bytes", "resume line", asBytes, func(m *Measured) **units.Bytes { return &m.ResumeAt })
	headroom       = quantityOf("headroom_bytes", "headroom", asBytes, func(m *Measured) **units.Bytes { return &m.Headroom })
	alpha          = quantityOf("dynamic_alpha", "alpha", asNumber, func(m *Measured) **float64 { return &m.DynamicAlpha })
	detect         = quantityOf("watchdog_detect_ns", "watchdog detects", checks.AsTime, func(m *Measured) **result.Nanos { return &m.WatchdogDetect })
	restore        = quantityOf("watchdog_restore_ns", "watchdog restores", checks.AsTime, func(m *Measured) **result.Nanos { return &m.WatchdogRestore })

	quantities = []quantity{kmin, kmax, pmax, redProbability, averaging, cell, pauseAt, resumeAt, headroom, alpha, detect, restore}
)

// The keys of the fields that are compared as words.
const keyMarksAt, keyNotECT, keyPauseLine, keyLossless, keyWatchdog = "marks_at", "not_ect", "pause_line", "lossless", "watchdog"

var words = []struct{ key, name string }{
	{keyMarksAt, "marks at"}, {keyNotECT, "Not-ECT"}, {keyPauseLine, "pause line is"}, {keyLossless, "lossless"}, {keyWatchdog, "watchdog"},
}

func (m *Measured) word(key string) *string {
	if key == keyLossless && m.Lossless != nil {
		var l lossless
		for _, class := range m.Lossless {
			for _, d := range class.DSCPs {
				l[class.Priority%wire.Priorities] |= 1 << (uint(d) % dscps)
			}
		}
		return new(l.String())
	}
	return map[string]*string{keyMarksAt: m.MarksAt, keyNotECT: m.NotECT, keyPauseLine: m.PauseLine, keyWatchdog: m.Watchdog}[key]
}

// set rounds the uncertainty up, so that rounding never brings a figure inside a tolerance.
func (m *Measured) set(q quantity, e checks.Estimate) {
	q.store(m, checks.Significant(e.Value, 9))
	if q.key == pmax.key || q.key == redProbability.key || q.key == alpha.key {
		q.store(m, checks.Significant(e.Value, 4))
	}
	stored, _ := q.load(m)
	off := e.Off + math.Abs(stored-e.Value)
	if off > 0 {
		unit := math.Pow(10, math.Floor(math.Log10(off))-1)
		off = checks.Significant(math.Ceil(off/unit-1e-9)*unit, 2)
	}
	m.Uncertainty[q.key] = off
}

func (m *Measured) get(q quantity) (e checks.Estimate, ok bool) {
	if e.Value, ok = q.load(m); ok {
		e.Off = m.Uncertainty[q.key]
	}
	return e, ok
}

// String has a line for each thing that was measured. It is for people to read, and its layout may change.
func (m *Measured) String() string { return checks.Lines(m.rows()) }

func (m *Measured) rows() (rows [][]string) {
	for _, q := range quantities {
		if e, ok := m.get(q); ok {
			rows = append(rows, []string{q.name, e.Describe(q.format)})
		}
	}
	for _, w := range words {
		if value := m.word(w.key); value != nil && *value == noAction && w.key == keyWatchdog && m.storm > 0 {
			rows = append(rows, []string{w.name, "none within " + m.storm.Approx()})
		} else if value != nil {
			rows = append(rows, []string{w.name, *value})
		}
	}
	return rows
}

func asBytes(n float64) string  { return units.Bytes(math.Round(n)).Approx() }
func asNumber(n float64) string { return fmt.Sprint(checks.Significant(n, 3)) }
