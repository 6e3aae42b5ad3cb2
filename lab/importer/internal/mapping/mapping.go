// Package mapping turns the neutral description of a port into scenario keys.
package mapping

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/importer/internal/qos"
)

// Facts are what a user may add to the files.
type Facts struct {
	Pool, QueueBuffer, Segment qos.Value[units.Bytes]
	Chip                       qos.Value[qos.Chip]
	// Balance comes from the files, and holds for every port.
	Balance qos.Balance
}

// Result is one port as a part of a scenario.
type Result struct {
	// Node holds the keys under switch or nic.
	Node     *Node
	Warnings []string
	// Used holds the lines that shaped Node without being named in it.
	Used []qos.Source
	// Err names a fact that is missing. Node is then fit only for comparing.
	Err error
}

type mapper struct {
	Result
	Facts
	folding
	port  *qos.Port
	first string
}

// Switch maps a switch's port. file names the switch in warnings that have no line.
func Switch(file string, p *qos.Port, facts Facts) Result {
	m := &mapper{Result: Result{Node: &Node{Key: "switch"}, Warnings: slices.Clone(p.Notes)}, Facts: facts, port: p, first: file}
	m.fold()
	if facts.Chip.V.Name != "" {
		put(m.Node, "chip", facts.Chip)
	}
	put(m.Node, "buffer", facts.Pool.Or(p.Pool))
	put(m.Node, "cell", facts.Segment)
	if put(m.Node, "shared_headroom", p.SharedHeadroom); p.SharedHeadroom.V == 0 {
		put(m.Node, "shared_headroom", qos.Of("off", p.SharedHeadroom.From))
	}
	m.classes()
	m.marking()
	m.pfc()
	m.dropping()
	m.ets(false)
	put(m.Node, "balance", facts.Balance.Mode)
	put(m.Node, "flowlet_gap", facts.Balance.Gap)
	m.advise()
	return m.Result
}

// NIC maps a NIC's port.
func NIC(file string, p *qos.Port, _ Facts) Result {
	m := &mapper{Result: Result{Node: &Node{Key: "nic"}, Warnings: slices.Clone(p.Notes)}, port: p, first: file}
	m.foldNIC()
	m.classes()
	m.pfc()
	m.ets(true)
	for _, s := range p.Congestion {
		put(m.Node, s.Key, s.Value)
	}
	return m.Result
}

func (m *mapper) file() qos.Source { return qos.Source{File: m.first} }

func (m *mapper) warn(from qos.Source, format string, args ...any) {
	if from.File == "" {
		from = m.file()
	}
	m.Warnings = append(m.Warnings, from.Say(format, args...))
}

func (m *mapper) lack(message string) {
	if m.Err == nil {
		m.Err = errors.New(message)
	}
}

// roce is the priority of RoCE data as NICs send it by default.
func (m *mapper) roce() int {
	codes := m.codes()
	if class := codes[qos.RoCEDSCP*len(codes)/64]; class.Said() {
		return m.priority[class.V]
	}
	return qos.RoCEDSCP / 8
}

// classes writes every code, so that nothing of an earlier layer's map is left.
func (m *mapper) classes() {
	put(m.Node, "trust", m.port.Trust)
	codes := m.codes()
	if !codes[0].Said() {
		return
	}
	table := m.Node.At(string(cmp.Or(m.port.Trust.V, qos.DSCP)))
	table.From, table.Runs = codes[qos.RoCEDSCP*len(codes)/64].From, true
	for code, class := range codes {
		put(table, strconv.Itoa(code), qos.Of(m.priority[class.V], class.From))
	}
}

func (m *mapper) marking() {
	if !m.curves("ecn", func(q qos.Queue, _ int) *qos.Curve { return q.Mark }) {
		put(m.Node, "ecn", qos.Of("off", m.port.Marking))
	}
}

func (m *mapper) dropping() {
	p := m.port
	if p.LossyLimit.V > 0 {
		put(m.Node, "lossy.limit", p.LossyLimit)
	} else {
		put(m.Node, "lossy.dynamic_alpha", p.LossyAlpha)
	}
	if !m.curves("lossy.wred", func(q qos.Queue, priority int) *qos.Curve {
		if q.Drop != nil && m.lossless(priority) {
			m.warn(q.Drop.Min.From, "this drop curve (%v) is on lossless priority %d, where rocelab cannot drop early; it is left out, so the switch may lose frames that rocelab does not", q.Drop, priority)
			return nil
		}
		if q.Drop != nil && !p.PFC.Said() && priority == qos.RoCEDSCP/8 {
			m.warn(q.Drop.Min.From, "this drop curve (%v) is left out: the files do not show PFC, so priority %d keeps rocelab's default and is lossless", q.Drop, priority)
			return nil
		}
		return q.Drop
	}) && p.Marking.Said() {
		put(m.Node, "lossy.wred", qos.Of("off", p.Marking.With("no lossy queue has a drop curve")))
	}
}

