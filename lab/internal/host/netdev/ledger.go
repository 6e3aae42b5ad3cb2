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

	// flaps and wasDown are from the last reading, as are refused, the driver's drops, and behind, the frames not yet accounted for.
	flaps, refused, behind uint64
	wasDown                bool
	// Of the driver's drops, unplugged met a link that was down. Of the frames behind, suspect did.
	unplugged, suspect uint64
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
// known the losses that it reported. Read offered last of the three. Enter
// returns known with the ledger's own losses, and with those of a dead link told apart.
func (l *Ledger) Enter(at time.Time, link Link, known Losses, offered uint64) Losses {
	counted := link.Sent + known.TxDropped + known.TxDown + known.TxInvalid + l.Unconfirmed + l.Down
	l.foreign = max(l.foreign, counted-min(offered, counted))
	accounted := counted - min(l.foreign, counted)
	behind := offered - min(accounted, offered)
	// The kernel loses a frame that finds no carrier as it loses any other, with a word or without.
	if !link.Up || l.wasDown || link.Downs != l.flaps {
		l.unplugged += known.TxDropped - l.refused
		l.suspect += behind - min(l.behind, behind)
	}
	l.flaps, l.wasDown, l.refused = link.Downs, !link.Up, known.TxDropped
	l.behind, l.suspect = behind, min(l.suspect, behind)
	l.due = append(l.due, offer{at, offered})
	l.writeOff(at, link, accounted)

	known.TxDropped -= l.unplugged
	known.TxDown += l.unplugged + l.Down
	known.TxUnconfirmed = l.Unconfirmed
	return known
}

// writeOff counts as lost the frames that have been waited for long enough.
func (l *Ledger) writeOff(at time.Time, link Link, accounted uint64) {
	for ; len(l.due) > 0; l.due = l.due[1:] {
		oldest := l.due[0]
		if oldest.frames <= accounted {
			continue
		}
		if !link.Gone && (at.Sub(oldest.at) < countLag || len(l.due) <= leastReadings) {
			return
		}
		lost := oldest.frames - accounted
		down := min(lost, l.suspect)
		if link.Gone {
			down = 0 // it took its last counts along, and may have sent them
		} else if !link.Up {
			down = lost
		}
		l.Down, l.Unconfirmed = l.Down+down, l.Unconfirmed+lost-down
		l.behind, l.suspect = l.behind-min(lost, l.behind), l.suspect-min(lost, l.suspect)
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
