package bpf

import (
	"math/rand/v2"
	"slices"
	"testing"

	"rocelab/dataplane/wire"
)

func TestMarkFindsTheFlawsThatTheDecoderDoes(t *testing.T) {
	r, random := newRig(t, curve(0, 0, 1)), rand.New(rand.NewPCG(1, 2))
	var want MarkFlaws
	counters := map[error]*uint64{wire.ErrTruncated: &want.Truncated, wire.ErrIPHeader: &want.IPHeader, wire.ErrUDPLength: &want.UDPLength, wire.ErrBTH: &want.BTH}
	for range 20_000 {
		s := shape{
			to: []string{"10.0.0.2", "fd00::2"}[random.IntN(2)], pcps: make([]uint8, random.IntN(3)), options: random.IntN(4) == 0,
			port: []uint16{4791, 4791, 53}[random.IntN(3)], payload: []int{random.IntN(60), 8000}[random.IntN(8)/7],
		}
		frame := s.frame(t)
		if at := len(frame) - s.payload; s.payload >= 20 {
			frame[at], frame[at+1] = byte(random.Uint32()), byte(random.Uint32())&0xf0
		}
		if random.IntN(20) == 0 {
			frame = control(uint16(1 + 0x100*random.IntN(2)))
		}
		switch random.IntN(3) {
		case 0:
			frame = frame[:14+random.IntN(len(frame)-14)]
		case 1:
			frame[14+random.IntN(min(len(frame), 80)-14)] ^= 1 << random.IntN(8)
		}
		var p wire.Packet
		layout, err := p.DecodeCaptured(frame, len(frame))
		if p.IPVersion == 6 && slices.Contains([]byte{0, 43, 44, 51, 60}, frame[layout.Network+6]) {
			continue // it does not follow extension headers
		}
		if err != nil {
			*counters[err]++
		}
		if r.send(frame); r.counts().Malformed != want {
			t.Fatalf("the decoder says %v of % .90x\n got %+v\nwant %+v", err, frame, r.counts().Malformed, want)
		}
	}
	if min(want.Truncated, want.IPHeader, want.UDPLength, want.BTH) < 50 {
		t.Errorf("too few of some flaw: %+v", want)
	}
}
