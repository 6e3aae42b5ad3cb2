package link

// FIFO is a queue of frames. It is a ring and not a list, so that a long queue
// is not a chain of cache misses. The zero value is ready.
type FIFO struct {
	ring        []*Frame // its length is a power of two
	head, count uint32
}

// Len counts the frames.
func (q *FIFO) Len() int { return int(q.count) }

func (q *FIFO) at(i uint32) **Frame { return &q.ring[(q.head+i)&uint32(len(q.ring)-1)] }

// Head is the oldest frame, or nil.
func (q *FIFO) Head() *Frame {
	if q.count == 0 {
		return nil
	}
	return *q.at(0)
}

// Push adds f at the back.
func (q *FIFO) Push(f *Frame) {
	if int(q.count) == len(q.ring) {
		q.grow()
	}
	*q.at(q.count) = f
	q.count++
}

func (q *FIFO) grow() {
	ring := make([]*Frame, max(2*len(q.ring), 8))
	for i := range q.count {
		ring[i] = *q.at(i)
	}
	q.ring, q.head = ring, 0
}

// Pop removes the oldest frame, which must exist.
func (q *FIFO) Pop() *Frame {
	f := *q.at(0)
	q.head++
	if q.count--; q.count == 0 {
		q.head = 0 // a queue that is mostly empty stays within one cache line
	}
	return f
}

// All yields the frames from the oldest.
func (q *FIFO) All(yield func(*Frame) bool) {
	for i := uint32(0); i < q.count && yield(*q.at(i)); i++ {
	}
}

// Warm reads the first n frames and the place of the next to come, for a Warmer.
func (q *FIFO) Warm(n int) (sum int) {
	if len(q.ring) > 0 && *q.at(q.count) != nil {
		sum++
	}
	for i := range min(q.count, uint32(n)) {
		sum += int((*q.at(i)).Length)
	}
	return sum
}
