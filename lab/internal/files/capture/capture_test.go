package capture

import (
	"bytes"
	"encoding/binary"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
	"rocelab/lab/internal/test/tooltest"
)

func cnp() []byte {
	p, buf := wire.Packet{Kind: wire.RoCE, IPVersion: 4, DstPort: wire.RoCEPort, Opcode: wire.CNP}, make([]byte, 100)
	return buf[:p.Encode(buf)]
}

func written(t testing.TB) []byte {
	var file bytes.Buffer
	w, err := NewWriter(&file, []string{"s1:h1", "s1:h2"})
	if err != nil || w.Write(1, 1500*units.Picosecond, cnp()) != nil || w.Write(0, 2*units.Second+7*units.Nanosecond, cnp()) != nil || w.Flush() != nil {
		t.Fatal("cannot write", err)
	}
	if w.Write(2, 0, cnp()) == nil {
		t.Error("wrote to an interface that is not there")
	}
	return file.Bytes()
}

func readAll(file []byte) (all []Record, err error) {
	r, err := NewReader(bytes.NewReader(file))
	for err == nil {
		var rec Record
		if err = r.Next(&rec); err == nil {
			rec.Data = bytes.Clone(rec.Data)
			all = append(all, rec)
		}
	}
	return all, err
}

func TestWrittenFileReadsBack(t *testing.T) {
	got, err := readAll(slices.Repeat(written(t), 2))
	want := slices.Repeat([]Record{{1, 1, linkEthernet, cnp(), 74}, {2_000_000_007, 0, linkEthernet, cnp(), 74}}, 2)
	if err != io.EOF || !reflect.DeepEqual(got, want) {
		t.Errorf("%v: %+v", err, got)
	}
}

func TestTsharkReadsWhatIsWritten(t *testing.T) {
	out := tooltest.On(t, written(t), "tshark", "-T", "fields", "-e", "frame.interface_name", "-e", "frame.time_epoch", "-r")
	if want := "s1:h2\t0.000000001\ns1:h1\t2.000000007\n"; out != want {
		t.Errorf("got %q", out)
	}
}

// words lays out big-endian files, which no tool here writes.
func words(all ...uint32) (b []byte) {
	for _, w := range all {
		b = binary.BigEndian.AppendUint32(b, w)
	}
	return b
}

func block(kind uint32, body ...uint32) []byte {
	length := uint32(12 + 4*len(body))
	return slices.Concat(words(kind, length), words(body...), words(length))
}

func section(resolution uint32, blocks ...[]byte) []byte {
	return slices.Concat(block(0x0a0d0d0a, 0x1a2b3c4d, 1<<16, 0, 0),
		block(blockInterface, uint32(linkCooked2)<<16, 0, optionResolution<<16|1, resolution<<24, optionOffset<<16|8, 0, 10), slices.Concat(blocks...))
}

func pcap(captured uint32) []byte {
	return words(0xa1b23c4d, 2<<16|4, 0, 0, 65535, 0x24000000|276, 13, 5, captured, 9, 0xcafef00d)
}

func TestOddFiles(t *testing.T) {
	frame := func(ticks uint32) []byte { return block(blockPacket, 0, 0, ticks, 4, 9, 0xcafef00d) }
	for name, c := range map[string]struct {
		file  []byte
		nanos int64
		err   string
	}{
		"pcap with FCS bits":  {pcap(4), 13e9 + 5, ""},
		"binary time units":   {section(0x8a, frame(1536)), 11.5e9, ""},
		"a long odd block":    {section(3, block(0xbad, make([]uint32, BufferSize)...), frame(2)), 10.002e9, ""},
		"old packet block":    {section(3, block(blockOldPacket, 7, 0, 2, 4, 9, 0xcafef00d)), 10.002e9, ""},
		"forged pcap length":  {pcap(1 << 30), 0, "claims 1073741824 bytes"},
		"forged block length": {section(6, words(blockPacket, 1<<30, 0)), 0, "claims 1073741824 bytes"},
		"forged frame length": {section(6, block(blockPacket, 0, 0, 0, 5, 9, 0)), 0, "longer than its block"},
		"unknown interface":   {section(6, block(blockPacket, 1, 0, 0, 4, 9, 0)), 0, "interface 1"},
		"impossible units":    {section(0xc0, frame(1)), 0, "time resolution 0xc0"},
	} {
		got, err := readAll(c.file)
		if c.err != "" && (got != nil || !strings.Contains(err.Error(), c.err)) ||
			c.err == "" && (err != io.EOF || !reflect.DeepEqual(got, []Record{{c.nanos, 0, linkCooked2, words(0xcafef00d), 9}})) {
			t.Errorf("%s: %v, %+v", name, err, got)
		}
	}
}

