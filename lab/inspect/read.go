package inspect

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/files/capture"
	"rocelab/lab/internal/files/textfile"
	"rocelab/lab/internal/judge/advice"
	"rocelab/lab/internal/judge/catalog/seen"
	"rocelab/lab/internal/judge/trace"
	"rocelab/lab/result"
)

const (
	etherLLDP   = 0x88cc
	etherRoCEv1 = 0x8915

	maxPlaces = 1 << 14
	// longestStep and longestCapture keep times within the 106 days of units.Time.
	longestStep    = int64(24 * time.Hour)
	longestCapture = 50 * longestStep
)

// source is a capture being read.
type source struct {
	name   string
	reader *capture.Reader
	next   capture.Record
	frames int64
	// tap is shared by files that follow one another, as tcpdump -C writes
	// them, and differs for files that overlap, which were taken at two places.
	tap int
}

type place struct {
	tap, iface int
	capture.Place
}

// scan is one pass over the captures.
type scan struct {
	analyzer *trace.Analyzer
	frame    capture.Frame
	event    trace.Event
	findings findings
	linkRate units.Rate

	ports     map[place]trace.Port
	portNames []string
	named     map[string]trace.Port
	lastPlace place
	busy      []bool

	started   bool
	lastNanos int64
	elapsed   int64

	truncated, sampled                 bool
	malformed, blind, sliced, v1, cuts int64
	firstMalformed                     string
	strangeLinks                       int64
	strangeLink                        capture.LinkType
	dropped                            uint64
	neighbours                         []DCBX
}

func readCaptures(ctx context.Context, inputs []*input, o Options) (*Capture, error) {
	s := &scan{linkRate: o.LinkRate, analyzer: trace.New(trace.Options{LinkRate: o.LinkRate}), ports: map[place]trace.Port{}, named: map[string]trace.Port{}, busy: make([]bool, len(inputs))}
	var live []*source
	for _, in := range inputs {
		r, err := capture.NewReader(in.data)
		if err != nil {
			return nil, textfile.Named(in.name, err)
		}
		if src := (&source{name: in.name, reader: r, tap: -1}); s.advance(src) {
			live = append(live, src)
		}
	}
	for len(live) > 0 {
		earliest := 0
		for i, src := range live {
			if src.next.Nanos < live[earliest].next.Nanos {
				earliest = i
			}
		}
		src := live[earliest]
		if src.tap < 0 {
			src.tap = slices.Index(s.busy, false)
			s.busy[src.tap] = true
		}
		if s.take(src); !s.advance(src) {
			s.busy[src.tap] = false
			live = slices.Delete(live, earliest, earliest+1)
		}
	}
	sum := s.analyzer.Summary()
	if s.strangeLinks > 0 && s.strangeLinks == sum.Frames && ctx.Err() == nil {
		return nil, fmt.Errorf("%s: link type %d cannot be read; capture on the Ethernet interface, or on 'any'", inputs[0].name, s.strangeLink)
	}
	return s.report(&sum, o), nil
}

// advance reads the next record, and reports whether there was one.
func (s *scan) advance(src *source) bool {
	err := src.reader.Next(&src.next)
	if err == nil {
		src.frames++
		return true
	}
	s.dropped, s.sampled = s.dropped+src.reader.Dropped(), s.sampled || src.reader.Sampled()
	if err != io.EOF {
		if errors.Is(err, context.Canceled) {
			err = errors.New("reading was interrupted")
		}
		s.truncated = true
		s.findings.add(result.Warning, seen.Truncated,
			fmt.Sprintf("%v. The results cover the %s before that.", textfile.Named(src.name, err), advice.Some(src.frames, "frame")), "")
	}
	return false
}

func (s *scan) take(src *source) {
	f, e := &s.frame, &s.event
	err := f.Unwrap(&src.next, &e.Packet)
	e.Complete(f.Bytes, f.Layout, err)
	e.At, e.Port = s.clock(src.next.Nanos), s.port(src)
	if e.Origin = trace.Seen; src.reader.Injected(src.next.Interface) {
		e.Origin = trace.Injected
	}
	s.analyzer.Add(e)

	if f.Sliced {
		s.sliced++
	}
	switch p := &e.Packet; {
	case err == capture.ErrLinkType:
		s.strangeLinks, s.strangeLink = s.strangeLinks+1, src.next.Link
	case err == wire.ErrSnapped:
		if p.Kind != wire.RoCE || p.Opcode.HasAETH() {
			s.blind++
		}
	case err != nil:
		if s.malformed++; s.malformed == 1 {
			s.firstMalformed = fmt.Sprintf("frame %d of %s (%v)", src.frames, src.name, err)
		}
	case f.EtherType == etherRoCEv1:
		s.v1++
	case f.EtherType == etherLLDP:
		s.advertise(p.SrcMAC, f.Bytes[f.Network:])
	}
}

// clock is the time since the first frame, less any leap that it could not hold.
func (s *scan) clock(nanos int64) units.Time {
	step := nanos - s.lastNanos
	switch {
	case !s.started:
	case step > longestStep || step < -longestStep || s.elapsed+step > longestCapture || s.elapsed+step < -longestCapture:
		s.cuts++
	default:
		s.elapsed += step
	}
	s.started, s.lastNanos = true, nanos
	return units.Time(s.elapsed) * units.Nanosecond
}

func (s *scan) port(src *source) trace.Port {
	at := place{src.tap, src.next.Interface, s.frame.Place}
	if at == s.lastPlace && len(s.ports) > 0 {
		return s.event.Port
	}
	port, ok := s.ports[at]
	if !ok && len(s.ports) == maxPlaces {
		port = maxPlaces - 1
	} else if !ok {
		port = trace.Port(len(s.ports))
		s.ports[at] = port
		s.portNames = append(s.portNames, printable(src.reader.InterfaceName(at.iface)))
		name := s.portNames[port]
		if other, seen := s.named[opposite(name)]; seen && opposite(name) != name {
			s.analyzer.Join(port, other)
		}
		s.named[name] = port
	}
	s.lastPlace = at
	return port
}

// opposite names the other direction of a link in a capture of 'rocelab run', where s1:h2/2 faces h2:s1/2.
func opposite(name string) string {
	ends, number, parallel := strings.Cut(name, "/")
	from, to, ok := strings.Cut(ends, ":")
	switch {
	case !ok:
		return name
	case parallel:
		return to + ":" + from + "/" + number
	}
	return to + ":" + from
}
