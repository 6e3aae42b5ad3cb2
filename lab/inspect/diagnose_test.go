package inspect

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"testing"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/files/capture"
	"rocelab/lab/result"
)

const us = units.Microsecond

// story is 2 ms of one connection: a packet each microsecond, an ACK for each
// tenth, a mark each 250th and its CNP. A twist changes or drops a packet.
type story struct {
	twist func(i int, p *wire.Packet) (keep bool)
	delay int
	// extra is a frame to add at step i, or nil.
	extra func(i int) []byte
	step  units.Time
}

func encoded(p wire.Packet) []byte {
	buf := make([]byte, wire.MaxFrame)
	return buf[:p.Encode(buf)]
}

func (s story) capture(t testing.TB) []byte {
	var file bytes.Buffer
	w, err := capture.NewWriter(&file, []string{"eth0"})
	if err != nil {
		t.Fatal(err)
	}
	for i := range 2000 {
		data := wire.Packet{
			Kind: wire.RoCE, IPVersion: 4, TTL: 64, SrcMAC: wire.MAC{2, 5: 1}, DstMAC: wire.MAC{2, 5: 2}, DstPort: wire.RoCEPort,
			SrcIP: wire.Addr{12: 10, 15: 1}, DstIP: wire.Addr{12: 10, 15: 2}, Class: 106,
			Opcode: wire.WriteMiddle, DestQP: 20, PSN: wire.PSN(i), Payload: 64,
		}
		ack := data
		ack.SrcMAC, ack.DstMAC, ack.SrcIP, ack.DstIP = data.DstMAC, data.SrcMAC, data.DstIP, data.SrcIP
		ack.Opcode, ack.DestQP, ack.Payload = wire.Acknowledge, 10, 0
		cnp := ack
		cnp.Opcode, cnp.PSN, cnp.BECN, cnp.Class = wire.CNP, 0, true, 0xc2
		if i%250 == 100 {
			data.Class |= 3
		}
		frames := [][]byte{}
		for n, p := range []wire.Packet{data, ack, cnp} {
			if due := []bool{true, i%10 == 9, i%250 == 100+max(s.delay, 3)}[n]; due && (s.twist == nil || s.twist(i, &p)) {
				frames = append(frames, encoded(p))
			}
		}
		if s.extra != nil && s.extra(i) != nil {
			frames = append(frames, s.extra(i))
		}
		for _, frame := range frames {
			if err := w.Write(0, units.Time(i)*max(s.step, us), frame); err != nil {
				t.Fatal(err)
			}
		}
	}
	if err := w.Flush(); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func fromStdin(t testing.TB, file []byte, rate units.Rate) *Capture {
	r, err := Files(t.Context(), []string{"-"}, Options{Stdin: bytes.NewReader(file), LinkRate: rate})
	if err != nil {
		t.Fatal(err)
	}
	return r.Capture
}

func codes(findings []result.Finding) string {
	var all []string
	for _, f := range findings {
		all = append(all, f.Code)
	}
	slices.Sort(all)
	return strings.Join(all, " ")
}

// on changes the packets with one opcode, or all but the CNPs for opcode 0.
func on(op wire.Opcode, change func(i int, p *wire.Packet)) func(int, *wire.Packet) bool {
	return func(i int, p *wire.Packet) bool {
		if p.Opcode == op || op == 0 && p.Opcode != wire.CNP {
			change(i, p)
		}
		return true
	}
}

func uncongested(class wire.TrafficClass) func(int, *wire.Packet) bool {
	return func(_ int, p *wire.Packet) bool { p.Class = class; return p.Opcode != wire.CNP }
}

// pausing has a station pause for 335 us of 100G at every so many steps, from step 500.
func pausing(kind wire.Kind, from byte, priority wire.Priority, every int) func(int) []byte {
	p := wire.Packet{Kind: kind, SrcMAC: wire.MAC{2, 5: from}, DstMAC: wire.PauseMAC, Pause: wire.Pause{Enable: priority.Set()}}
	p.Pause.Quanta[priority] = 65535
	frame := encoded(p)
	return func(i int) []byte {
		if i >= 500 && (i-500)%every == 0 {
			return frame
		}
		return nil
	}
}

func lldp(from byte, tlvs string) []byte {
	return []byte("\x01\x80\xc2\x00\x00\x0e\x02\x00\x00\x00\x00" + string(from) + "\x88\xcc" + tlvs)
}

func advertising(frames ...[]byte) func(int) []byte {
	return func(i int) []byte {
		if i < len(frames) {
			return frames[i]
		}
		return nil
	}
}

const (
	pfcTLV = "\xfe\x06\x00\x80\xc2\x0b\x08"
	appTLV = "\xfe\x08\x00\x80\xc2\x0c\x00\x83\x12\xb7" // UDP 4791 in priority 4
	etsTLV = "\xfe\x19\x00\x80\xc2\x09\x00\x00\x01\x00\x00\x32\x28\x00\x00\x00\x00\x00\x00\x02\x02\x00\x00\x00\x00\x00\x00"
)

func TestEachCauseIsNamedAndNoOther(t *testing.T) {
	nak := func(s wire.Syndrome) func(int, *wire.Packet) bool {
		return on(wire.Acknowledge, func(i int, p *wire.Packet) {
			if i == 999 {
				p.AETH.Syndrome = s
			}
		})
	}
	for _, c := range []struct {
		want string
		story
	}{
		{"", story{}},
		{"", story{extra: advertising(lldp(1, pfcTLV+"\x08"), lldp(2, pfcTLV+"\x08"))}},
		{"", story{extra: advertising(lldp(1, pfcTLV+"\x10"+appTLV))}},
		{"tos-is-ce", story{twist: on(0, func(_ int, p *wire.Packet) { p.Class = 3 })}},
		{"all-ce", story{twist: on(wire.WriteMiddle, func(_ int, p *wire.Packet) { p.Class = 107 })}},
		{"class-mismatch", story{twist: on(wire.Acknowledge, func(_ int, p *wire.Packet) { p.Class = 2 })}},
		{"class-changes", story{twist: on(wire.WriteMiddle, func(i int, p *wire.Packet) { p.Class += wire.TrafficClass(i / 1900 * 4) })}},
		{"dscp-zero not-ect", story{twist: uncongested(0)}},
		{"ce-without-cnp", story{twist: func(_ int, p *wire.Packet) bool { return p.Opcode != wire.CNP }}},
		{"cnp-without-ce", story{twist: on(0, func(_ int, p *wire.Packet) { p.Class = 106 })}},
		{"cnp-wrong-qp unpaired", story{twist: on(wire.CNP, func(_ int, p *wire.Packet) { p.DestQP = 20 })}},
		{"cnp-class", story{twist: on(wire.CNP, func(_ int, p *wire.Packet) { p.Class = 106 })}},
		{"cnp-format icrc-errors", story{twist: on(wire.CNP, func(_ int, p *wire.Packet) { p.BadICRC = true })}},
		{"cnp-slow", story{delay: 45}},
		{"loss", story{twist: nak(wire.NakSequence)}},
		{"fatal-nak", story{twist: nak(0x62)}},
		{"receiver-not-ready", story{twist: nak(0x2c)}},
		{"capture-gaps", story{twist: func(i int, _ *wire.Packet) bool { return i != 777 }}},
		{"no-response", story{twist: func(i int, p *wire.Packet) bool { p.Class, p.PSN = 106, wire.PSN(i%250); return p.Opcode.IsData() }}},
		{"pauses", story{extra: pausing(wire.PFC, 9, 3, 9999)}},
		{"pause-ignored pauses", story{extra: pausing(wire.PFC, 2, 3, 9999)}},
		{"pause-other-priority pauses", story{extra: pausing(wire.PFC, 2, 4, 9999)}},
		{"pause-without-ecn", story{twist: uncongested(106), extra: pausing(wire.PFC, 9, 3, 9999)}},
		{"global-pause", story{extra: pausing(wire.GlobalPause, 9, 0, 9999)}},
		{"pause-storm pause-without-ecn", story{twist: uncongested(106), extra: pausing(wire.PFC, 9, 3, 1), step: 100 * us}},
		{"pause-obeyed pauses", story{extra: pausing(wire.PFC, 2, 3, 9999), twist: func(i int, p *wire.Packet) bool {
			if i > 900 && p.Opcode != wire.CNP {
				p.PSN -= 400
			}
			return i <= 500 || i > 900
		}}},
		{"lossy-priority", story{extra: advertising(lldp(1, pfcTLV+"\x10"))}},
		{"dcbx-mismatch pfc-off", story{extra: advertising(lldp(1, pfcTLV+"\x08"), lldp(2, pfcTLV+"\x00"))}},
		{"ets-shares", story{extra: advertising(lldp(1, etsTLV))}},
		{"malformed", story{extra: advertising([]byte("runt"))}},
	} {
		if got := fromStdin(t, c.capture(t), 100*units.Gbps); codes(got.Findings) != c.want {
			t.Errorf("want %q, got %+v", c.want, got.Findings)
		}
	}
}

func TestFiguresOfAKnownStory(t *testing.T) {
	c := fromStdin(t, story{delay: 7, extra: pausing(wire.PFC, 9, 3, 9999)}.capture(t), 100*units.Gbps)
	f := c.Flows[0]
	if f.Name != "10.0.0.1/0xa > 10.0.0.2/0x14" || *f.Rate != (122+24)*8e6 || *f.PayloadRate != 64*8e6 || f.CEPackets != 8 || f.CNPs != 8 ||
		*f.CNPDelay != (Spread{7, 7000, 7000, 7000}) || *f.CNPSpacing != (Spread{7, 250e3, 250e3, 250e3}) || f.CNPClass.DSCP != 48 {
		t.Errorf("%+v", f)
	}
	if p := c.Pauses[0]; *p.Priority != 3 || *p.Paused != 335539 || p.Interface != "eth0" {
		t.Errorf("%+v", p)
	}
}

func TestCutOrInterruptedCaptureGivesWhatThereIs(t *testing.T) {
	file := story{}.capture(t)
	if c := fromStdin(t, file[:len(file)-10], 0); !c.Truncated || c.Frames != 2207 || codes(c.Findings) != "truncated" {
		t.Errorf("%+v", c)
	}
	ctx, cancel := context.WithCancel(t.Context())
	pipe, feed := io.Pipe()
	defer feed.Close()
	go func() {
		feed.Write(file)
		feed.Write(file[:1]) // returns once all before it has been asked for
		cancel()
	}()
	if r, err := Files(ctx, []string{"-"}, Options{Stdin: pipe}); err != nil || !r.Capture.Truncated || r.Capture.Frames != 2208 {
		t.Errorf("%v: %+v", err, r.Capture)
	}
}

func TestNamesFromTheWireStayText(t *testing.T) {
	c := fromStdin(t, story{extra: advertising(lldp(1, "\x0a\x06a\x1b[2J\n"+pfcTLV+"\x08"))}.capture(t), 0)
	if got := c.DCBX[0].System; got != "a\ufffd[2J\ufffd" {
		t.Errorf("%q", got)
	}
}

func FuzzCapture(f *testing.F) {
	f.Add(story{
		twist: func(i int, _ *wire.Packet) bool { return i == 9 || i == 19 || i == 100 || i == 103 },
		extra: advertising(lldp(1, pfcTLV+"\x08"+appTLV+etsTLV), pausing(wire.PFC, 2, 3, 1)(500)),
	}.capture(f))
	f.Fuzz(func(t *testing.T, file []byte) {
		if r, err := Files(t.Context(), []string{"-"}, Options{Stdin: bytes.NewReader(file)}); err == nil {
			if _, err := json.Marshal(r); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func FuzzDCBX(f *testing.F) {
	f.Add([]byte(pfcTLV + "\x08" + appTLV + etsTLV))
	f.Fuzz(func(t *testing.T, lldp []byte) {
		if d, found := parseDCBX(lldp); !found && (d.PFC != nil || d.ETS != nil) {
			t.Fatalf("%+v", d)
		}
	})
}

func BenchmarkCapture(b *testing.B) {
	file := story{twist: on(wire.WriteMiddle, func(_ int, p *wire.Packet) { p.Payload = 1024 })}.capture(b)
	b.SetBytes(int64(len(file)))
	for b.Loop() {
		fromStdin(b, file, 0)
	}
}
