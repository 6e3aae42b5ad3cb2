// Package perftest speaks the exchange by which ib_write_bw sets up its queue
// pairs over TCP. At each step the client writes, and the server answers with as
// many bytes: versions, page and cache-line sizes, MTUs, and then keys, which
// serve as barriers too. After the data come a key, a report, and a key.
package perftest

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"rocelab/dataplane/wire"
)

// Key is one end of a queue pair.
type Key struct {
	GID wire.Addr
	QP  wire.QPN
	// PSN is the first that it will send.
	PSN wire.PSN
	// RKey and Address name the buffer that its peer may write to.
	RKey    uint32
	Address uint64
}

// identity is what stays the same each time that a key is sent. Some versions from 5.70 on draw
// the PSNs again for the second round, seeded by the second; their queue pairs keep the first.
func (k Key) identity() Key {
	k.PSN = 0
	return k
}

const (
	keyLen = 108
	// bareKeyLen is that of a key without a GID, as on InfiniBand.
	bareKeyLen = 59
	// outstandingReads is how many READs we say that we take at once.
	outstandingReads = 16
)

// A key is hexadecimal fields of these widths, each followed by a colon: LID,
// outstanding READs, QP, PSN, rkey, address, the GID's bytes, and an SRQ number.
var keyWidths = [...]int{4, 4, 6, 6, 8, 16, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 8}

const gidField = 6

var errKey = errors.New("its queue pair is not described as ib_write_bw does it; leave out -R, -z and --data_validation")

func (k Key) encode() []byte {
	fields := [len(keyWidths)]uint64{0, outstandingReads, uint64(k.QP), uint64(k.PSN), uint64(k.RKey), k.Address}
	for i, b := range k.GID {
		fields[gidField+i] = uint64(b)
	}
	var text []byte
	for i, field := range fields {
		text = fmt.Appendf(text, "%0*x:", keyWidths[i], field)
	}
	return append(text, 0)
}

func decodeKey(text []byte) (Key, error) {
	parts := strings.Split(string(text), ":")
	if len(parts) != len(keyWidths)+1 {
		return Key{}, errKey
	}
	var fields [len(keyWidths)]uint64
	for i, width := range keyWidths {
		var err error
		if fields[i], err = strconv.ParseUint(parts[i], 16, 64); err != nil || len(parts[i]) != width {
			return Key{}, errKey
		}
	}
	k := Key{QP: wire.QPN(fields[2]), PSN: wire.PSN(fields[3]), RKey: uint32(fields[4]), Address: fields[5]}
	for i := range k.GID {
		k.GID[i] = byte(fields[gidField+i])
	}
	return k, nil
}