// curves puts the RoCE priority's curve at the top and those that differ under
// per_priority. It reports whether there is any.
func (m *mapper) curves(key string, pick func(qos.Queue, int) *qos.Curve) bool {
	var curves [wire.Priorities]*qos.Curve
	best, bestRank := none, -1
	for p, q := range m.queue {
		if q == none {
			continue
		}
		if curves[p] = pick(m.port.Queues[q], p); curves[p] == nil {
			continue
		}
		rank := 0
		if m.lossless(p) {
			rank += 2
		}
		if p == m.roce() {
			rank++
		}
		if rank > bestRank {
			best, bestRank = p, rank
		}
	}
	if best == none {
		return false
	}
	top := m.Node.At(key)
	m.curve(top, curves[best])
	var same []int
	for p, c := range curves {
		if c != nil && c.String() == curves[best].String() {
			same = append(same, p)
			m.Used = append(m.Used, c.Min.From, c.Max.From, c.Percent.From)
		}
	}
	put(top, "priorities", qos.Of(list(same), curves[best].Min.From.With("")))
	for p, c := range curves {
		if c != nil && !slices.Contains(same, p) {
			m.curve(top.At("per_priority."+strconv.Itoa(p)), c)
		}
	}
	m.Node.Curves = append(m.Node.Curves, key)
	return true
}

func (m *mapper) curve(n *Node, c *qos.Curve) {
	if c.Lacks != "" {
		m.lack(c.Lacks)
		return
	}
	put(n, "kmin", m.depth(c.Min))
	put(n, "kmax", m.depth(c.Max))
	put(n, "pmax", qos.Of(fmt.Sprintf("%d%%", c.Percent.V), c.Percent.From))
	if c.Min.V.Segments+c.Max.V.Segments > 0 && !m.Segment.Said() {
		m.lack(c.Min.From.Say("the curve %v needs the size of this chip's segment (one buffer cell, such as 208, 254 or 256 bytes): give it as in --segment 208", c))
	}
	if c.Min.V.Percent+c.Max.V.Percent > 0 && !m.QueueBuffer.Said() {
		m.warn(c.Min.From, "the curve %v is in percent of the queue's buffer, whose size the file does not give; it is kept as a share of the whole pool, which may be far more; --queue-buffer SIZE gives bytes", c)
	}
}

func (m *mapper) depth(v qos.Value[qos.Depth]) qos.Value[string] {
	switch d := v.V; {
	case d.Segments > 0 && m.Segment.Said():
		return qos.Of((units.Bytes(d.Segments) * m.Segment.V).String(), v.From.With("%v of %v", d, m.Segment.V))
	case d.Percent > 0 && m.QueueBuffer.Said():
		return qos.Of((m.QueueBuffer.V * units.Bytes(d.Percent) / 100).String(), v.From.With("%v of %v", d, m.QueueBuffer.V))
	}
	return qos.Of(v.V.String(), v.From)
}

func (m *mapper) pfc() {
	p := m.port
	if p.PFC.Said() && p.PFC.V == 0 {
		put(m.Node, "pfc", qos.Of("off", p.PFC.From))
		return
	}
	put(m.Node, "pfc.priorities", qos.Of(list(slices.DeleteFunc(slices.Clone(qos.InOrder[:]), func(p int) bool { return !m.lossless(p) })), p.PFC.From))
	if put(m.Node, "pfc.pause_at", p.PauseAt); !p.PauseAt.Said() {
		put(m.Node, "pfc.dynamic_alpha", p.Alpha)
	}
	put(m.Node, "pfc.resume_at", p.ResumeAt)
	put(m.Node, "pfc.headroom", p.Headroom)
	put(m.Node, "pfc.reserved", p.Reserved)
	if w := p.Watchdog.V; w == nil {
		put(m.Node, "pfc.watchdog", qos.Of("off", p.Watchdog.From))
	} else {
		m.Node.At("pfc.watchdog").From = p.Watchdog.From
		put(m.Node, "pfc.watchdog.detect", w.Detect)
		put(m.Node, "pfc.watchdog.restore", w.Restore)
		put(m.Node, "pfc.watchdog.poll", w.Poll)
		put(m.Node, "pfc.watchdog.action", w.Action)
	}
}

