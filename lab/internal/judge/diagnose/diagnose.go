// Package diagnose says what a run's figures mean. docs/diagnosis.md lists the codes.
package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/internal/judge/rules"
	"rocelab/lab/internal/judge/survey"
	"rocelab/lab/internal/judge/usage"
	"rocelab/lab/result"
	"rocelab/lab/scenario"
)

// Conclude adds the verdict, its sentence, the pause trees and the findings,
// lint's among them, and then judges the expectations. caught is the
// fabric's count of the packets that each drop or mark event took.
func Conclude(p *plan.Plan, r *result.Result, caught []int) {
	d := newDiagnosis(p, r)
	r.Verdict, r.Doubts = d.verdict(), []string{}
	d.deadlock()
	d.drops()
	d.watchdogs()
	d.resumeStorms()
	d.outOfOrder()
	d.failures()
	d.pauses()
	d.throttling()
	d.hiddenThrottling()
	d.sharing()
	d.collisions()
	d.harm()
	d.collectives()
	d.outOfDepth()
	d.traps()
	d.withoutRoCE()
	d.missedEvents(caught)
	d.order()
	advice.Reconcile(d.lint, r.Findings)
	r.Findings = append(r.Findings, d.lint...)
	if r.Total.RoCEDrops == 0 {
		r.Findings = append(r.Findings, rules.Assumed(d.Survey)...)
	}
	advice.InVendorsWords(p.Scenario, r.Findings)
	d.order()
	for _, f := range r.Findings {
		if f.Severity == result.Error {
			d.doubt(f.Code)
		}
	}
	r.Summary = d.summary()
	for _, e := range p.Expect {
		r.Expect = append(r.Expect, d.judge(e))
	}
}

// order puts what doubts the verdict before the fixes that take it at its word.
func (d *diagnosis) order() {
	trusts := func(f result.Finding) int { return -min(slices.Index(d.r.Doubts, f.Code), 0) }
	slices.SortStableFunc(d.r.Findings, func(a, b result.Finding) int { return trusts(a) - trusts(b) })
	advice.SortFindings(d.r.Findings)
}

type diagnosis struct {
	// Survey is under the settings in force at the end of the run, and the routes of most of its steady window.
	*survey.Survey
	r           *result.Result
	lint        []result.Finding
	noRoCE      bool
	controllers []string
	// ends holds every port that has counters, in the fabric's order.
	ends []*end
	// stormers are real hosts, which have no counters and so are not among those.
	stormers []*end
	byID     map[scenario.PortID]*end
	byName   map[string]*end
	// cause is the clause that explains a bad verdict, and clauses has one for each of the result's doubts.
	cause   string
	clauses []string
}

// end is one end of a link, with what it counted.
type end struct {
	id scenario.PortID
	// name is the host's on a NIC, and portName always NODE:PEER.
	name, portName string
	link           *result.Link
	steady         result.Pauses
	// One of port and nic is set.
	port *result.Port
	nic  *result.NIC
	// queues holds its egress queues, and feeds the ports to which it passes what it receives.
	queues []*survey.Queue
	feeds  []*end
}

func newDiagnosis(p *plan.Plan, r *result.Result) *diagnosis {
	d := &diagnosis{r: r, byID: map[scenario.PortID]*end{}, byName: map[string]*end{}}
	// A lab's survey expects RoCE from every host, but its programs may have sent none.
	d.noRoCE = p.Live != nil && !carriedRoCE(r)
	traffic := survey.Trace(p)
	for i := range traffic.Turns {
		traffic.Turns[i].Class.RoCE = traffic.Turns[i].Class.RoCE && !d.noRoCE
	}
	if d.Survey = traffic.Under(p.Nodes); !d.noRoCE {
		d.lint = rules.Check(d.Survey)
	}
	d.controllers = d.Controllers()
	routes := byPrevalence(traffic, r)
	if len(p.Changes) > 0 || routes[0] != traffic {
		d.Survey = routes[0].Under(usage.FinalNodes(p.Scenario, r.Duration))
	}
	for i := range r.Ports {
		row := &r.Ports[i]
		d.byName[row.Name] = &end{name: row.Name, portName: row.Name, link: &row.Link, steady: row.Steady.Pauses, port: row}
	}
	for i := range r.NICs {
		row := &r.NICs[i]
		d.byName[row.Port] = &end{name: row.Name, portName: row.Port, link: &row.Link, steady: row.Steady.Pauses, nic: row}
	}
	for id, port := range p.Ports {
		if e := d.byName[port.Name]; e != nil {
			e.id, d.byID[id], d.ends = id, e, append(d.ends, e)
		}
	}
	d.addStormers()
	d.addQueues(d.Queues)
	for _, other := range routes[1:] {
		d.addQueues(slices.DeleteFunc(other.Under(d.Settings).Queues, func(q *survey.Queue) bool { return d.byID[q.Port].queues != nil }))
	}
	return d
}

