package report

import (
	"fmt"
	"slices"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/lab/internal/draw/chart"
	"rocelab/lab/internal/draw/page"
	"rocelab/lab/internal/engine/plan"
	"rocelab/lab/scenario"
)

// settings gives the few that decide most runs, at the bottleneck, and then all of them.
func (r run) settings() (page.Section, error) {
	yaml, err := scenarioText(r.Scenario)
	section := page.Section{Title: "Settings", Blocks: []page.Block{yaml}}
	if r.steered() {
		section.Intro = "These are the settings at the start; the changes are listed under What was done."
	}
	for _, n := range r.Scenario.Nodes {
		if i := slices.IndexFunc(n.Ports, func(p scenario.Port) bool { return p.Name == r.Bottleneck && p.Switch != nil }); i >= 0 {
			section.Blocks = []page.Block{page.Columns(r.portSettings(&n.Ports[i]), r.nicSettings()), yaml}
		}
	}
	return section, err
}

func scenarioText(s *scenario.Scenario) (page.Block, error) {
	const most = 100_000
	yaml, err := s.YAML()
	text := chart.Shorten(string(yaml), most)
	if len(text) < len(yaml) {
		text += "\n# Cut short here; scenario.yaml holds all of it."
	}
	return page.Folded("The whole scenario, with every default filled in", page.Code(text)), err
}

func (r run) portSettings(p *scenario.Port) page.Block {
	s := p.Switch
	depth := func(bytes units.Bytes) string {
		return fmt.Sprintf("%s (%s to drain)", bytes.Approx(), chart.Seconds.Format(p.Link.Rate.TimeFor(bytes).Seconds()))
	}
	t := page.Table{Head: []string{"At " + p.Name, ""}, Rows: [][]page.Cell{
		page.Cells("link", fmt.Sprintf("%s, %s one way", p.Link.Rate.Approx(), chart.Seconds.Format(p.Link.Delay.Seconds()))),
	}}
	add := func(key, value string) { t.Rows = append(t.Rows, page.Cells(key, value)) }
	if s.Chip != "" {
		add("switch.chip", s.Chip)
	}
	add("switch.buffer", s.Buffer.Approx())
	if s.Partitions > 1 {
		add("switch.partitions", fmt.Sprintf("%d of %s", s.Partitions, plan.Partition(s).Approx()))
	}
	if s.SharedHeadroom > 0 {
		add("switch.shared_headroom", s.SharedHeadroom.Approx())
	}
	q := r.RoCEQueue(p.Name)
	if q == nil || q.Priority < 0 || q.Priority >= len(s.ECN.Curves) {
		return t.HTML()
	}
	t.Head[0] += fmt.Sprintf(", priority %d", q.Priority)
	if c := s.ECN.Curves[q.Priority]; c == nil {
		add("switch.ecn", "off")
	} else {
		add("switch.ecn.kmin", depth(plan.CurveDepth(s, c.Kmin, p.Link.Rate)))
		add("switch.ecn.kmax", depth(plan.CurveDepth(s, c.Kmax, p.Link.Rate)))
		add("switch.ecn.pmax", c.Pmax.String())
	}
	switch {
	case !q.Lossless:
		add("switch.pfc", "off")
	case s.PFC.PauseAt != nil:
		add("switch.pfc.pause_at", depth(s.PFC.PauseAt.Resolve(p.Link.Rate, s.Buffer)))
	default:
		add("switch.pfc.dynamic_alpha", fmt.Sprint(s.PFC.DynamicAlpha))
	}
	if q.Lossless && s.PFC.Reserved > 0 {
		add("switch.pfc.reserved", s.PFC.Reserved.Approx())
	}
	if q.Headroom != nil {
		add("switch.pfc.headroom", q.Headroom.Approx())
	}
	return t.HTML()
}

func (r run) nicSettings() page.Block {
	n := &r.Scenario.NIC
	t := page.Table{Head: []string{"NICs, before any host's override", ""}, Rows: [][]page.Cell{page.Cells("nic.profile", n.Profile), page.Cells("nic.mtu", fmt.Sprint(int64(n.MTU)))}}
	add := func(key string, values ...string) {
		t.Rows = append(t.Rows, page.Cells(key, strings.Join(values, ", ")))
	}
	if d := n.DCQCN; n.Controller != "dcqcn" {
		add("nic.controller", n.Controller)
		return t.HTML()
	} else if d == nil {
		add("nic.dcqcn", "off")
	} else {
		add("nic.dcqcn.rate_timer, alpha_timer", chart.Seconds.Format(d.RateTimer.Seconds()), chart.Seconds.Format(d.AlphaTimer.Seconds()))
		add("nic.dcqcn.ai, hai", d.AI.Approx(), d.HAI.Approx())
		add("nic.dcqcn.g", fmt.Sprintf("%.4g", d.G))
		add("nic.dcqcn.min_rate", d.MinRate.Approx())
	}
	if n.CNP == nil {
		add("nic.cnp", "off")
	} else {
		add("nic.cnp.interval, scope", chart.Seconds.Format(n.CNP.Interval.Seconds()), n.CNP.Scope)
	}
	return t.HTML()
}

// controller is DCQCN unless some host runs another.
func (r run) controller() string {
	for _, n := range r.Scenario.Nodes {
		if n.Host != nil && n.Host.NIC.Controller != "dcqcn" {
			return "the controller"
		}
	}
	return "DCQCN"
}
