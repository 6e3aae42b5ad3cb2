package perftest

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"rocelab/dataplane/wire"
)

// peers is how ib_write_bw's write_bw.c sends its keys in some versions.
var peers = []struct {
	version string
	rounds  int
	// redraws is set where the second round may have other PSNs.
	redraws bool
}{{"5.33", 1, false}, {"5.6", 1, false}, {"5.60", 1, false}, {"5.62", 1, false}, {"5.70", 2, true}, {"6.06", 2, false}, {"6.29", 2, false}}

func keys(n int, psn wire.PSN) (all []Key) {
	for i := range n {
		all = append(all, Key{QP: wire.QPN(17 + i), PSN: psn})
	}
	return all
}

// script is all that ib_write_bw says, in either role, but for its goodbye.
func script(version string, rounds int, redraws bool, qps int) string {
	said, now := []byte(version+greeting[len(version):]), keys(qps, 1)
	for round := range rounds {
		if round > 0 && redraws {
			now = keys(qps, 2)
		}
		for _, k := range now {
			said = append(said, k.encode()...)
		}
	}
	barrier := string(now[0].encode())
	return string(said) + barrier + barrier + strings.Repeat("\x00", 8*reportFields) + barrier
}

func dial(t *testing.T, said string) (*Conn, *bytes.Buffer) {
	out := new(bytes.Buffer)
	c := Client(struct {
		io.Reader
		io.Writer
	}{strings.NewReader(said), out})
	if _, err := c.Greet(1024); err != nil {
		t.Fatal(err)
	}
	return c, out
}

func TestBothRolesWithEveryVersion(t *testing.T) {
	for _, p := range peers {
		for qps := 1; qps <= 3; qps++ {
			t.Run(fmt.Sprint(p.version, " -q ", qps), func(t *testing.T) {
				said := script(p.version, p.rounds, p.redraws, qps)
				if theirs, answer, err := serve(said + goodbye); err != nil || !slices.Equal(theirs, keys(qps, 1)) || len(answer) != len(said) {
					t.Errorf("as the server: %+v, %d bytes for %d, %v", theirs, len(answer), len(said), err)
				}
				c, out := dial(t, said)
				if theirs, err := c.Offer(keys(qps, 9)); err != nil || !slices.Equal(theirs, keys(qps, 1)) {
					t.Fatalf("as the client: %+v, %v", theirs, err)
				}
				if err := c.Report(65536, 1, time.Second); err != nil || out.Len() != len(said+goodbye) {
					t.Errorf("as the client: %d bytes for %d, %v", out.Len(), len(said), err)
				}
				for other := 1; other <= 4; other++ {
					c, _ := dial(t, said)
					if _, err := c.Offer(keys(other, 9)); other != qps && (err == nil || !strings.Contains(err.Error(), "same -q")) {
						t.Errorf("against -q %d: %v", other, err)
					}
				}
			})
		}
	}
}
