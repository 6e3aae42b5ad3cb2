package up

import (
	"encoding/hex"
	"testing"

	"rocelab/dataplane/wire"
	"rocelab/lab/internal/host/live"
)

// sink is a device that keeps what it is sent.
type sink struct {
	live.Device
	sent [][]byte
}

func (s *sink) Send(frame []byte) bool {
	s.sent = append(s.sent, frame)
	return true
}

func FuzzGateway(f *testing.F) {
	for _, seed := range []string{
		// h1 asks for 10.0.0.2 and for fd00::2.
		"ffffffffffff020000000001080600010800060400010200000000010a0000010000000000000a000002",
		"3333ff00000202000000000186dd6000000000183afffd000000000000000000000000000001ff0200000000000000000001ff000002" +
			"8700000000000000fd000000000000000000000000000002",
	} {
		frame, _ := hex.DecodeString(seed)
		device := new(sink)
		if g := (&gateway{Device: device, hosts: 2}); !g.takes(frame) || len(device.sent) != 1 {
			f.Fatalf("%d answers to %s", len(device.sent), seed)
		}
		f.Add(frame)
	}
	f.Fuzz(func(t *testing.T, frame []byte) {
		device := new(sink)
		taken := (&gateway{Device: device, hosts: 2}).takes(frame)
		if len(device.sent) > 1 || len(device.sent) == 1 && (!taken || new(wire.Packet).Decode(device.sent[0]) != nil) {
			t.Fatalf("taken %v, and answered with %x", taken, device.sent)
		}
	})
}
