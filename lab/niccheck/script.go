package niccheck

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab"
	"rocelab/lab/internal/files/textfile"
	"rocelab/lab/internal/host/probe"
)

// Script is a case of the user's own. docs/scripts.md describes the file.
type Script struct {
	file, name string
	steps      []step
}

// step is one line of a script.
type step struct {
	line int
	// pair counts from 1, and is zero where the step is about none or all.
	pair int
	action
}

type action interface {
	// play returns what a step found, or nil if it only does something and has done it.
	play(p *player, pair int) *Check
}

const (
	maxScripts, maxSteps = 256, 1000
	maxScriptBytes       = 256 * units.KiB
	maxName              = 100
	maxPackets, mostCNPs = 100_000, 10_000
	longestStep          = 10 * units.Second
)

// ReadScript reads a script from a file, or for "-" from standard input. Its errors name the line.
func ReadScript(path string) (*Script, error) {
	data, err := textfile.Read(path, maxScriptBytes)
	if err != nil {
		return nil, err
	}
	return parseScript(path, data)
}

func parseScript(path string, data []byte) (*Script, error) {
	r := &scriptReader{file: textfile.Printable(path)}
	root := r.load(data)
	top := r.fields(root, "a script", "name", "steps")
	s := &Script{file: r.file, name: strings.TrimSuffix(filepath.Base(r.file), filepath.Ext(r.file))}
	if n := top["name"]; n != nil {
		if s.name = textfile.Printable(r.text(n)); s.name == "" || utf8.RuneCountInString(s.name) > maxName {
			r.fail(n, "a name has 1 to %d characters", maxName)
		}
	}
	steps := top["steps"]
	if steps == nil || steps.Kind != yaml.SequenceNode || len(steps.Content) > maxSteps {
		r.fail(root, "a script needs steps, a list of at most %d such as '- send: {packets: 20}'", maxSteps)
		return nil, r.err
	}
	for _, n := range steps.Content {
		s.steps = append(s.steps, r.step(n))
	}
	if !slices.ContainsFunc(s.steps, func(s step) bool { _, ok := s.action.(*expectation); return ok }) {
		r.fail(steps, "the script expects nothing, and so could not fail; add a step such as '- expect: {frame: ack, within: 1ms}'")
	}
	if r.err != nil {
		return nil, r.err
	}
	return s, nil
}

func (r *scriptReader) step(n *yaml.Node) (s step) {
	s.line = n.Line
	f := r.fields(n, "a step", "send", "expect", "wait", "lose")
	switch {
	case len(f) != 1:
		r.fail(n, "a step is one of send, expect, wait and lose; begin each with a dash")
	case f["wait"] != nil:
		s.action = idling(r.time(f["wait"]))
	case f["lose"] != nil:
		f = r.fields(f["lose"], "lose", "pair", "packets")
		s.pair = r.wholeOr(f["pair"], 1, 1, maxPairs)
		s.action, r.lost[s.pair] = losing(r.wholeOr(f["packets"], 1, 1, maxPackets)), true
	case f["send"] != nil:
		s.pair, s.action = r.send(f["send"])
	default:
		s.pair, s.action = r.expect(f["expect"])
	}
	return s
}

// send reads one of three steps, which are told apart by a key.
func (r *scriptReader) send(n *yaml.Node) (pair int, _ action) {
	f := r.fields(n, "send", "pair", "packets", "mark", "drop", "swap", "ecn", "cnp", "every", "pause", "quanta")
	pair = r.wholeOr(f["pair"], 1, 1, maxPairs)
	switch {
	case f["pause"] != nil:
		r.fields(n, "a pause", "pause", "quanta")
		return 0, sendingPause{r.priorities(f["pause"]), wire.Quanta(r.wholeOr(f["quanta"], math.MaxUint16, 0, math.MaxUint16))}
	case f["cnp"] != nil:
		r.fields(n, "sending CNPs", "pair", "cnp", "every")
		c := sendingCNPs{count: r.whole(f["cnp"], 1, mostCNPs), every: 50 * units.Microsecond}
		if f["every"] != nil {
			c.every = r.time(f["every"])
		}
		if c.every > longestStep/units.Time(max(c.count-1, 1)) {
			r.fail(n, "these CNPs would take over %v; send fewer, or closer together", longestStep)
		}
		return pair, c
	case f["packets"] == nil:
		r.fail(n, "send needs packets, cnp or pause, as in 'send: {packets: 20, mark: [7]}'")
		return pair, nil
	}
	r.fields(n, "sending packets", "pair", "packets", "mark", "drop", "swap", "ecn")
	return pair, r.packets(pair, f)
}

func (r *scriptReader) packets(pair int, f map[string]*yaml.Node) *sendingPackets {
	s := &sendingPackets{count: r.whole(f["packets"], 1, maxPackets), ecn: wire.ECT0, fates: map[int]probe.Fate{}}
	if r.sent[pair] = s.count; f["ecn"] != nil {
		s.ecn = wire.ECN(r.choice(f["ecn"], ecnNames...))
	}
	for _, c := range []struct {
		key  string
		fate probe.Fate
	}{{"mark", probe.Mark}, {"drop", probe.Withhold}, {"swap", probe.Defer}} {
		for _, packet := range r.numbers(f[c.key], 1, s.count) {
			switch earlier := s.fates[packet]; {
			case earlier != probe.Pass && earlier != c.fate:
				r.fail(f[c.key], "packet %d is named twice; a packet is marked, dropped or swapped, and only one of them", packet)
			case c.fate == probe.Defer && (packet == s.count || s.fates[packet-1] == probe.Defer || s.fates[packet+1] >= probe.Withhold):
				r.fail(f[c.key], "packet %d changes places with the next, which must be sent, and not itself dropped or swapped", packet)
			}
			s.fates[packet] = c.fate
		}
	}
	return s
}

// checkScripts holds the scripts against one another and the other options.
func (o *Options) checkScripts() error {
	switch {
	case len(o.Scripts) == 0:
		return nil
	case len(o.Scripts) > maxScripts:
		return fmt.Errorf("%d scripts are too many for one run; use up to %d", len(o.Scripts), maxScripts)
	case len(o.Skip) > 0 || o.Baseline != nil:
		return errors.New("scripts run in place of the built-in checks, so there is nothing to skip or to hold against a baseline")
	case o.Backend == lab.XDP:
		return errors.New("with --self, scripts run in memory; use --backend sim")
	}
	for i, a := range o.Scripts {
		for _, b := range o.Scripts[:i] {
			if a.name == b.name {
				return fmt.Errorf("%s and %s are both named %q; give each a name of its own", b.file, a.file, a.name)
			}
		}
	}
	return nil
}

// fits reports a step about a pair that there is not.
func (s *Script) fits(pairs int) error {
	for _, st := range s.steps {
		if st.pair > pairs {
			return fmt.Errorf("%s:%d: there is no pair %d, since the device has %d; add a --pair for each", s.file, st.line, st.pair, pairs)
		}
	}
	return nil
}
