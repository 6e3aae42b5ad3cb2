package perftest

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/bits"
	"strconv"
	"time"

	"rocelab/dataplane/units"
)

// Port is where perftest listens unless told otherwise.
const Port = 18515

const (
	// version is what we claim. From 6.28 on, perftest adds a step in its own
	// memory layout, which it leaves out with an older peer.
	version = "6.06"
	// oldest is the first version with the steps and sizes used here.
	oldest = 5.33
	// twoRounds is the first version that sends every key twice. No version adapts to its peer in this.
	twoRounds  = 5.70
	versionLen = 16

	pageSize, cacheLine = 4096, 64
	reportFields        = 5
	goodbye             = "done\x00"
)

// ErrLeft means that the peer closed the connection before the end.
var ErrLeft = errors.New("it closed the connection")

// ErrCount means that a server has more or fewer queue pairs than it was offered.
var ErrCount = errors.New("it has another number of queue pairs")

// Conn is one end of an exchange. The caller sets any deadlines on the connection under it.
type Conn struct {
	// OnRepeat, if set, is called by Serve for each key that comes again. The first says that the client has named all its queue pairs.
	OnRepeat func()

	in     *bufio.Reader
	out    io.Writer
	client bool
	// peer is the version that the other end gave.
	peer float64
	// mine is the key that serves as a barrier.
	mine Key
	// stirred tells of the first byte or the error after Offer.
	stirred chan error
}

// Client is the end that connected.
func Client(c io.ReadWriter) *Conn { return &Conn{in: bufio.NewReader(c), out: c, client: true} }

// Server is the end that listened.
func Server(c io.ReadWriter) *Conn { return &Conn{in: bufio.NewReader(c), out: c} }

func left(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return ErrLeft
	}
	return err
}

func (c *Conn) read(n int) ([]byte, error) {
	b := make([]byte, n)
	_, err := io.ReadFull(c.in, b)
	return b, left(err)
}

func (c *Conn) write(b []byte) error {
	_, err := c.out.Write(b)
	return err
}

// swap is one step.
func (c *Conn) swap(mine []byte) ([]byte, error) {
	if c.client {
		if err := c.write(mine); err != nil {
			return nil, err
		}
		return c.read(len(mine))
	}
	theirs, err := c.read(len(mine))
	if err != nil {
		return nil, err
	}
	return theirs, c.write(mine)
}

// Greet takes either end through the steps before the keys. It offers an MTU of
// 256, 512, 1024, 2048 or 4096, and returns the smaller of that and the peer's.
func (c *Conn) Greet(mtu units.Bytes) (units.Bytes, error) {
	theirs, err := c.swap(append([]byte(version), make([]byte, versionLen-len(version))...))
	if err != nil {
		return 0, err
	}
	theirs, _, _ = bytes.Cut(theirs, []byte{0})
	if c.peer, err = strconv.ParseFloat(string(theirs), 64); err != nil || !(c.peer >= oldest) {
		return 0, fmt.Errorf("it gave its version as %q; it must be rocelab nic, or an ib_write_bw whose --version is %v or later", theirs, oldest)
	}
	for _, size := range []uint32{pageSize, cacheLine} {
		if _, err := c.swap(binary.BigEndian.AppendUint32(nil, size)); err != nil {
			return 0, err
		}
	}
	// Verbs numbers the MTUs from 1, for 256 bytes.
	if theirs, err = c.swap([]byte{'0' + byte(bits.Len64(uint64(mtu>>8))), 0}); err != nil {
		return 0, err
	}
	if theirs[0] < '1' || theirs[0] > '5' {
		return 0, fmt.Errorf("it gave its MTU as %q, which is none of verbs' five", theirs[:1])
	}
	return min(mtu, 128<<(theirs[0]-'0')), nil
}

