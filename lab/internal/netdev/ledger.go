package netdev

import "time"

const (
	// countLag is how long an interface may take to count a frame as sent. Some
	// drivers read their counters from the card only every two seconds.
	countLag = 3 * time.Second
	// leastReadings must follow too, so that a stall of the whole host does not use up countLag.
	leastReadings = 5
	settleStep    = 20 * time.Millisecond
)

// Ledger holds the frames that we handed to the kernel against those that the
// interface says it sent. It finds the losses that a driver does not report.
//
// Its counts are lower bounds. Frames that the host's own stack sends, and those
// sent within countLag, can hide as many lost ones; the latter only until Settle.
type Ledger struct {
	// Unconfirmed were never counted as sent, and Down neither, on a link that was down.
	Unconfirmed, Down uint64

	// foreign is the frames that the interface counted and we did not offer.
	foreign uint64
	// due holds the readings whose frames are not all accounted for, oldest first.
	due []offer
}

type offer struct {
	at     time.Time
	frames uint64
}

// Enter takes one reading. offered is all that was handed to the kernel, and
// dropped those of them known to be lost. Read offered last of the three.
func (l *Ledger) Enter(at time.Time, link Link, dropped, offered uint64) {
	counted := link.Sent + dropped + l.Unconfirmed + l.Down
	l.foreign = max(l.foreign, counted-min(offered, counted))
	accounted := counted - min(l.foreign, counted)

	for l.due = append(l.due, offer{at, offered}); len(l.due) > 0; l.due = l.due[1:] {
		oldest := l.due[0]
		if oldest.frames <= accounted {
			continue
		}
		if !link.Gone && (at.Sub(oldest.at) < countLag || len(l.due) <= leastReadings) {
			return
		}
		if link.Up || link.Gone {
			l.Unconfirmed += oldest.frames - accounted
		} else {
			l.Down += oldest.frames - accounted
		}
		accounted = oldest.frames
	}
}

// Balanced reports whether every frame of the last reading was counted as sent or as lost.
func (l *Ledger) Balanced() bool { return len(l.due) == 0 }

// Settle repeats a reading until the ledgers are balanced, once nothing more is being sent.
func Settle(read func() (balanced bool)) {
	for range 2 * countLag / settleStep {
		if read() {
			return
		}
		time.Sleep(settleStep)
	}
}