func TestDropsAreCountedOnce(t *testing.T) {
	drops := func(n uint32) []byte { return block(blockStatistics, 0, 0, 0, optionIfDrop<<16|8, 0, n) }
	r, err := NewReader(bytes.NewReader(section(6, drops(3), drops(5))))
	if err != nil || r.Next(new(Record)) != io.EOF || r.Dropped() != 5 {
		t.Errorf("%v, %d dropped", err, r.Dropped())
	}
}

func TestCutFileIsNeverTakenForWhole(t *testing.T) {
	ng := written(t)
	for _, c := range []struct {
		file       []byte
		lastRecord int
	}{{pcap(4), 20}, {ng, 32 + 76}} {
		whole, _ := readAll(c.file)
		for missing := 1; missing < c.lastRecord; missing++ {
			if got, err := readAll(c.file[:len(c.file)-missing]); err != ErrCut || len(got) != len(whole)-1 {
				t.Fatalf("less %d bytes: %d frames, %v", missing, len(got), err)
			}
		}
	}
}

func FuzzReader(f *testing.F) {
	f.Add(written(f))
	f.Add(pcap(4))
	f.Add(section(0x8a, block(blockSimple, 4, 0), block(blockStatistics, 0, 0, 0)))
	f.Add([]byte(snifferMagic + "\x01\x00\x12\x00\x00\x00" + "\x04\x00\x00\x00\x00\x00\x00\x00\x04\x01\x01\x01\x00\x00\x00\x00\x00\x00" + "\x04\x00\x0e\x00\x00\x00" + string(make([]byte, 14))))
	f.Fuzz(func(t *testing.T, file []byte) {
		all, _ := readAll(file)
		total := 0
		for _, rec := range all {
			total += len(rec.Data)
		}
		if total > len(file) {
			t.Fatalf("%d bytes of frames from a file of %d", total, len(file))
		}
	})
}

func FuzzUnwrap(f *testing.F) {
	tunnel := func(protocol byte, header ...byte) []byte {
		frame := slices.Concat(cnp()[:34], header, cnp())
		frame[17], frame[23] = byte(len(frame)-14), protocol
		return frame
	}
	f.Add(tunnel(17, 0, 0, 0x12, 0xb5, 0, 90, 0, 0, 8, 0, 0, 0, 0, 0, 1, 0), uint16(linkEthernet), uint8(0))
	f.Add(tunnel(protocolGRE, 0x10, 0, 0x22, 0xeb, 0, 0, 0, 1, 0x20, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0), uint16(linkEthernet), uint8(9))
	f.Add(slices.Concat([]byte{0, 0}, cnp()), uint16(linkCooked), uint8(0))
	f.Add(cnp()[14:60], uint16(linkRaw), uint8(0))
	f.Fuzz(func(t *testing.T, data []byte, link uint16, missing uint8) {
		var frame Frame
		var p wire.Packet
		err := frame.Unwrap(&Record{Link: LinkType(link), Data: bytes.Clone(data), Length: len(data) + int(missing)}, &p)
		if err == nil && frame.Network > len(frame.Bytes) {
			t.Fatalf("%+v", frame)
		}
		frame.CheckICRC(frame.Bytes)
	})
}
