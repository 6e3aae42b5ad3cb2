package netdev

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

func refused(frames uint64) (known Losses) {
	known.TxDropped = frames
	return known
}

// The link is up again long before the frames that it lost are written off.
func TestLedgerPutsAFlapsLossesDownToTheFlap(t *testing.T) {
	var l Ledger
	l.Enter(time.Unix(0, 0), Link{Up: true, Sent: 7}, refused(1), 10)
	l.Enter(time.Unix(1, 0), Link{Up: true, Downs: 1, Sent: 7}, refused(5), 24)
	var got Losses
	for second := range int64(10) {
		got = l.Enter(time.Unix(2+second, 0), Link{Up: true, Downs: 1, Sent: 107}, refused(5), 124)
	}
	if got.TxDropped != 1 || got.TxUnconfirmed != 2 || got.TxDown != 14 || !l.Balanced() {
		t.Errorf("%+v", got)
	}
}

// A made-up driver counts late, loses frames with and without a word, and may send the host's own.
func TestLedgerNeverInventsALossAndMissesNone(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		const step = 100 * time.Millisecond
		lag := rapid.IntRange(0, int(countLag/step)-1).Draw(r, "lag")
		shared := rapid.Bool().Draw(r, "the host sends too")
		var l Ledger
		var offered, dropped, unseen uint64
		sent := make([]uint64, lag+1)
		now := time.Unix(0, 0)
		read := func(more uint64) {
			sent, now = append(sent[1:], sent[lag]+more), now.Add(step)
			l.Enter(now, Link{Up: true, Sent: sent[0]}, refused(dropped), offered)
			if l.Unconfirmed > unseen || l.Down > 0 {
				r.Fatalf("%+v, with %d lost unseen", l, unseen)
			}
		}
		some := rapid.OneOf(rapid.Just(uint64(0)), rapid.Uint64Range(0, 1000))
		for range rapid.IntRange(1, 100).Draw(r, "readings") {
			good, reported, silent := some.Draw(r, "good"), some.Draw(r, "reported"), some.Draw(r, "silent")
			offered, dropped, unseen = offered+good+reported+silent, dropped+reported, unseen+silent
			if shared {
				good += some.Draw(r, "the host's")
			}
			read(good)
		}
		for range countLag/step + 1 {
			read(0)
		}
		if !l.Balanced() || !shared && l.Unconfirmed != unseen {
			r.Fatalf("%+v, with %d lost unseen", l, unseen)
		}
	})
}

func TestLedgerCases(t *testing.T) {
	type entry struct {
		second  int64
		link    Link
		offered uint64
	}
	idle := func(link Link, offered uint64) (entries []entry) {
		for second := range int64(10) {
			entries = append(entries, entry{2 + second, link, offered})
		}
		return entries
	}
	for name, c := range map[string]struct {
		entries           []entry
		unconfirmed, down uint64
	}{
		"the host's earlier frames hide nothing": {append([]entry{{0, Link{Up: true, Sent: 50}, 0}}, idle(Link{Up: true, Sent: 50}, 7)...), 7, 0},
		"a stall of the host is no loss":         {[]entry{{0, Link{Up: true}, 9}, {60, Link{Up: true}, 9}, {61, Link{Up: true, Sent: 9}, 9}}, 0, 0},
		"a port that is gone is not waited for":  {[]entry{{0, Link{Gone: true, Sent: 4}, 9}}, 5, 0},
		"a link that is down is told apart":      {idle(Link{Sent: 4}, 9), 0, 5},
	} {
		var l Ledger
		for _, e := range c.entries {
			l.Enter(time.Unix(e.second, 0), e.link, Losses{}, e.offered)
		}
		if l.Unconfirmed != c.unconfirmed || l.Down != c.down || !l.Balanced() {
			t.Errorf("%s: %+v", name, l)
		}
	}
}

func TestGaugeReadsEachDriversCounters(t *testing.T) {
	for name, want := range map[string]uint64{"ice": 45, "mlx5_core": 45, "never seen": 45, "veth": 5} {
		g := gauge{driver: driverNamed(name), last: reading{missed: 100, rxDropped: 100}}
		g.advance(reading{missed: 105, rxDropped: 140})
		if got := g.link().Overruns(0); got != want {
			t.Errorf("%s: %d overruns, want %d", name, got, want)
		}
		// The host's stack may have dropped every frame that it was passed.
		if got := g.link().Overruns(1000); got != 5 {
			t.Errorf("%s: %d overruns beside the host's traffic", name, got)
		}
	}
	g := gauge{last: reading{txPackets: 1000, txFromMAC: 5000}}
	for _, r := range []reading{{txPackets: 1010, txFromMAC: 5020}, {txPackets: 3}, {txPackets: 4, txFromMAC: 5030}} {
		g.advance(r)
	}
	if g.total.txPackets != 14 || g.link().Sent != 30 {
		t.Errorf("across a reset: %+v", g.total)
	}
}
