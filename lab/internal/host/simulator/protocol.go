package simulator

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"

	"rocelab/dataplane/units"
)

// Version is that of the protocol, which docs/simulator.md describes.
const Version = 1

const (
	magic       = "RLAB"
	headerBytes = 16
	longestBody = 16384
)

type kind uint32

const (
	hello kind = iota + 1
	frame
	grant
	done
	bye
)

func (k kind) String() string {
	if k < hello || k > bye {
		return fmt.Sprintf("a message of type %d", uint32(k))
	}
	return [...]string{hello: "HELLO", frame: "FRAME", grant: "GRANT", done: "DONE", bye: "BYE"}[k]
}

type message struct {
	kind kind
	at   units.Time
	body []byte // valid until the next is read
}

var little = binary.LittleEndian

// write leaves any error for Flush.
func write(w *bufio.Writer, m message) {
	header := little.AppendUint32(little.AppendUint32(w.AvailableBuffer(), uint32(m.kind)), uint32(len(m.body)))
	_, _ = w.Write(little.AppendUint64(header, uint64(m.at)))
	_, _ = w.Write(m.body)
}

// breach is a simulator's departure from the protocol.
type breach struct{ error }

func breachf(format string, args ...any) error { return breach{fmt.Errorf(format, args...)} }

func read(r io.Reader, buffer *[longestBody]byte) (m message, err error) {
	if _, err := io.ReadFull(r, buffer[:headerBytes]); err != nil {
		return m, err
	}
	length := little.Uint32(buffer[4:])
	m.kind, m.at = kind(little.Uint32(buffer[:])), units.Time(min(little.Uint64(buffer[8:]), uint64(units.Never)))
	if length > longestBody {
		return m, breachf("sent %v with a body of %d bytes, and the most is %d; numbers are little-endian, and each message has a header of %d bytes", m.kind, length, longestBody, headerBytes)
	}
	m.body = buffer[:length]
	_, err = io.ReadFull(r, m.body)
	return m, err
}
