package link

import (
	"rocelab/dataplane/units"
	"rocelab/dataplane/wire"
)

// Headroom is the most that can still reach a port once it has decided to
// pause: the frame that crossed the line, then all that the peer sends while
// our own frame in progress ends, the pause travels, the peer reacts and ends
// its frame, and that frame travels back.
//
// reaction is the link's delay both ways plus the peer's response, and largest
// is the longest frame, with FCS. Where the buffer counts cells, it allows for
// the frame size that wastes most of them.
func Headroom(rate units.Rate, reaction units.Time, largest, cell units.Bytes) units.Bytes {
	onWire := rate.BytesIn(reaction) + 1 + 3*(largest+wire.Gap) + pauseOnWire
	if cell <= 1 {
		return onWire
	}
	worst := onWire
	for _, size := range [...]units.Bytes{minStored, Cells(minStored, cell) + 1} {
		worst = max(worst, onWire*Cells(size, cell)/(size+wire.Gap)+1)
	}
	return Cells(worst, cell)
}

// Cells rounds n up to a whole number of cells.
func Cells(n, cell units.Bytes) units.Bytes {
	if cell <= 1 {
		return n
	}
	return (n + cell - 1) / cell * cell
}