func (c *Conn) readKey() (Key, error) {
	start, err := c.in.Peek(bareKeyLen)
	if err != nil {
		return Key{}, left(err)
	}
	if start[bareKeyLen-1] == 0 {
		return Key{}, errors.New("it names no GID; give it -x with the index of a RoCEv2 GID")
	}
	text, err := c.read(keyLen)
	if err != nil {
		return Key{}, err
	}
	return decodeKey(text)
}

// Serve answers a client that has been greeted, until it has finished. connect
// is called once for each of the client's queue pairs, and gives our end of it.
//
// Nothing says how many queue pairs there are, so each step is told by its first bytes.
func (c *Conn) Serve(connect func(theirs Key) (Key, error)) error {
	answers := map[Key]Key{}
	for reported := false; ; {
		start, err := c.in.Peek(len(goodbye))
		switch {
		case reported && (err != nil || string(start) == goodbye):
			return nil // newer versions say no goodbye
		case err != nil:
			return left(err)
		case start[0] == 0 && len(answers) > 0:
			reported, err = true, c.echoReport()
		default:
			err = c.answer(answers, connect)
		}
		if err != nil {
			return err
		}
	}
}

func (c *Conn) answer(answers map[Key]Key, connect func(Key) (Key, error)) error {
	theirs, err := c.readKey()
	if err != nil {
		return err
	}
	mine, known := answers[theirs.identity()]
	if !known {
		if mine, err = connect(theirs); err != nil {
			return err
		}
		answers[theirs.identity()] = mine
	} else if c.OnRepeat != nil {
		defer c.OnRepeat()
	}
	return c.write(mine.encode())
}

func (c *Conn) echoReport() error {
	for range reportFields {
		field, err := c.read(8)
		if err == nil {
			err = c.write(field)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Offer gives a server that has been greeted our queue pairs, and returns its ends of them, ready for data.
func (c *Conn) Offer(mine []Key) ([]Key, error) {
	c.mine = mine[0]
	theirs := make([]Key, len(mine))
	rounds := 2
	if c.peer < twoRounds {
		rounds = 1
	}
	// After the rounds, the first key goes once more.
	for step := range rounds*len(mine) + 1 {
		i := step % len(mine)
		if err := c.write(mine[i].encode()); err != nil {
			return nil, err
		}
		key, err := c.readKey()
		if err != nil {
			return nil, err
		}
		if step < len(mine) {
			theirs[i] = key
		}
		if key.identity() != theirs[i].identity() || i > 0 && key.identity() == theirs[0].identity() {
			return nil, fmt.Errorf("%w; give both ends the same -q", ErrCount)
		}
	}
	c.stirred = make(chan error, 1)
	go func() {
		_, err := c.in.Peek(1)
		c.stirred <- left(err)
	}()
	return theirs, nil
}

// Broken delivers a value if the server speaks or leaves between Offer and
// Report, and nil in the first case. After that, do not call Report.
func (c *Conn) Broken() <-chan error { return c.stirred }

// Report ends a client's exchange with the messages that it sent, and the wall time that they took.
func (c *Conn) Report(size units.Bytes, messages int64, took time.Duration) error {
	if err := c.write(c.mine.encode()); err != nil {
		return err
	}
	if err := <-c.stirred; err != nil {
		return err
	}
	if _, err := c.readKey(); err != nil {
		return err
	}
	var perSecond float64
	if took > 0 {
		perSecond = float64(messages) / took.Seconds()
	}
	// The rates are the peak, which is not measured, MiB a second, and millions of messages a second.
	fields := [reportFields]uint64{uint64(size), uint64(messages), 0, math.Float64bits(perSecond * float64(size) / float64(units.MiB)), math.Float64bits(perSecond / 1e6)}
	for _, field := range fields {
		if _, err := c.swap(binary.BigEndian.AppendUint64(nil, field)); err != nil {
			return err
		}
	}
	if _, err := c.swap(c.mine.encode()); err != nil {
		return err
	}
	_ = c.write([]byte(goodbye)) // the server may have left already
	return nil
}
