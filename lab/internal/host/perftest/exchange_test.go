package perftest

import (
	"bytes"
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

const (
	greeting = "6.06\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00" + "\x00\x00\x10\x00" + "\x00\x00\x00\x40" + "5\x00"
	key      = "0000:0000:000011:abcdef:00000205:00007f0011223344:00:00:00:00:00:00:00:00:00:00:ff:ff:0a:00:00:01:00000000:\x00"
)

var transcript = greeting + strings.Repeat(key, 4) + strings.Repeat("\x00", 40) + key + goodbye

// serve answers a client that says this and no more.
func serve(said string) (theirs []Key, answer []byte, err error) {
	var out bytes.Buffer
	c := Server(struct {
		io.Reader
		io.Writer
	}{strings.NewReader(said), &out})
	if _, err = c.Greet(1024); err == nil {
		err = c.Serve(func(k Key) (Key, error) {
			theirs = append(theirs, k)
			return Key{QP: 7}, nil
		})
	}
	return theirs, out.Bytes(), err
}

func TestServerAnswersEachStepAtItsLength(t *testing.T) {
	theirs, answer, err := serve(transcript)
	want := Key{GID: wire.Addr{10: 255, 255, 10, 0, 0, 1}, QP: 0x11, PSN: 0xabcdef, RKey: 0x205, Address: 0x7f0011223344}
	if err != nil || len(theirs) != 1 || theirs[0] != want || len(answer) != len(transcript)-len(goodbye) {
		t.Errorf("%+v, %q, %v", theirs, answer, err)
	}
	for n := range len(greeting) + 4*len(key) + 40 {
		if _, _, err := serve(transcript[:n]); !errors.Is(err, ErrLeft) {
			t.Fatalf("a client that left after %d bytes: %v", n, err)
		}
	}
}

func TestServerSaysWhatIsWrongWithAClient(t *testing.T) {
	for said, want := range map[string]string{
		"5.2\x00" + greeting[4:]:              "5.33 or later",
		"NaN\x00" + greeting[4:]:              "5.33 or later",
		greeting[:24] + "9\x00":               "MTU",
		greeting + key[:49] + ":00000000\x00": "-x",
		greeting + "g" + key[1:]:              "leave out -R",
	} {
		if _, _, err := serve(said); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", said, err)
		}
	}
}

func TestClientAndServerAgree(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		mtus := rapid.SliceOfN(rapid.SampledFrom([]units.Bytes{256, 512, 1024, 2048, 4096}), 2, 2).Draw(t, "mtus")
		mine := make([]Key, rapid.IntRange(1, 5).Draw(t, "qps"))
		for i := range mine {
			mine[i] = Key{QP: wire.QPN(i), PSN: wire.PSN(rapid.IntRange(0, 1<<24-1).Draw(t, "psn")), Address: rapid.Uint64().Draw(t, "address")}
		}
		near, far := net.Pipe()
		defer near.Close()
		served := make(chan error, 1)
		go func() {
			defer far.Close()
			server := Server(far)
			_, err := server.Greet(mtus[1])
			served <- errors.Join(err, server.Serve(func(k Key) (Key, error) { k.RKey++; return k, nil }))
		}()
		client := Client(near)
		if mtu, err := client.Greet(mtus[0]); err != nil || mtu != min(mtus[0], mtus[1]) {
			t.Fatal(mtu, err)
		}
		theirs, err := client.Offer(mine)
		if err != nil {
			t.Fatal(err)
		}
		for i, k := range mine {
			if k.RKey++; theirs[i] != k {
				t.Fatalf("%+v came back as %+v", k, theirs[i])
			}
		}
		if err := errors.Join(client.Report(65536, 10, time.Second), <-served); err != nil {
			t.Fatal(err)
		}
	})
}

func FuzzServe(f *testing.F) {
	f.Add(transcript)
	f.Add(greeting + key + "done\x00")
	f.Fuzz(func(t *testing.T, said string) {
		theirs, answer, _ := serve(said)
		if len(answer) > len(said) {
			t.Errorf("%d bytes drew %d", len(said), len(answer))
		}
		for _, k := range theirs {
			if again, err := decodeKey(k.encode()); again != k || err != nil {
				t.Errorf("%+v became %+v, %v", k, again, err)
			}
		}
	})
}