// ets writes the shares as percentages. Priorities of one queue
// split its share; on a NIC, where most are idle, one of them gets it all.
func (m *mapper) ets(isNIC bool) {
	var weights [wire.Priorities]float64
	var total float64
	relative := false
	for p, q := range m.queue {
		if q == none || m.port.Queues[q].Share.V.Strict {
			continue
		}
		var sharing []int
		for other := range m.queue {
			if m.queue[other] == q {
				sharing = append(sharing, other)
			}
		}
		share := m.port.Queues[q].Share.V
		switch {
		case !isNIC:
			weights[p] = share.Weight / float64(len(sharing))
		case p == m.roce(), p == sharing[0] && m.queue[m.roce()] != q:
			if weights[p] = share.Weight; len(sharing) > 1 && share.Weight > 0 {
				m.warn(m.port.Queues[q].Share.From, "priorities %s share class %d; its share goes to priority %d", joined(sharing), q, p)
			}
		}
		total, relative = total+weights[p], relative || share.Relative
	}
	scale := 1.0
	if total > 0 && (relative || total > 100) {
		scale = 100 / total
	}
	for p, q := range m.queue {
		if q == none {
			continue
		}
		share, key := m.port.Queues[q].Share, "ets."+strconv.Itoa(p)
		from := share.From
		switch {
		case share.V.Strict:
			put(m.Node, key, qos.Of("strict", from))
		case share.Said() && (weights[p] > 0 || share.V.Weight == 0):
			if scale != 1 || relative {
				from = from.With("%s", strings.TrimPrefix(fmt.Sprintf("%s, weight %.4g", from.Note, share.V.Weight), ", "))
			}
			// Rounding down keeps the sum within 100%.
			percent := math.Floor(1000*weights[p]*scale+1e-8) / 1000
			put(m.Node, key, qos.Of(strconv.FormatFloat(percent, 'f', -1, 64)+"%", from))
		case !share.Said() && total*scale > 99.9 && slices.ContainsFunc(m.codes(), func(c qos.Value[int]) bool { return c.Said() && m.priority[c.V] == p }):
			m.warn(m.file(), "queue %d has traffic but no scheduler; in rocelab it gets only what the others leave", q)
		}
	}
}

// advise says what a run with default traffic would silently miss.
func (m *mapper) advise() {
	p, roce := m.port, m.roce()
	if p.Trust.V == qos.PCP {
		m.warn(p.Trust.From, "the port classifies by PCP, so untagged RoCE is in priority %d; tag the flows, as in --set flows.NAME.vlan=10", m.priority[p.PCP[0].V])
		return
	}
	if p.PFC.V != 0 && !m.lossless(roce) {
		advice := "no DSCP leads to a lossless priority"
		if dscp := slices.IndexFunc(p.DSCP[:], func(c qos.Value[int]) bool { return c.Said() && m.lossless(m.priority[c.V]) }); dscp >= 0 {
			advice = fmt.Sprintf("if your hosts use DSCP %d, which is lossless, add --set nic.data_dscp=%[1]d", dscp)
		}
		m.warn(p.DSCP[qos.RoCEDSCP].From, "DSCP %d, the usual one for RoCE, is in lossy priority %d; %s", qos.RoCEDSCP, roce, advice)
		return
	}
	if q := m.queue[roce]; (q == none || p.Queues[q].Mark == nil) && slices.ContainsFunc(p.Queues[:], func(q qos.Queue) bool { return q.Mark != nil }) {
		m.warn(p.DSCP[qos.RoCEDSCP].From, "DSCP %d, the usual one for RoCE, is in priority %d, which is not marked; --set nic.data_dscp=N picks another", qos.RoCEDSCP, roce)
	}
}

// list is a value that prints as a list of numbers.
type list []int

func (l list) String() string { return "[" + joined(l) + "]" }

func joined(numbers []int) string {
	var words []string
	for _, n := range numbers {
		words = append(words, strconv.Itoa(n))
	}
	return strings.Join(words, ", ")
}
