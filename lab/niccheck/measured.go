package niccheck

import (
	"fmt"
	"math"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/judge/checks"
	"rocelab/lab/result"
)

// Measured is what the trace showed. A nil field could not be measured.
type Measured struct {
	// Resolution is the shortest time that the probe can tell from none.
	Resolution *result.Nanos `json:"resolution_ns"`
	// LineRate is the sender's, where it was stated or the port knows it.
	LineRate *units.Rate `json:"line_rate_bps"`

	// SendsCNPs and ObeysCNPs say whether there is a notification and a reaction point at all.
	SendsCNPs *bool `json:"sends_cnps"`
	ObeysCNPs *bool `json:"obeys_cnps"`
	// CNPInterval is zero where every mark was answered; its uncertainty is then the time between marks.
	CNPInterval *result.Nanos `json:"cnp_interval_ns"`
	CNPScope    *Scope        `json:"cnp_scope"`
	CNPPending  *Pending      `json:"cnp_pending"`
	CNPDelay    *result.Nanos `json:"cnp_delay_ns"`
	CNPDSCP     *wire.DSCP    `json:"cnp_dscp"`
	DataDSCP    *wire.DSCP    `json:"data_dscp"`

	// FirstCut is the share of line rate that the first CNP takes away.
	FirstCut  *units.Probability `json:"first_cut"`
	Reaction  *result.Nanos      `json:"reaction_ns"`
	RateTimer *result.Nanos      `json:"rate_timer_ns"`
	// Recovery is the time from that CNP until 85% of the cut is made good.
	Recovery          *result.Nanos `json:"recovery_ns"`
	FastRecoverySteps *int          `json:"fast_recovery_steps"`
	AI                *units.Rate   `json:"ai_bps"`
	HAI               *units.Rate   `json:"hai_bps"`
	MinRate           *units.Rate   `json:"min_rate_bps"`
	PauseResponse     *result.Nanos `json:"pause_response_ns"`

	// Uncertainty has, under the same keys, how far each number may be off.
	Uncertainty map[string]float64 `json:"uncertainty"`
}

// Scope is what one CNP interval covers: qp, peer or port. Where the traffic could
// not tell two of them apart, it is qp-or-peer or peer-or-port.
type Scope string

// readings is the one or two scopes that s may be.
func (s Scope) readings() []string { return strings.Split(string(s), "-or-") }

// Pending is what becomes of a mark within the CNP interval: defer or discard.
type Pending string

// quantity is one of the numbers that describe a NIC, and its field of Measured.
type quantity struct {
	key, name string
	format    func(float64) string
	load      func(*Measured) (float64, bool)
	store     func(*Measured, float64)
	clear     func(*Measured)
	// whole is set where the field holds no fraction.
	whole bool
}

func quantityOf[N result.Nanos | units.Rate | units.Probability | wire.DSCP | int](key, name string, format func(float64) string, field func(*Measured) **N) quantity {
	half := 0.5
	return quantity{
		key: key, name: name, format: format, whole: N(half) == 0,
		load: func(m *Measured) (float64, bool) {
			if v := *field(m); v != nil {
				return float64(*v), true
			}
			return 0, false
		},
		store: func(m *Measured, x float64) { *field(m) = new(N(x)) },
		clear: func(m *Measured) {
			*field(m) = nil
			delete(m.Uncertainty, key)
		},
	}
}

