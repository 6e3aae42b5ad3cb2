package netdev

import (
	"cmp"
	"sync"
)

// concurrency bounds the threads that sleep in the kernel at once.
const concurrency = 128

// Each calls f(0) to f(n-1) concurrently, and returns the error of the lowest that failed.
func Each(n int, f func(i int) error) error {
	errs := make([]error, n)
	slots := make(chan struct{}, concurrency)
	var running sync.WaitGroup
	for i := range n {
		slots <- struct{}{}
		running.Go(func() {
			errs[i] = f(i)
			<-slots
		})
	}
	running.Wait()
	return cmp.Or(errs...)
}
