package niccheck

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

// expectation is a step that looks at what the device sends.
type expectation struct {
	kind   frameKind
	within units.Time
	fields []wantedField
	// packet stands for a PSN: that of a packet of the pair's last send, counted from 1, or lostPacket.
	packet int
	// With neither count nor rate, the first such frame ends the step.
	count *span[int]
	rate  *span[rateBound]
	// tolerance is that of a rate given as one value.
	tolerance string
}

const lostPacket = -1

type wantedField struct {
	*headerField
	value string
}

type span[T any] struct{ min, max T }

// rateBound is a rate, or a share of what the device sent before any script disturbed it.
type rateBound struct{ bits, share float64 }

func (r *scriptReader) expect(n *yaml.Node) (pair int, _ action) {
	keys := []string{"frame", "within", "pair", "packet", "count", "rate"}
	for _, field := range headerFields {
		keys = append(keys, field.key)
	}
	f, e := r.fields(n, "expect", keys...), new(expectation)
	if f["within"] == nil || f["frame"] == nil && f["rate"] == nil {
		r.fail(n, "expect needs frame and within, as in 'expect: {frame: cnp, within: 200us}'")
		return 0, e
	}
	kind := slices.Index(anyFrame, "data")
	if f["frame"] != nil {
		kind = r.choice(f["frame"], anyFrame...)
	}
	pair, e.kind, e.within = r.wholeOr(f["pair"], 0, 1, maxPairs), frameKinds[kind], r.time(f["within"])
	for i := range headerFields {
		if field, value := &headerFields[i], f[headerFields[i].key]; value != nil {
			if e.fields = append(e.fields, wantedField{field, field.read(r, value)}); !slices.Contains(field.frames, e.kind.key) {
				r.fail(value, "a %s has no %s; that is for %s", e.kind.noun, field.key, strings.Join(field.frames, ", "))
			}
		}
	}
	switch {
	case pair > 0 && e.kind.key == "pfc":
		r.fail(f["pair"], "a PFC frame belongs to no pair; use priorities")
	case f["rate"] != nil && (f["count"] != nil || f["packet"] != nil || e.kind.key != "data"):
		r.fail(f["rate"], "a rate is that of frame: data, and takes no count or packet")
	case f["rate"] != nil:
		r.rate(f["rate"], e)
	case f["count"] != nil:
		e.count = r.count(f["count"])
	}
	if f["packet"] != nil {
		pair = max(pair, 1)
		e.packet = r.packet(f["packet"], pair, e.kind)
	}
	return pair, e
}

func (r *scriptReader) packet(n *yaml.Node, pair int, kind frameKind) int {
	switch lost := r.text(n) == "lost"; {
	case lost && kind.key == "data" && r.lost[pair]:
		return lostPacket
	case !lost && slices.Contains(replies, kind.key) && r.sent[pair] > 0:
		return r.whole(n, 1, r.sent[pair])
	}
	r.fail(n, "packet is a number for an ack or a nak after a send on that pair, or 'lost' for data after a lose")
	return 0
}

// bounds reads {min: A, max: B}, either of which may be left out.
func bounds[T any](r *scriptReader, n *yaml.Node, what string, open span[T], read func(*yaml.Node) T) *span[T] {
	f := r.fields(n, what, "min", "max")
	if f["min"] != nil {
		open.min = read(f["min"])
	}
	if f["max"] != nil {
		open.max = read(f["max"])
	}
	return &open
}

func (r *scriptReader) count(n *yaml.Node) *span[int] {
	read := func(n *yaml.Node) int { return r.whole(n, 0, math.MaxInt32) }
	if n.Kind == yaml.ScalarNode {
		return &span[int]{read(n), read(n)}
	}
	s := bounds(r, n, "count", span[int]{0, math.MaxInt}, read)
	if s.min > s.max || s.min == 0 && s.max == math.MaxInt {
		r.fail(n, "every count meets these bounds, or none does; give a min above 0 or a max, with min no higher than max")
	}
	return s
}