// byPrevalence lists the traffic under each set of routes that a run had, first that which held for most of the steady window.
func byPrevalence(usual *survey.Traffic, r *result.Result) []*survey.Traffic {
	from, until := r.Warmup.Time(), r.Duration.Time()
	all, held := []*survey.Traffic{usual}, map[*survey.Traffic]units.Time{usual: until - from}
	for _, detour := range usual.Detours {
		if detour.From() < until {
			all, held[detour.Traffic] = append(all, detour.Traffic), detour.Within(from, until)
			held[usual] -= held[detour.Traffic]
		}
	}
	slices.SortStableFunc(all, func(a, b *survey.Traffic) int { return cmp.Compare(held[b], held[a]) })
	return all
}

func (d *diagnosis) addQueues(queues []*survey.Queue) {
	for _, q := range queues {
		out := d.byID[q.Port]
		out.queues = append(out.queues, q)
		for _, t := range q.Turns {
			if in := d.byID[t.In]; d.Lossless(t.In).Has(q.Priority) {
				in.feeds = append(in.feeds, out)
			}
		}
	}
}

// peer is nil where the far end is a real host.
func (d *diagnosis) peer(e *end) *end { return d.byID[d.Port(e.id).Peer] }

func names(ends []*end) (list []string) {
	for _, e := range ends {
		list = append(list, e.name)
	}
	return list
}

func ids(ends []*end) (list []scenario.PortID) {
	for _, e := range ends {
		list = append(list, e.id)
	}
	return list
}

// most is the first of the items with the greatest measure.
func most[T any, N ~int | ~int64 | ~uint64 | ~float64](items []T, measure func(T) N) (best T) {
	for i, item := range items {
		if i == 0 || measure(item) > measure(best) {
			best = item
		}
	}
	return best
}

// pick lists the ends that pass a test.
func (d *diagnosis) pick(test func(*end) bool) []*end {
	return slices.DeleteFunc(slices.Clone(d.ends), func(e *end) bool { return !test(e) })
}

func (d *diagnosis) add(severity result.Severity, code string, where []string, fix, format string, args ...any) {
	d.r.Findings = append(d.r.Findings, result.Finding{Code: code, Severity: severity, Where: where, Fix: fix, Message: fmt.Sprintf(format, args...)})
}

// found reports whether the run has a finding with one of these codes so far.
func (d *diagnosis) found(codes ...string) bool {
	return slices.ContainsFunc(d.r.Findings, func(f result.Finding) bool { return slices.Contains(codes, f.Code) })
}

// explain gives a verdict its cause, unless it has one or is another verdict.
func (d *diagnosis) explain(v result.Verdict, format string, args ...any) {
	if d.r.Verdict == v && d.cause == "" {
		d.cause = fmt.Sprintf(format, args...)
	}
}

// linted finds lint's finding with one of these codes at a port or a host, taking the codes in order.
func (d *diagnosis) linted(name string, codes ...string) (result.Finding, bool) {
	for _, code := range codes {
		for _, f := range d.lint {
			if f.Code == code && slices.Contains(f.Where, name) {
				return f, true
			}
		}
	}
	return result.Finding{}, false
}

// lintFixes joins the flags of lint's findings with one of these codes at any of some places.
func (d *diagnosis) lintFixes(places []string, codes ...string) string {
	var words string
	var flags []string
	for _, f := range d.lint {
		if _, own, ok := strings.Cut(f.Fix, "--set "); ok && slices.Contains(codes, f.Code) && slices.ContainsFunc(f.Where, func(name string) bool { return slices.Contains(places, name) }) {
			words, flags = cmp.Or(words, advice.Words(f.Fix)), append(flags, "--set "+own)
		}
	}
	return advice.Fix(words, slices.Compact(flags)...)
}

// window is the length of the steady window.
func (d *diagnosis) window() result.Nanos { return max(d.r.Duration-d.r.Warmup, 1) }

func when(n result.Nanos) string { return n.Time().Approx() }

func percent[N ~int64 | ~uint64 | ~float64](part, whole N) string {
	share := float64(part) / float64(whole)
	if share > 0 && share < 0.01 {
		return units.Probability(share).Approx()
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}

// others is the clause for those of a list that a message does not describe.
func others(list []string, format string) string {
	if len(list) < 2 {
		return ""
	}
	return fmt.Sprintf(format, advice.List(list))
}
