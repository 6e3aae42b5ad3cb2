package link

import "cmp"

// FIFO is a queue of frames, linked through the frames themselves, so a frame
// can be in only one at a time. The zero value is ready.
type FIFO struct {
	head, tail *Frame
	count      int
}

// Len counts the frames.
func (q *FIFO) Len() int { return q.count }

// Head is the oldest frame, or nil.
func (q *FIFO) Head() *Frame { return q.head }

// Push adds f at the back.
func (q *FIFO) Push(f *Frame) {
	if f.later = nil; q.head == nil {
		q.head = f
	} else {
		q.tail.later = f
	}
	q.tail = f
	q.count++
}

// Pop removes the oldest frame, which must exist.
func (q *FIFO) Pop() *Frame {
	f := q.head
	q.head = f.later
	q.count--
	return f
}

// All yields the frames from the oldest. The caller may hand each on, if it then discards the queue.
func (q *FIFO) All(yield func(*Frame) bool) {
	for i, f := 0, q.head; i < q.count; i++ {
		next := f.later
		if !yield(f) {
			return
		}
		f = cmp.Or(next, f.later) // the caller may have pushed one behind the last
	}
}

// Warm reads the frame that is n from the head, or the last, for a Warmer. Each read waits
// for the one before, so call it with 0 on every queue, then with 1, and so on.
func (q *FIFO) Warm(n int) int {
	f := q.head
	if f == nil {
		return 0
	}
	for ; n > 0 && f.later != nil; n-- {
		f = f.later
	}
	return int(f.Length)
}