func (r *scriptReader) rate(n *yaml.Node, e *expectation) {
	read := func(n *yaml.Node) rateBound {
		if percent, ok := strings.CutSuffix(r.text(n), "%"); ok {
			share, err := strconv.ParseFloat(strings.TrimSpace(percent), 64)
			if err != nil || !(share >= 0 && share <= 1000) {
				r.fail(n, "%.40q is not a share from 0%% to 1000%%", n.Value)
			}
			return rateBound{share: share / 100}
		}
		rate, err := units.ParseRate(r.text(n))
		if err != nil {
			r.fail(n, "%v", err)
		}
		return rateBound{bits: float64(rate)}
	}
	if n.Kind == yaml.ScalarNode {
		b, low, high := read(n), 1-tolerance, 1+tolerance
		e.rate, e.tolerance = &span[rateBound]{rateBound{b.bits * low, b.share * low}, rateBound{b.bits * high, b.share * high}}, asShare(tolerance)
		return
	}
	open := span[rateBound]{max: rateBound{bits: math.Inf(1)}}
	e.rate = bounds(r, n, "rate", open, read)
	if low, high := e.rate.min, e.rate.max; *e.rate == open || high.share == 0 && low.bits > high.bits || high.bits == 0 && low.share > high.share {
		r.fail(n, "every rate meets these bounds, or none does; give a min above 0 or a max, with min no higher than max")
	}
}

// sighting is what a step has made of the frames so far.
type sighting struct {
	// all counts the frames that have the wanted fields, and sound those that a receiver would also take.
	all, sound           int
	allBytes, soundBytes units.Bytes
	last                 units.Time
	// nearMiss describes the first frame of the kind that did not count as sound.
	nearMiss string
}

func (e *expectation) play(p *player, pair int) *Check {
	fields := e.fields
	if e.packet != 0 {
		psn := p.lostPSN[pair]
		if e.packet != lostPacket {
			psn = p.firstPSN[pair].Add(int64(e.packet - 1))
		}
		fields = append(slices.Clone(fields), wantedField{fieldNamed("psn"), strconv.Itoa(int(psn))})
	}
	var seen sighting
	began, single := p.at, e.count == nil && e.rate == nil
	p.listen(began+e.within, func(h *heard) (taken, enough bool) {
		if !e.kind.is(&h.packet) || e.rate != nil && h.at <= began {
			return false, false
		}
		difference := p.difference(h, pair, fields)
		if difference != "" && e.kind.key == "data" && (e.rate != nil || p.difference(h, pair, nil) != "") {
			return false, false // other data is no near miss
		}
		taken = seen.add(h, difference)
		return taken, single && seen.sound > 0
	})
	c := &Check{Status: Pass, Tolerance: cmp.Or(e.tolerance, "none")}
	what, held := e.describe(pair, fields), seen.sound > 0
	switch {
	case e.rate != nil:
		held = e.judgeRate(c, p.usual[pair], &seen, p.peer.MTU)
		c.Wanted += " of " + fmt.Sprintf(what, "s") + " over " + e.within.String()
	case e.count != nil:
		held = seen.sound >= e.count.min && seen.all <= e.count.max
		c.Wanted, c.Got = counted(*e.count, what)+" within "+e.within.String(), strconv.Itoa(seen.all)
	default:
		c.Wanted, c.Got = "one "+fmt.Sprintf(what, "")+" within "+e.within.String(), "none"
		if held {
			c.Got, p.at = "one, "+seen.when(began), max(seen.last, began)
		}
	}
	if !held && c.Status != Inconclusive {
		if c.Status = Fail; e.count != nil && seen.all > e.count.max {
			c.Got += ", the last " + seen.when(began)
		} else if seen.nearMiss != "" {
			c.Got += ", but " + seen.nearMiss
		}
	}
	// A frame that is stamped late can miss its time, or slip out of a time that should be quiet.
	if late := p.lateness(); late > e.within/10 && !(single && held) {
		c.Status, c.Note = Inconclusive, fmt.Sprintf("the host held rocelab up for %v, which is too long for a step of %v; use an idle host, or longer times", late, e.within)
	}
	return c
}