var (
	cnpInterval = quantityOf("cnp_interval_ns", "CNP interval", asTime, func(m *Measured) **result.Nanos { return &m.CNPInterval })
	cnpDelay    = quantityOf("cnp_delay_ns", "CNP delay", asTime, func(m *Measured) **result.Nanos { return &m.CNPDelay })
	cnpDSCP     = quantityOf("cnp_dscp", "CNP DSCP", asCount, func(m *Measured) **wire.DSCP { return &m.CNPDSCP })
	dataDSCP    = quantityOf("data_dscp", "data DSCP", asCount, func(m *Measured) **wire.DSCP { return &m.DataDSCP })
	firstCut    = quantityOf("first_cut", "first cut", asShare, func(m *Measured) **units.Probability { return &m.FirstCut })
	reaction    = quantityOf("reaction_ns", "CNP to cut", asTime, func(m *Measured) **result.Nanos { return &m.Reaction })
	rateTimer   = quantityOf("rate_timer_ns", "rate timer", asTime, func(m *Measured) **result.Nanos { return &m.RateTimer })
	recovery    = quantityOf("recovery_ns", "recovery", asTime, func(m *Measured) **result.Nanos { return &m.Recovery })
	fastSteps   = quantityOf("fast_recovery_steps", "fast recovery steps", asCount, func(m *Measured) **int { return &m.FastRecoverySteps })
	aiStep      = quantityOf("ai_bps", "additive step", asRate, func(m *Measured) **units.Rate { return &m.AI })
	haiStep     = quantityOf("hai_bps", "hyper step", asRate, func(m *Measured) **units.Rate { return &m.HAI })
	minRate     = quantityOf("min_rate_bps", "floor", asRate, func(m *Measured) **units.Rate { return &m.MinRate })
	pauseDelay  = quantityOf("pause_response_ns", "pause response", asTime, func(m *Measured) **result.Nanos { return &m.PauseResponse })

	quantities = []quantity{cnpInterval, cnpDelay, cnpDSCP, dataDSCP, firstCut, reaction, rateTimer, recovery, fastSteps, aiStep, haiStep, minRate, pauseDelay}
)

// estimate is a number, in the unit of its JSON key, and how far it may be off.
type estimate struct{ value, off float64 }

func timeEstimate(t, off units.Time) estimate { return estimate{nanos(max(t, 0)), nanos(off)} }

// resolved reports whether the number can be told from zero.
func (e estimate) resolved() bool { return e.shared().Resolved() }

func (e estimate) shared() checks.Estimate { return checks.Estimate{Value: e.value, Off: e.off} }

// rounded is as it is saved, so that the checks and the measurements show the same figures.
func (q quantity) rounded(e estimate) estimate {
	if e = (estimate{significant(e.value, 5), significant(e.off, 2)}); q.whole {
		e.value = math.Round(e.value)
	}
	return e
}

func (m *Measured) set(q quantity, e estimate) {
	e = q.rounded(e)
	q.store(m, e.value)
	m.Uncertainty[q.key] = e.off
}

func (m *Measured) get(q quantity) (e estimate, ok bool) {
	if e.value, ok = q.load(m); ok {
		e.off = m.Uncertainty[q.key]
	}
	return e, ok
}

func (q quantity) describe(e estimate) string { return q.rounded(e).shared().Describe(q.format) }

// String has a line for each thing that was measured. It is for people to read, and its layout may change.
func (m *Measured) String() string { return checks.Lines(m.rows()) }

func (m *Measured) rows() (rows [][]string) {
	if m.Resolution != nil {
		rows = append(rows, []string{"timing resolution", m.Resolution.Time().Approx()})
	}
	for _, q := range quantities {
		if e, ok := m.get(q); ok {
			rows = append(rows, []string{q.name, q.describe(e)})
		}
		if q.key == cnpInterval.key && m.CNPScope != nil {
			rows = append(rows, []string{"kept for each", string(*m.CNPScope)})
		}
		if q.key == cnpInterval.key && m.CNPPending != nil {
			rows = append(rows, []string{"marks within it", string(*m.CNPPending)})
		}
	}
	return rows
}

func nanos(t units.Time) float64 { return float64(t) / float64(units.Nanosecond) }

func asCount(n float64) string { return fmt.Sprintf("%.0f", n) }

var (
	asTime, asRate, asShare = checks.AsTime, checks.AsRate, checks.AsShare
	significant, tooCoarse  = checks.Significant, checks.TooCoarse
)
