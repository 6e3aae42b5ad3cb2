package trace

import "rocelab/dataplane/wire"

// lateness is why a packet came behind a later PSN.
type lateness uint8

const (
	resent lateness = iota
	overtaken
	// overtakenOrResent fills a gap, and has no IPv4 ID to say when it was sent.
	overtakenOrResent
)

const (
	// gapDepth is how far behind the highest PSN a gap is remembered.
	gapDepth = 1 << 14
	// maxGapTables bounds the tables of gaps, to 32 MiB in all.
	maxGapTables = 1 << 14
)

// order tells, in one run of PSNs at one place, a packet that was overtaken from one that was sent again.
type order struct {
	started, reads bool
	first, highest wire.PSN
	// id is the IPv4 ID of the highest. NICs count it up with each packet.
	id uint16
	// missing has a bit for each recent PSN that has not come. It is nil until one is skipped, and untracked if none was spare then.
	missing   *[gapDepth / 64]uint64
	untracked bool
}

// advance takes a packet that is not behind the highest, and reports how many PSNs it passed over.
func (o *order) advance(p *wire.Packet, spare *int) (skipped int64) {
	ahead := p.PSN.Sub(o.highest)
	if !o.started || ahead <= 0 || ahead > gapDepth {
		o.started, o.first, ahead = true, p.PSN, 1
	}
	if ahead > 1 && o.missing == nil {
		if o.untracked = *spare == 0; !o.untracked {
			*spare, o.missing = *spare-1, new([gapDepth / 64]uint64)
		}
	}
	if o.missing != nil {
		o.skip(p.PSN.Add(1-ahead), ahead-1)
		o.fill(p.PSN)
	}
	o.highest, o.id = p.PSN, p.IPID
	o.reads = o.reads || p.Opcode.IsResponse() || p.Opcode.Operation() == wire.ReadRequest
	if o.highest.Sub(o.first) >= gapDepth {
		o.first = o.highest.Add(1 - gapDepth)
	}
	return ahead - 1
}

func (o *order) skip(from wire.PSN, n int64) {
	for n > 0 {
		bit := int64(from % 64)
		run := min(n, 64-bit)
		o.missing[from%gapDepth/64] |= (1<<run - 1) << bit
		from, n = from.Add(run), n-run
	}
}

// fill reports whether a PSN was missing.
func (o *order) fill(psn wire.PSN) bool {
	if o.missing == nil {
		return false
	}
	word, bit := &o.missing[psn%gapDepth/64], uint64(1)<<(psn%64)
	was := *word&bit != 0
	*word &^= bit
	return was
}

// behind takes a packet that is at or behind the highest.
func (o *order) behind(p *wire.Packet) lateness {
	known := p.PSN.Sub(o.first) >= 0 && !o.untracked
	// In their first sending, each PSN up to the highest took an ID of its own, but for those of a READ.
	least := o.highest.Sub(p.PSN)
	if o.reads {
		least = 1
	}
	switch older := int64(int16(o.id - p.IPID)); {
	case known && !o.fill(p.PSN), p.PSN == o.highest:
		return resent
	case older >= least:
		return overtaken
	case older == 0 && known:
		return overtakenOrResent
	}
	return resent
}
