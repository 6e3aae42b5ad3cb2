package wire

import (
	"hash/crc32"
	"testing"

	"pgregory.net/rapid"
)

func TestARunOfZerosGivesTheLibrarysCRC(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		crc, headers := rapid.Uint32().Draw(t, "crc"), rapid.SliceOfN(rapid.Byte(), 40, 40).Draw(t, "headers")
		for _, payload := range []int{0, 128, 256, 512, 1020, 1024, 2048, 4096, 8192} {
			for _, n := range []int{0, 3, 4, 20, 32, 40} {
				rest := append(headers[:n:n], make([]byte, payload)...)
				for range 2 {
					if got, want := crcRest(crc, rest), crc32.Update(^crc, crc32.IEEETable, rest); got != want {
						t.Fatalf("%d and %d bytes: got %#x, want %#x", n, payload, got, want)
					}
					if payload > 0 {
						rest[n+int(crc>>1)%payload] = 1
					}
				}
			}
		}
	})
}