// add takes a frame of the right kind, and how it differs from the wanted one. It reports whether the frame is used up.
func (s *sighting) add(h *heard, difference string) bool {
	if difference == "" {
		size := units.Bytes(h.packet.Length) + wire.FCS + wire.Gap
		if s.all, s.allBytes, s.last = s.all+1, s.allBytes+size, h.at; h.flaw == "" {
			s.sound, s.soundBytes = s.sound+1, s.soundBytes+size
			return true
		}
	}
	if s.nearMiss == "" {
		s.nearMiss = "one came with " + cmp.Or(difference, h.flaw)
	}
	return difference == ""
}

func (s *sighting) when(began units.Time) string {
	if s.last <= began {
		return "before the step began"
	}
	return "after " + units.Time(significant(float64(s.last-began), 3)).String()
}

// describe is a format, with a place for the plural's ending.
func (e *expectation) describe(pair int, fields []wantedField) string {
	text := e.kind.noun + "%s"
	if pair > 0 {
		text += fmt.Sprint(" on pair ", pair)
	}
	var with []string
	for _, f := range fields {
		with = append(with, f.key+" "+strings.ReplaceAll(f.value, "%", "%%"))
	}
	if with != nil {
		text += " with " + strings.Join(with, ", ")
	}
	return text
}

func counted(n span[int], what string) string {
	amount, last := fmt.Sprint(n.min, " to ", n.max), n.max
	switch {
	case n.max == 0:
		amount, last = "no", 1
	case n.min == n.max:
		amount = strconv.Itoa(n.min)
	case n.max == math.MaxInt:
		amount, last = fmt.Sprint("at least ", n.min), n.min
	case n.min == 0:
		amount = fmt.Sprint("at most ", n.max)
	}
	if last == 1 {
		return amount + " " + fmt.Sprintf(what, "")
	}
	return amount + " " + fmt.Sprintf(what, "s")
}

// judgeRate fills in what was wanted and got, as rates on the wire. It makes the check
// inconclusive if a packet more or less would change the verdict.
func (e *expectation) judgeRate(c *Check, usual float64, seen *sighting, packet units.Bytes) (held bool) {
	show := func(rate float64) string { return units.Rate(significant(rate, 3)).String() }
	low, high := e.rate.min.bits+e.rate.min.share*usual, e.rate.max.bits+e.rate.max.share*usual
	got := float64(seen.soundBytes.Per(e.within))
	if all := float64(seen.allBytes.Per(e.within)); all > high {
		got = all
	}
	if seen.all > 0 {
		packet = seen.allBytes / units.Bytes(seen.all)
	}
	switch c.Got = show(got); {
	case usual == 0 && e.rate.min.share+e.rate.max.share > 0:
		c.Wanted, c.Got = "a share of the usual rate", "no data before the scripts began"
		return false
	case math.IsInf(high, 1):
		c.Wanted = "at least " + show(low)
	case low == 0:
		c.Wanted = "at most " + show(high)
	case e.tolerance != "":
		c.Wanted = show((low + high) / 2)
	default:
		c.Wanted = show(low) + " to " + show(high)
	}
	step := float64(packet.Per(e.within))
	if near := func(bound float64) bool { return bound > 0 && math.Abs(got-bound) < step }; near(low) || near(high) {
		c.Status, c.Note = Inconclusive, fmt.Sprintf("one packet in %v is worth %s, so one more or less would change the verdict; use a longer time", e.within, show(step))
	}
	return got >= low && got <= high
}
