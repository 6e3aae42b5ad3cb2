package wire

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math/bits"
)

// An emulated NIC's payload is zeros, and mostly fills one of RoCE's MTUs.
// A CRC is linear, so such a run can be taken in with four look-ups.
const leastMTUBits, mtus = 8, 5

var zeros [1 << (leastMTUBits + mtus - 1)]byte

// crcRest takes in the last bytes of a packet, and gives the finished CRC.
func crcRest(crc uint32, rest []byte) uint32 {
	const mostHeaders = 32
	mtu := bits.Len(uint(len(rest))) - 1 - leastMTUBits
	if mtu < 0 || mtu >= mtus {
		return crc32.Update(^crc, crc32.IEEETable, rest)
	}
	run := zeros[:1<<(leastMTUBits+mtu)]
	headers := rest[:len(rest)-len(run)]
	if len(headers) > mostHeaders || len(headers)%4 != 0 || !bytes.Equal(rest[len(headers):], run) {
		return crc32.Update(^crc, crc32.IEEETable, rest)
	}
	for ; len(headers) > 0; headers = headers[4:] {
		crc ^= binary.LittleEndian.Uint32(headers)
		crc = crcTables[3][byte(crc)] ^ crcTables[2][byte(crc>>8)] ^ crcTables[1][byte(crc>>16)] ^ crcTables[0][crc>>24]
	}
	return ^afterZeros[mtu].of(crc)
}

// crcShift is what a run of zeros makes of each byte of a CRC.
type crcShift [4][256]uint32

func (s *crcShift) of(crc uint32) uint32 {
	return s[0][byte(crc)] ^ s[1][byte(crc>>8)] ^ s[2][byte(crc>>16)] ^ s[3][crc>>24]
}

var afterZeros = func() (shifts [mtus]crcShift) {
	for mtu := range shifts {
		for bit := range 32 {
			shifted := ^crc32.Update(^(uint32(1) << bit), crc32.IEEETable, zeros[:1<<(leastMTUBits+mtu)])
			table, step := &shifts[mtu][bit/8], 1<<(bit%8)
			for low := range step {
				table[step+low] = shifted ^ table[low]
			}
		}
	}
	return shifts
}()
